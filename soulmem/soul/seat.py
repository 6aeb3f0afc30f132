"""`Seat`: a stored soul as one process holds it, with its blueprint, model and newest revision."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import anyio

from soulmem.core.model import Model
from soulmem.soul.config import SoulConfig
from soulmem.soul.runtime.blueprint_sync import open_soul
from soulmem.store import souls
from soulmem.store.clock import Clock
from soulmem.store.db.database import Tx
from soulmem.store.git.mirror import GitMirror
from soulmem.store.revisions import load
from soulmem.store.revisions.load import Version
from soulmem.store.souls import SoulRow
from soulmem.store.store import Store

if TYPE_CHECKING:
    from soulmem.soul.blueprint import Blueprint

T = TypeVar("T")


class Seat:
    """Runs transactions on one soul, and keeps `head` so that a turn reads only what is new."""

    head: Version

    def __init__(
        self,
        blueprint: Blueprint,
        store: Store,
        soul_id: str,
        model: Model | str | None = None,
        clock: Clock | None = None,
        git: str | os.PathLike[str] | None = None,
    ) -> None:
        self.blueprint = blueprint
        self.config = SoulConfig(
            blueprint.tools, blueprint.context_tokens, blueprint.honcho, blueprint.timeout
        )
        self.store = store
        self.engine = store._engine
        self.soul_id = souls.check_id(soul_id)
        self.model = blueprint.model if model is None else model
        self.clock = clock or self.engine.clock
        self.git = git
        self._mirror = None if git is None else GitMirror(git, store, self.soul_id)

    async def open(self) -> None:
        """Load the soul. It is created, or brought in line with its blueprint, if need be."""
        self.head = await self.engine.write(
            lambda tx: open_soul(tx, self.blueprint, self.soul_id, self.clock.now())
        )
        await self.mirror()

    async def read(self, work: Callable[[Tx, SoulRow, Version], T]) -> T:
        """Run `work` on the newest revision."""
        self._keep(result := await self.engine.read(lambda tx: self._on_head(tx, work)))
        return result[1]

    async def write(self, work: Callable[[Tx, SoulRow, Version], T]) -> T:
        """`read` in a writing transaction, for work that makes no revision."""
        result = await self.engine.write(lambda tx: self._on_head(tx, work), about=self.soul_id)
        self._keep(result)
        return result[1]

    async def commit(self, work: Callable[[Tx, SoulRow, Version], Version]) -> Version:
        """`write` for work that returns the new revision."""
        with anyio.CancelScope(shield=True):  # A turn that got this far is not thrown away.
            version = await self.write(work)
            self._keep((version, None))
            await self.mirror()
        return version

    async def mirror(self) -> None:
        """Bring the git mirror up to date, if there is one."""
        if self._mirror is not None:
            await self._mirror.catch_up()

    async def refresh(self) -> None:
        """Catch up with what others have committed."""
        await self.read(lambda tx, soul, head: None)

    def _on_head(self, tx: Tx, work: Callable[[Tx, SoulRow, Version], T]) -> tuple[Version, T]:
        soul = souls.get(tx, self.soul_id)
        head = load.head(tx, soul, type(self.blueprint.blocks), self.head)
        return head, work(tx, soul, head)

    def _keep(self, result: tuple[Version, object]) -> None:
        version = result[0]  # Calls finish in any order, and the head never goes back.
        if version.uid != self.head.uid or version.revision >= self.head.revision:
            self.head = version
