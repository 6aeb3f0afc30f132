"""The replies that a soul has given to its last message, and going back to one of them."""

from soulmem.soul.config import SoulConfig
from soulmem.soul.errors import NoSuchTurnError
from soulmem.soul.runtime import undo
from soulmem.store import edits
from soulmem.store.soul_tx import RevisionRow, SoulTx

_FOLLOW_A_REPLY = ("subprocess", edits.ZONE, *edits.KINDS)


def alternatives(tx: SoulTx) -> list[RevisionRow]:
    """Return the turns that answered the last message, oldest first.

    A turn that failed part of the way through its speech is listed only while it is the live one.
    """
    if (turn := tx.history.last_turn()) is None:
        return []
    entry = tx.inbox.get(message := turn.inputs[-1])
    first = min(entry.revision or turn.number, turn.number) if entry else turn.number
    return [
        row
        for row in tx.history.since(first - 1)
        if row.kind == "turn" and row.inputs[-1] == message
        if row.number == turn.number or "error" not in row.detail
    ]


def choose(tx: SoulTx, config: SoulConfig, revision: int) -> None:
    """Make one of the alternatives the live reply. What people did and said since is kept."""
    numbers = [row.number for row in alternatives(tx)]
    if revision not in numbers:
        raise NoSuchTurnError(
            f"Revision {revision} is no reply to the last message. Its replies are: "
            f"{', '.join(map(str, numbers)) or 'none'}. To go further back, use rewind."
        )
    current = undo.last_turn(tx)
    if revision == current.number:
        return
    rows = {row.number: row for row in tx.history.since(numbers[0] - 1)}
    standing = _edits_in(tx.head.revision, rows)
    target = _with_its_subprocesses(revision, rows, set(standing))
    present = set(_edits_in(target, rows))
    kept = [number for number in standing if number not in present]
    heard = undo.heard_since(tx, current.number)
    undo.go_back(tx, config, target, kept, chose=revision)
    undo.hear_again(tx, heard)


def _with_its_subprocesses(reply: int, rows: dict[int, RevisionRow], standing: set[int]) -> int:
    """Return the newest revision that adds only subprocesses and `standing` edits to a reply.

    Going back to it, and not to the reply itself, saves running those subprocesses again.
    """
    found = {reply}
    for row in rows.values():
        follows = row.parent in found and (row.kind in _FOLLOW_A_REPLY or "chose" in row.detail)
        if follows and standing.issuperset(undo.edits_among([row])):
            found.add(row.number)
    return max(found)


def _edits_in(revision: int, rows: dict[int, RevisionRow]) -> list[int]:
    """Return the people's edits, among these rows, that a revision's mind holds. Oldest first."""
    lineage = []
    while row := rows.get(revision):
        lineage.append(row)
        revision = row.parent
    return sorted(set(undo.edits_among(lineage)).intersection(rows))
