"""`Fact`: what a summary found out about a person, and how it is stored as an event."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from typing import Literal

from soulmem.core.errors import UsageError
from soulmem.core.frozen import unpickle_with_defaults, utc
from soulmem.core.outbox import LogEntry
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.search.terms import terms

FactKind = Literal["user_name", "preference", "topic", "other"]

USER = "user"
"""The owner of a fact that came from a message with no name."""

VITAL = "vital"
"""The tag of a fact about health or diet, which a profile never drops for being old."""

_VITAL_WORDS = re.compile(
    r"al+erg|аллерг|过敏|アレルギ|알레르기|anaphyla|intoleran|co?eliac|gluten|lactose|diabet|asthma|"
    r"epilep|pregnan|medicat|medical|disab|wheelchair|\bdiet|vegan|vegetarian|halal|kosher|\bsober",
    re.IGNORECASE,
)
# A word with the signs that belong to it, as in "C++", "C#", "A-", ".NET" and "$".
_SUBJECT_WORD = re.compile(r"\.?[^\s_/,;:!?()\"“”‘’'.-]+(?:-(?!\w))?")
_PLURAL = re.compile(r"(?<=\w\w)(?:ies|ie|y|es|s|e)$")


@dataclass(frozen=True, slots=True)
class Fact:
    """A fact, with the day it was said and the ids of the events that it was drawn from.

    `about` is the name of the person who said it, or "user" if they have none. It is empty for a
    topic. The fact holds from `time`, which is that of its newest source, `until` a later fact
    about that person on the same `subject` replaces it. For a current fact, `until` is None.
    """

    kind: FactKind
    subject: str
    text: str
    date: date
    time: datetime
    sources: tuple[int, ...]
    about: str = USER
    until: datetime | None = None

    __setstate__ = unpickle_with_defaults


def fact_entry(fact: Fact) -> LogEntry:
    """Return the log entry that stores a fact. `until` is not stored, since a rewind changes it."""
    type, name = (events.TOPIC, "Topic") if fact.kind == "topic" else (events.FACT, fact.subject)
    data = {name: getattr(fact, name) for name in ("kind", "subject", "text", "sources", "about")}
    return LogEntry(
        type,
        f"{name}: {fact.text}",
        source="summary",
        tags=[fact.kind, subject_tag(fact), *([VITAL] if is_vital(fact) else [])],
        data=data | {"date": fact.date.isoformat(), "time": fact.time.isoformat()},
    )


def is_fact(event: Event) -> bool:
    """Return True if an event holds a fact or a topic."""
    return event.type in (events.FACT, events.TOPIC)


def read_fact(event: Event) -> Fact:
    """Read a fact from its event. One that the application appended is its own source."""
    data = event.data
    about = str(data.get("about", "" if event.type == events.TOPIC else USER))
    try:
        day, time = date.fromisoformat(data["date"]), utc(data["time"])
        subject, text, sources = str(data["subject"]), str(data["text"]), events.fact_sources(event)
        until = utc(data["until"]) if data.get("until") else None
        return Fact(data["kind"], subject, text, day, time, sources, about, until)
    except (KeyError, TypeError, ValueError, UsageError):
        day = event.time.date()
        return Fact("other", event.text, event.text, day, event.time, (event.id,), about)


def time_said(event: Event) -> datetime:
    """Return an event's time, or for a fact, the time of its newest source."""
    return read_fact(event).time if is_fact(event) else event.time


def speaker_of(message: Event) -> str | None:
    """Return the name of the person who sent a message, or None if no person did."""
    return message.source or USER if message.type.startswith("conversation.user.") else None


def is_vital(fact: Fact) -> bool:
    """Return True if a fact is about an allergy, a medical condition or a diet."""
    return fact.kind != "topic" and bool(_VITAL_WORDS.search(f"{fact.subject} {fact.text}"))


def subject_tag(fact: Fact) -> str:
    """Return the tag by which the facts on a subject are looked up. Similar subjects share it."""
    return f"{'topic' if fact.kind == 'topic' else 'subject'}:{_subject_keys(fact.subject)[0]}"


def subject_key(fact: Fact) -> tuple[str, ...]:
    """Return what two facts have in common if the later one replaces the other."""
    return fact.about, subject_tag(fact), _subject_keys(fact.subject)[1]


@lru_cache(maxsize=2048)
def _subject_keys(subject: str) -> tuple[str, str]:
    """Return a subject's stems, and its spelling apart from case, punctuation and plurals."""
    folded = re.sub(r"['’]s\b", "", unicodedata.normalize("NFKC", subject).casefold())
    spelled = " ".join(_PLURAL.sub("", word) for word in _SUBJECT_WORD.findall(folded))
    return " ".join(terms(subject)) or subject, spelled
