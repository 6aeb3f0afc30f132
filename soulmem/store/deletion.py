"""Deletes souls a piece at a time, and clears the bytes of what was deleted or forgotten.

A row of `souls` in the space "deleted" stands for work that is not finished. It is removed last,
so after a crash, the next process that opens the store does the rest.
"""

from functools import partial

from soulmem.core.errors import StoreError
from soulmem.core.frozen import new_id
from soulmem.store import souls
from soulmem.store.background import in_thread, logger
from soulmem.store.db.database import Tx
from soulmem.store.db.engine import Engine
from soulmem.store.db.schema import PAST_TABLES, SOUL_TABLES
from soulmem.store.definitions import DefinitionTx
from soulmem.store.ledger.calls import disown
from soulmem.store.souls import SoulRow

_SPACE = "deleted"
_ROWS_AT_ONCE = 500


def begin(tx: Tx, soul: SoulRow) -> None:
    """Put a soul out of every reader's reach, and free its id. `finish` deletes its rows."""
    disown(tx, soul.key)
    DefinitionTx(tx, soul.key).delete()
    tx.run("DELETE FROM blocks WHERE soul = ?", soul.key)  # They are found without their soul.
    unnamed = {"id": new_id(), "uid": new_id(), "blueprint": "", "conversation": ""}
    soul.update(tx, space=_SPACE, wake=None, events=0, **unnamed)


def request_scrub(tx: Tx) -> None:
    """Have `finish` clear the bytes of what this transaction overwrites."""
    souls.ensure(tx, new_id(), _SPACE)


async def finish(engine: Engine) -> None:
    """Delete the rows of all deleted souls, and clear their bytes from the database's files."""
    listed = await engine.read(lambda tx: tx.run("SELECT id FROM souls WHERE space = ?", _SPACE))
    if not (ids := [id for (id,) in listed]):
        return
    for id in ids:
        await engine.write_in_pieces(partial(_delete_some, id))
    await in_thread(engine.database.scrub)

    def remove(tx: Tx) -> None:
        for id in sorted(ids):
            if soul := souls.find(tx, id, _SPACE):
                souls.delete(tx, soul)

    await engine.write(remove)


async def resume(engine: Engine) -> None:
    """Finish what a crash left undone. If that fails, the store can be used all the same."""
    try:
        await finish(engine)
    except StoreError as error:
        logger.warning("%s", error)


def _delete_some(id: str, tx: Tx) -> bool:
    """Delete some of a soul's rows, and return True if there may be more."""
    if (soul := souls.find(tx, id, _SPACE)) is None:  # Another process has finished.
        return False
    left = _ROWS_AT_ONCE
    for table, key in PAST_TABLES.items():
        sql = f"SELECT soul, {', '.join(key)} FROM {table} WHERE soul = ? LIMIT ?"
        rows = tx.run(sql, soul.key, left)
        same = "".join(f" AND {column} = ?" for column in key)
        tx.run_many(f"DELETE FROM {table} WHERE soul = ?{same}", rows)
        if not (left := left - len(rows)):
            return True
    for table in SOUL_TABLES:
        tx.run(f"DELETE FROM {table} WHERE soul = ?", soul.key)
    return False
