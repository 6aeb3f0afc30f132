"""The pieces of SQL that the two dialects write differently."""

from collections.abc import Iterable

from soulmem.store.db.database import Tx
from soulmem.store.db.values import encode


def among(tx: Tx, values: Iterable[int] | Iterable[str]) -> tuple[str, object]:
    """Return SQL that tests the column before it for these values, and its one parameter."""
    if tx.dialect == "sqlite":
        return "IN (SELECT value FROM json_each(?))", encode(list(values))
    return "= ANY(?)", list(values)
