"""`GroupCommit`: lets the writes that wait for SQLite's one writer share a transaction.

They then share one trip to a worker thread and one sync of the disk. One that fails leaves the
others alone. None is reported as done before the commit is on disk.
"""

import time
from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

import anyio
from anyio.lowlevel import checkpoint_if_cancelled

from soulmem.core.errors import StoreError
from soulmem.store.background import Background, Task, in_thread
from soulmem.store.db.database import Tx
from soulmem.store.db.sqlite import SQLite

T = TypeVar("T")

_GROUP_SECONDS = 0.03  # After this long, a group takes no more writes, so that its first can end.


class _Write:
    def __init__(self, work: Callable[[Tx], object]) -> None:
        self.work = work
        self.context = copy_context()
        self.done = anyio.Event()
        self.result: Any = None
        self.error: BaseException | None = None


class GroupCommit:
    """Runs writes in the order that they were asked for."""

    def __init__(self, database: SQLite) -> None:
        self._database = database
        self._waiting: deque[_Write] = deque()
        self._background = Background()
        self._task: Task | None = None

    @property
    def is_busy(self) -> bool:
        """Whether any write is waiting or running."""
        return self._task is not None and not self._task.done.is_set()

    async def run(self, work: Callable[[Tx], T]) -> T:
        """Run `work` and commit it. After a cancellation, it has ended or will never start."""
        await checkpoint_if_cancelled()
        self._waiting.append(write := _Write(work))
        if not self.is_busy:
            self._task = self._background.start(self._run_all)
        try:
            await write.done.wait()
        except BaseException:
            try:
                self._waiting.remove(write)
            except ValueError:  # The thread has taken it.
                with anyio.CancelScope(shield=True):
                    await write.done.wait()
            raise
        if write.error is not None:
            raise write.error
        result: T = write.result
        return result

    async def wait_until_idle(self) -> None:
        """Return when every write that was asked for has ended."""
        if self._task is not None:
            await self._task.done.wait()

    async def _run_all(self) -> None:
        while self._waiting:
            group: list[_Write] = []
            try:
                await in_thread(partial(self._run_group, group))
            finally:
                for write in group:
                    write.done.set()

    def _run_group(self, group: list[_Write]) -> None:
        """Run the oldest writes in one transaction, and put them in `group`."""
        if (write := self._take(group)) is None:
            return
        try:
            with self._database.transaction(write=True) as tx:
                deadline = time.monotonic() + _GROUP_SECONDS
                # A savepoint copies each page that changes. The first write can do without one,
                # since rolling back the transaction then loses nobody else's work.
                self._run_write(tx, write)
                while time.monotonic() < deadline and (write := self._take(group)):
                    self._run_in_savepoint(tx, write)
        except BaseException as error:  # Nothing was committed.
            for write in group:
                write.error = write.error or _copy_of(error)

    def _run_write(self, tx: Tx, write: _Write) -> None:
        try:
            with self._database.errors():
                write.result = write.context.run(write.work, tx)
        except BaseException as error:
            write.error = error
            raise

    def _run_in_savepoint(self, tx: Tx, write: _Write) -> None:
        tx.run("SAVEPOINT write")
        try:
            self._run_write(tx, write)
        except BaseException:
            if not self._database.is_writing():  # As after a full disk, SQLite has rolled back.
                raise
            tx.run("ROLLBACK TO write")
        tx.run("RELEASE write")

    def _take(self, group: list[_Write]) -> _Write | None:
        try:
            group.append(self._waiting.popleft())
        except IndexError:  # Checking first would not do, since a cancelled caller removes its own.
            return None
        return group[-1]


def _copy_of(error: BaseException) -> StoreError:
    copy = StoreError(str(error))
    copy.__cause__ = error.__cause__ or error
    return copy
