"""Ranks a soul's events for a query."""

import math
from collections import Counter
from dataclasses import dataclass

from soulmem.store.database import Tx
from soulmem.store.events import Event
from soulmem.store.search import index, listing
from soulmem.store.search.filters import Selection
from soulmem.store.search.kinds import Kind
from soulmem.store.search.terms import terms
from soulmem.store.souls import SoulRow


@dataclass(frozen=True, slots=True)
class Hit:
    """An event that a search found. Scores are positive, and compare only within one search."""

    event: Event
    score: float


def search(tx: Tx, soul: SoulRow, query: str, selection: Selection, limit: int) -> list[Hit]:
    """The best events, best first."""
    outline = index.outline(tx, soul)
    scores: dict[int, float] = Counter()
    for counts in index.postings(tx, soul, set(terms(query))).values():
        for id, count in counts.items():
            weight = 0.3 if outline.kinds[id] == Kind.ASIDE else 1
            scores[id] += weight * math.log(1 + soul.events / len(counts)) * count / (count + 1)
    found = listing.select(
        tx, soul, Selection({"ids": list(scores), **selection.filters}), 2**62, False
    )
    hits = [Hit(e, scores[e.id]) for e in found if e.id in scores]
    return sorted(hits, key=lambda hit: (-hit.score, -hit.event.id))[:limit]
