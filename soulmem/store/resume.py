"""Finishes, when a store is opened, the long work that a migration or a crash has left."""

from soulmem.store import deletion, events, souls
from soulmem.store.background import in_thread
from soulmem.store.db.database import Database
from soulmem.store.db.engine import Engine
from soulmem.store.search import long_events
from soulmem.store.transfer.copy import remove_abandoned


async def resume_unfinished_work(engine: Engine) -> None:
    """Index what is not indexed yet, and delete what is left of deleted and half-copied souls."""
    await in_thread(lambda: _index_listed_souls(engine.database))
    for soul_id in await engine.read(long_events.unfinished):
        await engine.write_in_pieces(long_events.next_piece_of(soul_id))
    await remove_abandoned(engine)
    await deletion.resume(engine)


def _index_listed_souls(database: Database) -> None:
    """Index the souls in `unindexed`, each in a transaction, so that a killed run can go on."""
    listed = "SELECT id, space FROM unindexed JOIN souls ON key = soul ORDER BY soul"
    with database.transaction(write=False) as tx:
        waiting = tx.run(listed)
    for id, space in waiting:
        with database.transaction(write=True) as tx:
            # Another process that opens the store may have got to this soul first.
            soul = souls.find(tx, id, space)
            if soul and tx.run("SELECT 1 FROM unindexed WHERE soul = ?", soul.key):
                events.index_again(tx, soul)
                tx.run("DELETE FROM unindexed WHERE soul = ?", soul.key)
