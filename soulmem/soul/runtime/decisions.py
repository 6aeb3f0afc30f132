"""A person's decision on a tool call that waits: which calls are open, and what can be decided."""

from datetime import datetime

from soulmem.core.frozen import clean_text, new_id
from soulmem.soul.errors import OutdatedError
from soulmem.soul.perception import OWN_PREFIX, Perception
from soulmem.store.mind import PendingCall
from soulmem.store.soul_tx import SoulTx


class CallConflictError(OutdatedError):
    """A call cannot be decided: it is not waiting, or it may already have taken effect."""


def waiting_calls(tx: SoulTx) -> tuple[PendingCall, ...]:
    """Return the calls that have never been started, oldest first."""
    return tuple(call for call in tx.head.mind.calls if tx.calls.get(call.id) is None)


def unknown_calls(tx: SoulTx) -> tuple[PendingCall, ...]:
    """Return the calls that were started, are not running, and whose outcome nobody saw."""

    def is_unknown(call: PendingCall) -> bool:
        if (run := tx.calls.get(call.id)) is None or run.status != "started":
            return run is not None and run.status == "unknown"
        entry = tx.inbox.get(run.decision)
        return entry is None or not tx.is_valid(entry.owner)

    return tuple(filter(is_unknown, tx.head.mind.calls))


def find_open_call(tx: SoulTx, id: str, *, approving: bool, again: bool) -> PendingCall:
    """Return the call with this id, or raise `ConflictError` if it cannot be decided so."""
    for call in (*waiting_calls(tx), *(unknown := unknown_calls(tx))):
        if call.id != id:
            continue
        if approving and not again and call in unknown:
            raise CallConflictError(
                f"Call {id} was started before, and may have taken effect. Check that it did not, "
                "then approve it with the option `again`. Rejecting it dismisses it."
            )
        return call
    raise CallConflictError(f"No call {id!r:.100} is waiting. It may have been decided or undone.")


def new_decision(
    tx: SoulTx, id: str, author: str, now: datetime, reason: str | None, again: bool
) -> Perception:
    """Return the perception that rejects a call with a `reason`, or approves it if that is None."""
    call = find_open_call(tx, id, approving=reason is None, again=again)
    data = {"call": id, "name": call.name, "arguments": call.arguments, "seen": tx.head.revision}
    data |= {"again": again} if reason is None else {"reason": clean_text(reason, "reason")}
    return Perception(
        kind="decision",
        action="approve" if reason is None else "reject",
        data=data,
        name=clean_text(author, "author"),
        id=f"{OWN_PREFIX}decision:{new_id()}",
        time=now,
    )
