"""The store's `Database` on Postgres. Its tables live in a schema of their own."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Literal

from psycopg import sql as composing

from soulmem.core.errors import StoreError
from soulmem.store import schema
from soulmem.store.database import Row, Tx
from soulmem.store.postgres.notices import CHANGES, Notices
from soulmem.store.postgres.pool import Pool
from soulmem.store.postgres.server import SCHEMA, Connection, Server

_MIGRATION_LOCK = int.from_bytes(b"soulmem")
# A writer locks its soul's row first, and must then see what the last holder committed.
_WRITING = "BEGIN ISOLATION LEVEL READ COMMITTED"
_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


class _Tx:
    dialect: Literal["sqlite", "postgres"] = "postgres"

    def __init__(self, connection: Connection, write: bool) -> None:
        self._cursor = connection.cursor()
        self.lock = " FOR UPDATE" if write else ""

    def run(self, sql: str, *params: object) -> list[Row]:
        self._cursor.execute(_numbered(sql) if params else sql, params or None)
        return [] if self._cursor.rownumber is None else list(self._cursor.fetchall())

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        if len(rows := list(rows)) == 1:
            self.run(sql, *rows[0])
        elif rows:
            self._cursor.executemany(_numbered(sql), rows)


class Postgres:
    """A pool of connections, and one more that listens."""

    readers = 4
    writers = 4

    def __init__(self, url: str) -> None:
        self.server = Server(url)
        self.location = self.server.location
        self._pool = Pool(self.server)
        with self.server.errors(), ExitStack() as on_failure:
            on_failure.callback(self._pool.close)
            with self.transaction(write=False) as tx:
                found = self._inspect(tx)
            if found < len(schema.MIGRATIONS):
                self._migrate()
            self.notices = Notices(self.server)
            on_failure.pop_all()

    @contextmanager
    def transaction(self, *, write: bool, about: str | None = None) -> Iterator[Tx]:
        opening = _WRITING if write else _READING
        with self.server.errors(), self._pool.connection(opening) as connection:
            yield _Tx(connection, write)
            announce = (
                "" if about is None else f"NOTIFY {CHANGES}, {composing.quote(about, connection)}; "
            )
            connection.execute(f"{announce}COMMIT", prepare=False)

    def presence(self) -> str:
        return self.server.name

    def is_present(self, tx: Tx, name: str) -> bool:
        if not name.isdecimal():
            return False
        sql = (
            "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 "
            "AND classid::bigint = ? AND objid::bigint = ?"
        )
        return bool(tx.run(sql, *divmod(int(name), 2**32)))

    def changed_elsewhere(self) -> set[str] | None:
        return self.notices.take_changes()

    def scrub(self) -> None:
        """The server's own vacuum frees deleted rows."""

    def close(self) -> None:
        self.notices.close()
        self._pool.close()

    def _inspect(self, tx: Tx) -> int:
        """The format of the store, found without changing it."""
        [(encoding,)] = tx.run("SHOW server_encoding")
        if encoding != "UTF8":
            raise StoreError(
                f"{self.location} has the encoding {encoding}, which cannot hold every text. "
                "Create a database with `createdb --encoding UTF8 --template template0`."
            )
        tables = tx.run(
            "SELECT relname FROM pg_class JOIN pg_namespace AS space ON space.oid = relnamespace "
            "WHERE nspname = ?",
            SCHEMA,
        )
        if not tables:
            return 0
        if ("soulmem_format",) not in tables:
            raise StoreError(
                f'{self.location} is not a soulmem store: its schema "{SCHEMA}" holds other '
                "tables. It was left untouched. Name another database."
            )
        [(found,)] = tx.run(f"SELECT format FROM {SCHEMA}.soulmem_format")
        schema.check_format(found, self.location)
        return int(found)

    def _migrate(self) -> None:
        with self.transaction(write=True) as tx:
            tx.run("SELECT pg_advisory_xact_lock(?)", _MIGRATION_LOCK)
            if not (found := self._inspect(tx)):  # Another process may have done it meanwhile.
                # IF NOT EXISTS would want a right that the owner of a ready schema can do without.
                if not tx.run("SELECT 1 FROM pg_namespace WHERE nspname = ?", SCHEMA):
                    tx.run(f"CREATE SCHEMA {SCHEMA}")
                tx.run(f"CREATE TABLE {SCHEMA}.soulmem_format AS SELECT 0 AS format")
            tx.run(f"UPDATE {SCHEMA}.soulmem_format SET format = ?", schema.migrate(tx, found))


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)
