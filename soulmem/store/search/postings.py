"""Reads the index for one query, within a budget, so that a longer log does not cost more.

The query's words share the budget. A rare word is read whole. A word that is too common for its
share is read only in some blocks: those that hold the most rare words, and then the newest.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from soulmem.store.db.database import Row, Tx
from soulmem.store.db.values import encode
from soulmem.store.search.index import BLOCK, OUTLINE, SPEAKER
from soulmem.store.search.kinds import Kind
from soulmem.store.search.outline import WIDTH, Outline
from soulmem.store.search.query import PARTLY, Word
from soulmem.store.search.sql import among
from soulmem.store.souls import PastSoulRow, SoulRow

_LAST_CHARACTER = "\U0010ffff"


@dataclass(frozen=True, slots=True)
class Match:
    """A word of a query, and how often each live event that was read holds it in any form.

    `coverage` is the share of the word's occurrences that were read.
    """

    word: Word
    counts: dict[int, float]
    coverage: float


@dataclass(slots=True)
class _Usage:
    """Where the forms of one word of a query occur."""

    word: Word
    forms: dict[str, float] = field(default_factory=dict)
    occurrences: int = 0
    blocks: set[str] = field(default_factory=set)


def read_outline(tx: Tx, soul: SoulRow) -> Outline:
    """Read a soul's outline."""
    test, blocks = among(tx, range(soul.events // BLOCK + 1))
    sql = f"SELECT places FROM postings WHERE soul = ? AND block {test} AND term = ? ORDER BY block"
    described = "".join(places for (places,) in tx.run(sql, soul.key, blocks, OUTLINE))
    sql = f"SELECT id FROM events WHERE {soul.visible} AND live = 0"
    undone = [id for (id,) in tx.run(sql, soul.key)]
    if isinstance(soul, PastSoulRow):
        described = described[: soul.events * WIDTH]
        undone += [id for id in soul.hidden_events if id <= soul.events]
    return Outline(described, undone)


def read_speakers(tx: Tx, soul: SoulRow) -> dict[str, set[str]]:
    """Return each term that is part of a speaker's name, with the codes of those speakers."""
    speakers = defaultdict(set)
    terms = {term for term, _, _ in _look_up(tx, soul, [], [SPEAKER])}
    if isinstance(soul, PastSoulRow):  # A speaker's rows do not tell when they first spoke.
        known = read_outline(tx, soul).speakers
        terms = {term for term in terms if term[1] in known}
    for term in terms:
        speakers[term[2:]].add(term[1])
    return dict(speakers)


def blocks_of(ids: Collection[int]) -> set[str]:
    """Return the numbers of the blocks that hold these events, as `vocabulary` writes them."""
    if isinstance(ids, range):
        ids = [*ids[::BLOCK], *ids[-1:]]
    return set(map(str, {(id - 1) // BLOCK for id in ids}))


def read_matches(
    tx: Tx,
    soul: SoulRow,
    outline: Outline,
    words: Sequence[Word],
    budget: int,
    preferred: Collection[str],
) -> list[Match]:
    """Read about `budget` occurrences of these words, first from the `preferred` blocks."""
    usages = sorted(_usages(tx, soul, words), key=lambda usage: usage.occurrences)
    votes = Counter(dict.fromkeys(preferred, len(usages)))
    keys: set[tuple[str, str]] = set()
    for place, usage in enumerate(usages):
        share, blocks = budget / (len(usages) - place), list(usage.blocks)
        if usage.occurrences <= share:
            votes.update(blocks)
        else:
            blocks.sort(key=int, reverse=True)
            blocks.sort(key=votes.__getitem__, reverse=True)
            del blocks[max(round(len(blocks) * share / usage.occurrences), 1) :]
        budget -= usage.occurrences * len(blocks) // len(usage.blocks)
        keys.update(product(blocks, usage.forms))
    rows = _read(tx, soul, keys)
    matches = (_match(usage, rows, outline) for usage in usages)
    return [match for match in matches if match.counts]


def _usages(tx: Tx, soul: SoulRow, words: Sequence[Word]) -> list[_Usage]:
    prefixes = [word.term for word in words if word.is_prefix]
    wanted = {term for word in words for term in (*word.forms, *word.foreign_forms)}
    known = defaultdict(list)
    for term, occurrences, blocks in _look_up(tx, soul, wanted, prefixes):
        known[term].append((occurrences, blocks))
    usages = [_Usage(word) for word in words]
    for usage in usages:
        word = usage.word
        longer = [term for term in known if term.startswith(word.term)] if word.is_prefix else []
        forms = dict.fromkeys(word.foreign_forms, 0.0) | dict.fromkeys(longer, PARTLY) | word.forms
        for term, weight in forms.items():
            for occurrences, blocks in known.get(term, ()):
                usage.forms[term] = weight
                usage.occurrences += occurrences
                usage.blocks.update(blocks.split())
    return [usage for usage in usages if usage.forms]


def _look_up(tx: Tx, soul: SoulRow, terms: Iterable[str], prefixes: Iterable[str]) -> list[Row]:
    """Return rows of `vocabulary`, and the like for the newest block, which is not in it yet."""
    test, names = among(tx, terms)
    conditions: list[tuple[str, list[object]]] = [(f"term {test}", [names])]
    conditions += [("term > ? AND term < ?", [p, p + _LAST_CHARACTER]) for p in prefixes]
    full = "SELECT term, occurrences, blocks FROM vocabulary WHERE soul = ?"
    newest = "SELECT term, length(places), ' ' || block FROM postings WHERE soul = ? AND block = ?"
    parts, params = [], list[object]()
    for condition, values in conditions:
        parts += [f"{full} AND {condition}", f"{newest} AND {condition}"]
        params += [soul.key, *values, soul.key, soul.events // BLOCK, *values]
    # A term that is asked for and also has a prefix that is asked for must count once.
    rows = list(dict.fromkeys(tx.run(" UNION ALL ".join(parts), *params)))
    return _as_they_were(tx, soul, rows) if isinstance(soul, PastSoulRow) else rows


def _as_they_were(tx: Tx, soul: SoulRow, rows: Sequence[Row]) -> list[Row]:
    """Take out of the rows of `_look_up` what came after the end of a past log.

    Only the blocks from its end on are read, so the recent past costs little more than the present.
    """
    last = soul.events // BLOCK
    split = [(term, occurrences, set(blocks.split())) for term, occurrences, blocks in rows]
    later = {block for block in set().union(*(row[2] for row in split)) if int(block) >= last}
    keys = {(block, term) for term, _, blocks in split for block in blocks & later}
    places = {(term, str(block)): each for term, block, each in _read_whole(tx, soul, keys)}
    found: list[Row] = []
    for term, occurrences, blocks in split:
        earlier = occurrences - sum(len(places.get((term, block), "")) for block in blocks & later)
        found.append((term, earlier, " ".join(blocks - later)))
    for (term, block), each in places.items():
        if int(block) == last:
            found.append((term, len(_until_the_end(soul, last, each)), block))
    return [row for row in found if row[2] and (row[1] or row[0].startswith(SPEAKER))]


def _until_the_end(soul: SoulRow, block: int, places: str) -> str:
    """Leave out the places after the soul's last event, which only a past log has."""
    last = soul.events - block * BLOCK
    return places if last >= BLOCK else places[: bisect_right(places, chr(last))]


def _read(tx: Tx, soul: SoulRow, keys: Collection[tuple[str, str]]) -> dict[str, list[Row]]:
    """Return, for each term, its block and places in those of these blocks where it occurs."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for term, block, places in _read_whole(tx, soul, keys):
        rows[term].append((block, _until_the_end(soul, block, places)))
    return rows


def _read_whole(tx: Tx, soul: SoulRow, keys: Collection[tuple[str, str]]) -> list[Row]:
    """Return the term, block and places of the rows that have these blocks and terms."""
    terms_by_block = defaultdict(list)
    for block, term in keys:
        terms_by_block[block].append(term)
    if tx.dialect == "sqlite":
        wanted = "json_each(?) AS b CROSS JOIN json_each(b.value) AS t CROSS JOIN postings"
        same = "block = CAST(b.key AS INTEGER) AND term = t.value"
    else:
        wanted = "json_each(?::json) AS b, json_array_elements_text(b.value) AS t (value), postings"
        same = "block = b.key::bigint AND term = t.value"
    sql = f"SELECT term, block, places FROM {wanted} WHERE soul = ? AND {same}"
    return tx.run(sql, encode(terms_by_block), soul.key)


def _match(usage: _Usage, rows: Mapping[str, list[Row]], outline: Outline) -> Match:
    counts: dict[int, float] = {}
    kinds, silent, read = outline.kinds, Kind.SILENT.value, 0
    for term, weight in usage.forms.items():
        foreign = max(weight, usage.word.foreign_forms.get(term, 0))
        for block, places in rows.get(term, ()):
            read += len(places)
            for place in set(places):
                id = block * BLOCK + ord(place)
                worth = weight if weight == foreign or outline.is_english(id) else foreign
                count = worth * places.count(place)
                # The best form counts, because one word of an event can be stored as several.
                if count > counts.get(id, 0) and kinds[id] != silent:
                    counts[id] = count
    return Match(usage.word, counts, read / usage.occurrences)
