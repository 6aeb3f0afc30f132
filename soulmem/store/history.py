"""Reads what happened to a soul: its revisions, their steps, and the changes to its blocks."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from soulmem.core.content import ToolCall
from soulmem.core.frozen import freeze, unpickle_with_defaults
from soulmem.core.memory import Memory
from soulmem.core.model import Usage
from soulmem.store import events
from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, from_micros, to_micros
from soulmem.store.events import Event
from soulmem.store.revisions import load, traces
from soulmem.store.revisions.commit import block_values
from soulmem.store.souls import SoulRow, limit_of


@dataclass(frozen=True, slots=True)
class StoredStep:
    """A step as it is stored with its turn. `value` is the step's result as JSON data."""

    name: str
    command: str
    reply: str
    value: Any
    tool_calls: tuple[ToolCall, ...]
    usage: Usage
    seconds: float
    error: str | None


@dataclass(frozen=True, slots=True)
class Revision:
    """One commit of a soul. It is `live` unless a rewind has undone it.

    `kind` is "created", "blueprint", "turn", "heard", "timer", "job", "subprocess", "zone",
    "call", "edit", "approve", "reject", "import", "rewind", "fork" or "forget". `process` is the
    last one that ran. `error` is set if it failed. `merged_ids` are the later messages that it
    answered with `perception_id`.
    """

    number: int
    parent: int | None
    live: bool
    kind: str
    time: datetime
    process: str | None
    perception_id: str | None
    error: str | None
    steps: tuple[StoredStep, ...]
    events: tuple[Event, ...]
    merged_ids: tuple[str, ...] = ()
    interrupted: bool = False

    __setstate__ = unpickle_with_defaults

    @property
    def heard(self) -> str:
        """The text of what the soul perceived."""
        return self._text(events.USER_MESSAGE, events.USER_ACTION)

    @property
    def said(self) -> str:
        """Everything that the soul said."""
        return self._text(events.AGENT_MESSAGE)

    @property
    def usage(self) -> Usage:
        """What its steps spent."""
        return sum((step.usage for step in self.steps), Usage())

    def _text(self, *types: str) -> str:
        return "\n\n".join(event.text for event in self.events if event.type in types)


@dataclass(frozen=True, slots=True)
class BlockChange:
    """One applied change to a block. `before` or `after` is None where it did not exist."""

    revision: int
    time: datetime
    label: str
    before: str | None
    after: str | None
    author: str
    reasoning: str


@dataclass(frozen=True, slots=True)
class Changes:
    """What one revision changed in memory."""

    added: tuple[Memory, ...]
    removed: tuple[Memory, ...]
    blocks: tuple[BlockChange, ...]


def revisions(tx: Tx, soul: SoulRow, before: int | None, limit: int | None) -> list[Revision]:
    """Return the last `limit` revisions below `before`, oldest first."""
    rows = tx.run(
        "SELECT number, parent, live, kind, time, detail, first_event, last_event FROM revisions "
        "WHERE soul = ? AND number < ? ORDER BY number DESC LIMIT ?",
        *(soul.key, _below(soul, before), limit_of(limit)),
    )[::-1]
    logged: dict[int | None, list[Event]] = {}
    for event in events.between(tx, soul, rows[0][6], rows[-1][7]) if rows else ():
        if event.type != events.ERASED:
            logged.setdefault(event.revision, []).append(event)
    details = {row[0]: decode(row[5]) for row in rows}
    with load.reading_revision(soul, max(details, default=0)):
        traces.fill_in(tx, soul, [step for d in details.values() for step in d.get("steps", ())])
    return [
        Revision(
            number,
            parent if parent >= 0 else None,
            bool(live),
            kind,
            from_micros(time),
            (detail := details[number]).get("process"),
            detail.get("perception"),
            detail.get("error"),
            tuple(map(stored_step, detail.get("steps", ()))),
            tuple(logged.get(number, ())),
            tuple(detail.get("merged", ())),
            "interrupted" in detail,
        )
        for number, parent, live, kind, time, *_ in rows
    ]


def changes(tx: Tx, soul: SoulRow, revision: int) -> Changes:
    """Return how a revision differs from the one before it."""
    _, after = load.stored_form(tx, soul, revision)
    before = load.stored_form(tx, soul, revision - 1)[1] if revision else ()
    differing = set(before) ^ set(after)
    records = load.records(tx, soul, differing)
    return Changes(
        tuple(records[number] for number in after if number in records),
        tuple(records[number] for number in before if number in records),
        tuple(block_changes(tx, soul, after=revision - 1, before=revision + 1)),
    )


def block_changes(
    tx: Tx,
    soul: SoulRow,
    label: str | None = None,
    *,
    after: int = -1,
    before: int | None = None,
    limit: int | None = None,
) -> list[BlockChange]:
    """Return the last `limit` changes to one block or all between two revisions, oldest first."""
    where, params = ("", []) if label is None else (" AND label = ?", [label])
    rows = tx.run(
        "SELECT revision, time, label, author, reasoning FROM block_changes AS c "
        "JOIN revisions AS r ON r.soul = c.soul AND number = revision "
        f"WHERE c.soul = ? AND revision > ? AND revision < ?{where} "
        "ORDER BY revision DESC, label DESC LIMIT ?",
        *(soul.key, after, _below(soul, before), *params, limit_of(limit)),
    )[::-1]
    needed = {row[0] - back for row in rows for back in (0, 1)} - {-1}
    at = {n: block_values(document) for n, document in load.documents(tx, soul, needed)}
    at[-1] = {}
    return [
        BlockChange(n, from_micros(time), name, at[n - 1].get(name), at[n].get(name), author, why)
        for n, time, name, author, why in rows
    ]


def last_event_before(tx: Tx, soul: SoulRow, revision: int, started: datetime) -> int:
    """Return the id of the last event that was logged when the work of a revision `started`.

    What was appended while the work ran comes before the revision's own events in the log.
    """
    sql = "SELECT first_event, last_event, time FROM revisions WHERE soul = ? AND number >= ?"
    [(_, earlier, _), (first, _, ended)] = tx.run(
        f"{sql} ORDER BY number LIMIT 2", soul.key, revision - 1
    )
    sql = "SELECT id, time FROM events WHERE soul = ? AND id > ? AND id < ?"
    appended = tx.run(sql, soul.key, earlier, first)
    meanwhile = (id for id, time in appended if to_micros(started) < time <= ended)
    return int(min(meanwhile, default=first)) - 1


def _below(soul: SoulRow, before: int | None) -> int:
    return soul.revision + 1 if before is None else max(0, min(before, soul.revision + 1))


def stored_step(data: Mapping[str, Any]) -> StoredStep:
    """Build a step from its stored trace."""
    reply = data.get("reply", "")
    return StoredStep(
        data["name"],
        data.get("command", ""),
        reply,
        freeze(data.get("value", reply), "value"),
        tuple(map(ToolCall.from_dict, data.get("calls", ()))),
        Usage(*data["usage"]),
        float(data["seconds"]),
        data.get("error"),
    )
