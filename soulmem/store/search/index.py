"""The inverted index: for each soul and term, the events that hold it.

A soul's ids are cut into blocks, and a row of `postings` holds one term in one block, as a string
with a character for each occurrence: the event's place in the block. So a commit appends only to
rows of the newest block, however long the history is, and a search reads only its own soul's rows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from zlib import crc32

from soulmem.store.db.database import Row, Tx
from soulmem.store.search.kinds import Kind, kind_of
from soulmem.store.search.outline import Outline
from soulmem.store.search.sql import among
from soulmem.store.search.terms import name_terms, terms
from soulmem.store.souls import SoulRow

# No word starts with a space or "@".
SOURCE = "@"  # Comes before each term of an event's source.
_KINDS, _LENGTHS, _CONVERSATIONS = " kinds", " lengths", " conversations"  # See `Outline`.

_BLOCK = 512
_MOST_REPEATS = 8
_LARGEST = 50_000  # A number is stored as a character, and must stay below the surrogates.

_APPEND = (
    "INSERT INTO postings (soul, block, term, places) {} ON CONFLICT (soul, block, term) "
    "DO UPDATE SET places = postings.places || excluded.places"
)


def add(tx: Tx, soul: SoulRow, events: Iterable[tuple[int, str, str, str, str]]) -> None:
    """Index the soul's next events, each given as id, type, text, source and conversation."""
    blocks: dict[int, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    for id, type, text, source, conversation in events:
        block, offset = divmod(id - 1, _BLOCK)
        rows, place, found = blocks[block], chr(offset + 1), terms(text)
        rows[_KINDS] += kind_of(type, text, source)
        rows[_LENGTHS] += chr(min(len(found), _LARGEST) + 1)
        rows[_CONVERSATIONS] += chr(crc32(conversation.encode()) % _LARGEST + 1)
        for term, count in Counter(found).items():
            rows[term] += place if count == 1 else place * min(count, _MOST_REPEATS)
        for term in name_terms(source) if found else ():
            rows[SOURCE + term] += place
    for block, rows in blocks.items():
        if tx.dialect == "sqlite":
            sql = _APPEND.format("VALUES (?, ?, ?, ?)")
            tx.run_many(sql, [(soul.key, block, *row) for row in rows.items()])
        else:
            sql = _APPEND.format("SELECT ?, ?, * FROM unnest(?::text[], ?::text[])")
            tx.run(sql, soul.key, block, list(rows), list(rows.values()))


def outline(tx: Tx, soul: SoulRow) -> Outline:
    """A soul's outline, in which what a rewind took back is silent."""
    columns = {_KINDS: [Kind.SILENT.value], _LENGTHS: [chr(1)], _CONVERSATIONS: [chr(0)]}
    for _, term, text in sorted(map(tuple, _rows(tx, soul, columns))):
        columns[term].append(text)
    kinds = bytearray("".join(columns[_KINDS]), "ascii")
    for (id,) in tx.run("SELECT id FROM events WHERE soul = ? AND live = 0", soul.key):
        kinds[id] = ord(Kind.SILENT)
    return Outline(kinds.decode(), "".join(columns[_LENGTHS]), "".join(columns[_CONVERSATIONS]))


def postings(
    tx: Tx, soul: SoulRow, wanted: Iterable[str], prefixes: Iterable[str] = ()
) -> dict[str, dict[int, int]]:
    """How often each event holds each term that is wanted or has one of the ASCII `prefixes`."""
    found: dict[str, dict[int, int]] = {}
    for block, term, places in _rows(tx, soul, wanted, prefixes):
        counts, first = found.setdefault(term, {}), block * _BLOCK
        for place, count in Counter[str](places).items():
            counts[first + ord(place)] = count
    return found


def _rows(tx: Tx, soul: SoulRow, wanted: Iterable[str], prefixes: Iterable[str] = ()) -> list[Row]:
    in_blocks, blocks = among(tx, range(soul.events // _BLOCK + 1))
    in_terms, names = among(tx, wanted)
    select = f"SELECT block, term, places FROM postings WHERE soul = ? AND block {in_blocks}"
    parts, params = [f"{select} AND term {in_terms}"], [soul.key, blocks, names]
    for prefix in prefixes:
        parts.append(f"{select} AND term > ? AND term < ?")
        params += [soul.key, blocks, prefix, f"{prefix}~"]
    return tx.run(" UNION ALL ".join(parts), *params)
