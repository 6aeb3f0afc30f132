"""`FactHistory`: works out which facts are current, and what has replaced the others."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import Self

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

_RECENT = 100
_MOST_VITAL = 20
_SUBJECTS_AT_ONCE = 100


def with_until(facts: Iterable[Fact]) -> dict[Fact, Fact]:
    """Map each fact to a copy whose `until` is set if a later one among these replaces it.

    Facts that were said at the same moment hold together, and saying one again replaces nothing.
    """
    subjects = defaultdict(list)
    for fact in sorted(facts, key=_age, reverse=True):
        subjects[subject_key(fact)].append(fact)
    dated: dict[Fact, Fact] = {}
    for newest_first in subjects.values():
        later: list[Fact] = []
        for _, group in groupby(newest_first, _age):
            ends = {fact.text: dated[fact].until for fact in later}
            end, later = later[0].time if later else None, list(group)
            dated |= {fact: replace(fact, until=ends.get(fact.text, end)) for fact in later}
    return dated


def current(facts: Iterable[Fact]) -> list[Fact]:
    """Return the facts that no later one among these replaces, newest first and each text once."""
    standing: dict[tuple[str, ...], Fact] = {}
    for fact, dated in with_until(facts).items():
        if dated.until is None:
            standing.setdefault((*subject_key(fact), fact.text), fact)
    return sorted(standing.values(), key=_age, reverse=True)


class FactHistory:
    """Some of a soul's facts, as events. A replaced fact's event has "until" in its data."""

    def __init__(self, stored: Iterable[Event]) -> None:
        logged = {event.id: (event, read_fact(event)) for event in stored}
        dated = with_until(fact for _, fact in logged.values())
        self._facts = {id: dated[fact] for id, (_, fact) in logged.items()}
        self._events = {
            id: _with_data(event, until=until.isoformat()) if until else event
            for id, (event, _) in logged.items()
            for until in [self._facts[id].until]
        }
        event_of = {fact: self._events[id] for id, fact in sorted(self._facts.items())}
        self.current = [(event_of[fact], fact) for fact in current(self._facts.values())]
        """The current facts with their events, newest first."""
        self._standing = defaultdict(list)
        for event, fact in self.current:
            self._standing[subject_key(fact)].append(event)

    @classmethod
    async def load(cls, log: EventLog, found: Sequence[Event]) -> Self:
        """Read the newest and the vital facts, and all that bears on the events in `found`."""
        stored = await log.list(
            types=events.FACT, exclude_types=events.TOPIC, limit=_RECENT, newest=True
        )
        wanted = [event for event in found if is_fact(event)]
        if len(stored) < _RECENT:  # These are all, so only the rivals of a topic are missing.
            lacking = [event for event in wanted if event.type == events.TOPIC]
        else:
            wanted += await log.list(tags=VITAL, types=events.FACT, limit=_MOST_VITAL, newest=True)
            wanted += await log.list(tags="user_name", types=events.FACT, limit=1, newest=True)
            wanted += await log.list(drawn_from=[e.id for e in found], exclude_types=events.TOPIC)
            lacking = wanted
        tags = sorted({subject_tag(read_fact(event)) for event in lacking})
        for start in range(0, len(tags), _SUBJECTS_AT_ONCE):
            stored += await log.list(
                types=events.FACT, tags=tags[start : start + _SUBJECTS_AT_ONCE]
            )
        return cls(await _with_owners(log, [*wanted, *stored]))

    def brought_up_to_date(self, found: Sequence[Event], *, replaced: bool = False) -> list[Event]:
        """Return these events, with the current fact before each one that it has outdated.

        So cutting the list never parts an old message from its correction. A replaced fact is left
        out unless `replaced` is set, and then all earlier facts on its subject are added too.
        """
        outdated = self._outdated()
        result: dict[int, Event] = {}
        for event in found:
            if not is_fact(event):
                words = keywords(event.text) if outdated else set()
                old = [f for f, own in outdated if _repeats(event, words, f, own)]
                shown = [*(e for fact in old for e in self._standing[subject_key(fact)]), event]
            else:
                key = subject_key(self._facts[event.id])
                shown = [*self._standing[key], *(self._replaced(key) if replaced else ())]
            for each in shown:
                result.setdefault(each.id, each)
        return list(result.values())

    def _replaced(self, key: tuple[str, ...]) -> list[Event]:
        facts = sorted(self._facts.items(), key=lambda item: _age(item[1]), reverse=True)
        ids: dict[str, int] = {}
        for id, fact in facts:
            if fact.until and subject_key(fact) == key:
                ids.setdefault(fact.text, id)
        return [self._events[id] for id in ids.values()]

    def _outdated(self) -> list[tuple[Fact, set[str]]]:
        """Return each replaced fact, with the keywords that what replaced it does not have."""
        outdated = []
        for fact in self._facts.values():
            if fact.until:
                now = " ".join(event.text for event in self._standing[subject_key(fact)])
                outdated.append((fact, keywords(fact.text) - keywords(now)))
        return outdated


def _repeats(message: Event, words: set[str], fact: Fact, own_words: set[str]) -> bool:
    """Return True if a replaced fact came from a message, or the message says much the same."""
    if message.id in fact.sources:
        return True
    is_older = fact.until is not None and message.time <= fact.until
    is_theirs = speaker_of(message) in (None, fact.about)
    return is_older and is_theirs and 2 * len(words & own_words) >= max(len(own_words), 1)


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
