"""`Lines`: follows each line of a block from revision to revision, to know what is left of it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from soulmem.store.forget.phrase import MARK, Phrase, words
from soulmem.store.revisions.delta import common_ends

Left = tuple[str, ...]
"""What stands in the place of a line: itself, nothing, a part, or the lines that it replaced."""


@dataclass(frozen=True, slots=True)
class Lines:
    """A block's lines as they were stored, each with what is `left` of it."""

    stored: Sequence[str] = ()
    left: Sequence[Left] = ()

    @property
    def text(self) -> str:
        """The block's value after forgetting."""
        return "\n".join(line for left in self.left for line in left)

    def changed_to(self, value: str, look_at: Callable[[str], Left | None]) -> "Lines":
        """Return the lines of the block's next value.

        `look_at` is given each new line. It returns None if an erased turn wrote it.
        """
        new = value.split("\n") if value else []
        known, spare = dict(zip(self.stored, self.left, strict=True)), Counter(self.stored)
        head, tail = common_ends(self.stored, new)
        old_end, new_end = len(self.stored) - tail, len(new) - tail
        matcher = SequenceMatcher(None, self.stored[head:old_end], new[head:new_end], False)
        hunks = [
            (kind, head + start, head + stop, head + first, head + last)
            for kind, start, stop, first, last in matcher.get_opcodes()
        ]
        spare.subtract([*new[:head], *new[new_end:]])
        spare.subtract(line for kind, _, _, a, b in hunks if kind == "equal" for line in new[a:b])
        left = list(self.left[:head])
        for kind, start, stop, first, last in hunks:
            if kind == "equal":
                left += self.left[start:stop]
                continue
            replaced = [n for n in range(start, stop) if self.stored[n] not in new]
            restored = tuple(line for n in replaced for line in self.left[n])
            for line in new[first:last]:
                if spare[line] > 0:  # It has only moved.
                    spare[line] -= 1
                    left.append(known[line])
                elif (own := look_at(line)) is None:
                    left.append(restored)
                    restored = ()
                else:
                    for n in replaced:
                        own = _without_erased_words(own, self.stored[n], self.left[n])
                    left.append(own)
        return Lines(new, [*left, *self.left[old_end:]])


def if_any_words(line: str, rest: str) -> Left:
    """Return what is left of a line, or nothing if cutting it has left no word."""
    return (rest,) if rest == line or words(rest) else ()


def _without_erased_words(new: Left, old: str, left: Left) -> Left:
    """Cut the erased words of an old line from its successor, if that still has them all."""
    if left == (old,) or not new:
        return new
    erased = set(words(old)).difference(*map(words, left))
    if not erased or not erased.issubset(words(rest := new[0])):
        return new
    if not left and old in rest:
        return if_any_words(new[0], rest.replace(old, MARK))
    for word in erased:
        rest = Phrase(word).cut_from(rest)
    return if_any_words(new[0], rest)
