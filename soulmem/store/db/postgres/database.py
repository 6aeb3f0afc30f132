"""The store's `Database` on Postgres. Its tables live in a schema of their own."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from soulmem.core.errors import StoreError
from soulmem.store.db import schema
from soulmem.store.db.database import Statements, Tx
from soulmem.store.db.postgres import notices
from soulmem.store.db.postgres.link import link_to
from soulmem.store.db.postgres.pool import Pool
from soulmem.store.db.postgres.server import SCHEMA
from soulmem.store.db.postgres.transaction import Transaction, notify_sql

_MIGRATION_LOCK = int.from_bytes(b"soulmem")
# A writer locks its soul's row first, and must then see what the last holder committed.
_WRITING = "BEGIN ISOLATION LEVEL READ COMMITTED"
_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


class Postgres:
    """One open store. It shares a `Link` with this process's other stores on the same URL."""

    readers = 4
    writers = 4

    def __init__(self, url: str) -> None:
        with ExitStack() as stack:
            link = stack.enter_context(link_to(url))
            self.server, self.notices, self._pool = link.server, link.notices, link.pool
            self.location = self.server.location
            with self.server.errors():
                self._member = stack.enter_context(self.notices.member())
            with self.transaction(write=False) as tx:
                found = self._inspect(tx)
            if found < len(schema.MIGRATIONS):
                self._migrate()
            self._open = stack.pop_all()

    @contextmanager
    def transaction(
        self, *, write: bool, about: str | None = None, pool: Pool | None = None
    ) -> Iterator[Tx]:
        opening = _WRITING if write else _READING
        with self.server.errors(), (pool or self._pool).connection(opening) as connection:
            yield (tx := Transaction(connection, write))
            if about is not None:
                tx.notify(notices.CHANGES, about)
            tx.commit()

    def notify(self, messages: Iterable[tuple[str, str, str]]) -> None:
        """Send each (member, topic, text) now, in one round trip. One may arrive twice."""
        sql = "; ".join(notify_sql(*notices.addressed(*message)) for message in messages)
        with self.server.errors(), self._pool.connection(sql):
            pass

    def presence(self) -> str:
        return self._member.name

    def is_present(self, tx: Statements, name: str) -> bool:
        return notices.is_present(tx, name)

    def changed_elsewhere(self) -> set[str] | None:
        return self._member.take_changes()

    def scrub(self) -> None:
        """Do nothing, because the server's own vacuum frees deleted rows."""

    def close(self) -> None:
        self._open.close()

    def _inspect(self, tx: Tx) -> int:
        """Check the database without changing it, and return the store's format."""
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
                # IF NOT EXISTS needs a privilege that the owner of an existing schema may lack.
                if not tx.run("SELECT 1 FROM pg_namespace WHERE nspname = ?", SCHEMA):
                    tx.run(f"CREATE SCHEMA {SCHEMA}")
                tx.run(f"CREATE TABLE {SCHEMA}.soulmem_format AS SELECT 0 AS format")
            tx.run(f"UPDATE {SCHEMA}.soulmem_format SET format = ?", schema.migrate(tx, found))
