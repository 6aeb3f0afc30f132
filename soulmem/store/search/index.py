"""The inverted index: for each soul and term, the events that hold it.

A soul's ids are cut into blocks, and a row of `postings` holds one term in one block, as a string
with a character for each occurrence: the event's place in the block. So a commit appends only to
rows of the newest block, however long the history is, and a search reads only its own soul's rows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from soulmem.store.database import Tx
from soulmem.store.search.kinds import Kind, kind_of
from soulmem.store.search.sql import among
from soulmem.store.search.terms import terms
from soulmem.store.souls import SoulRow

_BLOCK = 512
_MOST_REPEATS = 8
_MOST_WORDS = 50_000  # A length is stored as a character, and must stay below the surrogates.

# Two rows of each block have one character for every event. No term starts with a space.
_KINDS = " kinds"
_LENGTHS = " lengths"

_APPEND = (
    "INSERT INTO postings (soul, block, term, places) {} ON CONFLICT (soul, block, term) "
    "DO UPDATE SET places = postings.places || excluded.places"
)


def add(tx: Tx, soul: SoulRow, events: Iterable[tuple[int, str, str]]) -> None:
    """Index the soul's next events, each given as its id, type and text."""
    blocks: dict[int, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    for id, type, text in events:
        block, offset = divmod(id - 1, _BLOCK)
        rows, place, found = blocks[block], chr(offset + 1), terms(text)
        rows[_KINDS] += kind_of(type, text)
        rows[_LENGTHS] += chr(min(len(found), _MOST_WORDS) + 1)
        for term, count in Counter(found).items():
            rows[term] += place if count == 1 else place * min(count, _MOST_REPEATS)
    for block, rows in blocks.items():
        if tx.dialect == "sqlite":
            sql = _APPEND.format("VALUES (?, ?, ?, ?)")
            tx.run_many(sql, [(soul.key, block, *row) for row in rows.items()])
        else:
            sql = _APPEND.format("SELECT ?, ?, * FROM unnest(?::text[], ?::text[])")
            tx.run(sql, soul.key, block, list(rows), list(rows.values()))


@dataclass(frozen=True, slots=True)
class Outline:
    """The kind and length of each of a soul's events. Both strings are indexed by id."""

    kinds: str
    lengths: str

    def length(self, id: int) -> int:
        """How many words an event has."""
        return ord(self.lengths[id]) - 1

    def turns(self, id: int, step: int, count: int) -> list[int]:
        """The ids of up to `count` turns after an event, or before it if `step` is -1."""
        found: list[int] = []
        kinds = self.kinds
        while len(found) < count:
            id = kinds.find(Kind.SAID, id + 1) if step > 0 else kinds.rfind(Kind.SAID, 0, id)
            if id < 0:
                break
            found.append(id)
        return found


def outline(tx: Tx, soul: SoulRow) -> Outline:
    """A soul's outline, in which what a rewind took back is silent."""
    columns = {_KINDS: [Kind.SILENT.value], _LENGTHS: [chr(1)]}
    for _, term, text in sorted(_rows(tx, soul, columns)):
        columns[term].append(text)
    kinds = bytearray("".join(columns[_KINDS]), "ascii")
    for (id,) in tx.run("SELECT id FROM events WHERE soul = ? AND live = 0", soul.key):
        kinds[id] = ord(Kind.SILENT)
    return Outline(kinds.decode(), "".join(columns[_LENGTHS]))


def postings(tx: Tx, soul: SoulRow, wanted: Iterable[str]) -> dict[str, dict[int, int]]:
    """For each of these terms that the soul has, how often each event holds it."""
    found: dict[str, dict[int, int]] = {}
    for block, term, places in _rows(tx, soul, wanted):
        counts, first = found.setdefault(term, {}), block * _BLOCK
        for place, count in Counter(places).items():
            counts[first + ord(place)] = count
    return found


def _rows(tx: Tx, soul: SoulRow, wanted: Iterable[str]) -> list[tuple[int, str, str]]:
    in_blocks, blocks = among(tx, range(soul.events // _BLOCK + 1))
    in_terms, names = among(tx, wanted)
    sql = "SELECT block, term, places FROM postings WHERE soul = ?"
    rows = tx.run(f"{sql} AND block {in_blocks} AND term {in_terms}", soul.key, blocks, names)
    return [(block, term, places) for block, term, places in rows]
