"""All that the store needs of a database. The logic above this is the same for every dialect."""

from collections.abc import Iterable, Sequence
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
    """Ends a SELECT whose rows must not change before the commit. It is empty when reading."""

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        """Run a statement once for each row of parameters."""


class Database(Protocol):
    """A blocking connection or pool. The store calls it from worker threads."""

    location: str
    """Where the data is, without any password."""
    readers: int
    writers: int

    def transaction(self, *, write: bool, about: str | None = None) -> AbstractContextManager[Tx]:
        """Commit at the end or roll back. Other processes hear of writes `about` a soul."""

    def presence(self) -> str:
        """A name for this connection that `is_present` until it closes or its process dies."""

    def is_present(self, tx: Statements, name: str) -> bool:
        """Whether the connection of that name is still open."""

    def changed_elsewhere(self) -> set[str] | None:
        """The souls that other processes have changed since the last call. None means any."""

    def scrub(self) -> None:
        """Remove what deleted rows have left behind."""

    def close(self) -> None:
        """Close every connection."""
