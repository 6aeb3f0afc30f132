"""`FactHistory`: works out which facts are current, and what has replaced the others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple, Self

from soulmem.core.frozen import freeze_mapping
from soulmem.recall.facts import (
    VITAL,
    Fact,
    is_fact,
    read_fact,
    speaker_of,
    subject_key,
    subject_tag,
)
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.log import EventLog
from soulmem.store.search.query import keywords

_RECENT = 40
_MOST_VITAL = 20
_SUBJECTS_AT_ONCE = 100
_SHORT_HISTORY, _LONG_HISTORY = 2, 20  # Facts that are read on one subject.
_MOST_EARLIER = 5  # Replaced facts on one subject that are shown, or compared with a message.


def current(facts: Iterable[Fact]) -> list[Fact]:
    """Return the facts that no later one among these replaces, newest first and each text once.

    Facts on one subject that were said at the same moment hold together.
    """
    latest: dict[tuple[str, ...], tuple[datetime, int]] = {}
    standing: dict[tuple[str, ...], Fact] = {}
    for fact in sorted(facts, key=_age, reverse=True):
        if latest.setdefault(key := subject_key(fact), _age(fact)) == _age(fact):
            standing.setdefault((*key, fact.text), fact)
    return list(standing.values())


class FactHistory:
    """Some of a soul's facts, each with the latest ones on its subject."""

    def __init__(self, stored: Iterable[Event]) -> None:
        by_id = {event.id: event for event in stored}
        self._facts = {id: read_fact(by_id[id]) for id in sorted(by_id)}
        self._events = {fact: by_id[id] for id, fact in self._facts.items()}
        self._subjects: dict[tuple[str, ...], list[Fact]] = defaultdict(list)
        for fact in sorted(self._events, key=_age, reverse=True):
            self._subjects[subject_key(fact)].append(fact)
        self._standing: dict[tuple[str, ...], list[Event]] = defaultdict(list)
        self.current = [(self._events[fact], fact) for fact in current(self._events)]
        """The current facts with their events, newest first."""
        for event, fact in self.current:
            self._standing[subject_key(fact)].append(event)

    @classmethod
    async def load(cls, log: EventLog, found: Sequence[Event], *, replaced: bool = False) -> Self:
        """Read the newest and the vital facts, and all that bears on the events in `found`.

        With `replaced`, it reads further back on each subject.
        """
        facts = partial(log.list, types=events.FACT, exclude_types=events.TOPIC, newest=True)
        stored = await facts(limit=_RECENT)
        if has_more := len(stored) == _RECENT:
            stored += await facts(tags=VITAL, limit=_MOST_VITAL)
            stored += await facts(tags="user_name", limit=1)
            stored += await facts(drawn_from=[event.id for event in found])
        stored += filter(is_fact, found)
        incomplete = [event for event in stored if has_more or event.type == events.TOPIC]
        tags = sorted({subject_tag(read_fact(event)) for event in incomplete})
        for start in range(0, len(tags), _SUBJECTS_AT_ONCE):
            some = tags[start : start + _SUBJECTS_AT_ONCE]
            stored += await log.latest_facts(
                some, each=_LONG_HISTORY if replaced else _SHORT_HISTORY
            )
        return cls(await _with_owners(log, stored))

    def brought_up_to_date(self, found: Sequence[Event], *, replaced: bool = False) -> list[Event]:
        """Return these events, with the current fact before each one that it has outdated.

        So cutting the list never parts an old message from its correction. A replaced fact is left
        out, unless `replaced` asks for the earlier facts too. Those have "until" in their data.
        """
        ids = {event.id for event in found if not is_fact(event)}
        outdated = list(self._outdated(ids)) if ids else []
        result: dict[int, Event] = {}
        for event in found:
            if is_fact(event):
                key = subject_key(self._facts[event.id])
                shown = [*self._standing[key], *(self._earlier(key) if replaced else ())]
            else:
                words = keywords(event.text) if outdated else set()
                keys = [subject_key(old.fact) for old in outdated if old.is_in(event, words)]
                shown = [*(standing for key in keys for standing in self._standing[key]), event]
            for each in shown:
                result.setdefault(each.id, each)
        return list(result.values())

    def corrections(self, event: Event) -> list[Fact]:
        """Return the current facts that have outdated a message, or replaced a fact."""
        newer = [self._facts[e.id] for e in self.brought_up_to_date([event]) if is_fact(e)]
        still_holds = is_fact(event) and self._facts[event.id].text in {f.text for f in newer}
        return [] if still_holds else newer

    def _replaced(self, key: tuple[str, ...]) -> Iterator[tuple[Fact, datetime]]:
        """Yield a subject's replaced facts, newest first, each with the time when it ended."""
        ends: dict[str, datetime | None] = {}
        later = None
        for (time, _), facts in groupby(self._subjects[key], _age):
            # A fact that was said again ends only when its repetition does.
            said = {fact: ends.get(fact.text, later) for fact in facts}
            yield from ((fact, until) for fact, until in said.items() if until)
            ends, later = {fact.text: until for fact, until in said.items()}, time

    def _earlier(self, key: tuple[str, ...]) -> list[Event]:
        spans: dict[tuple[str, datetime], Fact] = {}
        for fact, until in self._replaced(key):
            spans.setdefault((fact.text, until), fact)
        latest = islice(spans.items(), _MOST_EARLIER)
        return [_with_data(self._events[fact], until=end.isoformat()) for (_, end), fact in latest]

    def _outdated(self, messages: set[int]) -> Iterator["_Outdated"]:
        """Yield the latest replaced facts, and those that came from one of these messages."""
        for key in (key for key, facts in self._subjects.items() if len(facts) > 1):
            now = keywords(" ".join(event.text for event in self._standing[key]))
            for place, (fact, until) in enumerate(self._replaced(key)):
                if place < _MOST_EARLIER or not messages.isdisjoint(fact.sources):
                    yield _Outdated(fact, until, keywords(fact.text) - now)


class _Outdated(NamedTuple):
    """A replaced fact, with the keywords that the current one on its subject does not have."""

    fact: Fact
    until: datetime
    words: set[str]

    def is_in(self, message: Event, its_words: set[str]) -> bool:
        """Return True if the fact came from a message, or the message says much the same."""
        return message.id in self.fact.sources or (
            2 * len(self.words & its_words) >= max(len(self.words), 1)
            and message.time <= self.until
            and speaker_of(message) in (None, self.fact.about)
        )


async def _with_owners(log: EventLog, stored: list[Event]) -> list[Event]:
    """Give each fact that was stored without an owner the one who sent its last source."""
    unowned = [e for e in stored if e.type == events.FACT and "about" not in e.data]
    if not (ids := {id for event in unowned for id in events.fact_sources(event)}):
        return stored
    speakers = {message.id: speaker_of(message) for message in await log.list(ids=ids)}
    owned = {
        event.id: _with_data(event, about=name)
        for event in unowned
        for name in map(speakers.get, events.fact_sources(event))
        if name
    }
    return [owned.get(event.id, event) for event in stored]


def _with_data(event: Event, **data: str) -> Event:
    return replace(event, data=freeze_mapping({**event.data, **data}, "data"))


def _age(fact: Fact) -> tuple[datetime, int]:
    return fact.time, max(fact.sources, default=0)
