"""`commit_draft`: decides what each outcome of a run keeps, and stores that."""

from dataclasses import replace
from typing import Any

from soulmem.core.errors import ConflictError
from soulmem.core.memory import Memory, Role
from soulmem.soul.config import SoulConfig
from soulmem.soul.errors import RefusedError, describe
from soulmem.soul.perception import Perception
from soulmem.soul.reply import StoredReply, TurnReply
from soulmem.soul.run.draft import Draft
from soulmem.soul.run.entries import failure_entry, speech_entry
from soulmem.soul.run.processes import mark_done
from soulmem.soul.runtime import undo
from soulmem.soul.runtime.alternatives import choose
from soulmem.soul.runtime.claim import Claim
from soulmem.soul.runtime.work import times_put_off
from soulmem.store import events
from soulmem.store.inbox import FORGOTTEN, Entry
from soulmem.store.revisions.commit import Cause
from soulmem.store.revisions.merge import merge_blocks
from soulmem.store.soul_tx import SoulTx

COMMANDS = ("rewind", "choose")
"""The kinds of perception that run no process. Committing one carries it out."""


class LostClaimError(ConflictError):
    """A turn cannot commit, because another caller has claimed its perception."""


class ForgotMeanwhileError(ConflictError):
    """A run cannot commit, because it began before the soul forgot something. Run it again."""


def check_claim(tx: SoulTx, claim: Claim) -> Entry:
    """Return the claimed entry, or raise `LostClaimError` if the claim has ended."""
    entry = tx.inbox.get(id := claim.entry.id)
    if entry is not None and entry.body["kind"] == FORGOTTEN:
        raise ForgotMeanwhileError(f"The input {id!r} was forgotten while its turn ran.")
    if entry is None or entry.owner != claim.ticket:
        raise LostClaimError(f"Another process took over perception {id!r}. Send that id again.")
    return entry


def commit_draft(tx: SoulTx, config: SoulConfig, claim: Claim, draft: Draft) -> TurnReply:
    """Store a draft and settle its inbox entry. Raises `LostClaimError` if the claim has ended."""
    id, perception = claim.entry.id, draft.perception
    entry = check_claim(tx, claim)
    if tx.history.forgot_since(claim.head.revision):
        raise ForgotMeanwhileError(f"The soul forgot something while the turn of {id!r} ran.")
    regenerating = entry.body["kind"] == "regenerate"
    if perception.kind in COMMANDS and not draft.error:
        _run_command(tx, config, perception)
        revision = tx.head.revision
    elif _leaves_a_revision(draft, regenerating):
        revision = _store_turn(tx, config, draft, regenerating)
    else:
        revision = None
    tx.inbox.settle(id, "failed" if draft.error else "done", revision)
    has_run = perception.kind not in (*COMMANDS, "regenerate")
    if has_run and isinstance(draft.error, Exception) and not _was_refused(draft):
        _note_failure(tx, config, draft, draft.error)
    for other in (perception, *draft.merged) if revision and not draft.error else ():
        # A merged message now has its reply, and so does a failed one that was regenerated.
        if other.id != id and (stored := tx.inbox.get(other.id)) and stored.status != "done":
            tx.inbox.settle(other.id, "done", revision)
    output = () if draft.interrupted and revision is None else draft.output
    return StoredReply(revision or tx.head.revision, output, draft.interrupted).reply


def store_draft(tx: SoulTx, config: SoulConfig, draft: Draft) -> None:
    """Store a draft as a new revision."""
    perception = draft.perception
    detail: dict[str, Any] = {"process": draft.process, "steps": draft.steps}
    detail |= {} if perception.kind == "subprocess" else {"perception": perception.id}
    merged = () if draft.error else draft.merged
    optional = {
        "again": draft.repeat,
        "interrupted": draft.interrupted,
        "merged": [message.id for message in merged],
        "replaces": (perception, *merged)[-1].replaces,
    }
    detail |= {name: value for name, value in optional.items() if value}
    kind = "turn" if perception.kind in ("message", "decision") else perception.kind
    cause = Cause(kind, config.clock.now(), conversation=perception.conversation, detail=detail)
    ran = perception.action if kind == "subprocess" else None
    put_off = times_put_off(config, tx.head.mind, ran)
    if draft.error is None:
        _store_success(tx, replace(draft, mind=replace(draft.mind, put_off=put_off)), cause)
    else:
        # An error may quote its input, which an integrator would have redacted.
        redacted = kind == "turn" and config.registry.integrator is not None
        mind = replace(mark_done(tx.head.mind, perception), put_off=put_off)
        _store_failure(tx, replace(draft, mind=mind), describe(draft.error), cause, redacted)


