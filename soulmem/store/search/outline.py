"""`Outline`: what ranking must know about every event of a soul, in six characters each."""

from collections.abc import Iterable, Iterator, Sequence
from zlib import crc32

from soulmem.store.search.english import WEEKDAYS
from soulmem.store.search.kinds import Kind, Side, kind_of, side_of
from soulmem.store.search.terms import is_english

SHORT = 40
"""The most words of a short message, which depends on the turns around it for its meaning."""

WIDTH = 6
_LARGEST = 50_000  # A number is stored as a character, and must stay below the surrogates.
_TURNS = Kind.SAID + Kind.ASKED
_TIME_WORDS = frozenset(
    f"yesterday today tonight tomorrow ago last next recently since week weeks weekend weekends "
    f"month months year years {WEEKDAYS}".split()
)

# The share of a turn's match that the turns around it get, nearest first. The turn after the next
# gets more than the next, because there the same speaker goes on with the subject.
_LATER, _EARLIER = (0.1, 0.25), (0.25, 0.1)
_AFTER_A_QUESTION = (0.5, 0.25)
_REACH = 200  # The most events that may lie between two turns that share a match.


def describe(type: str, text: str, words: Sequence[str], speaker: str, conversation: str) -> str:
    """Return the characters that stand for one event in an outline."""
    is_news = len(words) <= SHORT and not _TIME_WORDS.isdisjoint(words)
    flags = "-enb"[is_english(words) + 2 * is_news]  # Neither, English, news or both.
    letters = kind_of(type, text, speaker) + side_of(type) + flags
    length = chr(min(len(words), _LARGEST) + 1)
    return letters + length + code_of(speaker) + code_of(conversation)


def code_of(name: str) -> str:
    """Return the character that stands for a speaker or a conversation."""
    return chr(crc32(name.encode()) % _LARGEST + 1)


class Outline:
    """The events' descriptions in order, as strings that are indexed by an event's id.

    The events that a rewind has `undone` are silent.
    """

    def __init__(self, described: str, undone: Iterable[int]) -> None:
        described = "---\1\0\0" + described  # No event has the id 0.
        kinds = bytearray(described[::WIDTH], "ascii")
        for id in undone:
            kinds[id] = ord(Kind.SILENT)
        self.kinds = kinds.decode()
        self.sides, self._flags, self._lengths, self.speakers, self.conversations = (
            described[column::WIDTH] for column in range(1, WIDTH)
        )

    def size(self) -> int:
        """Return how many events can be found."""
        return len(self.kinds) - self.kinds.count(Kind.SILENT)

    def length(self, id: int) -> int:
        """Return how many words an event has."""
        return ord(self._lengths[id]) - 1

    def usual_length(self) -> float:
        """Return the mean length of the latest events that have words."""
        lengths = self._lengths[-2000:].replace("\1", "")
        return sum(map(ord, lengths)) / len(lengths) - 1 if lengths else 1

    def is_news(self, id: int) -> bool:
        """Return True if an event is short, and has a word such as "yesterday"."""
        return self._flags[id] in "nb"

    def is_english(self, id: int) -> bool:
        """Return True if an event's text is clearly English."""
        return self._flags[id] in "eb"

    def is_turn(self, id: int) -> bool:
        """Return True if an event is a live turn of a conversation."""
        return self.kinds[id] in _TURNS

    def is_fact_or_note(self, id: int) -> bool:
        """Return True if the soul wrote an event down to remember it."""
        return self.sides[id] == Side.USER and not self.is_turn(id)

    def spoken_by(self, speaker: str) -> Iterator[int]:
        """Yield the ids of the events with a speaker's code, newest first."""
        id = len(self.speakers)
        while (id := self.speakers.rfind(speaker, 0, id)) > 0:
            yield id

    def context(self, id: int) -> list[tuple[int, float]]:
        """Return the turns around an event, each with the share that it gets of a match.

        The share shrinks if either turn is long, since a long message names its own subject.
        """
        if not self.is_turn(id):
            return []
        later = _AFTER_A_QUESTION if self.kinds[id] == Kind.ASKED else _LATER
        longest = max(self.length(id), SHORT)
        return [
            (turn, share * SHORT / max(longest, self.length(turn)))
            for step, shares in ((1, later), (-1, _EARLIER))
            for share, turn in zip(shares, self._turns(id, step), strict=False)
        ]

    def _turns(self, id: int, step: int) -> Iterator[int]:
        end = min(id + _REACH, len(self.kinds)) if step > 0 else max(id - _REACH, 0)
        conversation = self.conversations[id]
        for other in range(id + step, end, step):
            if self.conversations[other] == conversation and self.kinds[other] in _TURNS:
                yield other
