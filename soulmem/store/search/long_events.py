"""Indexes a long event a piece at a time, so that no message holds the write lock for long.

The commit that logs the event indexes its first piece, and notes in the `long_events` table where
the rest starts. The rest follows in transactions of its own, or after a crash when the store opens.
"""

from functools import partial

from soulmem.store import souls
from soulmem.store.db.database import Piece, Tx
from soulmem.store.search import index
from soulmem.store.souls import SoulRow

PIECE = 12_000
"""The most characters that one transaction indexes of an event."""

# Stemming in every language costs many times more, so only the start of a text gets it. There, and
# in other scripts than Latin, a piece is small.
_IN_EVERY_LANGUAGE = 18_000
_SMALL_PIECE = 3000
_LONGEST_WORD = 100


def first_piece(tx: Tx, soul: SoulRow, id: int, text: str) -> str:
    """Return the part of a new event's text to index now, and arrange for the rest."""
    if len(text) <= PIECE:
        return text
    piece, start = _cut(text[: PIECE + 1], every_language=True)
    tx.run("INSERT INTO long_events (soul, id, start) VALUES (?, ?, ?)", soul.key, id, start)
    tx.follow_ups.append(next_piece_of(soul.id))
    return piece


def next_piece_of(soul_id: str) -> Piece:
    """Return the function that indexes the next piece of a soul's long events."""
    return partial(_index_next_piece, soul_id)


def unfinished(tx: Tx) -> list[str]:
    """Return the ids of the souls that have an event that is indexed only in part."""
    sql = "SELECT DISTINCT souls.id FROM long_events JOIN souls ON key = soul WHERE space = 'soul'"
    return [id for (id,) in tx.run(sql)]


def _index_next_piece(soul_id: str, tx: Tx) -> bool:
    if (soul := souls.find(tx, soul_id)) is None:
        return False
    rows = tx.run(
        f"SELECT id, start, substr(text, CAST(start AS INTEGER) + 1, {PIECE + 1}) "
        "FROM long_events JOIN events USING (soul, id) WHERE soul = ? ORDER BY id LIMIT 1",
        soul.key,
    )
    for id, start, text in rows:
        every_language = start < _IN_EVERY_LANGUAGE
        piece, length = _cut(text, every_language=every_language)
        index.extend(tx, soul, id, piece, every_language=every_language)
        if length == len(text):
            tx.run("DELETE FROM long_events WHERE soul = ? AND id = ?", soul.key, id)
        else:
            sql = "UPDATE long_events SET start = ? WHERE soul = ? AND id = ?"
            tx.run(sql, start + length, soul.key, id)
    return bool(rows)


def _cut(text: str, *, every_language: bool) -> tuple[str, int]:
    """Return the first piece of a text, and where the next one starts. No word is cut in two."""
    is_latin = len(text.encode()) < 1.1 * len(text)
    if len(text) <= (size := PIECE if is_latin and not every_language else _SMALL_PIECE):
        return text, len(text)
    places = range(size, size - _LONGEST_WORD, -1)
    for is_gap in (str.isspace, lambda char: not char.isalnum()):
        if end := next((place for place in places if is_gap(text[place])), None):
            return text[:end], end
    return text[:size], size - 1  # A script with no spaces is indexed by its pairs of characters.
