"""`commit_draft`: decides what each outcome of a run keeps, and stores that."""

from dataclasses import replace
from typing import Any

from soulmem.core.errors import ConflictError
from soulmem.core.memory import Memory, Role
from soulmem.soul.config import SoulConfig
from soulmem.soul.errors import describe
from soulmem.soul.reply import StoredReply, TurnReply
from soulmem.soul.run.draft import Draft
from soulmem.soul.run.entries import failure_entry, speech_entry
from soulmem.soul.run.processes import mark_done
from soulmem.soul.runtime import undo
from soulmem.soul.runtime.claim import Claim
from soulmem.store import events
from soulmem.store.revisions.commit import Cause
from soulmem.store.revisions.merge import merge_blocks
from soulmem.store.soul_tx import SoulTx


class LostClaimError(ConflictError):
    """A turn cannot commit, because another caller has claimed its perception."""


def commit_draft(tx: SoulTx, config: SoulConfig, claim: Claim, draft: Draft) -> TurnReply:
    """Store a draft and settle its inbox entry. Raises `LostClaimError` if the claim has ended."""
    id, before, perception = claim.entry.id, tx.head, draft.perception
    if (entry := tx.inbox.get(id)) is None or entry.owner != claim.ticket:
        raise LostClaimError(f"Another process took over perception {id!r}. Send that id again.")
    regenerating = perception.id != id
    if perception.kind == "rewind" and not draft.error:
        undo.rewind(tx, config, perception.data.get("revision"))
    elif _leaves_a_revision(draft):
        if regenerating:
            undo.rewind(tx, config, None)
        store_draft(tx, config, draft)
    original = tx.inbox.get(perception.id) if regenerating and not draft.error else None
    if original is not None and original.status == "failed":  # Its id now has a reply.
        tx.inbox.settle(original.id, "done", tx.head.revision)
    revision = None if tx.head is before else tx.head.revision
    tx.inbox.settle(id, "failed" if draft.error else "done", revision)
    return StoredReply(tx.head.revision, draft.output).reply


def store_draft(tx: SoulTx, config: SoulConfig, draft: Draft) -> None:
    """Store a draft as a new revision."""
    perception = draft.perception
    detail: dict[str, Any] = {"process": draft.process, "steps": draft.steps}
    detail |= {} if perception.kind == "subprocess" else {"perception": perception.id}
    detail |= {"again": True} if draft.repeat else {}
    kind = "turn" if perception.kind == "message" else perception.kind
    cause = Cause(kind, config.clock.now(), conversation=perception.conversation, detail=detail)
    if draft.error is None:
        _store_success(tx, draft, cause)
    else:
        # An error may quote its input, which an integrator would have redacted.
        redacted = kind == "turn" and config.registry.integrator is not None
        _store_failure(tx, draft, describe(draft.error), cause, redacted)


def _leaves_a_revision(draft: Draft) -> bool:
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
    mind = mark_done(tx.head.mind, draft.perception)
    memory = mind.memory if draft.integrated is None else mind.memory.replace(draft.integrated)
    memory += [
        Memory(Role.ASSISTANT, text, incomplete=True, timestamp=cause.time)
        for text in draft.delivered
    ]
    said = [speech_entry(text, memory.soul_name, incomplete=True) for text in draft.delivered]
    entries = [*draft.heard, *said, failure_entry(error, redacted=redacted)]
    cause = replace(cause, entries=entries, detail={**cause.detail, "error": error})
    tx.commit(replace(mind, memory=memory), cause)
