"""`TurnMeter`: traces a run, and enters its model calls in the ledger however it ends."""

import secrets
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Self, TypeVar

import anyio

from soulmem.core.errors import StoreError
from soulmem.core.frozen import clean_text
from soulmem.core.model import Model, Request
from soulmem.core.observe import turn_call_wrappers
from soulmem.models.metering import Call, Items, identify, measure
from soulmem.soul.config import SoulConfig
from soulmem.soul.perception import Perception
from soulmem.store.background import Task, logger
from soulmem.store.ledger.calls import ModelCall
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx
from soulmem.tracing import TurnTrace, current_tracer

T = TypeVar("T")

SAVE_SECONDS = 5.0
"""How long a finished call waits for its turn's commit, and so how much a crash can lose."""


@dataclass(frozen=True, slots=True, eq=False)
class _Sent:
    """A request that a step sent. `id` is that of its first row in the ledger."""

    id: int
    time: datetime
    request: Request
    call: Call


class TurnMeter:
    """Measures each request that a step sends while it is `running`.

    A call is stored by the next `commit`, so that a plain turn needs no transaction for it.
    Otherwise it is stored on its own: at the end of the block, or a few seconds after it ends.
    """

    def __init__(self, config: SoulConfig, soul: SoulStore, perception: Perception) -> None:
        self._config, self._soul, self._uid = config, soul, soul.head.uid
        self._revision, kind = soul.head.revision, perception.kind
        self._perception_id = None if kind == "subprocess" else perception.id
        # A message's action and a timer's key may be a user's text.
        name = perception.action if kind in ("job", "subprocess") else None
        self.trace = TurnTrace(config.name, soul.id, kind, name, perception.conversation)
        self._uncommitted: list[_Sent] = []
        self._unsaved: set[_Sent] = set()
        self._saver: Task | None = None
        self._last_id = secrets.randbits(62)
        self._open = self._warned = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """Return the block in which the perception is run and committed."""
        with current_tracer().turn(self.trace):
            self._open, token = True, turn_call_wrappers.set((self._watch,))
            try:
                yield self
            finally:
                turn_call_wrappers.reset(token)
                self._open = False
                self._uncommitted.clear()
                if self._saver is not None:
                    self._saver.scope.cancel()
                    self._saver = None
                await self._save()

    async def commit(self, work: Callable[[SoulTx], T]) -> T:
        """Like `SoulStore.commit`. The requests are stored with the revision that `work` makes."""
        sent = list(self._uncommitted)
        ended = {each for each in sent if each.call.ended}

        def run(tx: SoulTx) -> tuple[T, int | None]:
            before, has_forgotten = tx.head, tx.history.forgot_since(self._revision)
            result = work(tx)
            revision = _revision_of_run(tx, before.revision)
            if sent and revision is not None and not has_forgotten:
                messages = [each.call.as_sent(each.request).messages for each in sent]
                tx.add_requests(revision, messages, before)
            tx.add_calls(self._uid, self._rows(sent, revision))
            return result, revision

        result, self.trace.revision = await self._soul.commit(run)
        self._revision = self._soul.head.revision
        self._unsaved -= ended
        del self._uncommitted[: len(sent)]
        return result

    def _watch(self, model: Model, request: Request, items: Items) -> Items:
        self._last_id += 1000  # Room for a row for each model that a fallback may have asked.
        call = Call(model, counted_apart=True)
        sent = _Sent(self._last_id, self._config.clock.now(), request, call)
        if self._open:
            self._uncommitted.append(sent)
        self._unsaved.add(sent)
        return measure(call, items, partial(self._save_later, sent))

    def _save_later(self, *sent: _Sent) -> None:
        async def save() -> None:
            # A task that a process left running may make calls after the turn. They do not wait.
            await anyio.sleep(SAVE_SECONDS if self._open or self._warned else 0)
            self._saver = None
            await self._save()

        self._unsaved.update(sent)
        if self._saver is None or self._saver.done.is_set():
            self._saver = self._soul.background.start(save)

    async def _save(self) -> None:
        """Store the unsaved calls in a transaction of their own. If that fails, try again later."""
        sent, self._unsaved = self._unsaved, set()
        try:
            if rows := self._rows(sent, None):
                with anyio.CancelScope(shield=True):
                    await self._soul.add_calls(self._uid, rows)
            sent = set()
        except StoreError as error:
            if not self._warned:
                logger.warning("The usage of soul %r is not stored yet. %s", self._soul.id, error)
            self._warned = True
        finally:
            if sent:  # asyncio's task.cancel() gets through a shield.
                self._save_later(*sent)

    def _rows(self, sent: Iterable[_Sent], revision: int | None) -> dict[int, ModelCall]:
        return {
            id: ModelCall(
                each.time,
                self._soul.id,
                self._config.stored_as,
                self._perception_id,
                revision,
                None if revision is None else number,
                clean_text(each.request.step),
                *identify(call.model),
                call.usage,
                call.seconds,
            )
            for number, each in enumerate(sent)
            for id, call in enumerate(each.call.paid(), each.id)
        }


def _revision_of_run(tx: SoulTx, before: int) -> int | None:
    """Return the new revision that holds a run. A regenerated turn has others on either side."""
    if tx.head.revision <= before + 1:
        return tx.head.revision if tx.head.revision > before else None
    return next((row.number for row in tx.history.since(before) if row.detail.get("steps")), None)
