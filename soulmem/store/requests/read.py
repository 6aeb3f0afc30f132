"""Rebuilds a stored request, and checks the requests of an export."""

from collections.abc import Mapping, Sequence
from typing import Any

from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory
from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, from_micros
from soulmem.store.requests import parts
from soulmem.store.requests.parts import Part
from soulmem.store.revisions import load
from soulmem.store.souls import SoulRow


def request(tx: Tx, soul: SoulRow, revision: int, number: int) -> tuple[Memory, ...]:
    """Return the messages of a revision's request. Raises `UsageError` if it has no such one."""
    requests = _requests_of(tx, soul, revision)
    if type(number) is not int or not 0 <= number < len(requests):
        raise UsageError(
            f"Revision {revision} of {soul.id!r} has no request {number!r:.40}. "
            f"Use one from 0 to {len(requests) - 1}."
        )
    with load.reading_revision(soul, revision):
        outer = requests[number]
        groups = parts.read(tx, soul, {item[1] for item in outer if item[0] == "group"})
        items: list[Any] = []
        for item in outer:
            items += groups[item[1]][1] if item[0] == "group" else [item]
        sent = parts.read_records(tx, soul, {item[1] for item in items if item[0] == "sent"})
        wanted = parts.numbers_in(item[1:] for item in items if item[0] == "stored")
        stored = load.records(tx, soul, set(wanted))
        messages: list[Memory] = []
        for kind, *rest in items:
            if kind == "stored":
                messages += [stored[n] for n in range(*rest) if n in stored]
            else:
                part, id, time = rest
                messages.append(Memory(**sent[part], id=id, timestamp=from_micros(time)))
        return tuple(messages)


def check_requests(export: Mapping[str, Any]) -> None:
    """Raise `ValueError` unless an export's requests refer only to what it holds."""
    known: Sequence[Part] = export.get("request_parts", [])
    rows = export.get("requests", [])

    def has(kind: str, start: int, stop: int) -> bool:
        return 1 <= start < stop <= len(known) + 1 and all(
            part[0] == kind for part in known[start - 1 : stop - 1]
        )

    def is_item(item: object, *, in_group: bool = False) -> bool:
        match item:
            case ["stored", int(start), int(stop)]:
                return 1 <= start < stop <= len(export["records"]) + 1
            case ["sent", int(part), str(), int()]:
                return has("record", part, part + 1)
            case ["group", int(part)]:
                return not in_group and has("group", part, part + 1)
        return False

    def is_part(part: Part) -> bool:
        match part:
            case ["line", str()] | ["record", {"role": str(), "content": _}]:
                return True
            case ["record", {"role": str()}, [*ranges]]:
                return all(has("line", start, stop) for start, stop in ranges)
            case ["group", [*items]]:
                return all(is_item(item, in_group=True) for item in items)
        return False

    items = (item for row in rows for items in row["body"] for item in items)
    revisions = range(len(export["revisions"]))
    placed = all(row["revision"] in revisions for row in rows)
    if not (placed and all(map(is_part, known)) and all(map(is_item, items))):
        raise ValueError("its requests refer to something that it does not hold")


def _requests_of(tx: Tx, soul: SoulRow, revision: int) -> list[Any]:
    load.check_revision(soul, revision)
    sql = "SELECT body FROM requests WHERE soul = ? AND revision = ?"
    if rows := tx.run(sql, soul.key, revision):
        return list(decode(rows[0][0]))
    sql = "SELECT detail FROM revisions WHERE soul = ? AND number = ?"
    if decode(tx.run(sql, soul.key, revision)[0][0]).get("steps"):
        raise UsageError(
            f"Revision {revision} of {soul.id!r} was stored by an earlier soulmem, which kept no "
            "requests. Its steps in `history` have each command and reply."
        )
    raise UsageError(
        f"Revision {revision} of {soul.id!r} made no model call. Use one whose `steps` in "
        "`history` are not empty."
    )
