"""The interface that each database dialect implements. The rest of the store is shared."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol

Row = Sequence[Any]


class Statements(Protocol):
    """Runs SQL in an open transaction. Parameters are written `?`."""

    def run(self, sql: str, *params: object) -> list[Row]:
        """Run a statement, and return its rows if it has any."""


class Tx(Statements, Protocol):
    """One transaction. Only the store uses it; other packages get a `SoulTx`."""

    dialect: Literal["sqlite", "postgres"]
    lock: str
    """The suffix for a SELECT whose rows must be locked. It is empty in a read transaction."""

    follow_ups: list["Piece"]
    """Work that `Engine` does in further short transactions, once this one has committed."""

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        """Run a statement once for each row of parameters."""


Piece = Callable[[Tx], bool]
"""Does the next small part of a long job, and returns True if there may be more."""


class Database(Protocol):
    """A blocking connection or pool. The store calls it from worker threads."""

    location: str
    """Where the data is, without any password."""
    readers: int
    writers: int

    def transaction(self, *, write: bool, about: str | None = None) -> AbstractContextManager[Tx]:
        """Commit at the end or roll back. Others are notified of a write `about` a soul."""

    def presence(self) -> str:
        """Return a name for this connection. It `is_present` until it closes or is lost."""

    def is_present(self, tx: Statements, name: str) -> bool:
        """Return True if the connection with that name is still open."""

    def changed_elsewhere(self) -> set[str] | None:
        """Return the souls that other processes changed since the last call. None means unknown."""

    def scrub(self) -> None:
        """Erase the bytes of deleted rows from the database's files."""

    def close(self) -> None:
        """Close every connection."""
