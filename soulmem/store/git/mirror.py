"""`GitMirror`: a soul's blocks as a git repository, which is kept in step with the store."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import anyio

from soulmem.core.errors import StoreError, UsageError, missing_extra
from soulmem.store import events, history, souls
from soulmem.store.background import in_thread, logger
from soulmem.store.db.database import Tx
from soulmem.store.db.values import to_micros
from soulmem.store.history import BlockChange
from soulmem.store.ids import check_id
from soulmem.store.store import Store

if TYPE_CHECKING:
    from soulmem.store.git.repository import Mark

_PAGE = 200
_LOCK_SECONDS = 10

# Names that are safe on every file system. Windows reserves a few for devices.
_PLAIN = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9_][a-z0-9_-]{0,63}")


class _Newest(NamedTuple):
    """A soul's uid, and the last revisions in which a block changed and in which it forgot."""

    uid: str
    changed: int | None
    forgot: int | None


class GitMirror:
    """One soul's repository under `folder`: one file per block, one commit per change.

    `blueprint.open(git=folder)` keeps it up to date. Nothing is ever read back into the soul.
    """

    def __init__(self, folder: str | os.PathLike[str], store: Store, soul_id: str) -> None:
        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
            raise UsageError(f'git must name a folder, such as git="mirror", not {folder!r:.80}.')
        check_git_extra()
        from soulmem.store.git.repository import Repository

        self._engine, self._soul_id = store._engine, check_id(soul_id)
        self.path = Path(folder).expanduser().absolute() / _file_name(soul_id)
        self._repository = Repository(self.path, lambda label: f"{_file_name(label)}.md")
        self._mirrored: _Newest | None = None
        self._failing = False

    async def catch_up(self) -> None:
        """Commit the changes that the repository lacks. A failure is logged, never raised."""
        try:
            newest = await self._engine.read(self._newest)
            if newest is not None and newest != self._mirrored:
                if newest.forgot is not None:
                    await self._correct(newest.forgot)
                while await self._write_page():
                    pass
                self._mirrored = newest
            self._failing = False
        except Exception as error:
            if not self._failing:
                message = "The git mirror %s is behind, and will catch up when it can: %s"
                logger.warning(message, self.path, error)
            self._failing = True

    async def commits(self) -> dict[tuple[int, str], str]:
        """Return the commit id of each mirrored change, by its revision and block label."""
        marks = await in_thread(self._repository.marks)
        ours = await self._engine.read(lambda tx: bool(marks) and self._matches(marks[0], tx))
        return {(mark.revision, mark.label): mark.commit for mark in marks} if ours else {}

    async def remove(self) -> bool:
        """Delete the soul's repository and its older copies. Returns True if there were any."""
        try:
            if not await in_thread(self._repository.copies):
                return False
            async with self._locked():
                await in_thread(self._repository.remove)
        except OSError as error:
            raise StoreError(f"The git mirror {self.path} cannot be removed: {error}") from error
        self._mirrored = None
        return True

    async def _correct(self, forgot: int) -> None:
        """Rewrite the repository's history without what the soul has forgotten, if that is due."""

        def changes(tx: Tx) -> list[tuple[BlockChange, str]]:
            soul = souls.get(tx, self._soul_id)
            return _stamped(soul.uid, history.block_changes(tx, soul))

        if await in_thread(partial(self._repository.has_forgotten, forgot)):
            return
        async with self._locked():
            if await in_thread(self._repository.last_mark):
                stamped = await self._engine.read(changes)
                await in_thread(partial(self._repository.correct, stamped, forgot))

    async def _write_page(self) -> bool:
        """Commit the oldest changes that are missing, and return True if there may be more."""
        async with self._locked():
            mark = await in_thread(self._repository.last_mark)
            if (page := await self._engine.read(partial(self._page, mark))) is None:
                await in_thread(partial(self._repository.set_aside, "it is of another history"))
                return True
            if mark or page:
                await in_thread(partial(self._repository.append, page))
            return len(page) >= _PAGE

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        """Lock the repository against other tasks and processes. A crash frees the lock."""
        from filelock import FileLock, Timeout

        # Souls share 256 lock files, so that a deleted one leaves no name behind.
        lock = FileLock(self.path.parent / ".locks" / _digest(self._soul_id)[:2], blocking=False)
        with anyio.move_on_after(_LOCK_SECONDS):
            while not lock.is_locked:
                try:
                    lock.acquire()
                except Timeout:
                    await anyio.sleep(0.005)
        if not lock.is_locked:
            raise StoreError(f"Another process has held {lock.lock_file} for {_LOCK_SECONDS} s.")
        try:
            yield
        finally:
            lock.release()

    def _newest(self, tx: Tx) -> _Newest | None:
        rows = tx.run(
            "SELECT uid, (SELECT max(revision) FROM block_changes WHERE soul = souls.key), "
            "(SELECT max(revision) FROM events WHERE soul = souls.key AND type = ?) "
            "FROM souls WHERE space = 'soul' AND id = ?",
            *(events.FORGOT, self._soul_id),
        )
        return _Newest(*rows[0]) if rows else None

    def _matches(self, mark: Mark, tx: Tx) -> bool:
        """Return False if a commit is from a deleted soul, or was lost by restoring a backup."""
        if (soul := souls.find(tx, self._soul_id)) is None:
            return False
        sql = "SELECT time FROM revisions WHERE soul = ? AND number = ?"
        rows = tx.run(sql, soul.key, mark.revision)
        return bool(rows) and mark.stamp == _stamp(soul.uid, rows[0][0])

    def _page(self, mark: Mark | None, tx: Tx) -> list[tuple[BlockChange, str]] | None:
        """Return the next changes after a mark, with stamps, or None if the mark does not match."""
        soul = souls.get(tx, self._soul_id)
        if mark and not self._matches(mark, tx):
            return None
        after = mark.revision if mark else -1
        sql = "SELECT revision FROM block_changes WHERE soul = ? AND revision > ?"
        rows = tx.run(f"{sql} ORDER BY revision LIMIT ?", soul.key, after, _PAGE)
        changes = history.block_changes(
            tx, soul, after=after, before=rows[-1][0] + 1 if rows else 0
        )
        return _stamped(soul.uid, changes)


def check_git_extra() -> None:
    """Raise an error that says how to install the `git` extra, if it is missing."""
    if not (find_spec("dulwich") and find_spec("filelock")):
        raise missing_extra("The git mirror", "git")


def _file_name(name: str) -> str:
    """Return a safe name unchanged. For any other, return its letters and a digest."""
    if _PLAIN.fullmatch(name):
        return name
    letters = "-".join(re.findall(r"\w+", name.lower()))
    return f"{letters[:40]}+{_digest(name)[:16]}"


def _stamped(uid: str, changes: list[BlockChange]) -> list[tuple[BlockChange, str]]:
    return [(change, _stamp(uid, to_micros(change.time))) for change in changes]


def _stamp(uid: str, micros: int) -> str:
    return _digest(f"{uid}/{micros}")[:12]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
