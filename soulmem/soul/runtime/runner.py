"""Takes a claimed perception, or a subprocess, through `run_processes` to its commit.

Embedded souls and workers both call these functions.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import TypeVar

import anyio

from soulmem.core.errors import ConflictError, SoulmemError, StoreError, UsageError
from soulmem.soul.config import SoulConfig
from soulmem.soul.perception import Perception
from soulmem.soul.process import Process
from soulmem.soul.reply import Listener, TurnReply
from soulmem.soul.run.draft import Draft
from soulmem.soul.run.processes import run_processes
from soulmem.soul.run.turn import TurnIO
from soulmem.soul.runtime.approved_call import carry_out
from soulmem.soul.runtime.claim import Claim
from soulmem.soul.runtime.commit import COMMANDS, commit_draft, store_draft
from soulmem.soul.runtime.meter import TurnMeter
from soulmem.soul.runtime.plan import needs_plan, plan
from soulmem.store import edits
from soulmem.store.background import logger
from soulmem.store.db.engine import POLL_SECONDS
from soulmem.store.inbox import Entry
from soulmem.store.revisions.load import Version
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx

T = TypeVar("T")

MAX_ATTEMPTS = 3

# The task id and soul uid of each running turn. Only that task is certain to deadlock if it waits
# for the soul: another one, even one that the turn started, can wait for the turn to end.
_running: ContextVar[tuple[tuple[int, str], ...]] = ContextVar("soulmem_running", default=())


async def run_turn(
    config: SoulConfig,
    soul: SoulStore,
    claim: Claim,
    listener: Listener | None,
    pending: Callable[[], Sequence[Perception]],
    *,
    retryable: tuple[type[Exception], ...] = (),
    on_failure: Callable[[SoulTx, BaseException], object] = lambda tx, error: None,
) -> TurnReply:
    """Run a claimed perception and commit it. If it fails, settle it as failed and raise.

    The entry stays pending after a `retryable` error, and after a cancellation that came before
    any speech was delivered. `on_failure` runs in the transaction that settles it as failed.
    """
    mind = claim.head.mind
    draft = Draft(Perception.from_dict(claim.entry.id, claim.entry.body), mind, mind, claim.repeat)
    async with TurnMeter(config, soul, draft.perception).running() as meter:
        try:
            if claim.entry.attempts >= MAX_ATTEMPTS:
                raise SoulmemError(
                    f"Perception {claim.entry.id!r} was started {MAX_ATTEMPTS} times, and each "
                    "time the process that ran it died. Fix the cause, then send it again."
                )
            if draft.perception.kind == "decision":
                draft = await carry_out(
                    config,
                    soul,
                    meter,
                    claim,
                    listener,
                    lambda d, f: _run(config, soul, d, None, pending, f),
                )
            if needs_plan(config, draft.perception):
                draft = await soul.read(lambda tx: plan(tx, config, draft))
            if draft.perception.kind not in COMMANDS:
                draft = await _run(config, soul, draft, listener, pending)
            if draft.error:
                raise draft.error
            return await meter.commit(lambda tx: commit_draft(tx, config, claim, draft))
        except retryable:
            raise
        except BaseException as error:
            failed = replace(draft, error=error, delivered=listener.messages() if listener else ())

            def commit_failure(tx: SoulTx, error: BaseException = error) -> None:
                commit_draft(tx, config, claim, failed)
                on_failure(tx, error)

            if isinstance(error, Exception) or failed.delivered:
                # The first error helps the caller more than an error about recording it would.
                with suppress(StoreError, ConflictError):
                    await meter.commit(commit_failure)
            raise


async def run_subprocess(
    config: SoulConfig, soul: SoulStore, start: Version, name: str, scope: anyio.CancelScope
) -> None:
    """Run a subprocess on a revision, unless `scope` is cancelled first. A failure is logged.

    It has no entry in the inbox, and commits only if no perception has come in the meantime.
    """
    perception = Perception(kind="subprocess", action=name, time=config.clock.now())
    draft = Draft(perception, start.mind, start.mind)

    def is_outdated(tx: SoulTx) -> bool:
        if tx.head.uid != start.uid or tx.inbox.pending():  # A new uid means it was deleted.
            return True
        return any(
            row.kind not in (*edits.KINDS, edits.ZONE) for row in tx.history.since(start.revision)
        )

    def commit(tx: SoulTx) -> None:
        if not is_outdated(tx):
            store_draft(tx, config, draft)

    async with TurnMeter(config, soul, perception).running() as meter:
        try:
            with scope, following(soul, is_outdated, lambda yes: scope.cancel() if yes else None):
                draft = await _run(config, soul, draft)
                if draft.error:
                    raise draft.error
            if not scope.cancel_called:
                await meter.commit(commit)
        except StoreError:
            raise
        except Exception as error:
            logger.exception("Subprocess %r of soul %r failed.", name, soul.id)
            draft, meter.trace.error = replace(draft, error=error), error
            await meter.commit(commit)


def check_outside_turn(soul: SoulStore) -> None:
    """Raise `UsageError` inside the soul's own turn, where waiting for it would never end."""
    if (anyio.get_current_task().id, soul.head.uid) in _running.get():
        raise UsageError(
            f"A process of soul {soul.id!r} cannot wait for that soul, which is waiting for "
            "it. Use turn.goto(..., now=True) or turn.schedule(..., after=0) to go on."
        )


def waiting_messages(entries: Iterable[Entry], running: str) -> list[Perception]:
    """Return the messages among these inbox entries, apart from the one that is `running`."""
    waiting = (Perception.from_dict(e.id, e.body) for e in entries if e.id != running)
    return [perception for perception in waiting if perception.kind == "message"]


@contextmanager
def following(
    soul: SoulStore,
    read: Callable[[SoulTx], T],
    on_change: Callable[[T], object],
    on_error: Callable[[], object] = lambda: None,
) -> Iterator[None]:
    """While the block runs, pass what `read` returns to `on_change` whenever the soul changes.

    If the soul can no longer be read, this calls `on_error` and stops.
    """

    async def follow() -> None:
        await anyio.sleep(POLL_SECONDS)  # A quick turn is over by then, and costs no extra read.
        with soul.watch() as changed:
            while True:
                try:
                    on_change(await soul.read(read))
                except SoulmemError:
                    on_error()
                    return  # The commit will meet the same error, and report it.
                await changed.wait()

    task = soul.background.start(follow)
    try:
        yield
    finally:
        task.scope.cancel()


async def _run(
    config: SoulConfig,
    soul: SoulStore,
    empty: Draft,
    listener: Listener | None = None,
    pending: Callable[[], Sequence[Perception]] = tuple,
    only: Process | None = None,
) -> Draft:
    """Run the perception of a draft that has not been run yet."""
    io = TurnIO(
        soul.id,
        soul.store.event_log(soul.id),
        listener,
        pending,
        soul_uid=soul.head.uid,
        find_run=lambda id: soul.read(lambda tx: tx.calls.get(id)),
        opening=empty.output,
    )
    token = _running.set((*_running.get(), (anyio.get_current_task().id, soul.head.uid)))
    try:
        draft = await run_processes(
            config,
            empty.start,
            empty.perception,
            io,
            repeat=empty.repeat,
            merged=empty.merged,
            only=only,
        )
        return replace(draft, in_place_of=empty.in_place_of)
    finally:
        _running.reset(token)
