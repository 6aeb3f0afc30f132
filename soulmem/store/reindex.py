"""Builds the search index of the souls that a migration has listed in the `unindexed` table."""

from soulmem.store import events, souls
from soulmem.store.db.database import Database


def index_listed_souls(database: Database) -> None:
    """Index each listed soul in a transaction of its own, so that a killed run can go on later."""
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
