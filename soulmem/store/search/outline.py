"""`Outline`: the shape of a soul's whole log, at a few bytes an event."""

from collections.abc import Iterator
from dataclasses import dataclass

from soulmem.store.search.kinds import Kind

_TURNS = Kind.SAID + Kind.ASKED

# How much of a turn's match the turns around it share, nearest first. Two turns on, the same
# speaker goes on with the subject.
_LATER, _EARLIER = (0.1, 0.25), (0.25, 0.1)
_AFTER_A_QUESTION = (0.5, 0.25)
_REACH = 200  # The most events that may lie between two turns that are read together.


@dataclass(frozen=True, slots=True)
class Outline:
    """Three strings, indexed by an event's id: its kind, its length and its conversation's hash."""

    kinds: str
    lengths: str
    conversations: str

    def size(self) -> int:
        """How many events can be found."""
        return len(self.kinds) - self.kinds.count(Kind.SILENT)

    def length(self, id: int) -> int:
        """How many words an event has."""
        return ord(self.lengths[id]) - 1

    def usual_length(self) -> float:
        """The mean length of the latest events that have words."""
        lengths = self.lengths.replace(chr(1), "")[-1000:]
        return sum(map(ord, lengths)) / len(lengths) - 1 if lengths else 1

    def context(self, id: int) -> list[tuple[int, float]]:
        """The turns that are read together with an event, each with its share of a match."""
        if self.kinds[id] not in _TURNS:
            return []
        later = _AFTER_A_QUESTION if self.kinds[id] == Kind.ASKED else _LATER
        return [
            (turn, share)
            for step, shares in ((1, later), (-1, _EARLIER))
            for share, turn in zip(shares, self._turns(id, step), strict=False)
        ]

    def _turns(self, id: int, step: int) -> Iterator[int]:
        end = min(id + _REACH, len(self.kinds)) if step > 0 else max(id - _REACH, 0)
        conversation = self.conversations[id]
        for other in range(id + step, end, step):
            if self.conversations[other] == conversation and self.kinds[other] in _TURNS:
                yield other
