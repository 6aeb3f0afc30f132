"""The arithmetic of ranking: BM25 over turns in their context, and similarity on its scale."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from heapq import nlargest

from soulmem.store.search.outline import Outline

Scores = dict[int, float]

# A term of the query: its weight, and how often each event holds it.
Match = tuple[float, Mapping[int, float]]

_K1, _B = 1.0, 0.5
_CONVERSATION = 0.5  # The most that a turn gains from what the rest of its conversation matches.
_MOST_IN_CONTEXT = 500  # Only this many of a term's best matches count for the turns around them.


def by_words(matches: Sequence[Match], outline: Outline) -> Scores:
    """BM25, where a turn also holds a share of the words of the turns around it. The best is 1."""
    size, usual, context = outline.size(), outline.usual_length(), cache(outline.context)
    scores: Scores = defaultdict(float)
    for weight, counts in matches:
        own = {id: n / (1 - _B + _B * outline.length(id) / usual) for id, n in counts.items()}
        held = defaultdict(float, own)
        for id in ranked(own, _MOST_IN_CONTEXT):
            for other, share in context(id):
                held[other] += share * own[id]
        weight *= _rarity(counts, size)
        for id, n in held.items():
            scores[id] += weight * n / (n + _K1)
    whole = _by_conversation(matches, outline)
    return _scaled(
        {id: s * (1 + _CONVERSATION * whole[outline.conversations[id]]) for id, s in scores.items()}
    )


def by_meaning(similarities: Scores, outline: Outline) -> Scores:
    """How far each event, with its context, is nearer than the usual one. The best is 1."""
    # Models differ in what unrelated texts score. The 1 lets the only event of a log be found.
    usual = max(sum(similarities.values()) / (len(similarities) + 1), 0)
    own = {id: s - usual for id, s in similarities.items() if s > usual}
    scores = defaultdict(float, own)
    for id in ranked(own, _MOST_IN_CONTEXT):
        for other, share in outline.context(id):
            scores[other] += share * own[id] / 2
    return _scaled(scores)


def ranked(scores: Scores, limit: int) -> list[int]:
    """The best ids. Of equals, the later event is first."""
    return nlargest(limit, scores, key=lambda id: (scores[id], id))


def _by_conversation(matches: Sequence[Match], outline: Outline) -> dict[str, float]:
    size = len(set(outline.conversations)) - 1
    scores: dict[str, float] = defaultdict(float)
    for weight, counts in matches:
        held: dict[str, float] = defaultdict(float)
        for id, n in counts.items():
            held[outline.conversations[id]] += n
        weight *= _rarity(held, size)
        for conversation, n in held.items():
            scores[conversation] += weight * n / (n + _K1)
    best = max(scores.values(), default=1)
    return {conversation: score / best for conversation, score in scores.items()}


def _rarity(counts: Mapping[int, float] | Mapping[str, float], size: int) -> float:
    holders = sum(min(n, 1) for n in counts.values())
    return math.log(1 + (size - holders + 0.5) / (holders + 0.5))


def _scaled(scores: Scores) -> Scores:
    best = max(scores.values(), default=1)
    return {id: score / best for id, score in scores.items()}
