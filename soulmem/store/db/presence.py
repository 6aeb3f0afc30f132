"""Tells whether another process that uses a SQLite store is still alive.

Each keeps a lock on an empty file beside the store, which the system releases the moment that the
process dies. The lock is taken through SQLite, which can do that on every platform.
"""

import glob
import sqlite3
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from soulmem.core.frozen import new_id


class FilePresence:
    """This connection's lock file, made when it is first needed."""

    def __init__(self, store: Path | None) -> None:
        self._store = store
        self._name = new_id(8)
        self._lock: sqlite3.Connection | None = None
        self._making = threading.Lock()

    def name(self) -> str:
        """Return the name that other processes can pass to `is_present`."""
        with self._making:
            if self._store is not None and self._lock is None:
                self._lock = _locked(self._file(self._name), "rwc")
                self._sweep(self._store)
        return self._name

    def is_present(self, name: str) -> bool:
        """Return True if the file with that name is still locked."""
        try:
            with closing(_locked(self._file(name), "rw")):
                return False
        except sqlite3.OperationalError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY or self._file(name).exists()

    def close(self) -> None:
        """Release the lock and remove its file."""
        if self._lock is not None:
            self._lock.close()
            self._file(self._name).unlink(missing_ok=True)

    def _file(self, name: str) -> Path:
        return Path(f"{self._store}-open-{name}")

    def _sweep(self, store: Path) -> None:
        for file in store.parent.glob(f"{glob.escape(store.name)}-open-{'[0-9a-f]' * 16}"):
            with suppress(OSError):
                just_made = time.time() - file.stat().st_mtime < 60  # It may not be locked yet.
                if not just_made and not self.is_present(file.name[-16:]):
                    file.unlink()


def _locked(file: Path, mode: str) -> sqlite3.Connection:
    uri = f"{file.absolute().as_uri()}?mode={mode}"
    connection = sqlite3.connect(
        uri, timeout=0, isolation_level=None, check_same_thread=False, uri=True
    )
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
