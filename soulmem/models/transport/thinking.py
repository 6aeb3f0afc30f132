"""`OpenedThinking`: finds the reasoning in a reply that has only its closing tag."""

import re
from collections.abc import Callable
from dataclasses import replace

from soulmem.core.model import Reply

_OPENING = re.compile(r"\s*<(think|thinking|thought)>")
_CLOSING = re.compile(r"</(think|thinking|thought)>")
_LONGEST_TAG = len("</thinking>")


class OpenedThinking:
    """Puts back the `<think>` tag that the chat template wrote into the prompt.

    Text is held until the closing tag comes. A reply that ends normally with no such tag is all
    answer. So is one for which `parsed_by_server()` says that the reasoning came separately.
    """

    def __init__(self, parsed_by_server: Callable[[], object]) -> None:
        self._parsed_by_server = parsed_by_server
        self._held: list[str] | None = []
        self._tail = ""

    def feed(self, text: str) -> str:
        if self._held is None:
            return text
        self._held.append(text)
        self._tail = self._tail[-_LONGEST_TAG:] + text
        if not (self._parsed_by_server() or _CLOSING.search(self._tail)):
            return ""
        text, self._held = "".join(self._held), None
        return self._opened(text)

    def finish(self, reply: Reply) -> Reply:
        text = self._opened(reply.text)
        if reply.incomplete and not (self._parsed_by_server() or _CLOSING.search(text)):
            return replace(reply, text="", reasoning=text)
        return replace(reply, text=text)

    def _opened(self, text: str) -> str:
        closing = _CLOSING.search(text)
        if closing is None or _OPENING.match(text) or self._parsed_by_server():
            return text
        return f"<{closing[1]}>{text}"
