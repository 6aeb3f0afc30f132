"""`run_turn`: from a claimed perception to its commit. Embedded souls and workers both call it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import anyio

from soulmem.core.errors import ConflictError, SoulmemError, StoreError
from soulmem.core.frozen import clean_text
from soulmem.core.memory import Memory, Role
from soulmem.core.outbox import LogEntry
from soulmem.soul.errors import describe
from soulmem.soul.perception import Perception
from soulmem.soul.process import Process
from soulmem.soul.reply import Action, Listener, TurnReply
from soulmem.soul.run.draft import heard
from soulmem.soul.run.processes import Thinking
from soulmem.soul.runtime import undo
from soulmem.soul.seat import Seat
from soulmem.store import events, history, inbox
from soulmem.store.db.database import Tx, decode
from soulmem.store.mind import Mind
from soulmem.store.revisions.commit import Cause, commit
from soulmem.store.revisions.load import Version
from soulmem.store.revisions.merge import merge_blocks
from soulmem.store.souls import SoulRow

MAX_ATTEMPTS = 3

OnFailure = Callable[[Tx, SoulRow, BaseException], object]


class LostClaimError(ConflictError):
    """A turn cannot commit, because its perception is no longer its own."""


@dataclass(frozen=True, slots=True)
class Claim:
    """The right to run a soul's oldest pending perception, on the revision `head`."""

    entry: inbox.Entry
    ticket: str
    head: Version
    heard_before: bool


def claim(tx: Tx, soul: SoulRow, head: Version, entry: inbox.Entry, ticket: str) -> Claim:
    """Take an entry. Whoever had it before can no longer commit."""
    inbox.claim(tx, soul, entry.id, ticket)
    # A failed turn that had spoken kept its perception, which must not be added a second time.
    sql = (
        "SELECT detail FROM events AS e JOIN revisions AS r ON r.soul = e.soul "
        "AND number = revision WHERE e.soul = ? AND type IN (?, ?) AND e.live = 1"
    )
    types = (events.USER_MESSAGE, events.USER_ACTION)
    taken = [] if entry.revision is None else tx.run(sql, soul.key, *types)
    return Claim(
        entry, ticket, head, any(decode(d).get("perception") == entry.id for (d,) in taken)
    )


def past_reply(tx: Tx, soul: SoulRow, entry: inbox.Entry) -> TurnReply:
    """The reply to an entry that is done."""
    (revision,) = history.revisions(
        tx, soul, None if entry.revision is None else entry.revision + 1, 1
    )
    logged = revision.events if entry.revision else ()
    return TurnReply(
        revision.number,
        tuple(e.text for e in logged if e.type == events.AGENT_MESSAGE),
        tuple(Action(e.text, e.data) for e in logged if e.type == events.AGENT_ACTION),
    )


async def run_turn(
    seat: Seat,
    claim: Claim,
    listener: Listener | None = None,
    pending: Callable[[], Sequence[Perception]] = tuple,
    *,
    passing: tuple[type[Exception], ...] = (),
    on_failure: OnFailure | None = None,
) -> TurnReply:
    """Run a claimed perception and commit it, or settle it as failed and raise.

    If this is cancelled before anything was delivered, the entry stays pending. So it does
    after a `passing` error. `on_failure` runs in the transaction that settles it as failed.
    """
    run = _Run(seat, claim, on_failure)
    try:
        return await run.complete(listener, pending)
    except passing:
        raise
    except BaseException as error:
        spoken = listener.messages() if listener else []
        if isinstance(error, Exception) or spoken:
            # The caller is better served by the first error than by one about recording it.
            with anyio.CancelScope(shield=True), suppress(StoreError, ConflictError):
                await run.fail(error, spoken)
        raise


def commit_thinking(
    tx: Tx, soul: SoulRow, head: Version, base: Mind, thinking: Thinking, cause: Cause
) -> Version:
    """Commit what was thought from `base`, joined with the edits that `head` has gained since."""
    memory, journal = thinking.mind.memory, thinking.journal
    entries = [*cause.entries, *journal.entries(base.memory, memory)]
    thoughts = [entry.text for entry in entries if entry.type == events.AGENT_THOUGHT]
    blocks = merge_blocks(base.memory.blocks, memory.blocks, head.mind.memory.blocks)
    memory = memory._with(blocks=blocks, outbox=())
    detail = {**cause.detail, "process": thinking.last_process, "steps": journal.steps}
    why = "\n".join(thoughts)[:2000] or f'Changed by "{thinking.last_process}".'
    cause = replace(cause, author=memory.soul_name, reasoning=why, entries=entries, detail=detail)
    mind = replace(thinking.mind, memory=memory, declared=head.mind.declared)
    return commit(tx, soul, head, mind, cause)


def failure(error: BaseException) -> LogEntry:
    """The entry that logs a failure."""
    return LogEntry(events.FAILED, data={"error": describe(error)})


