"""Text filters that reduce a model's reply to the words that a soul says or thinks."""

import re

from soulmem.core.filters import Chain, TextFilter
from soulmem.core.working_memory import WorkingMemory
from soulmem.steps.prefix import StripPrefix

_VERBS = ("said", "says", "replied", "thought")
_QUOTES = {'"': '"', "“": "”", "«": "»", "„": "“", "「": "」"}
# How the records of the other standard steps begin, after the soul's name.
_NARRATIONS = (
    "silently judged ",
    "silently decided, on ",
    "silently brainstormed on ",
    "silently noted, for ",
    "privately summarized:",
    "privately noted about ",
)


def speech_filter(memory: WorkingMemory) -> TextFilter:
    """Return a filter that leaves only the words spoken, with no narrated thought among them."""
    return Chain(_DropNarration(memory.soul_name), words_filter(memory))


def words_filter(memory: WorkingMemory) -> TextFilter:
    """Return a filter that drops leading blank lines, the soul's name and enclosing quotes."""
    return Chain(StripPrefix(memory.soul_name, *_VERBS), DropBlankLines(), _Unquote())


class DropBlankLines:
    """Drops the white space at the start of a reply, if it holds a line break."""

    def __init__(self) -> None:
        self._held: list[str] | None = []

    def feed(self, text: str) -> str:
        if self._held is None:
            return text
        words = text.lstrip()
        self._held.append(text.removesuffix(words))
        return self.flush() + words if words else ""

    def flush(self) -> str:
        blank, self._held = "".join(self._held or ()), None
        return "" if "\n" in blank else blank


class _Unquote:
    """Drops quotation marks that enclose a whole reply.

    A reply that starts with one is held until it ends, since `"Emma" is a novel` must keep both.
    """

    def __init__(self) -> None:
        self._held: list[str] = []
        self._is_quoted: bool | None = None

    def feed(self, text: str) -> str:
        self._held.append(text)
        if self._is_quoted is None and text.strip():
            self._is_quoted = text.lstrip()[0] in _QUOTES
        return self.flush() if self._is_quoted is False else ""

    def flush(self) -> str:
        text, self._held = "".join(self._held), []
        return _unquoted(text.strip()) if self._is_quoted else text


def _unquoted(text: str) -> str:
    """Remove the opening quote and its partner, unless more text follows the partner."""
    opening, closing, depth = text[0], _QUOTES[text[0]], 1
    for mark in re.finditer(f"[{opening}{closing}]", text[1:]):
        before, after = text[mark.start()], text[mark.end() + 1 :][:1]
        # A straight quote opens if it stands between a gap and a word.
        opens = mark[0] != closing or (opening == closing and before in " \n(" and after.isalnum())
        depth += 1 if opens else -1
        if not depth:
            return text if after else text[1:-1].strip()
    return text[1:].lstrip()  # The reply was cut before its closing quote.


class _DropNarration:
    """Drops lines such as `Ada thought: "..."`, which a small model copies from its history.

    From the first such line, the reply is held until it ends. If a thought is all that the model
    wrote, it is passed on, because then the model has only put the wrong verb before its speech.
    """

    def __init__(self, soul_name: str) -> None:
        self._name = name = soul_name.strip()
        self._markers = tuple(f"{name} {start}" for start in ("thought:", *_NARRATIONS))
        self._line: str | None = ""  # The line so far, or None once it cannot be narration.
        self._rest: list[str] = []
        self._has_spoken = False

    def feed(self, text: str) -> str:
        return "".join(map(self._feed_line, re.findall(r".*\n|.+", text)))

    def flush(self) -> str:
        if not self._rest:
            return self._line or ""
        text, name = "".join(self._rest), re.escape(self._name)
        thought = rf'thought:\s*(?:["“](?:(?!{name} said:).)*["”]|["“][^"”]*["”]|.*)'
        # A line that ends in a colon goes on with its notes or ideas, up to a blank line.
        other = rf"(?:{'|'.join(_NARRATIONS)})(?:.*(?<=:)$(?:\n.+)*|.*)"
        speech = re.sub(rf"(?m)^ *{name} (?:{thought}|{other})\s*", "", text)
        is_one_thought = re.fullmatch(rf" *{name} {thought}\s*", text)
        return text if is_one_thought and not (speech or self._has_spoken) else speech

    def _feed_line(self, text: str) -> str:
        """Take a piece that has a line break only at its end, if at all."""
        if self._rest:
            self._rest.append(text)
            return ""
        if self._line is not None:
            text = self._line = self._line + text
            start = text.lstrip(" ")
            if start.startswith(self._markers):
                self._rest.append(text)
            if self._rest or any(marker.startswith(start) for marker in self._markers):
                return ""
        self._line = "" if text.endswith("\n") else None
        self._has_spoken |= bool(text.strip())
        return text
