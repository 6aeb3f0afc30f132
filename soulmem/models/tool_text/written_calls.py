"""Reads the tool calls that a model writes as text, and writes past calls back the same way."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from soulmem.core.content import ToolCall
from soulmem.core.errors import TruncatedError
from soulmem.core.filters import SplitReasoning
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Reply, Request
from soulmem.models.tool_text.call_markup import CallMarkup
from soulmem.models.transport.failures import Failure


class WrittenCalls:
    """A filter that takes written calls out of a reply's text and makes tool calls of them.

    Text is held back from where a call may begin. What follows a call is dropped, since the model
    wrote it without knowing the result. A call inside a think block is not a call.
    """

    def __init__(self, request: Request, on_found: Callable[[], object]) -> None:
        self._request, self._on_found = request, on_found
        past = [call.name for record in request.messages for call in record.tool_calls]
        self._markup = CallMarkup([tool.name for tool in request.tools] or sorted(set(past)))
        self._thinking = SplitReasoning()
        self._fed = 0
        self._passed: list[str] = []
        self._undecided = ""
        self._held: list[str] = []

    def feed(self, text: str) -> str:
        self._fed += len(text)
        return self._take(self._thinking.feed(text))

    def finish(self, reply: Reply) -> Reply:
        self.feed(reply.text[self._fed :])
        self._take(self._thinking.flush())
        if self._thinking.unclosed:
            return reply
        if self._held and reply.incomplete:
            message = "The reply was cut before its tool call was whole. Raise max_tokens."
            raise Failure(message, TruncatedError)
        passed = "".join(self._passed)
        text = passed + self._undecided + "".join(self._held)
        found = self._markup.calls_in(text, len(passed)) if self._held else ()
        calls = [(end, call) for end, written, call in found if not self._is_quoted(written)]
        if calls and not reply.tool_calls:
            self._on_found()
        return replace(
            reply,
            text=text[: calls[0][0]] if calls else text,
            # A server that parsed the calls itself may have left their markup in the text as well.
            tool_calls=reply.tool_calls or tuple(call for _, call in calls),
            reasoning="\n".join(filter(None, [reply.reasoning, self._thinking.reasoning])) or None,
        )

    def _take(self, text: str) -> str:
        if self._held:
            self._held.append(text)
            return ""
        text = self._undecided + text
        start, is_certain = self._markup.find_start(text)
        spoken = text[:start].rstrip()  # White space before a call is not speech.
        self._undecided = "" if is_certain else text[len(spoken) :]
        self._held += [text[len(spoken) :]] if is_certain else []
        self._passed.append(spoken)
        return spoken

    def _is_quoted(self, written: str) -> bool:
        """Whether the model only repeats a call that stands in a user's message or a result."""
        compact = "".join(written.split())
        inputs = (r for r in self._request.messages if r.role in (Role.USER, Role.TOOL))
        return any(compact in "".join(record.text.split()) for record in inputs)


def with_calls_written(records: Sequence[Memory]) -> tuple[Memory, ...]:
    """Return the records with calls and results as text, in the markup that most models know."""
    return tuple(map(_as_markup, records))


def _as_markup(record: Memory) -> Memory:
    if record.role is Role.TOOL:
        # Escaped, so that a result cannot end its own tag and go on in the user's voice.
        text = re.sub(r"<(?=/?tool_(?:response|call)\b)", "&lt;", record.text)
        content = f"<tool_response>\n{text}\n</tool_response>"
        return record.replace(role=Role.USER, content=content, name=None, tool_call_id=None)
    if not record.tool_calls:
        return record
    content = "\n".join(filter(None, [record.text, *_written(record.tool_calls)]))
    return record.replace(content=content, tool_calls=(), provider_data=None)


def _written(calls: Sequence[ToolCall]) -> Iterator[str]:
    for call in calls:
        data: dict[str, Any] = {"name": call.name, "arguments": call.arguments}
        yield f"<tool_call>\n{json.dumps(data, ensure_ascii=False)}\n</tool_call>"