class _Run:
    def __init__(self, seat: Seat, claim: Claim, on_failure: OnFailure | None) -> None:
        self.on_failure = on_failure
        self.seat = seat
        self.claim = claim
        self.perception = Perception.from_dict(claim.entry.id, claim.entry.body)
        self.regenerating = self.perception.kind == "regenerate"
        self.heard_before = claim.heard_before
        self.base = claim.head.mind
        self.thinking: Thinking | None = None

    async def complete(
        self, listener: Listener | None, pending: Callable[[], Sequence[Perception]]
    ) -> TurnReply:
        seat = self.seat
        if self.claim.entry.attempts >= MAX_ATTEMPTS:
            raise SoulmemError(
                f"Perception {self.perception.id!r} was started {MAX_ATTEMPTS} times, and each "
                "time its process died. Mend the cause, then send it again."
            )
        if self.perception.kind == "rewind":
            to = self.perception.data.get("revision")
            version = await self._settle(
                lambda tx, soul, head: undo.rewind(seat, tx, soul, head, to)
            )
            return TurnReply(version.revision)
        if self.regenerating:
            await seat.read(self._go_back)
        start = self._without_timer(self.base)
        if self.perception.kind == "timer" and start.timers == self.base.timers:
            # A turn that was ahead of it in the queue cancelled or replaced the timer.
            return TurnReply((await self._settle(lambda tx, soul, head: head)).revision)
        self.thinking = thinking = Thinking(seat, start, self.perception, listener, pending)
        await thinking.run(self._aside(), heard_before=self.heard_before)

        def work(tx: Tx, soul: SoulRow, head: Version) -> Version:
            head = undo.rewind(seat, tx, soul, head, None) if self.regenerating else head
            version = commit_thinking(tx, soul, head, self.base, thinking, self._cause())
            first = inbox.get(tx, soul, self.perception.id) if self.regenerating else None
            if first is not None and first.status == "failed":  # Now it has its reply.
                inbox.settle(tx, soul, first.id, "done", version.revision)
            return version

        revision = (await self._settle(work)).revision
        return TurnReply(
            revision, tuple(thinking.journal.messages), tuple(thinking.journal.actions)
        )

    async def fail(self, error: BaseException, spoken: list[str]) -> None:
        """Keep only the speech that was delivered, with its perception. A timer is used up."""
        thinking, name = self.thinking, self.base.memory.soul_name

        def work(tx: Tx, soul: SoulRow, head: Version) -> Version:
            if self.on_failure is not None:
                self.on_failure(tx, soul, error)
            if not spoken and self._without_timer(head.mind) == head.mind:
                return head
            head = undo.rewind(self.seat, tx, soul, head, None) if self.regenerating else head
            mind, cause = self._without_timer(head.mind), self._cause()
            memory = mind.memory
            if spoken and self.perception.kind == "message":
                integrated = thinking.integrated if thinking else None
                memory = memory if integrated is None else memory.replace(integrated)
            memory += [Memory(Role.ASSISTANT, text, incomplete=True) for text in spoken]
            said = [
                LogEntry(events.AGENT_MESSAGE, text, source=name, data={"incomplete": True})
                for text in spoken
            ]
            detail = {**cause.detail, "error": clean_text(describe(error))}
            if thinking is not None:
                detail |= {"process": thinking.last_process, "steps": thinking.journal.steps}
            cause = replace(cause, entries=[*cause.entries, *said, failure(error)], detail=detail)
            return commit(tx, soul, head, replace(mind, memory=memory), cause)

        await self._settle(work, "failed")

    async def _settle(
        self, work: Callable[[Tx, SoulRow, Version], Version], status: inbox.Status = "done"
    ) -> Version:
        """In one transaction: check that the entry is still ours, do `work`, and settle it."""
        id = self.claim.entry.id

        def fenced(tx: Tx, soul: SoulRow, head: Version) -> Version:
            entry = inbox.get(tx, soul, id)
            if entry is None or entry.owner != self.claim.ticket:
                raise LostClaimError(
                    f"Another process took over perception {id!r}. Send that id again."
                )
            version = work(tx, soul, head)
            inbox.settle(tx, soul, id, status, None if version is head else version.revision)
            return version

        return await self.seat.commit(fenced)

    def _go_back(self, tx: Tx, soul: SoulRow, head: Version) -> None:
        turn = undo.last_turn(tx, soul)
        self.base = undo.target(self.seat, tx, soul, head, None).mind
        self.perception = turn.perception(tx, soul)
        self.heard_before = turn.detail.get("again", False)

    def _aside(self) -> Process | None:
        blueprint, action = self.seat.blueprint, self.perception.action
        if self.perception.kind == "job":
            return blueprint._find_job(action or "")
        if self.perception.kind == "timer":
            return blueprint._find_process(
                next(t.process for t in self.base.timers if t.key == action)
            )
        return None

    def _without_timer(self, mind: Mind) -> Mind:
        if self.perception.kind != "timer":
            return mind
        id = self.perception.id
        return replace(mind, timers=tuple(t for t in mind.timers if not id.endswith(t.id)))

    def _cause(self) -> Cause:
        perception = self.perception
        from_client = perception.kind == "message"
        taken = self.thinking is not None and self.thinking.integrated is not None
        return Cause(
            "turn" if from_client else perception.kind,
            self.seat.clock.now(),
            conversation=perception.conversation,
            entries=[heard(perception)] if from_client and taken and not self.heard_before else [],
            detail={"perception": perception.id} | ({"again": True} if self.heard_before else {}),
        )
