"""`CallMarkup`: the ways in which models write a tool call as text.

<tool_call>{"name": "add", "arguments": {"a": 1}}</tool_call>     Hermes, Qwen and SmolLM
[TOOL_CALLS][{"name": "add", "arguments": {"a": 1}}]              Mistral
<function=add>{"a": 1}</function>                                 Llama
<function=add><parameter=a>1</parameter></function>               Qwen Coder
<add>{"a": 1}</add>, <add><a>1</a></add> or <add a="1"/>          small models
{"name": "add", "arguments": {"a": 1}}                            bare, or in a code fence
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from soulmem.core.content import ToolCall

_WRAPPERS = ("<tool_call>", "<tool_calls>", "[TOOL_CALLS]", "<|python_tag|>")
_TRIGGER = re.compile(r"[<{\[`]")
_LEAD_IN = re.compile(r"(?:```[a-z_]*)?\[?")  # A code fence or a list that a call may stand in.
_FENCE = re.compile(r"\s*(?:```[a-z_]*)?\s*")
_LOOKAHEAD = 200
_NAME_KEYS, _ARGUMENT_KEYS = ("name", "tool"), ("arguments", "parameters")
_CHILD = re.compile(r"<(?:parameter=)?(\w+)>\n?(.*?)\n?</(?:parameter|\1)>", re.DOTALL)
_ATTRIBUTE = re.compile(r"""(\w+)=(["'])(.*?)\2""", re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)


class CallMarkup:
    """Finds calls in text. Outside a wrapper such as `<tool_call>`, only offered `names` count."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._openers = (
            *_WRAPPERS,
            "<function=",
            *(f"<{name}" for name in names),
            *(f'{{"{key}":"{name}"' for key in _NAME_KEYS for name in names),
            *(f'{{"{key}":' for key in _ARGUMENT_KEYS if names),
            *(['{"type":"function"'] if names else []),
        )
        offered = "|".join(map(re.escape, names)) or "(?!)"
        self._tag = re.compile(rf"<(?:function=([\w-]+)|({offered}))((?:\s[^<>]*?)?)(/?)>")

    def find_start(self, text: str) -> tuple[int, bool]:
        """Return where a call may begin, and whether its opening is all there.

        If none can begin anywhere, the place is the end of the text.
        """
        for trigger in _TRIGGER.finditer(text):
            start = trigger.start()
            whole = "".join(text[start : start + _LOOKAHEAD].split())
            lead_in = _LEAD_IN.match(whole)
            for head in (whole, whole[lead_in.end() :] if lead_in else whole):
                if head.startswith(self._openers):
                    return start, True
                may_grow = head in ("`", "``") or any(o.startswith(head) for o in self._openers)
                if may_grow and len(text) - start < _LOOKAHEAD:
                    return start, False
        return len(text), False

    def calls_in(self, text: str, place: int) -> Iterator[tuple[int, str, ToolCall]]:
        """Yield each call from `place` on: where speech ends before it, its text, and the call."""
        while place < len(text):
            offset, found = self.find_start(text[place:])
            if not found:
                return
            start = place + offset
            calls, place = self._read(text, start)
            is_inline_code = text[start - 1 : start] == "`"
            for written, call in () if is_inline_code else calls:
                yield len(text[:start].rstrip()), written, call

    def _read(self, text: str, start: int) -> tuple[list[tuple[str, ToolCall]], int]:
        """Return the calls of the markup at `start`, and where to go on reading."""
        place = _after_fence(text, start)
        wrapper = next((each for each in _WRAPPERS if text.startswith(each, place)), "")
        place = _after_fence(text, place + len(wrapper))
        if tag := self._tag.match(text, place):
            return self._read_tag(text, tag)
        try:
            data, end = _DECODER.raw_decode(text, place)
        except (ValueError, RecursionError):
            data, end = None, place
        calls = [_call_of(each) for each in (data if isinstance(data, list) else [data])]
        if all(call and (wrapper or call.name in self._names) for call in calls) and calls:
            return [(text[place:end], call) for call in calls if call], end
        body, closing, _ = text[place:].partition("</tool_call")
        name = re.match(r"""\W*(?:name\W+)?([\w-]+)""", body)
        is_broken = data is None and body.startswith("{") and name and name[1] in self._names
        if is_broken or (wrapper and (closing or body.startswith(("{", "[")))):
            # The model is told that its call cannot be read, and nobody hears the markup.
            call = ToolCall(name[1] if name else "unnamed", malformed=body.strip())
            return [(text[start:place] + body, call)], place + len(body)
        return [], max(end, start + 1)

    def _read_tag(self, text: str, tag: re.Match[str]) -> tuple[list[tuple[str, ToolCall]], int]:
        name, attributes, end = tag[1] or tag[2], tag[3], tag.end()
        closing = "</function>" if tag[1] else f"</{name}>"
        body, closed = "", True
        if not tag[4]:
            body, found, _ = text[end:].partition(closing)
            closed, end = bool(found), end + len(body) + len(found)
        arguments: Any = {key: value for key, _, value in _ATTRIBUTE.findall(attributes)}
        arguments |= dict(_CHILD.findall(body))
        if body.lstrip().startswith("{") or (body.strip() and not arguments):
            arguments = body.strip()
        if not closed and not body.lstrip().startswith(("{", "<")) and not attributes:
            return [], tag.end()  # The model only mentions the tag.
        call = ToolCall.from_dict({"function": {"name": name, "arguments": arguments}})
        if call.arguments.get("name") == name:  # The tag holds a whole call.
            call = _call_of(call.arguments) or call
        return [(text[tag.start() : end], call)], end


def _after_fence(text: str, place: int) -> int:
    fence = _FENCE.match(text, place)
    return fence.end() if fence else place


def _call_of(data: Any) -> ToolCall | None:
    """Return the call that a JSON value spells out, if it has a call's keys and no others."""
    if not isinstance(data, dict):
        return None
    if isinstance(data.get("function"), dict):
        return _call_of(data["function"])
    name = next(filter(None, map(data.get, _NAME_KEYS)), None)
    if not isinstance(name, str) or not data.keys() <= {*_NAME_KEYS, *_ARGUMENT_KEYS, "type", "id"}:
        return None
    arguments = next(filter(None, map(data.get, _ARGUMENT_KEYS)), None)
    return ToolCall.from_dict({"function": {"name": name, "arguments": arguments}})
