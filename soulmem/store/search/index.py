"""Writes the inverted index, which lists for each soul and term the events that hold it.

A soul's event ids are cut into blocks. A row of `postings` holds one term in one block, as a string
with a character for each occurrence: the event's place in the block. So a commit appends only to
rows of the newest block, however long the log is, and a search reads only its own soul's rows.

When a block is full, its terms are added to `vocabulary`. That table has one row for each term,
with the term's occurrences and the numbers of its blocks, from which `postings.py` chooses.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from soulmem.store.db.database import Tx
from soulmem.store.search.outline import code_of, describe
from soulmem.store.search.terms import name_terms, spellings, stem, term_counts
from soulmem.store.souls import SoulRow

BLOCK = 512

# Two kinds of term are not words, since no word starts with a space or "@".
OUTLINE = " outline"  # Its rows hold the `Outline`.
SPEAKER = "@"  # It is followed by the code of a speaker and one term of that speaker's name.

_MOST_REPEATS = 8

_APPEND = (
    "INSERT INTO postings (soul, block, term, places) {} ON CONFLICT (soul, block, term) "
    "DO UPDATE SET places = postings.places || excluded.places"
)
_WHOLE_BLOCK = (
    "SELECT soul, term, length(places), ' ' || block FROM postings WHERE soul = ? AND block = ?"
)
_ADD_TO_VOCABULARY = (
    "INSERT INTO vocabulary (soul, term, occurrences, blocks) {} "
    "ON CONFLICT (soul, term) DO UPDATE SET blocks = vocabulary.blocks || excluded.blocks, "
    "occurrences = vocabulary.occurrences + excluded.occurrences"
)


class Document(NamedTuple):
    """An event as it is indexed. The `speaker` is its source, or for a fact, whom it is about."""

    id: int
    type: str
    text: str
    speaker: str
    conversation: str
    pieces: int = 1
    """How many times longer than `text` the event is, if that is only its first piece."""


def add(tx: Tx, soul: SoulRow, documents: Iterable[Document]) -> None:
    """Index the soul's next events, which must come in the order of their ids."""
    rows: dict[str, str] = defaultdict(str)
    for id, type, text, speaker, conversation, pieces in documents:
        block, offset = divmod(id - 1, BLOCK)
        place, words = chr(offset + 1), spellings(text)
        rows[OUTLINE] += describe(type, text, words * pieces, speaker, conversation)
        for term, count in term_counts(words).items():
            rows[term] += place if count == 1 else place * min(count, _MOST_REPEATS)
        for term in name_terms(speaker) if words else ():
            rows.setdefault(SPEAKER + code_of(speaker) + term, "")
        if offset == BLOCK - 1:
            _append(tx, soul, block, rows)
            tx.run(_ADD_TO_VOCABULARY.format(_WHOLE_BLOCK), soul.key, block)
            rows.clear()
    if rows:
        _append(tx, soul, block, rows)


def extend(tx: Tx, soul: SoulRow, id: int, text: str, *, every_language: bool) -> None:
    """Index more of an event's text. Each of its terms counts once."""
    block, offset = divmod(id - 1, BLOCK)
    words = spellings(text)
    terms = set(term_counts(words) if every_language else map(stem, set(words)))
    _append(tx, soul, block, dict.fromkeys(terms, chr(offset + 1)))
    if block < soul.events // BLOCK:
        sql = _ADD_TO_VOCABULARY.format("VALUES (?, ?, 1, ?)")
        tx.run_many(sql, [(soul.key, term, f" {block}") for term in terms])


def clear(tx: Tx, soul: SoulRow) -> None:
    """Delete the soul's whole index."""
    for table in ("postings", "vocabulary", "long_events", "event_tags"):
        tx.run(f"DELETE FROM {table} WHERE soul = ?", soul.key)


def _append(tx: Tx, soul: SoulRow, block: int, rows: dict[str, str]) -> None:
    if tx.dialect == "sqlite":
        sql = _APPEND.format("VALUES (?, ?, ?, ?)")
        tx.run_many(sql, [(soul.key, block, *row) for row in sorted(rows.items())])
    else:
        sql = _APPEND.format("SELECT ?, ?, * FROM unnest(?::text[], ?::text[])")
        tx.run(sql, soul.key, block, list(rows), list(rows.values()))
