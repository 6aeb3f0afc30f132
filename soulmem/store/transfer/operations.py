"""Export, import and fork. Each does its long work without the store's write lock."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from typing import Any

from soulmem.core.core_memory import CoreMemory
from soulmem.store import blocks, souls
from soulmem.store.background import in_thread
from soulmem.store.db.database import Tx
from soulmem.store.db.engine import Engine
from soulmem.store.db.interpreter import sharing_the_interpreter
from soulmem.store.db.sqlite import SQLite
from soulmem.store.revisions import load
from soulmem.store.revisions.commit import Cause, commit, earlier
from soulmem.store.revisions.load import Version
from soulmem.store.souls import SoulRow
from soulmem.store.transfer import copy, export
from soulmem.store.transfer.copy import SoulCopy


async def export_soul(engine: Engine, soul_id: str) -> dict[str, Any]:
    """Return a whole soul as JSON data."""
    with sharing_the_interpreter():
        return await engine.read(lambda tx: export.dump(tx, souls.get(tx, soul_id)))


async def add_soul(engine: Engine, build: Callable[[Tx], SoulRow]) -> str:
    """Run `build` on an empty store in memory, copy the soul that it makes, and return its id."""

    def built() -> SoulCopy:
        with closing(SQLite(None)) as scratch, scratch.transaction(write=True) as tx:
            return copy.read(tx, build(tx))

    def finish(tx: Tx, soul: SoulRow) -> None:
        soul.update(tx, token_version=new.row.token_version)
        if not tx.run("SELECT 1 FROM souls WHERE uid = ?", new.row.uid):
            soul.update(tx, uid=new.row.uid)  # Block ids derive from it, so they stay the same.
        if new.head is not None:
            blocks.write(tx, soul, CoreMemory(), blocks.as_owned(new.head.mind.memory.blocks, soul))

    with sharing_the_interpreter():
        new = await in_thread(built)
        await copy.write(engine, new, new.row.id, finish)
    return new.row.id


async def fork(
    engine: Engine, source_id: str, soul_id: str, revision: int | None, now: datetime
) -> None:
    """Copy a soul, and put the copy at a revision with no timers and no waiting calls."""

    def read(tx: Tx) -> tuple[SoulCopy, Version]:
        source = souls.get(tx, source_id)
        head = load.head(tx, source, CoreMemory)
        target = earlier(tx, source, head, source.revision if revision is None else revision, now)
        copy.check_free(tx, soul_id)
        return copy.read(tx, source, head), target

    def finish(tx: Tx, soul: SoulRow) -> None:
        cause = Cause("fork", now, "user", f"Forked from revision {target.revision}.")
        commit(tx, soul, new.head, replace(target.mind, timers=(), calls=()), cause, source=target)

    with sharing_the_interpreter():
        new, target = await engine.read(read)
        new.tables["confirmed_calls"].clear()
        await copy.write(engine, new, soul_id, finish)
