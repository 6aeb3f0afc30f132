"""`beliefs`: what a soul holds to be so, and where each part came from. No model is called."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from soulmem.core.frozen import clean_text
from soulmem.core.support import fields
from soulmem.recall.facts import read_fact
from soulmem.recall.validity import FactHistory
from soulmem.steps.compact import HEADING, is_summary
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.history import BlockChange
from soulmem.store.search.query import keywords
from soulmem.store.search.terms import terms
from soulmem.store.soul_tx import RevisionRow, SoulTx

Kind = Literal["block", "fact", "note", "summary"]

_HEARD = (events.USER_MESSAGE, events.USER_ACTION)
_GOING_BACK = ("rewind", "fork")
_MOST_FOR_A_SUMMARY = 5


@dataclass(frozen=True, slots=True)
class Belief:
    """A line of a block or of the running summary, a current fact, or a note.

    `sources` are the messages that it came from. `author` wrote it: the soul, a person,
    "blueprint", or for example "job tidy". `label` is its block's. `event` is its id in the log.
    """

    kind: Kind
    text: str
    sources: tuple[Event, ...]
    author: str
    time: datetime
    label: str | None = None
    event: int | None = None


def beliefs(tx: SoulTx, query: str) -> list[Belief]:
    """Return those that share words with a query, best first. An empty query gives them all."""
    return _Beliefs(tx, clean_text(query, "A query")).all()


class _Beliefs:
    def __init__(self, tx: SoulTx, query: str) -> None:
        self._tx, self._memory = tx, tx.head.mind.memory
        self._is_all, self._wanted = not query.strip(), keywords(query) or set(terms(query))

    def all(self) -> list[Belief]:
        found = [*self._lines(), *self._facts(), *self._notes(), *self._summary()]
        # Of two that match equally well, what the soul has learned comes before what it was given.
        return sorted(found, key=lambda b: (-self._score(b.text), b.author == "blueprint"))

    def _score(self, text: str) -> int:
        return 1 if self._is_all else len(self._wanted.intersection(terms(text)))

    def _lines(self) -> Iterator[Belief]:
        lines = {
            (label, line): None
            for label, block in self._memory.blocks.items()
            for line in block.value.splitlines()
            if line.strip() and not fields.HEADING.match(line) and self._score(line)
        }
        written = self._writers() if lines else {}
        for label, line in lines:
            if (change := written.get((label, line))) is None:  # In a shared block, just now.
                now = self._tx.history.revision(self._tx.head.revision).time
                yield Belief("block", line, (), "another soul", now, label)
                continue
            row = self._tx.history.get(change.revision)
            is_own = change.author != "another soul"
            sources, author = self._origin(row, change.author) if is_own else ((), change.author)
            yield Belief("block", line, sources, author, change.time, label)

    def _writers(self) -> dict[tuple[str, str], BlockChange]:
        """Return the change that last added each line. One that was undone counts only if alone."""
        live = {row.number: row.kind for row in self._tx.history.since(-1, live_only=True)}
        written: dict[tuple[str, str], BlockChange] = {}
        for change in self._tx.history.block_changes():
            is_live = change.revision in live and live[change.revision] not in _GOING_BACK
            added = {*(change.after or "").splitlines()} - {*(change.before or "").splitlines()}
            for key in ((change.label, line) for line in added):
                if is_live or key not in written:
                    written[key] = change
        return written

    def _facts(self) -> Iterator[Belief]:
        for event, fact in FactHistory(self._tx.log.list(types=events.FACT)).current:
            if self._score(event.text):
                kind: Kind = "summary" if fact.kind == "topic" else "fact"
                sources = tuple(self._tx.log.list(ids=events.fact_sources(event)))
                author = self._memory.soul_name if sources else event.source or "application"
                yield Belief(
                    kind, event.text, sources, author, read_fact(event).time, None, event.id
                )

    def _notes(self) -> Iterator[Belief]:
        for note in reversed(self._tx.log.list(types=events.NOTE, exclude_types=events.AUDIT)):
            if self._score(note.text):
                sources, author = tuple[Event, ...](), note.source or "application"
                if note.revision is not None:
                    sources, author = self._origin(self._tx.history.get(note.revision), author)
                yield Belief("note", note.text, sources, author, note.time, None, note.id)

    def _summary(self) -> Iterator[Belief]:
        """A summary does not say what a line came from, so the messages most like it are given."""
        said: list[tuple[set[str], Event]] | None = None
        for record in filter(is_summary, self._memory):
            for line in record.text.removeprefix(HEADING).splitlines():
                if not line.strip() or not self._score(line):
                    continue
                if said is None:
                    in_view = {record.text for record in self._memory}
                    logged = self._tx.log.list(types=_HEARD)
                    said = [(keywords(e.text), e) for e in logged if e.text not in in_view]
                own = keywords(line)
                ranks = [(len(w & own & self._wanted), len(w & own), e.id, e) for w, e in said]
                best = sorted(ranks, reverse=True)[:_MOST_FOR_A_SUMMARY]
                sources = [e for asked, shared, _, e in best if (asked if best[0][0] else shared)]
                sources.sort(key=lambda event: event.id)
                name = self._memory.soul_name
                yield Belief("summary", line, tuple(sources), name, record.timestamp)

    def _origin(self, row: RevisionRow, author: str) -> tuple[tuple[Event, ...], str]:
        """Return the messages behind what a revision wrote, and who wrote it."""
        history = self._tx.history
        if row.kind == "approve":
            made = self._tx.log.list(types=f"{events.PROPOSAL}created")
            numbers = (e.revision for e in made if e.data["proposal"] == row.detail["proposal"])
            if (number := next(numbers, None)) is not None:
                sources, by = self._origin(history.get(number), self._memory.soul_name)
                return sources, f"{by}, approved by {author}"
        if row.kind in ("job", "timer", "subprocess") and row.detail.get("process"):
            author = f"{row.kind} {row.detail['process']}"
        turns = [row] if row.kind in ("turn", "heard") else []
        earlier = row
        while row.kind == "subprocess" and earlier.parent >= 0:  # The turns since it last ran.
            if (earlier := history.get(earlier.parent)).detail.get("process") == row.detail[
                "process"
            ]:
                break
            turns[:0] = [earlier] if earlier.kind in ("turn", "heard") else []
        logged = (event for turn in turns for event in history.events_of(turn.number))
        return tuple(event for event in logged if event.type in _HEARD), author
