"""`Query`: what a text asks for. Queries have no syntax, so every text is a valid one."""

from dataclasses import dataclass
from datetime import datetime

from soulmem.store.search import dates, english
from soulmem.store.search.kinds import Side
from soulmem.store.search.terms import (
    OTHER_LANGUAGE,
    other_stems,
    spellings,
    stem,
    terms,
    without_accents,
    words,
)

PARTLY = 0.25
"""How much it counts if a word of the query and one of an event only begin alike."""

_STOP_WORDS = frozenset(words(english.STOP_WORDS))
_TALK_TERMS = frozenset(terms(english.TALK_WORDS))
_FORMS = {term: forms for forms in map(terms, english.IRREGULAR_FORMS.split(",")) for term in forms}
_MOST_WORDS = 5000
_MOST_PREFIXES = 16
_MOST_IN_OTHER_LANGUAGES = 100
_SHORTEST_PREFIX = 4
_OTHER_STEM = 0.8  # What a stem in another language counts for, if it keeps the whole word.


def keywords(text: str) -> set[str]:
    """Return the main terms of a text's words, apart from stop words."""
    return {stem(word) for word in words(text) if word not in _STOP_WORDS}


def search_terms(query: str) -> set[str]:
    """Return the terms that fully stand for a query's words, in English and other languages."""
    telling = [word for word in spellings(query)[:_MOST_WORDS] if word not in _STOP_WORDS]
    found = (word for word in _words(telling) if not word.is_about_talk)
    return {term for word in found for term, weight in word.forms.items() if weight > PARTLY}


def asks_what_changed(query: str) -> bool:
    """Return True if a query asks how things used to be, as "Where did I live before?" does."""
    return bool(english.ABOUT_WHAT_CHANGED.search(query.lower()))


@dataclass(frozen=True, slots=True)
class Word:
    """A word of a query. `forms` has the terms that stand for it, with how much each counts."""

    term: str
    forms: dict[str, float]
    foreign_forms: dict[str, float]
    """Main terms that stand for it only in a text that is not English."""
    is_prefix: bool
    """Whether it also matches longer terms, as "adopt" does "adoptee"."""

    @property
    def is_about_talk(self) -> bool:
        """Whether it is a word such as "mention", which says little about what to find."""
        return self.term in _TALK_TERMS


@dataclass(frozen=True, slots=True)
class Query:
    """A query's words, the periods that it names, and the side whose events it asks about."""

    words: list[Word]
    dates: list[dates.Date | dates.Period]
    side: Side | None
    asks_when: bool
    lists_dates: bool
    """Whether it asks for everything in its periods. "Yesterday I flew a kite" does not."""

    @classmethod
    def of(cls, text: str, now: datetime) -> "Query":
        """Parse a text. `now` is the local time, from which "yesterday" is counted.

        Stop words count only if the text has nothing else, and a vast text is read only in part.
        """
        found = spellings(text)
        del found[_MOST_WORDS // 2 : -_MOST_WORDS // 2]
        line = " ".join(found)
        is_past = bool(english.ABOUT_THE_PAST.search(line))
        periods, rest = dates.relative(line, now, is_past)
        calendar = dates.absolute(rest)
        named: list[dates.Date | dates.Period] = [*periods, *calendar]
        telling = [word for word in rest.split() if word not in _STOP_WORDS]
        if named:
            telling = [word for word in telling if stem(word) not in _TALK_TERMS]
        asks = not telling or "?" in text or not _TALK_TERMS.isdisjoint(map(stem, found))
        return cls(
            _words(telling if telling or named else found),
            named,
            _side(line),
            asks_when=line.startswith(("when ", "how long ")),
            lists_dates=bool(periods and asks) or any(date.month for date in calendar),
        )


def _side(line: str) -> Side | None:
    if english.ABOUT_THE_SOUL.search(line):  # First, for "What did you say about my essay?"
        return Side.SOUL
    return Side.USER if english.ABOUT_THE_USER.search(line) else None


def _words(found: list[str]) -> list[Word]:
    result, prefixes = [], 0
    for place, (term, word) in enumerate({stem(word): word for word in found}.items()):
        can_begin = len(term) >= _SHORTEST_PREFIX and term.isascii() and term.isalpha()
        prefixes += (is_prefix := can_begin and prefixes < _MOST_PREFIXES)
        forms = {term[:end]: PARTLY for end in range(_SHORTEST_PREFIX, len(term)) if is_prefix}
        for other in other_stems(word) if place < _MOST_IN_OTHER_LANGUAGES else ():
            # The more a stemmer cuts off, the more unrelated words have the same stem.
            forms[other] = _OTHER_STEM * min((len(other) - 1) / len(without_accents(word)), 1)
        foreign = {form[1:]: n for form, n in forms.items() if form.startswith(OTHER_LANGUAGE)}
        forms |= dict.fromkeys(_FORMS.get(term, [term]), 1.0)
        result.append(Word(term, forms, foreign, is_prefix))
    return result
