"""`Fact`: what a daily summary found, and the rule by which a newer fact replaces an older."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import date, datetime
from typing import Literal

from soulmem.core.errors import UsageError
from soulmem.core.frozen import utc
from soulmem.core.outbox import LogEntry
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.log import EventLog
from soulmem.store.search.terms import terms

FactKind = Literal["user_name", "preference", "topic", "other"]

_TYPES = (events.FACT, events.TOPIC)
_SUBJECTS_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class Fact:
    """A fact, with the day it was said and the ids of the events that it was drawn from.

    `time` is that of its newest source. It replaces any older fact on the same `subject`.
    """

    kind: FactKind
    subject: str
    text: str
    date: date
    time: datetime
    sources: tuple[int, ...]


def fact_entry(fact: Fact) -> LogEntry:
    """Return the log entry that stores a fact."""
    type, name = (events.TOPIC, "Topic") if fact.kind == "topic" else (events.FACT, fact.subject)
    return LogEntry(
        type,
        f"{name}: {fact.text}",
        source="summary",
        tags=[fact.kind, _subject_tag(fact)],
        data=asdict(fact) | {"date": fact.date.isoformat(), "time": fact.time.isoformat()},
    )


def read_fact(event: Event) -> Fact:
    """Read a fact from its event. One that the application appended is its own source."""
    try:
        data = event.data
        day, time = date.fromisoformat(data["date"]), utc(data["time"])
        return Fact(data["kind"], data["subject"], data["text"], day, time, data["sources"])
    except (KeyError, TypeError, ValueError, UsageError):
        return Fact("other", event.text, event.text, event.time.date(), event.time, (event.id,))


def time_said(event: Event) -> datetime:
    """Return an event's time, or for a fact, the time of its newest source."""
    return read_fact(event).time if event.type in _TYPES else event.time


def _subject_tag(fact: Fact) -> str:
    """Return the tag that facts on one subject share, whatever its case or inflection."""
    subject = " ".join(terms(fact.subject)) or fact.subject
    return f"{'topic' if fact.kind == 'topic' else 'subject'}:{subject}"


def newest(facts: Iterable[Fact]) -> list[Fact]:
    """Return the facts that no newer one replaces, the newest first."""
    last: dict[str, tuple[datetime, int]] = {}
    standing: dict[tuple[str, str], Fact] = {}
    for fact in sorted(facts, key=_age, reverse=True):
        tag = _subject_tag(fact)
        if last.setdefault(tag, _age(fact)) == _age(fact):
            standing.setdefault((tag, fact.text), fact)
    return list(standing.values())


async def brought_up_to_date(log: EventLog, found: Sequence[Event]) -> list[Event]:
    """Return these events, with the current fact in the place of each one that was replaced."""
    facts = {e.id: read_fact(e) for e in found if e.type in _TYPES}
    tags = list({_subject_tag(fact) for fact in facts.values()})
    rivals = {facts[event.id]: event for event in found if event.id in facts}
    for start in range(0, len(tags), _SUBJECTS_AT_ONCE):
        listed = await log.list(types=events.FACT, tags=tags[start : start + _SUBJECTS_AT_ONCE])
        rivals |= {read_fact(event): event for event in listed}
    standing: dict[str, list[Event]] = {}
    for fact in newest(rivals):
        standing.setdefault(_subject_tag(fact), []).append(rivals[fact])
    current: list[Event] = []
    for event in found:
        current += standing.pop(_subject_tag(facts[event.id]), []) if event.id in facts else [event]
    return current


def _age(fact: Fact) -> tuple[datetime, int]:
    return fact.time, max(fact.sources, default=0)
