"""Converts a whole soul to and from JSON. `operations.py` restores it on an empty store."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import StoreError, UsageError
from soulmem.core.frozen import clean_text, freeze, new_id, reading, thaw, utc
from soulmem.core.memory import Memory, Role
from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory
from soulmem.store import blocks, events, history, souls
from soulmem.store.confirmed_calls import CallLedger
from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, encode, from_micros, to_micros
from soulmem.store.definitions import DefinitionTx, StoredDefinition
from soulmem.store.events import Event, PastEntry, Redaction
from soulmem.store.failures import Failures
from soulmem.store.inbox import Inbox
from soulmem.store.mind import Mind
from soulmem.store.requests import parts
from soulmem.store.revisions import load
from soulmem.store.revisions.commit import Cause, commit, mark_lineage
from soulmem.store.souls import SoulRow
from soulmem.store.transfer.checks import check_export, checksum

KIND = "soulmem.soul"
FORMAT = 1

_WHOLE = "a whole exported soul"

# The tables that are exported as they are, with the type of each column.
_TABLES: dict[str, dict[str, type]] = {
    "revisions": {
        "number": int,
        "parent": int,
        "kind": str,
        "time": datetime,
        "snapshot": int,
        "delta": list,
        "first_event": int,
        "last_event": int,
        "detail": dict,
    },
    "block_changes": {"revision": int, "label": str, "author": str, "reasoning": str},
    "failures": {"number": int, "revision": int, "time": datetime, "detail": dict},
    "requests": {"revision": int, "body": list},
}
_OPTIONAL = ("requests", "failures")  # Earlier releases did not write these.


def dump(tx: Tx, soul: SoulRow) -> dict[str, Any]:
    """Return a soul as JSON data with a checksum. Perceptions that are waiting are left out."""
    data = _dump(tx, soul)
    if calls := CallLedger(tx, soul).dump():
        data["confirmed_calls"] = calls
    if soul.token_version:  # An import keeps the uid, so revoked tokens would fit it again.
        data["token_version"] = soul.token_version
    return data | {"checksum": checksum(data)}


def restore(tx: Tx, data: Mapping[str, Any], soul_id: str | None) -> SoulRow:
    """Add a soul from the result of `dump`. Inconsistent data raises, so nothing is stored."""
    check(data)
    with reading(_WHOLE):
        soul = _restore(tx, data, data["id"] if soul_id is None else soul_id)
        CallLedger(tx, soul).restore(data.get("confirmed_calls", ()))
        soul.update(tx, token_version=_to_cell(data.get("token_version", 0), int))
    return soul


def check(data: Mapping[str, Any]) -> None:
    """Raise `UsageError` if data is not a complete export, as far as that shows without a store."""
    if not isinstance(data, Mapping) or data.get("kind") != KIND:
        raise UsageError(f'This is not an exported soul: it should have "kind": "{KIND}".')
    if not isinstance(found := data.get("format"), int | float):
        raise UsageError(
            f'This export has {found!r:.40} as its "format", not a number. Export it again.'
        )
    if found != FORMAT:
        fix = "Upgrade soulmem" if found > FORMAT else "Export it again"
        raise UsageError(
            f"This export has format {found!s:.40}, and this soulmem reads format {FORMAT}. {fix}."
        )
    with reading(_WHOLE):
        check_export(data)


def restore_chat(tx: Tx, soul_id: str, memory: WorkingMemory, now: datetime) -> SoulRow:
    """Add a soul with these records, and log what was said so that it can be recalled."""
    soul = souls.ensure(tx, soul_id)
    said = {
        Role.USER: (events.USER_MESSAGE, "user"),
        Role.ASSISTANT: (events.AGENT_MESSAGE, memory.soul_name),
    }
    conversation, later, entries = soul.join_conversation(tx, now), now, []
    for record in reversed([record for record in memory if record.role in said and record.text]):
        if abs(later - record.timestamp) > souls.CONVERSATION_GAP:
            conversation = new_id(5)
        (type, source), later = said[record.role], record.timestamp
        when = later, conversation
        entries.append(PastEntry(type, record.text, source=record.name or source, when=when))
    entries.reverse()
    commit(tx, soul, None, Mind(memory), Cause("created", now, "user", entries=entries))
    return soul


def _dump(tx: Tx, soul: SoulRow) -> dict[str, Any]:
    shared = load.head(tx, soul, CoreMemory).mind.memory.blocks if soul.revision >= 0 else {}
    bodies = tx.run("SELECT body FROM records WHERE soul = ? ORDER BY number", soul.key)
    logged, redactions = events.between(tx, soul, 1, soul.events), events.all_redactions(tx, soul)
    return {
        "kind": KIND,
        "format": FORMAT,
        "id": soul.id,
        "uid": soul.uid,
        "blueprint": soul.blueprint,
        "conversation": soul.conversation,
        "active": from_micros(soul.active).isoformat(),
        "shared_blocks": {block.id: block.value for block in shared.values() if block.shared},
        "records": [decode(body) for (body,) in bodies],
        "events": [_dump_event(event, redactions.get(event.id)) for event in logged],
        "perceptions": [
            {"id": e.id, "body": e.body, "status": e.status, "revision": e.revision}
            for e in Inbox(tx, soul).settled()
        ],
        "request_parts": parts.read_all(tx, soul),
        "definition": DefinitionTx(tx, soul.key).read(),
        **{table: _dump_table(tx, soul, table) for table in _TABLES},
    }


def _restore(tx: Tx, data: Mapping[str, Any], soul_id: str) -> SoulRow:
    soul = souls.ensure(tx, soul_id)
    soul.update(tx, uid=clean_text(data["uid"]))
    if definition := data.get("definition"):
        DefinitionTx(tx, soul.key).write(StoredDefinition.of(clean_text(definition)))
    _restore_rows(tx, soul, data)
    _restore_head(tx, soul, data["shared_blocks"])
    return soul


def _restore_rows(tx: Tx, soul: SoulRow, data: Mapping[str, Any]) -> None:
    records = [encode(Memory.from_dict(record).to_dict()) for record in data["records"]]
    sql = "INSERT INTO records (soul, number, body) VALUES (?, ?, ?)"
    tx.run_many(sql, [(soul.key, number, body) for number, body in enumerate(records, 1)])
    logged = dict(enumerate(data["events"], 1))
    redactions = {
        id: _load_redaction(e["redaction"]) for id, e in logged.items() if "redaction" in e
    }
    events.insert(tx, soul, [_load_event(id, event) for id, event in logged.items()], redactions)
    parts.insert(tx, soul, [_to_cell(part, list) for part in data.get("request_parts", ())], 1)
    for table, columns in _TABLES.items():
        given = data.get(table, ()) if table in _OPTIONAL else data[table]
        rows = [[_to_cell(row[name], kind) for name, kind in columns.items()] for row in given]
        names, marks = ", ".join(columns), ", ?" * len(columns)
        live = (", live", ", 1") if table == "revisions" else ("", "")
        sql = f"INSERT INTO {table} (soul, {names}{live[0]}) VALUES (?{marks}{live[1]})"
        tx.run_many(f"{sql} ON CONFLICT DO NOTHING", [(soul.key, *row) for row in rows])
    soul.update(
        tx,
        blueprint=clean_text(data["blueprint"]),
        revision=len(data["revisions"]) - 1,
        records=len(records),
        conversation=clean_text(data["conversation"]),
        active=to_micros(utc(data["active"])),
    )
    inbox = Inbox(tx, soul)
    for entry in data["perceptions"]:
        id, done = clean_text(entry["id"]), entry["status"] == "done"
        if entry["revision"] is not None:
            load.check_revision(soul, entry["revision"])
        # Each field is checked on its own, so that its data may nest as deep as when it was sent.
        body = {clean_text(name): freeze(value, name) for name, value in entry["body"].items()}
        inbox.put(id, body, None)
        inbox.settle(id, "done" if done else "failed", entry["revision"])


def _restore_head(tx: Tx, soul: SoulRow, shared: Mapping[str, str]) -> None:
    if soul.revision < 0:
        return
    mark_lineage(tx, soul)
    try:
        history.revisions(tx, soul, None, None)
        Failures(tx, soul).list()
        mind = load.version(tx, soul, soul.revision, CoreMemory).mind
    except StoreError as error:
        raise ValueError(f"its last revision cannot be read ({error.__cause__!r})") from error
    own = mind.memory.blocks
    for block in own.values():
        if block.shared:
            own = own.with_block(blocks.changed(block, value=shared.get(block.id, block.value)))
    blocks.write(tx, soul, CoreMemory(), own)
    soul.update(tx, wake=min((to_micros(timer.due) for timer in mind.timers), default=None))


def _dump_table(tx: Tx, soul: SoulRow, table: str) -> list[dict[str, Any]]:
    columns = _TABLES[table]
    sql = f"SELECT {', '.join(columns)} FROM {table} WHERE soul = ?"
    return [
        {
            name: _from_cell(cell, kind)
            for (name, kind), cell in zip(columns.items(), row, strict=True)
        }
        for row in sorted(map(tuple, tx.run(sql, soul.key)))
    ]


def _from_cell(cell: Any, kind: type) -> Any:
    if kind is datetime:
        return from_micros(cell).isoformat()
    return decode(cell) if kind in (list, dict) else cell


def _to_cell(value: Any, kind: type) -> Any:
    if kind is datetime:
        return to_micros(utc(value))
    if not isinstance(value, kind) or (isinstance(value, int) and abs(value) >= 2**31):
        raise TypeError(f"{value!r:.40} is not a {kind.__name__}")
    if kind in (list, dict):
        return clean_text(encode(value))
    return clean_text(value) if kind is str else int(value)  # type: ignore[call-overload]


def _dump_event(event: Event, redaction: Redaction | None) -> dict[str, Any]:
    plain = ("type", "text", "source", "tags", "data", "conversation", "revision")
    data = {name: thaw(getattr(event, name)) for name in plain} | {"time": event.time.isoformat()}
    return data | {"redaction": redaction} if redaction else data


def _load_redaction(data: Mapping[str, Any]) -> Redaction:
    return Redaction(text=clean_text(data["text"]), source=clean_text(data["source"]))


def _load_event(id: int, data: Mapping[str, Any]) -> Event:
    e = LogEntry(data["type"], data["text"], **{n: data[n] for n in ("source", "tags", "data")})
    revision = None if data["revision"] is None else _to_cell(data["revision"], int)
    when, conversation = utc(data["time"]), clean_text(data["conversation"])
    return Event(id, e.type, e.text, e.source, tuple(e.tags), e.data, when, conversation, revision)
