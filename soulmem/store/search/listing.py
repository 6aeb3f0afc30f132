"""Lists and counts a soul's events."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo
from heapq import nlargest

from soulmem.store import events
from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, from_micros
from soulmem.store.events import Event
from soulmem.store.search.filters import Selection
from soulmem.store.souls import SoulRow

# Every time zone's hours start on a quarter of an hour.
_QUARTER = 15 * 60 * 1_000_000


@dataclass(frozen=True, slots=True)
class Statistics:
    """Counts of events: types and sources commonest first, hours (0 to 23) and days in order."""

    total: int
    by_type: Mapping[str, int]
    by_source: Mapping[str, int]
    by_hour: Mapping[int, int]
    by_day: Mapping[date, int]


@dataclass(frozen=True, slots=True)
class Conversation:
    """One conversation: the times of its first and last events, and how many it has."""

    id: str
    started: datetime
    ended: datetime
    events: int


def select(tx: Tx, soul: SoulRow, selection: Selection, limit: int, newest: bool) -> list[Event]:
    """Return the first or the newest `limit` events, in the order of their ids."""
    where, params = selection.where(tx, soul)
    order = _by_id(selection) + (" DESC" if newest else "")
    sql = f"SELECT {events.COLUMNS} FROM events WHERE {where} ORDER BY {order} LIMIT ?"
    rows = tx.run(sql, *params, limit)
    found = [events.from_row(row, for_model=selection.for_model) for row in rows]
    return found[::-1] if newest else found


def latest_facts(tx: Tx, soul: SoulRow, selection: Selection, each: int) -> list[Event]:
    """Return the facts that pass, but for one person and subject only those of `each` last times.

    A subject may have hundreds of replaced facts, and building all their events would be slow.
    """
    where, params = selection.where(tx, soul)
    said: dict[object, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for id, cell in tx.run(f"SELECT id, data FROM events WHERE {where}", *params):
        match decode(cell):
            case {"about": str(about), "subject": str(subject), "time": str(time)}:
                said[about, subject][time].append(id)
            case _:
                said[id][""].append(id)
    kept = [id for times in said.values() for time in nlargest(each, times) for id in times[time]]
    return select(tx, soul, replace(selection, filters={"ids": kept}), len(kept), newest=False)


def ids(tx: Tx, soul: SoulRow, selection: Selection) -> list[int]:
    """Return the ids of the events that pass the filters, in any order."""
    where, params = selection.where(tx, soul)
    return [id for (id,) in tx.run(f"SELECT id FROM events WHERE {where}", *params)]


def count(tx: Tx, soul: SoulRow, selection: Selection) -> int:
    """Count the events that pass the filters."""
    where, params = selection.where(tx, soul)
    return int(tx.run(f"SELECT count(*) FROM events WHERE {where}", *params)[0][0])


def statistics(tx: Tx, soul: SoulRow | None, selection: Selection, zone: tzinfo) -> Statistics:
    """Count the events that pass by type, by source, and by hour and day in a time zone."""
    types, sources, quarters = Counter[str](), Counter[str](), Counter[int]()
    if soul is not None:
        where, params = selection.where(tx, soul)
        # SQL rounds a quotient towards zero, which is upwards before 1970.
        quarter = f"(time - CASE WHEN time < 0 THEN {_QUARTER - 1} ELSE 0 END) / {_QUARTER}"
        redacted = f"coalesce({events.REDACTED}, '')" if selection.for_model else "''"
        columns = f"type, source, {quarter}, {redacted}, count(*)"
        sql = f"SELECT {columns} FROM events WHERE {where} GROUP BY 1, 2, 3, 4"
        for type, source, start, cell, n in sorted(map(tuple, tx.run(sql, *params))):
            if redaction := events.read_redaction(cell):
                source = redaction["source"]
            types[type] += n
            sources[source] += n
            quarters[start] += n
    hours, days = Counter[int](), Counter[date]()
    for start, n in quarters.items():
        local = from_micros(start * _QUARTER)
        with suppress(OverflowError):  # The first and last days of the calendar stay in UTC.
            local = local.astimezone(zone)
        hours[local.hour] += n
        days[local.date()] += n
    return Statistics(
        types.total(),
        dict(types.most_common()),
        dict(sources.most_common()),
        dict(sorted(hours.items())),
        dict(sorted(days.items())),
    )


def conversations(tx: Tx, soul: SoulRow, limit: int) -> list[Conversation]:
    """Return the conversations that most recently gained an event, the latest first."""
    live = f"FROM events WHERE {soul.visible} AND live = 1"
    names: dict[str, None] = {}
    before = soul.events + 1
    while len(names) < limit:
        sql = f"SELECT id, conversation {live} AND id < ? ORDER BY id DESC LIMIT 500"
        if not (rows := tx.run(sql, soul.key, before)):
            break
        names |= {name: None for _, name in rows if name}
        before = rows[-1][0]
    found = []
    for name in list(names)[:limit]:
        sql = f"SELECT min(time), max(time), count(*) {live} AND conversation = ?"
        [(started, ended, n)] = tx.run(sql, soul.key, name)
        found.append(Conversation(name, from_micros(started), from_micros(ended), n))
    return found


def _by_id(selection: Selection) -> str:
    # With ORDER BY id, the planner scans the whole log by id and ignores the index on time.
    return "id + 0" if "since" in selection.filters else "id"
