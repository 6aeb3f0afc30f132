"""Ranks a soul's events for a query: by words and meaning, and then by who spoke and when."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice

from soulmem.store.db.database import Tx
from soulmem.store.events import Event
from soulmem.store.search import listing, postings
from soulmem.store.search.filters import Selection
from soulmem.store.search.kinds import Kind, Side
from soulmem.store.search.outline import code_of
from soulmem.store.search.query import Query
from soulmem.store.search.scores import Scores, by_meaning, by_words, ranked
from soulmem.store.search.terms import terms
from soulmem.store.search.timeline import Timeline
from soulmem.store.souls import SoulRow

# How many occurrences of its words a search reads. With a filter, most may be of no use.
_BUDGET, _BUDGET_FOR_EACH_HIT, _FILTERED_BUDGET = 3000, 10, 100_000

_MEANING = 0.75  # The weight of meaning, where that of words is 1.
_WEAK_WORD = 0.1  # The weight of a speaker's name, or of a word such as "mention".
_LISTED = 0.1  # The score of an event that matches only by its date or its speaker.
_SMALL_TALK = 10  # Among those, an event with fewer words than this ranks lower.

# The factors by which a score is multiplied.
_SPEAKER = 2.0
_DATE = 3.0
_NEWS = 1.2  # A turn that says when something happened is more than small talk.
_WHEN = 1.5  # This applies on top of that, if the query asks when.
_KINDS: Mapping[str, float] = {Kind.NOTED: 1.2, Kind.ASIDE: 0.3}


@dataclass(frozen=True, slots=True)
class Hit:
    """An event that a search found. Scores are positive, and compare only within one search."""

    event: Event
    score: float


@dataclass(frozen=True, slots=True)
class Search:
    """A query's text, who asks it and the local time, and the events that it may return."""

    text: str
    asker: str | None
    now: datetime
    selection: Selection
    limit: int


def newest(tx: Tx, soul: SoulRow, selection: Selection, limit: int) -> list[Hit]:
    """Return the newest events as hits, which is the answer to an empty query."""
    found = listing.select(tx, soul, selection, limit, newest=True)
    return [Hit(event, 1 / place) for place, event in enumerate(reversed(found), 1)]


def search(tx: Tx, soul: SoulRow, asked: Search, similarities: Scores) -> list[Hit]:
    """Return the best events, best first. `similarities` come from the embedder, if any."""
    if not soul.events or not asked.limit:
        return []
    selection, allowed = asked.selection, None
    if selection.filters.keys() - {"exclude_types"}:
        allowed = set(listing.ids(tx, soul, selection))
    scorer = _Scorer(tx, soul, asked, allowed)
    scores, direct = scorer.scores(similarities)
    if allowed is not None:
        scores = {id: score for id, score in scores.items() if id in allowed}
    # Context lifts the turns around a match, but never above the best match itself.
    if best := max((score for id, score in scores.items() if id in direct), default=0):
        scores = {id: s if id in direct else min(s, 0.99 * best) for id, s in scores.items()}
    hits: list[Hit] = []
    order = iter(ranked(scores, len(scores)))
    size = min(asked.limit, len(scores))
    while len(hits) < asked.limit and (page := list(islice(order, size))):
        chosen = replace(selection, filters={**selection.filters, "ids": page})
        found = {event.id: event for event in listing.select(tx, soul, chosen, size, False)}
        # A redaction may leave an event with no text.
        hits += [Hit(found[id], scores[id]) for id in page if id in found and found[id].text]
    return hits[: asked.limit]


def without_names(tx: Tx, soul: SoulRow, text: str) -> str:
    """Remove speakers' names from a query. With one, its vector would be nearest to "Hi, Sam!"."""
    names = postings.read_speakers(tx, soul).keys()
    kept = [word for word in text.split() if not (found := set(terms(word))) or found - names]
    return " ".join(kept) or text


class _Scorer:
    """Reads the index for one search, and scores the events that it finds there."""

    def __init__(self, tx: Tx, soul: SoulRow, asked: Search, allowed: set[int] | None) -> None:
        self._query = query = Query.of(asked.text, asked.now)
        self._outline = outline = postings.read_outline(tx, soul)
        self._timeline = Timeline(tx, soul, query.dates, asked.now.tzinfo or UTC)

        speakers = postings.read_speakers(tx, soul)
        self._names = {word.term for word in query.words} & speakers.keys()
        self._named = {code for name in self._names for code in speakers[name]}
        asker = asked.asker and code_of(asked.asker)
        is_known = query.side is Side.USER and any(asker in codes for codes in speakers.values())
        self._asker = asker if is_known else None

        if allowed is None:
            budget = max(_BUDGET, min(_BUDGET_FOR_EACH_HIT * asked.limit, _FILTERED_BUDGET))
            wanted = [*self._timeline.inside, *self._timeline.near]
        else:
            budget, wanted = _FILTERED_BUDGET, [allowed]
        preferred = {block for ids in wanted for block in postings.blocks_of(ids)}
        self._matches = postings.read_matches(tx, soul, outline, query.words, budget, preferred)
        self._most_listed = budget

    def scores(self, similarities: Scores) -> tuple[Scores, set[int]]:
        """Return the events' scores, and the ids of those that match without their context."""
        outline, silent = self._outline, Kind.SILENT.value
        kinds = outline.kinds  # In a past log, there are vectors of events beyond its end.
        similar = {i: s for i, s in similarities.items() if i < len(kinds) and kinds[i] != silent}
        weighted = [
            (_WEAK_WORD if m.word.term in self._names or m.word.is_about_talk else 1, m)
            for m in self._matches
        ]
        scores = defaultdict(float, by_words(weighted, outline))
        for id, score in by_meaning(similar, outline).items():
            scores[id] += _MEANING * score
        listed = self._listed()
        for id in listed:
            scores[id] += _LISTED * min((outline.length(id) + 1) / _SMALL_TALK, 1)
        direct = {id for match in self._matches for id in match.counts}.union(ranked(similar, 1))
        return {id: score * self._factor(id) for id, score in scores.items()}, direct or listed

    def _listed(self) -> set[int]:
        """Return the events that the query asks for by their date or their speaker alone."""
        query, outline = self._query, self._outline
        ids: list[int] = []
        if query.lists_dates:
            # A fact is logged when it is extracted, which may be long after it was said.
            ids = [id for id in self._timeline.sample() if not outline.is_fact_or_note(id)]
        elif len(self._names) == len(query.words) and not query.dates:
            spoken = map(outline.spoken_by, self._named)
            ids = [id for each in spoken for id in islice(each, self._most_listed)]
        return {id for id in ids if outline.kinds[id] != Kind.SILENT}

    def _factor(self, id: int) -> float:
        query, outline = self._query, self._outline
        factor: float = _KINDS.get(outline.kinds[id], 1)
        if query.dates:
            factor *= _DATE ** self._timeline.nearness(id)
        speaker = outline.speakers[id]
        is_asked_about = outline.sides[id] == query.side and self._asker in (None, speaker)
        if is_asked_about or speaker in self._named:
            factor *= _SPEAKER
        if outline.is_news(id):
            factor *= _NEWS * (_WHEN if query.asks_when else 1)
        return factor
