"""The `souls` table: one row for each soul. A transaction that writes to a soul locks its row."""

from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta

from soulmem.core.frozen import new_id, unpickle_with_defaults
from soulmem.core.support.checks import check_count
from soulmem.store.db.database import Tx
from soulmem.store.db.schema import SOUL_TABLES
from soulmem.store.db.values import from_micros, to_micros
from soulmem.store.definitions import DefinitionTx
from soulmem.store.ids import check_id, no_such_soul
from soulmem.store.ledger.calls import disown

CONVERSATION_GAP = timedelta(minutes=30)

KNOWLEDGE = "soulmem:knowledge"
"""The `blueprint` of a row that holds a knowledge base. It is not listed among the souls."""


@dataclass(slots=True)
class SoulRow:
    """A soul's row, valid during one transaction. The columns are described in `db/schema.py`."""

    key: int
    space: str
    id: str
    uid: str
    blueprint: str
    revision: int
    records: int
    events: int
    perceptions: int
    snapshot: int
    conversation: str
    active: int
    wake: int | None
    token_version: int

    @property
    def visible(self) -> str:
        """An SQL condition for the soul's events that exist for a reader, live or not."""
        return "soul = ?"

    def update(self, tx: Tx, **columns: object) -> None:
        """Set columns, both on this object and in the table."""
        assignments = ", ".join(f"{name} = ?" for name in columns)
        tx.run(f"UPDATE souls SET {assignments} WHERE key = ?", *columns.values(), self.key)
        for name, value in columns.items():
            setattr(self, name, value)

    def join_conversation(self, tx: Tx, time: datetime, named: str | None = None) -> str:
        """Return the conversation that input at this time belongs to, and make it current."""
        idle = not self.conversation or abs(time - from_micros(self.active)) > CONVERSATION_GAP
        default = new_id(5) if idle else self.conversation
        conversation = default if named is None else check_id(named, "A conversation's id")
        self.update(tx, conversation=conversation, active=to_micros(time))
        return conversation


@dataclass(slots=True)
class PastSoulRow(SoulRow):
    """A row for reading the log as it was when it ended at the id `events`."""

    hidden_events: tuple[int, ...] = field(default=(), kw_only=True)

    @property
    def visible(self) -> str:
        # With "+ 0", the database chooses the same indexes as it does for the present.
        hidden = f" AND id NOT IN ({', '.join(map(str, self.hidden_events))})"
        return f"soul = ? AND id + 0 <= {self.events:d}{hidden if self.hidden_events else ''}"


@dataclass(frozen=True, slots=True)
class SoulInfo:
    """A summary of a stored soul. `revision` is None if it has only a log so far.

    `uid` is random, so it differs for a soul that was deleted and created again under the same id.
    `token_version` counts how often its tokens for the server have been revoked.
    """

    id: str
    blueprint: str
    revision: int | None
    last_active: datetime | None
    uid: str
    token_version: int = 0

    __setstate__ = unpickle_with_defaults


_SELECT = f"SELECT {', '.join(f.name for f in fields(SoulRow))} FROM souls"


def find(tx: Tx, id: str, space: str = "soul") -> SoulRow | None:
    """Return a soul's row, or None. A writing transaction locks it."""
    rows = tx.run(f"{_SELECT} WHERE space = ? AND id = ?{tx.lock}", space, check_id(id))
    return SoulRow(*rows[0]) if rows else None


def get(tx: Tx, id: str) -> SoulRow:
    """Return a soul's row, or raise `UsageError` if there is none."""
    if soul := find(tx, id):
        return soul
    raise no_such_soul(id)


def ensure(tx: Tx, id: str, space: str = "soul") -> SoulRow:
    """Return a soul's row, and add it first if there is none."""
    while (soul := find(tx, id, space)) is None:
        sql = "INSERT INTO souls (space, id, uid) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        tx.run(sql, space, id, new_id())
    return soul


def listing(
    tx: Tx, blueprint: str | None, after: str, limit: int | None, part: str = ""
) -> list[SoulInfo]:
    """Return a page of the souls whose ids contain `part`, in the order of their ids."""
    where = f" AND blueprint {'<>' if blueprint is None else '='} ?"
    params = [KNOWLEDGE if blueprint is None else blueprint]
    chosen = f"WHERE space = 'soul' AND id > ?{where} ORDER BY id"
    if not part:
        rows = tx.run(f"{_SELECT} {chosen} LIMIT ?", after, *params, limit_of(limit))
        return [describe(SoulRow(*row)) for row in rows]
    # SQLite and Postgres do not agree on case outside ASCII, so the ids are compared here.
    ids, part = tx.run(f"SELECT id FROM souls {chosen}", after, *params), part.casefold()
    found = [id for (id,) in ids if part in id.casefold()][: limit_of(limit)]
    return [describe(get(tx, id)) for id in found]


def describe(soul: SoulRow) -> SoulInfo:
    """Return a row's public summary."""
    revision = soul.revision if soul.revision >= 0 else None
    last_active = from_micros(soul.active) if soul.active else None
    return SoulInfo(soul.id, soul.blueprint, revision, last_active, soul.uid, soul.token_version)


def with_work(tx: Tx, blueprint: str, now: datetime) -> list[str]:
    """Return the ids of a blueprint's souls that have a timer due or a perception waiting."""
    rows = tx.run(
        "SELECT id FROM souls WHERE blueprint = ? AND wake <= ? UNION "
        "SELECT souls.id FROM inbox CROSS JOIN souls "
        "WHERE status = 'pending' AND key = soul AND blueprint = ?",
        *(blueprint, to_micros(now), blueprint),
    )
    return [id for (id,) in rows]


def delete(tx: Tx, soul: SoulRow) -> None:
    """Delete all of a soul's rows. Shared blocks are kept, and so is what it spent."""
    disown(tx, soul.key)
    DefinitionTx(tx, soul.key).delete()
    for table in SOUL_TABLES:
        tx.run(f"DELETE FROM {table} WHERE soul = ?", soul.key)
    tx.run("DELETE FROM souls WHERE key = ?", soul.key)


def limit_of(limit: int | None) -> int:
    """Check a caller's limit, and return it as the value of a LIMIT clause."""
    check_count("limit", limit, least=0, optional=True)
    return 2**62 if limit is None else min(limit, 2**62)
