"""`Eraser`: takes the forgotten phrase, and quotations of erased texts, out of what remains.

Recall, search results and the commands of steps all quote a soul's past, often in part, and do not
say where from. So a quotation is recognized by its words: a line of an erased text, or eight words
in a row from one. Words that also stand in a text that remains are no sign of a quotation.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from json import loads
from typing import Any

from soulmem.store.db.values import encode
from soulmem.store.forget.phrase import MARK, Phrase, words

_Words = tuple[str, ...]

_IN_A_ROW = 8
_SHORT = 12  # Characters. Anyone may happen to use the words of a shorter line.


class Eraser:
    """Each method returns the very object that it was given if there is nothing to take out."""

    def __init__(self, phrase: Phrase) -> None:
        self.phrase = phrase
        self.in_copies = False
        """Whether the texts are copies, in which even a short line counts if another ends so."""
        self._lines: dict[_Words, str] = {}
        self._short: dict[_Words, str] = {}
        self._lengths: dict[_Words, set[int]] = defaultdict(set)  # By the first two words.

    def add(self, erased: Iterable[str], remaining: Iterable[str]) -> None:
        """Look for quotations of more texts, apart from their words that are in `remaining`."""
        new = Eraser(self.phrase)
        for line in {line.strip() for text in erased for line in text.splitlines()}:
            found = tuple(words(line))
            for start in range(max(len(found) - _IN_A_ROW + 1, bool(found))):
                new._learn(found[start : start + _IN_A_ROW], line)
        for text in remaining if new._lines else ():
            for run in list(new._runs_in(words(text))):
                new._lines.pop(run, None)
        for run, line in new._lines.items():
            if len(" ".join(run)) < _SHORT:
                self._short[run] = line
            else:
                self._learn(run, line)

    def holds(self, value: Any) -> bool:
        """Return True if the phrase is in JSON data: in a text, a key or a number."""
        if isinstance(value, Mapping):
            return any(map(self.holds, (*value, *value.values())))
        if isinstance(value, list | tuple):
            return any(map(self.holds, value))
        return not isinstance(value, bool | None) and self.phrase.is_in(str(value))

    def text(self, text: str) -> str:
        """Return a text with `MARK` in the place of the phrase and of each quotation."""
        if text.startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                parsed = loads(text)
                return text if (kept := self.data(parsed)) is parsed else encode(kept)
        rest = text
        if self._lines or self._short:
            rest = "\n".join(map(self._without_quotations, text.split("\n")))
        rest = self.phrase.cut_from(rest)
        return text if rest == text else rest

    def data(self, value: Any) -> Any:
        """Clean JSON data. A key that had to change is dropped, as is an item with nothing left."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, Mapping):
            kept = {k: self.data(v) for k, v in value.items() if self.text(k) is k}
            same = len(kept) == len(value) and all(kept[k] is v for k, v in value.items())
            return value if same else kept
        if isinstance(value, list | tuple):
            pairs = [(old, self.data(old)) for old in value]
            if all(new is old for old, new in pairs):
                return value
            return [new for old, new in pairs if new is old or new not in (MARK, 0)]
        return 0 if self.holds(value) else value

    def fields(self, data: Mapping[str, Any], *names: str) -> dict[str, Any]:
        """Return a copy of one of our own objects, with the named fields cleaned."""
        return {**data, **{name: self.data(data[name]) for name in names if name in data}}

    def calls(self, calls: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Clean the arguments of tool calls in OpenAI's format."""
        return [{**call, "function": self.fields(call["function"], "arguments")} for call in calls]

    def _learn(self, run: _Words, line: str) -> None:
        self._lines[run] = line
        self._lengths[run[:2]].add(len(run))

    def _runs_in(self, found: list[str]) -> Iterator[_Words]:
        """Yield each run of erased words that is among these."""
        starts = self._lengths.keys()
        if starts.isdisjoint(pairwise(found)) and starts.isdisjoint(zip(found)):
            return
        for place, word in enumerate(found):
            for length in (1, *self._lengths.get((word, *found[place + 1 : place + 2]), ())):
                if (run := tuple(found[place : place + length])) in self._lines:
                    yield run

    def _quoted_in(self, line: str) -> set[str]:
        found = words(line)
        ends = range(max(len(found) - _SHORT // 2, 0), len(found)) if self.in_copies else [0]
        short = (self._short.get(tuple(found[start:])) for start in ends if self._short)
        return {*filter(None, short), *(self._lines[run] for run in self._runs_in(found))}

    def _without_quotations(self, line: str) -> str:
        if not (quoted := self._quoted_in(line)):
            return line
        if not all(erased in line for erased in quoted):  # It was clipped, escaped or respaced.
            return MARK
        for erased in sorted(quoted, key=len, reverse=True):
            line = line.replace(erased, MARK)
        return MARK if self._quoted_in(line) else line
