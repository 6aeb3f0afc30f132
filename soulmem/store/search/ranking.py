"""Ranks a soul's events for a query: by words and meaning, then by who spoke and when."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

from soulmem.store.db.database import Tx
from soulmem.store.events import Event
from soulmem.store.search import dates, english, index, listing
from soulmem.store.search.filters import Selection
from soulmem.store.search.kinds import Kind
from soulmem.store.search.outline import Outline
from soulmem.store.search.query import Query
from soulmem.store.search.scores import Match, Scores, by_meaning, by_words, ranked
from soulmem.store.search.terms import terms
from soulmem.store.souls import SoulRow

_TIME_TERMS = terms(english.TIME_WORDS)
_MOST_WORK = 100_000  # A long query's terms count, rarest first, until they match this often.

_MEANING = 0.75  # The weight of meaning, where that of words is 1.
_NAME = 0.1  # The weight of a source's name as a word: people seldom say their own.
_NAMED = 0.1  # What an event starts from if all that speaks for it is its date or source.

# What a score is multiplied by.
_SPEAKER = 2.0
_DATE = 2.0
_NEWS = 1.2  # A turn that says when something happened is more than small talk.
_WHEN = 1.5  # On top of that, if the query asks when.
_KINDS: Mapping[str, float] = {Kind.NOTED: 1.2, Kind.ASIDE: 0.3}


@dataclass(frozen=True, slots=True)
class Hit:
    """An event that a search found. Scores are positive, and compare only within one search."""

    event: Event
    score: float


def newest(tx: Tx, soul: SoulRow, selection: Selection, limit: int) -> list[Hit]:
    """The hits for a query that asks for nothing in particular."""
    found = listing.select(tx, soul, selection, limit, newest=True)
    return [Hit(event, 1 / place) for place, event in enumerate(reversed(found), 1)]


def search(
    tx: Tx, soul: SoulRow, text: str, similarities: Scores, selection: Selection, limit: int
) -> list[Hit]:
    """The best events, best first. `similarities` are those of the events to the query, if any."""
    if not soul.events:
        return []
    outline = index.outline(tx, soul)
    evidence = _Evidence(tx, soul, Query.of(text), similarities, outline)
    scores = evidence.scores()
    if selection.filters:
        scores = {id: scores[id] for id in listing.ids(tx, soul, selection) if id in scores}
    # Context lifts the turns around a match, but never above the best match itself.
    if direct := [score for id, score in scores.items() if id in evidence.direct]:
        cap = 0.99 * max(direct)
        scores = {id: s if id in evidence.direct else min(s, cap) for id, s in scores.items()}
    best = ranked(scores, limit)
    chosen = Selection({"ids": best}, selection.for_model)
    found = {event.id: event for event in listing.select(tx, soul, chosen, limit, False)}
    return [Hit(found[id], scores[id]) for id in best]


def without_names(tx: Tx, soul: SoulRow, text: str) -> str:
    """A query to embed. With a source's name in it, it would be nearest to "Hi, Sam!"."""
    sources = index.postings(tx, soul, {index.SOURCE + term for term in terms(text)})
    names = {term.removeprefix(index.SOURCE) for term in sources}
    kept = [word for word in text.split() if not (found := set(terms(word))) or found - names]
    return " ".join(kept) or text


class _Evidence:
    """All that speaks for each of a soul's live events."""

    def __init__(
        self, tx: Tx, soul: SoulRow, query: Query, similarities: Scores, outline: Outline
    ) -> None:
        self._query, self._outline = query, outline
        wanted = {form for term in query.terms for form in query.forms(term)}
        wanted |= {*_TIME_TERMS, *(index.SOURCE + term for term in query.terms)}
        postings = index.postings(tx, soul, wanted, query.prefixes)

        self._names = [term for term in query.terms if index.SOURCE + term in postings]
        self._spoken = {id for name in self._names for id in postings[index.SOURCE + name]}
        self._timed = {id for term in _TIME_TERMS for id in postings.get(term, ())}
        self._dated = self._live(dates.nearness(tx, soul, query.dates))
        self._similar = self._live(similarities)
        matches: list[Match] = [
            (_NAME if term in self._names else 1, counts)
            for term in query.terms
            if (counts := self._live(query.counts(term, postings)))
        ]
        matches.sort(key=lambda match: len(match[1]))
        work = list(accumulate(len(counts) for _, counts in matches))
        self._matches = matches[: bisect(work, _MOST_WORK) + 1]
        self.direct = {id for _, counts in self._matches for id in counts}
        self.direct.update(ranked(self._similar, 1))

    def scores(self) -> Scores:
        scores = defaultdict(float, by_words(self._matches, self._outline))
        for id, score in by_meaning(self._similar, self._outline).items():
            scores[id] += _MEANING * score
        for id, score in self._named().items():
            scores[id] += _NAMED * score
        return {id: score * self._factor(id) for id, score in scores.items()}

    def _named(self) -> Scores:
        if any(date.month for date in self._query.dates):
            return self._dated
        if len(self._names) == len(self._query.terms):
            return self._live(dict.fromkeys(self._spoken, 1))
        return {}

    def _factor(self, id: int) -> float:
        factor: float = _KINDS.get(self._outline.kinds[id], 1) * _DATE ** self._dated.get(id, 0)
        if id in self._spoken:
            factor *= _SPEAKER
        if id in self._timed:
            factor *= _NEWS * (_WHEN if self._query.asks_when else 1)
        return factor

    def _live(self, scores: Scores) -> Scores:
        kinds, silent = self._outline.kinds, Kind.SILENT.value
        return {id: score for id, score in scores.items() if kinds[id] != silent}
