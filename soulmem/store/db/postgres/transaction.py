"""A transaction, and the notifications that follow its commit."""

import itertools
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from psycopg.errors import ProgramLimitExceeded
from psycopg.sql import quote

from soulmem.store.db.database import Piece, Row
from soulmem.store.db.postgres.server import Connection

# A few rows are inserted by one statement, which costs far less than psycopg's `executemany`.
_FEW_ROWS = 8
_ONE_ROW = re.compile(r"\([?, ]+\)")


class Transaction:
    """The store's `Tx` on one connection."""

    dialect: Literal["sqlite", "postgres"] = "postgres"

    def __init__(self, connection: Connection, write: bool) -> None:
        self._connection = connection
        self._cursor = connection.cursor()
        self._ending = ["COMMIT"]
        self.lock = " FOR UPDATE" if write else ""
        self.follow_ups: list[Piece] = []

    def run(self, sql: str, *params: object) -> list[Row]:
        self._cursor.execute(_numbered(sql) if params else sql, params or None)
        return [] if self._cursor.rownumber is None else list(self._cursor.fetchall())

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        start, _, values = sql.partition(" VALUES ")
        if 0 < len(rows := list(rows)) <= _FEW_ROWS and _ONE_ROW.fullmatch(values):
            self.run(f"{start} VALUES {', '.join([values] * len(rows))}", *itertools.chain(*rows))
        elif len(rows) == 1:
            self.run(sql, *rows[0])
        elif rows:
            self._cursor.executemany(_numbered(sql), rows)

    def notify(self, channel: str, payload: str) -> None:
        """Send a notification once this has committed."""
        # Inside the transaction, it would hold a lock of the whole server until the commit was on
        # disk, and all such commits would run one at a time.
        self._ending.append(notify_sql(channel, payload))

    def commit(self) -> None:
        """Commit and notify, in one round trip."""
        with suppress(ProgramLimitExceeded):  # The queue of notifications is full. It did commit.
            self._connection.execute("; ".join(self._ending), prepare=False)


def notify_sql(channel: str, payload: str) -> str:
    """Return the statement that sends a notification."""
    return f"NOTIFY {channel}, {quote(payload)}"


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)
