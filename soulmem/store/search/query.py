"""`Query`: what a text asks for. There is no syntax, so there is no text that is not a query."""

from dataclasses import dataclass

from soulmem.store.search import dates, english
from soulmem.store.search.terms import stem, terms, words

_STOP_WORDS = frozenset(words(english.STOP_WORDS))
_FORMS = {term: forms for forms in map(terms, english.IRREGULAR_FORMS.split(",")) for term in forms}
_MOST_TERMS = 5000
_MOST_PREFIXES = 16
_SHORTEST_PREFIX = 4
_PARTLY = 0.25


def keywords(text: str) -> set[str]:
    """The terms that say what a text is about."""
    return {stem(word) for word in words(text) if word not in _STOP_WORDS}


@dataclass(frozen=True, slots=True)
class Query:
    """A query's terms, the dates that it names, and whether it asks when."""

    terms: list[str]
    prefixes: list[str]
    """The terms that also match longer and shorter ones, as "adopt" does "adoptee"."""
    dates: list[dates.Date]
    asks_when: bool

    @classmethod
    def of(cls, text: str) -> "Query":
        """Read a text. Stop words count only if it has no others, and a vast text only in part."""
        found = words(text)
        telling = [word for word in found if word not in _STOP_WORDS] or found
        wanted = list(dict.fromkeys(map(stem, telling)))
        del wanted[_MOST_TERMS // 2 : -_MOST_TERMS // 2]
        prefixes = [t for t in wanted if len(t) >= _SHORTEST_PREFIX and t.isascii() and t.isalpha()]
        asks_when = found[:1] == ["when"] or found[:2] == ["how", "long"]
        return cls(wanted, prefixes[:_MOST_PREFIXES], dates.named(found), asks_when)

    def forms(self, term: str) -> dict[str, float]:
        """The terms that stand for one of the query's, apart from longer ones, and how fully."""
        ends = range(_SHORTEST_PREFIX, len(term)) if term in self.prefixes else ()
        return {term[:end]: _PARTLY for end in ends} | dict.fromkeys(_FORMS.get(term, [term]), 1.0)

    def counts(self, term: str, postings: dict[str, dict[int, int]]) -> dict[int, float]:
        """How often each event holds a term of the query, in any of its forms."""
        longer = [t for t in postings if t.startswith(term)] if term in self.prefixes else []
        counts: dict[int, float] = {}
        for form, weight in (dict.fromkeys(longer, _PARTLY) | self.forms(term)).items():
            for id, count in postings.get(form, {}).items():
                counts[id] = counts.get(id, 0) + weight * count
        return counts
