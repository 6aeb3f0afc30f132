"""Finds the last message that a soul was sent, to edit it or to send it again."""

from soulmem.soul import Perception, ReplyStream, Soul
from soulmem.soul.runtime.plan import stored_inputs
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx

_LOOK_BACK = 50


async def lost_message(soul: Soul) -> Perception | None:
    """Return the last thing that the user did, if that was a message whose turn left nothing."""
    return await SoulStore(soul.store, soul.id).if_exists(_lost_message)


async def last_message(soul: Soul) -> Perception | None:
    """Return the last message that is part of the conversation, if there is one."""
    return await SoulStore(soul.store, soul.id).if_exists(_last_message)


def send_again(soul: Soul, lost: Perception) -> ReplyStream:
    """Send a lost message under its own id. If it was an edit, it is one again."""
    return soul.stream_edit(lost.replaces, lost) if lost.replaces else soul.stream(lost)


def _lost_message(tx: SoulTx) -> Perception | None:
    for entry in tx.inbox.newest(_LOOK_BACK):
        kind, failed = entry.body["kind"], entry.status == "failed"
        if kind == "message" and failed and entry.revision is None:
            return Perception.from_dict(entry.id, entry.body)
        if kind == "message" or not (failed or kind in ("timer", "job")):
            break
    return None


def _last_message(tx: SoulTx) -> Perception | None:
    inputs = (stored_inputs(tx, turn)[-1] for turn in tx.history.live_turns())
    return next((sent for sent in inputs if sent.kind == "message"), None)
