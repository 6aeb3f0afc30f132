"""Computes scores: BM25 over turns in their context, and similarity on the same scale."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest

from soulmem.store.search.outline import Outline
from soulmem.store.search.postings import Match

Scores = dict[int, float]

_K1, _B = 1.0, 0.75
_CONVERSATION = 0.5  # The most that a turn gains from what the rest of its conversation matches.
_MOST_IN_CONTEXT = 300  # Only this many of the best matches count for the turns around them.
_RECENT = 2000


def by_words(matches: Sequence[tuple[float, Match]], outline: Outline) -> Scores:
    """Score events by BM25, given matches with their weights. The best event gets 1.

    A turn is also credited with a share of the words in the turns around it.
    """
    size, usual = outline.size(), outline.usual_length()
    weighed: list[tuple[float, Scores]] = []
    for weight, match in matches:
        counts = match.counts.items()
        own = {id: n / (1 - _B + _B * outline.length(id) / usual) for id, n in counts}
        weighed.append(
            (weight * _rarity(_holders(match.counts.values()) / match.coverage, size), own)
        )
    contexts = {id: outline.context(id) for id in ranked(_bm25(weighed), _MOST_IN_CONTEXT)}
    for _, held in weighed:
        for id, n in [(id, held[id]) for id in contexts if id in held]:
            for other, share in contexts[id]:
                held[other] = held.get(other, 0) + share * n
    whole, conversations = _by_conversation(matches, outline), outline.conversations
    scores = _bm25(weighed).items()
    return _scaled({id: s * (1 + _CONVERSATION * whole[conversations[id]]) for id, s in scores})


def by_meaning(similarities: Scores, outline: Outline) -> Scores:
    """Score events by how much more similar they are than the mean. The best event gets 1."""
    # Models differ in what unrelated texts score. The 1 lets the only event of a log be found.
    usual = max(sum(similarities.values()) / (len(similarities) + 1), 0)
    own = {id: s - usual for id, s in similarities.items() if s > usual}
    scores = defaultdict(float, own)
    for id in ranked(own, _MOST_IN_CONTEXT):
        for other, share in outline.context(id):
            scores[other] += share * own[id] / 2
    return _scaled(scores)


def ranked(scores: Scores, limit: int) -> list[int]:
    """Return the ids with the highest scores. Among equals, the later event comes first."""
    return [id for _, id in nlargest(limit, zip(scores.values(), scores, strict=True))]


def _bm25(weighed: Iterable[tuple[float, Scores]]) -> Scores:
    scores: Scores = defaultdict(float)
    for weight, counts in weighed:
        for id, n in counts.items():
            scores[id] += weight * n / (n + _K1)
    return scores


def _by_conversation(matches: Sequence[tuple[float, Match]], outline: Outline) -> dict[str, float]:
    """Score whole conversations by BM25, among those that are recent or have a match."""
    conversations, totals = outline.conversations, []
    for weight, match in matches:
        held: dict[str, float] = defaultdict(float)
        for id, n in match.counts.items():
            held[conversations[id]] += n
        totals.append((weight, held))
    size = len(set(conversations[1:][-_RECENT:]).union(*(held for _, held in totals)))
    scores: dict[str, float] = defaultdict(float)
    for weight, held in totals:
        weight *= _rarity(_holders(held.values()), size)
        for conversation, n in held.items():
            scores[conversation] += weight * n / (n + _K1)
    best = max(scores.values(), default=1)
    return {conversation: score / best for conversation, score in scores.items()}


def _holders(counts: Iterable[float]) -> float:
    return sum([n if n < 1 else 1 for n in counts])


def _rarity(holders: float, size: int) -> float:
    holders = min(holders, size)
    return math.log(1 + (size - holders + 0.5) / (holders + 0.5))


def _scaled(scores: Scores) -> Scores:
    best = max(scores.values(), default=1)
    return {id: score / best for id, score in scores.items()}