def _run_command(tx: SoulTx, config: SoulConfig, command: Perception) -> None:
    undo.check_unmoved(tx, command.data.get("if_revision"))
    if command.kind == "choose":
        choose(tx, config, command.data["revision"])
    else:
        undo.rewind(tx, config, command.data.get("revision"))


def _store_turn(tx: SoulTx, config: SoulConfig, draft: Draft, regenerating: bool) -> int:
    """Store a draft in the place of any turn that it takes back, and return its revision.

    An edit takes back all that came later. A regenerate keeps what was only heard since.
    """
    heard = []
    if draft.in_place_of is not None:
        heard = undo.heard_since(tx, draft.in_place_of) if regenerating else []
        undo.take_back(tx, config, tx.history.get(draft.in_place_of))
    store_draft(tx, config, draft)
    revision = tx.head.revision
    undo.hear_again(tx, heard)
    return revision


def _was_refused(draft: Draft) -> bool:
    """Return True for a request that was turned down, such as an edit of an undone message."""
    return isinstance(draft.error, RefusedError) and draft.process is None


def _note_failure(tx: SoulTx, config: SoulConfig, draft: Draft, error: Exception) -> None:
    perception = draft.perception
    heard = "\n\n".join(message.to_memory().text for message in (perception, *draft.merged))
    about = {"kind": perception.kind, "perception_id": perception.id}
    tx.failures.add(config.clock.now(), draft.steps, heard=heard, error=describe(error), **about)


def _leaves_a_revision(draft: Draft, regenerating: bool) -> bool:
    if draft.in_place_of is not None:  # Part of a new reply is no reason to lose a whole one.
        return draft.error is None and not (regenerating and draft.interrupted)
    if draft.perception.kind == "timer":  # It is used up even by a failure, unless it is gone.
        return mark_done(draft.start, draft.perception) is not draft.start
    return draft.error is None or bool(draft.delivered)


def _store_success(tx: SoulTx, draft: Draft, cause: Cause) -> None:
    """Keep the whole draft, merged with the edits that others made to blocks while it ran."""
    head, memory = tx.head.mind, draft.mind.memory
    blocks = merge_blocks(draft.start.memory.blocks, memory.blocks, head.memory.blocks)
    mind = replace(
        draft.mind, memory=memory.with_blocks(blocks), declared=head.declared, zone=head.zone
    )
    thoughts = [entry.text for entry in draft.entries if entry.type == events.AGENT_THOUGHT]
    why = "\n".join(thoughts)[:2000] or f'Changed by "{draft.process}".'
    entries = draft.heard + draft.entries
    tx.commit(mind, replace(cause, author=memory.soul_name, reasoning=why, entries=entries))


def _store_failure(tx: SoulTx, draft: Draft, error: str, cause: Cause, redacted: bool) -> None:
    """Keep only the speech that was delivered, and the message that it answered."""
    mind = draft.mind
    memory = mind.memory if draft.integrated is None else mind.memory.replace(draft.integrated)
    memory += [
        Memory(Role.ASSISTANT, text, incomplete=True, timestamp=cause.time)
        for text in draft.delivered
    ]
    said = [speech_entry(text, memory.soul_name, incomplete=True) for text in draft.delivered]
    entries = [*draft.heard, *said, failure_entry(error, redacted=redacted)]
    cause = replace(cause, entries=entries, detail={**cause.detail, "error": error})
    tx.commit(replace(mind, memory=memory), cause)
