"""Runs a soul's subprocesses: between its turns, or beside them if they are starved."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import anyio

from soulmem.core.errors import ConflictError, StoreError, UsageError
from soulmem.soul.config import SoulConfig
from soulmem.soul.perception import Perception
from soulmem.soul.run.draft import Draft
from soulmem.soul.runtime.commit import store_draft
from soulmem.soul.runtime.meter import TurnMeter
from soulmem.soul.runtime.runner import following, run_draft
from soulmem.soul.runtime.work import RunStarved, next_work
from soulmem.store import edits
from soulmem.store.background import Background, Task, logger
from soulmem.store.db.engine import POLL_SECONDS
from soulmem.store.revisions.load import Version
from soulmem.store.revisions.merge_minds import merge_minds
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx

# The kinds of revision that may come in while a subprocess runs, without making its result useless.
_EDITS = (*edits.KINDS, edits.ZONE)
_GOING_FORWARD = (*_EDITS, "turn", "heard", "call", "timer", "job", "subprocess")


class _InATurnError(Exception):
    """A subprocess cannot commit yet, because the running turn's commit would overwrite it."""


async def run_subprocess(
    config: SoulConfig,
    soul: SoulStore,
    start: Version,
    name: str,
    scope: anyio.CancelScope,
    *,
    starved: bool = False,
) -> None:
    """Run a subprocess on a revision, unless `scope` is cancelled first. A failure is logged.

    It has no entry in the inbox, and commits only if no perception has come in the meantime. If it
    is `starved`, turns may come. It then commits between two of them, unless their changes clash.
    """
    perception = Perception(kind="subprocess", action=name, time=config.clock.now())
    draft = Draft(perception, start.mind, start.mind)

    def is_outdated(tx: SoulTx) -> bool:
        if tx.head.uid != start.uid:  # The soul was deleted.
            return True
        if tx.head.mind.reflected.get(name) != start.mind.reflected.get(name):
            return True  # Another process has run it.
        kinds = {row.kind for row in tx.history.since(start.revision)}
        if starved:
            return not kinds.issubset(_GOING_FORWARD)
        return bool(tx.inbox.pending()) or not kinds.issubset(_EDITS)

    def store(tx: SoulTx) -> None:
        if is_outdated(tx):
            return
        if _is_in_a_turn(tx):
            raise _InATurnError
        if ready := _on_newest_mind(tx, draft) if starved else draft:
            store_draft(tx, config, ready)

    async def commit() -> None:
        while True:
            with suppress(_InATurnError):
                return await meter.commit(store)
            with soul.watch() as changed:
                while await soul.read(_is_in_a_turn):
                    await changed.wait(POLL_SECONDS)

    async with TurnMeter(config, soul, perception).running() as meter:
        try:
            with scope, following(soul, is_outdated, lambda yes: scope.cancel() if yes else None):
                draft = await run_draft(config, soul, draft)
                if draft.error:
                    raise draft.error
            if not scope.cancel_called:
                await commit()
        except StoreError:
            raise
        except Exception as error:
            logger.exception("Subprocess %r of soul %r failed.", name, soul.id)
            draft, meter.trace.error = replace(draft, error=error), error
            await commit()


class StarvedRunner:
    """Runs a soul's starved subprocesses in a task that new input does not cancel.

    `on_done` is called when none is left.
    """

    def __init__(
        self,
        config: SoulConfig,
        soul: SoulStore,
        background: Background,
        on_done: Callable[[], object] = lambda: None,
    ) -> None:
        self._config, self._soul = config, soul
        self._background, self._on_done = background, on_done
        self._task: Task | None = None
        self._error: Exception | None = None
        self._senders = anyio.Lock(fast_acquire=True)
        self._waited_at: int | None = None
        self._hold = anyio.CancelScope()

    def start(self) -> RunStarved | None:
        """Return the subprocess that is starved, if one is, and make sure that it is running."""
        if (work := self._starved()) and (self._task is None or self._task.done.is_set()):
            self._error, self._task = None, self._background.start(self._run)
        return work

    async def wait(self, seconds: float = math.inf) -> None:
        """Wait until the task has ended, at most `seconds`. Raise the error that ended it."""
        if self._task is not None:
            with anyio.move_on_after(seconds):
                await self._task.done.wait()
        if error := self._error:
            self._error = None
            raise error

    async def before_reply(self, timeout: float | None) -> bool:
        """Hold the next turn back if `next_work` says so. Return True if this waited.

        It takes at most half of the sender's `timeout`, and senders keep their order.
        """
        async with self._senders:
            work, revision = self.start(), self._soul.head.revision
            if work is None or not work.reply_wait or revision == self._waited_at:
                return False
            self._waited_at = revision
            with anyio.CancelScope() as self._hold:
                await self.wait(min(work.reply_wait, (timeout or math.inf) / 2))
            return True

    async def release_senders(self) -> None:
        """End the wait of `before_reply`, and return when each sender that it held has gone on."""
        self._hold.cancel()
        async with self._senders:
            pass

    def cancel(self) -> None:
        """Stop the task. Its subprocess stays due."""
        if self._task is not None:
            self._task.scope.cancel()

    def _starved(self) -> RunStarved | None:
        work = next_work(self._config, self._soul.head.mind, (), self._config.clock.now())
        return work if isinstance(work, RunStarved) else None

    async def _run(self) -> None:
        config, soul = self._config, self._soul
        try:
            await soul.refresh()
            while work := self._starved():
                scope = anyio.CancelScope()
                await run_subprocess(config, soul, soul.head, work.name, scope, starved=True)
                await soul.refresh()
        except Exception as error:
            self._error = error
            if not isinstance(error, UsageError):  # That means that the soul was deleted.
                raise
        else:
            self._on_done()


def _is_in_a_turn(tx: SoulTx) -> bool:
    return any(entry.attempts and tx.is_valid(entry.owner) for entry in tx.inbox.pending()[:1])


def _on_newest_mind(tx: SoulTx, draft: Draft) -> Draft | None:
    """Move a draft on top of the turns that were committed since it began. None is a conflict."""
    head = tx.head.mind
    if draft.error:
        return draft
    try:
        return replace(draft, start=head, mind=merge_minds(draft.start, draft.mind, head))
    except ConflictError:
        return None
