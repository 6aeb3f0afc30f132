"""Asks a running turn to stop, through the inbox, so that any process can ask."""

from collections.abc import Sequence

from soulmem.soul.config import SoulConfig
from soulmem.store.db.engine import POLL_SECONDS
from soulmem.store.inbox import Entry
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx

_REPLIES = ("message", "regenerate", "decision")


def to_interrupt(tx: SoulTx) -> Entry | None:
    """Return the entry whose turn is running, or is about to. A job is left to run."""
    oldest = tx.inbox.pending()[:1]
    return next((entry for entry in oldest if entry.body["kind"] in (*_REPLIES, "timer")), None)


def must_stop(config: SoulConfig, pending: Sequence[Entry], running: str) -> bool:
    """Return True if the entry `running` is to be interrupted, given the inbox's pending entries.

    New input does not interrupt a timer, which would be used up before it had spoken.
    """
    if not pending or (oldest := pending[0]).id != running:
        return False
    gives_way = config.on_new_input == "interrupt" and oldest.body["kind"] in _REPLIES
    has_input = any(entry.body["kind"] == "message" for entry in pending[1:])
    return oldest.interrupted or (gives_way and has_input)


async def wait_until_stopped(soul: SoulStore, id: str) -> bool:
    """Wait until no live process is running this entry. Return False if it finished regardless."""

    def look(tx: SoulTx) -> bool | None:
        if (entry := tx.inbox.get(id)) is None or entry.status == "failed":
            return False
        if entry.status == "pending":
            return None if tx.is_valid(entry.owner) else True
        return was_interrupted(tx, entry)

    with soul.watch() as changed:
        while (stopped := await soul.read(look)) is None:
            await changed.wait(POLL_SECONDS)  # A process that dies sends no notification.
    return stopped


def was_interrupted(tx: SoulTx, entry: Entry) -> bool:
    """Return True if the turn of an entry that is done was cut short by an interruption."""
    if entry.revision is None:  # An interrupted regenerate stores nothing.
        return bool(entry.body["kind"] == "regenerate")
    return "interrupted" in tx.history.get(entry.revision).detail
