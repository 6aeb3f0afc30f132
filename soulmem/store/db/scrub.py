"""Clears the bytes of deleted rows from a SQLite file, while others go on using it.

`PRAGMA secure_delete` overwrites a row when it is deleted. That is not enough: when SQLite moves
rows between pages, it may leave a copy in the unused middle of a page. No statement but VACUUM
reaches those bytes, and VACUUM stops every writer until it has copied the whole file. So this
module reads the file without a lock, and then zeroes the few such gaps in short transactions.
SQLite never reads a gap, so a crash at any point leaves the database as it was.

The layout of a page is described at https://www.sqlite.org/fileformat.html#b_tree_pages.
"""

import os
import sqlite3
import struct
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from functools import partial
from io import FileIO
from pathlib import Path
from typing import ClassVar

_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # By the first byte of a page that holds rows.
# Any other page starts with a page's number, whose first byte is below 2 in a file of this size.
_MOST_PAGES = 2**25
_LOCK_BYTES = 2**30  # The page at this offset is never used, and Windows refuses to read it.
_READ_BYTES = 2**16
_PAGES_AT_ONCE = 200
_MOST_ROUNDS = 3
_WAIT_SECONDS = 0.02  # The longest that writers are held up for a reader to finish.


class SharedFile:
    """A database file, opened for direct access once for all the stores of this process.

    On POSIX, closing any descriptor of a file drops all the locks that the process has on it,
    including SQLite's. So the descriptor stays open until no store refers to this object.
    """

    _known: ClassVar = weakref.WeakValueDictionary[tuple[int, int], "SharedFile"]()
    _finding = threading.Lock()

    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, threading.Lock()
        self._file: FileIO | None = None

    @classmethod
    def at(cls, path: Path) -> "SharedFile":
        """Return the one object for the file at this path."""
        stat = path.stat()
        with cls._finding:
            return cls._known.setdefault((stat.st_dev, stat.st_ino), cls(path))

    def seek(self, offset: int) -> FileIO:
        """Return the open file at an offset. The caller holds `lock`."""
        if self._file is None:
            self._file = FileIO(self.path, "r+")
            weakref.finalize(self, self._file.close).atexit = False
        self._file.seek(offset)
        return self._file


def scrub(
    file: SharedFile,
    connect: Callable[[], sqlite3.Connection],
    writing: AbstractContextManager[object],
    seconds: float,
) -> None:
    """Clear the file and its write-ahead log. `writing` is the lock of this process's writer.

    Raises `TimeoutError` if a reader holds on to old pages for `seconds`.
    """
    with file.lock, closing(connect()) as locker, closing(connect()) as copier:

        def when_free(attempt: Callable[[], bool]) -> None:
            deadline = time.monotonic() + seconds
            while True:
                _checkpoint(copier, "PASSIVE")  # It does most of the work, and holds nobody up.
                with writing:
                    if attempt():
                        return
                if time.monotonic() > deadline:
                    raise TimeoutError
                time.sleep(5 * _WAIT_SECONDS)

        copier.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000:.0f}")
        size, pages, has_maps = locker.execute(
            "SELECT * FROM pragma_page_size, pragma_page_count, pragma_auto_vacuum"
        ).fetchone()
        empty_log = partial(_checkpoint, copier, "TRUNCATE")
        if has_maps or pages >= _MOST_PAGES // 2:  # A page's first byte does not tell its kind.
            with writing:
                locker.execute("VACUUM")
            when_free(empty_log)
            return
        when_free(empty_log)
        for _ in range(_MOST_ROUNDS):  # A page may move to a part that has been read already.
            if not (found := list(_pages_with_leftovers(file, size))):
                return
            for start in range(0, len(found), _PAGES_AT_ONCE):
                some = found[start : start + _PAGES_AT_ONCE]
                when_free(partial(_zero_gaps, file, size, some, locker, copier))
            os.fsync(file.seek(0))
            when_free(empty_log)


def _checkpoint(connection: sqlite3.Connection, mode: str) -> bool:
    """Copy the log into the file, and return True if all of it is there."""
    busy, frames, copied = connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
    return not busy and frames == copied


def _pages_with_leftovers(file: SharedFile, size: int) -> Iterator[int]:
    """Yield the offset of each page whose gap is not all zeros. The first has only the schema."""
    offset = 0
    while True:
        offset += size if offset in (0, _LOCK_BYTES) else 0
        if not (data := file.seek(offset).read(_READ_BYTES - offset % _READ_BYTES)):
            return
        for start in range(0, len(data) - size + 1, size):
            if _leftovers(data[start : start + size]):
                yield offset + start
        offset += len(data)


def _leftovers(page: bytes) -> range:
    """Return the gap between a page's list of cells and the cells, if it is not all zeros."""
    if not page or (header := _HEADER_SIZES.get(page[0])) is None:
        return range(0)
    cells, content = struct.unpack_from(">HH", page, 3)
    start, stop = header + 2 * cells, min(content or 2**16, len(page))
    return range(start, stop) if page.count(0, start, stop) < stop - start else range(0)


def _zero_gaps(
    file: SharedFile,
    size: int,
    offsets: Sequence[int],
    locker: sqlite3.Connection,
    copier: sqlite3.Connection,
) -> bool:
    """Zero the gaps of these pages. Return False, with nothing done, if a reader is in the way."""
    locker.execute("BEGIN IMMEDIATE")
    try:
        # With no writer and nothing left in the log, no other process can write to the file.
        deadline = time.monotonic() + _WAIT_SECONDS
        while not _checkpoint(copier, "PASSIVE"):
            if time.monotonic() > deadline:
                return False
            time.sleep(_WAIT_SECONDS / 10)
        for offset in offsets:
            if gap := _leftovers(file.seek(offset).read(size)):
                file.seek(offset + gap.start).write(bytes(len(gap)))
        # A commit makes every other connection drop its cached pages, which have the old bytes.
        [(version,)] = locker.execute("PRAGMA user_version")
        locker.execute(f"PRAGMA user_version = {version}")
        locker.commit()
        return True
    finally:
        locker.rollback()
