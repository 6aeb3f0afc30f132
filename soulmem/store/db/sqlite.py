"""The SQLite dialect: a file that many processes can share, or a database in memory."""

import queue
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Literal

from soulmem.core.errors import StoreError
from soulmem.store.background import logger
from soulmem.store.db import schema
from soulmem.store.db.database import Piece, Row, Statements, Tx
from soulmem.store.db.presence import FilePresence
from soulmem.store.db.scrub import SharedFile, scrub

_APPLICATION_ID = int.from_bytes(b"soul")
_BUSY_SECONDS = 120
# Checking reads every page. In a larger file, damage is reported by the read that meets it.
_CHECKED_BYTES = 64_000_000


class _Tx:
    dialect: Literal["sqlite", "postgres"] = "sqlite"
    lock = ""  # A writer already locks the whole file.

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.follow_ups: list[Piece] = []

    def run(self, sql: str, *params: object) -> list[Row]:
        return self._connection.execute(sql, params).fetchall()

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        self._connection.executemany(sql, rows)


class SQLite:
    """One writing connection, and for a file a few reading ones."""

    writers = 1

    def __init__(self, path: Path | None) -> None:
        self.location = str(path or "The store in memory")
        self.readers = 4 if path else 1
        self._path = path = path and path.expanduser().resolve()
        self._presence = FilePresence(path)
        self._writing = threading.Lock()
        self._idle: queue.SimpleQueue[sqlite3.Connection] = queue.SimpleQueue()
        with self.errors(), ExitStack() as on_failure:
            found = self._inspect(path) if path else 0
            self._writer = on_failure.enter_context(closing(self._connect()))
            self._file = SharedFile.at(path) if path else None
            self._configure()
            if found == 1:
                self._vacuum()
            if found < len(schema.MIGRATIONS):
                self._migrate()
            self._seen = self._data_version()
            on_failure.pop_all()

    @contextmanager
    def transaction(self, *, write: bool, about: str | None = None) -> Iterator[Tx]:
        with self.errors(), self._connection(write) as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield _Tx(connection)
                connection.commit()
            finally:
                connection.rollback()

    def is_writing(self) -> bool:
        """Return True while a writing transaction is open."""
        return self._writer.in_transaction

    def presence(self) -> str:
        with self.errors():
            return self._presence.name()

    def is_present(self, tx: Statements, name: str) -> bool:
        return self._presence.is_present(name)

    def changed_elsewhere(self) -> set[str] | None:
        with self.errors(), self._writing:
            seen, self._seen = self._seen, self._data_version()
        return set() if seen == self._seen else None

    def scrub(self) -> None:
        try:
            if self._file is not None:
                scrub(self._file, self._connect, self._writing, _BUSY_SECONDS)
        except (sqlite3.Error, OSError) as error:
            cause = "a long read holds on to them" if isinstance(error, TimeoutError) else error
            raise StoreError(
                f"The text is erased, but old bytes of it may remain in {self.location} ({cause}). "
                "They are cleared when the store is next opened."
            ) from error

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()
        with self._writing:
            self._writer.close()
        self._presence.close()
        self._file = None

    @contextmanager
    def _connection(self, write: bool) -> Iterator[sqlite3.Connection]:
        if write or self._path is None:
            with self._writing:
                yield self._writer
            return
        try:
            connection = self._idle.get_nowait()
        except queue.Empty:
            connection = self._connect()
        try:
            yield connection
        finally:
            self._idle.put(connection)

    def _connect(self, mode: str = "rwc") -> sqlite3.Connection:
        target = f"{self._path.as_uri()}?mode={mode}" if self._path else ":memory:"
        return sqlite3.connect(
            target, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )

    def _inspect(self, path: Path) -> int:
        """Check the file without changing it, and return its format."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or not (size := path.stat().st_size):
            return 0
        # Closing a writable connection would checkpoint another program's WAL into its file.
        mode = "ro" if Path(f"{path}-wal").exists() else "rw"
        with closing(self._connect(mode)) as connection:
            tx = _Tx(connection)
            tx.run("BEGIN")
            found, owner, tables = _identity(tx)
            blank = size >= 512 and not (found or owner or tables)
            if owner != _APPLICATION_ID and not blank:
                raise self._foreign()
            schema.check_format(found, self.location)
            if size <= _CHECKED_BYTES and tx.run("PRAGMA quick_check(1)") != [("ok",)]:
                raise self._damaged()
        return int(found)

    def _configure(self) -> None:
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._writer.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:  # This pragma does not wait for a lock.
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        self._writer.execute("PRAGMA synchronous = FULL")
        self._writer.execute("PRAGMA secure_delete = ON")
        self._writer.execute("PRAGMA wal_autocheckpoint = 200")
        self._writer.execute("PRAGMA journal_size_limit = 1000000")

    def _vacuum(self) -> None:
        """Drop the old copies of rows in a file that was written without `secure_delete`."""
        try:
            self._writer.execute("VACUUM")
        except sqlite3.OperationalError as error:
            message = "%s may hold old copies of text that is erased later (%s). Run VACUUM on it."
            logger.warning(message, self.location, error)

    def _migrate(self) -> None:
        with self.transaction(write=True) as tx:
            found, _, _ = _identity(tx)  # Another process may have done it meanwhile.
            schema.check_format(found, self.location)
            tx.run(f"PRAGMA user_version = {schema.migrate(tx, found)}")
            tx.run(f"PRAGMA application_id = {_APPLICATION_ID}")

    def _data_version(self) -> int:
        return int(self._writer.execute("PRAGMA data_version").fetchone()[0])

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Raise the errors of SQLite and of the file system as `StoreError`."""
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            if isinstance(error, UnicodeDecodeError) or "Could not decode" in str(error):
                raise self._damaged() from error  # SQLite's own check does not look at text.
            match _code(error):
                case sqlite3.SQLITE_NOTADB:
                    raise self._foreign() from error
                case sqlite3.SQLITE_CORRUPT:
                    raise self._damaged() from error
                case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                    fix = "The disk is full or failing, and nothing was changed. Free some space"
                case sqlite3.SQLITE_BUSY:
                    fix = f"Another program has been writing it for {_BUSY_SECONDS} s. Stop that"
                case sqlite3.SQLITE_ERROR if str(error).startswith("no such"):
                    fix = "Its tables are damaged or were altered. Restore it from a backup"
                case _:
                    fix = "Check that it is a file that you may read and write"
            raise StoreError(f"{self.location}: {error}. {fix}, then try again.") from error

    def _foreign(self) -> StoreError:
        return StoreError(
            f"{self.location} is not a soulmem store, or its start is damaged. "
            "It was left untouched. Name another file, or restore this one from a backup."
        )

    def _damaged(self) -> StoreError:
        return StoreError(
            f"{self.location} is damaged, and was left untouched. Restore it from a backup, "
            "or rescue what is left with the `.recover` command of sqlite3."
        )


def _identity(tx: Tx) -> Row:
    return tx.run(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_user_version, pragma_application_id"
    )[0]


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
