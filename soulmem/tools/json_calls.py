"""Tool calls as schema-constrained JSON, for a model that has none of its own."""

import json
import re
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated, Any

from pydantic import WithJsonSchema

from soulmem.core.content import ToolCall
from soulmem.core.errors import InvalidOutputError, TruncatedError
from soulmem.core.filters import Chain, Clean, SplitReasoning, Unfence
from soulmem.core.model import Model, Reply, Request, ToolSpec
from soulmem.core.step.prompt import with_system_text
from soulmem.tools.monologue import THOUGHT, THOUGHT_SCHEMA


class JsonCalls:
    """Wraps a model so that it takes `Request.tools`. `thought` is what its last reply carried.

    With `must_call`, the schema allows only a call.
    """

    native_tools = False  # So that past calls and results reach it as text.

    def __init__(self, model: Model, *, monologue: bool, must_call: bool) -> None:
        self._model, self._monologue, self._must_call = model, monologue, must_call
        self.thought: object = None

    async def complete(self, request: Request) -> Reply:
        return self._read(await self._model.complete(self._constrained(request)))

    async def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        if not hasattr(self._model, "stream"):
            yield await self.complete(request)
            return
        spoken = Chain(Clean(), SplitReasoning(), Unfence(), _ReplyText())
        async with aclosing(self._model.stream(self._constrained(request))) as items:
            async for item in items:
                yield self._read(item) if isinstance(item, Reply) else spoken.feed(item)

    def _constrained(self, request: Request) -> Request:
        thought = {THOUGHT: THOUGHT_SCHEMA} if self._monologue else {}
        reply = _object({**thought, "reply": {"type": "string"}})
        calls = [
            _object({"tool": {"type": "string", "enum": [t.name]}, "arguments": _inlined(t)})
            for t in request.tools
        ]
        forms = calls if self._must_call else [reply, *calls]
        schema = WithJsonSchema({"anyOf": forms} if len(forms) > 1 else forms[0])
        messages = with_system_text(request.messages, _guide(request.tools, self._monologue))
        return replace(request, messages=messages, schema=Annotated[Any, schema], tools=())

    def _read(self, reply: Reply) -> Reply:
        self.thought = None
        if reply.tool_calls:
            return reply
        thinking = SplitReasoning()
        chain = Chain(Clean(), thinking, Unfence())
        text = chain.feed(reply.text) + chain.flush()
        read = replace(reply, reasoning=reply.reasoning or thinking.reasoning or None)
        begun = _ReplyText()
        spoken = begun.feed(text)
        try:
            data = json.loads(text, strict=False)
        except (ValueError, RecursionError):
            if reply.incomplete and not spoken.strip():
                raise TruncatedError(
                    "The reply was cut before its tool call or answer was whole. Raise max_tokens."
                ) from None
            data = {"reply": spoken, THOUGHT: begun.thought} if reply.incomplete else None
        match data:
            case {"tool": str(name)}:
                function = {"name": name, "arguments": data.get("arguments")}
                calls = (ToolCall.from_dict({"function": function}),)
                return replace(read, text=spoken, tool_calls=calls)
            case {"reply": str(answer)}:
                self.thought = data.get(THOUGHT)
                return replace(read, text=spoken or answer)
            case str(answer):
                return replace(read, text=answer)
        raise InvalidOutputError(
            'Write one JSON object: {"tool": ..., "arguments": {...}} or {"reply": "..."}.', reply
        )


class _ReplyText:
    """Decodes the string of `{"reply": "...` as it arrives, and passes nothing else on."""

    _OPENING = re.compile(
        rf'\s*\{{\s*(?:"{THOUGHT}"\s*:\s*"((?:[^"\\]|\\.)*+)"\s*,\s*)?"reply"\s*:\s*"', re.DOTALL
    )
    _WHOLE = re.compile(r'(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')

    def __init__(self) -> None:
        self._held, self._opened, self.thought = "", False, ""

    def feed(self, text: str) -> str:
        self._held += text
        if not self._opened:
            if not (opening := self._OPENING.match(self._held)):
                return ""
            self._held, self._opened = self._held[opening.end() :], True
            self.thought = self._decode(opening[1] or "")[0]
        decoded, self._held = self._decode(self._held)
        return decoded

    def flush(self) -> str:
        return ""

    def _decode(self, text: str) -> tuple[str, str]:
        """The text up to a closing quote or half an escape, and the rest."""
        whole = self._WHOLE.match(text)
        end = whole.end() if whole else 0
        if re.search(r"(?<!\\)(?:\\\\)*\\u[dD][89abAB]..$", text[:end]) and text[end:][:1] != '"':
            end -= 6  # Half of a surrogate pair waits for the other half.
        return json.loads(f'"{text[:end]}"', strict=False), text[end:]


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _inlined(tool: ToolSpec) -> Any:
    """A tool's schema without `$ref`, so that it can be nested. Recursion becomes any object."""
    definitions = tool.parameters.get("$defs", {})

    def inline(node: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(node, list | tuple):
            return [inline(item, inside) for item in node]
        if not isinstance(node, Mapping):
            return node
        rest = {k: inline(v, inside) for k, v in node.items() if k not in _REFERRING}
        name = str(node.get("$ref", "")).rpartition("/")[2]
        if name in inside:
            return {"type": "object"}
        return inline(definitions[name], (*inside, name)) | rest if name in definitions else rest

    return inline(tool.parameters, ())


_REFERRING = ("$ref", "$defs")


def _guide(tools: tuple[ToolSpec, ...], monologue: bool) -> str:
    # No sample text, which a small model would copy as its answer.
    thought = f'"{THOUGHT}": string, ' if monologue else ""
    lines = [f'To answer the user, write JSON: {{{thought}"reply": string}}']
    if tools:
        lines.append('To use a tool first, write: {"tool": name, "arguments": {...}}\nTools:')
    for tool in tools:
        arguments = json.dumps(_inlined(tool)["properties"], ensure_ascii=False)
        lines.append(f"- {tool.name}: {tool.description} Arguments: {arguments}")
    return "\n".join(lines)
