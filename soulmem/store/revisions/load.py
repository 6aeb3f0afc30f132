"""Reads a mind back from its revisions."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import StoreError, UsageError
from soulmem.core.memory import Memory
from soulmem.store import blocks
from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode
from soulmem.store.ids import no_such_soul
from soulmem.store.mind import Mind, from_document
from soulmem.store.revisions.delta import diff_numbers, patch, patch_numbers
from soulmem.store.souls import SoulRow

FORGET = "forget"
"""The kind of the revision that records that something was forgotten."""

ERASED_STEP = "soulmem:erased"
"""The `step` of the empty record that stands in the place of a forgotten one."""


@dataclass(frozen=True, slots=True)
class Version:
    """A mind, with its stored form: the `document`, and the `numbers` of its records."""

    uid: str
    revision: int
    mind: Mind
    document: dict[str, Any]
    numbers: tuple[int, ...]


def head(
    tx: Tx, soul: SoulRow, blocks_type: type[CoreMemory], known: Version | None = None
) -> Version:
    """Load the newest revision, with current shared blocks. `known` is a cached one to reuse."""
    if soul.revision < 0:
        raise no_such_soul(soul.id)
    if known is None or (known.uid, known.revision) != (soul.uid, soul.revision):
        known = version(tx, soul, soul.revision, blocks_type, known)
    memory = known.mind.memory
    fresh = blocks.with_shared(tx, soul, memory.blocks)
    if fresh is memory.blocks:
        return known
    return replace(known, mind=replace(known.mind, memory=memory.with_blocks(fresh)))


def version(
    tx: Tx,
    soul: SoulRow,
    revision: int,
    blocks_type: type[CoreMemory],
    known: Version | None = None,
) -> Version:
    """Load a revision as it was committed. Records that `known` has are not read again."""
    document, numbers = stored_form(tx, soul, revision)
    found: dict[int, Memory] = {}
    if known is not None and known.uid == soul.uid and not forgot_since(tx, soul, known.revision):
        found = dict(zip(known.numbers, known.mind.memory, strict=True))
    with reading_revision(soul, revision):
        found |= records(tx, soul, {number for number in numbers if number not in found})
        numbers = tuple(number for number in numbers if number in found)
        mind = from_document(document, [found[number] for number in numbers], blocks_type)
    owned = mind.memory.with_blocks(blocks.as_owned(mind.memory.blocks, soul))
    return Version(soul.uid, revision, replace(mind, memory=owned), document, numbers)


def forgot_since(tx: Tx, soul: SoulRow, revision: int) -> bool:
    """Return True if the soul has forgotten something, so that a copy of a revision is outdated."""
    sql = "SELECT 1 FROM revisions WHERE soul = ? AND number > ? AND kind = ? LIMIT 1"
    return revision < soul.revision and bool(tx.run(sql, soul.key, revision, FORGET))


def stored_form(tx: Tx, soul: SoulRow, revision: int) -> tuple[dict[str, Any], tuple[int, ...]]:
    """Rebuild a revision's document and record numbers from the last snapshot and later deltas."""
    check_revision(soul, revision)
    document: dict[str, Any] = {}
    numbers: list[int] = []
    with reading_revision(soul, revision):
        for change, ranges in _deltas(tx, soul, -1, revision):
            document = patch(document, change, in_place=True)
            numbers = patch_numbers(numbers, ranges)
    return document, tuple(numbers)


def documents(
    tx: Tx, soul: SoulRow, revisions: Iterable[int]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield several revisions with their documents, oldest first. No delta is read twice."""
    document: dict[str, Any] = {}
    for reached, revision in pairwise([-1, *sorted(revisions)]):
        with reading_revision(soul, revision):
            for change, _ in _deltas(tx, soul, reached, revision):
                document = patch(document, change)
        yield revision, document


def records(tx: Tx, soul: SoulRow, numbers: Collection[int]) -> dict[int, Memory]:
    """Load records by their numbers, and leave out those that were forgotten."""
    sql = "SELECT number, body FROM records WHERE soul = ? AND number >= ? AND number < ?"
    ranges = diff_numbers((), tuple(sorted(numbers)))
    rows = [row for _, start, stop in ranges for row in tx.run(sql, soul.key, start, stop)]
    if len(rows) < len(numbers):
        raise KeyError(min(set(numbers).difference(number for number, _ in rows)))
    found = ((number, Memory.from_dict(decode(body))) for number, body in rows)
    return {number: record for number, record in found if record.step != ERASED_STEP}


def check_revision(soul: SoulRow, revision: object) -> None:
    """Raise `UsageError` unless the soul has this revision."""
    if type(revision) is not int or not 0 <= revision <= soul.revision:
        raise UsageError(
            f"Soul {soul.id!r} has no revision {revision!r}. Use one from 0 to {soul.revision}."
        )


def _deltas(tx: Tx, soul: SoulRow, reached: int, revision: int) -> Iterator[Any]:
    """Return the deltas after `reached` up to `revision`, from the last snapshot among them."""
    rows = tx.run(
        "SELECT delta FROM revisions WHERE soul = ? AND number <= ? AND number >= coalesce(("
        "SELECT number FROM revisions WHERE soul = ? AND number > ? AND number <= ? "
        "AND snapshot = 1 ORDER BY number DESC LIMIT 1), ?) ORDER BY number",
        *(soul.key, revision, soul.key, reached, revision, reached + 1),
    )
    return (decode(text) for (text,) in rows)


@contextmanager
def reading_revision(soul: SoulRow, revision: int) -> Iterator[None]:
    """Report stored data of the wrong shape as a `StoreError` that names the revision."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise StoreError(
            f"Revision {revision} of {soul.id!r} is damaged ({error!r}). Restore it from a backup."
        ) from error
