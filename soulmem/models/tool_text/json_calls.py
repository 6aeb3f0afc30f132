"""Tool calls as schema-constrained JSON, for a model that has none of its own."""

import json
import re
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import WithJsonSchema

from soulmem.core.content import ToolCall
from soulmem.core.errors import InvalidOutputError, TruncatedError
from soulmem.core.filters import Chain, Clean, SplitReasoning, Unfence
from soulmem.core.model import Model, Reply, Request, ToolSpec
from soulmem.core.step.ask import check_size
from soulmem.core.step.prompt import call_as_text, with_system_text
from soulmem.models.metering import metered, note_rewrite
from soulmem.models.transport.retries import Items, whole
from soulmem.models.transport.schemas import EXPLAINED, inlined

THOUGHT = "inner_thoughts"


class JsonCalls:
    """Asks for a call or a reply as one JSON object. With `must_call`, only a call is allowed.

    With `monologue`, a reply starts with a private thought, which is kept as `thought`.
    """

    def __init__(self, *, monologue: bool = False, must_call: bool = False) -> None:
        self._monologue, self._must_call = monologue, must_call
        self.thought: object = None

    async def answer(self, send: Callable[[Request], Items], request: Request) -> Items:
        """Answer a request that has tools, through a `send` that takes none."""
        spoken = Chain(Clean(), SplitReasoning(), Unfence(), _ReplyText())
        received = 0  # The step sees only what is spoken, so it cannot count the rest.
        async with aclosing(send(self._constrained(request))) as items:
            async for item in items:
                check_size(received := received + (0 if isinstance(item, Reply) else len(item)))
                yield self._read(item) if isinstance(item, Reply) else spoken.feed(item)

    def _constrained(self, request: Request) -> Request:
        thought = {THOUGHT: {"type": "string"}} if self._monologue else {}
        reply = _object({**thought, "reply": {"type": "string"}})
        # The guide describes the tools, so the schema need only give their shapes.
        shapes = {t.name: inlined(t.parameters, without=("description",)) for t in request.tools}
        calls = [
            _object({"tool": {"type": "string", "enum": [name]}, "arguments": shape})
            for name, shape in shapes.items()
        ]
        forms = calls if self._must_call else [reply, *calls]
        root = {"anyOf": forms} if len(forms) > 1 else forms[0]
        schema = Annotated[Any, WithJsonSchema({**root, "$comment": EXPLAINED})]
        records = tuple(map(call_as_text, request.messages))
        messages = with_system_text(records, _guide(request.tools, self._monologue))
        return replace(request, messages=messages, schema=schema, tools=())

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


class JsonCallsModel(JsonCalls):
    """Wraps a model that has no tool calls of its own, so that it takes `Request.tools`."""

    native_tools = False

    def __init__(self, model: Model, *, monologue: bool = False, must_call: bool = False) -> None:
        super().__init__(monologue=monologue, must_call=must_call)
        self._model = model

    async def complete(self, request: Request) -> Reply:
        return await whole(self._ask(partial(Model.stream, self._model), request))

    def stream(self, request: Request) -> Items:
        send = getattr(self._model, "stream", None) or partial(Model.stream, self._model)
        return self._ask(send, request)

    def _ask(self, send: Callable[[Request], Items], request: Request) -> Items:
        def send_metered(asked: Request) -> Items:
            note_rewrite(self, asked)
            return metered(self._model, send(asked))

        return self.answer(send_metered, request)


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
        """Return the decoded text up to a closing quote or half an escape, and the rest."""
        whole = self._WHOLE.match(text)
        end = whole.end() if whole else 0
        if re.search(r"(?<!\\)(?:\\\\)*\\u[dD][89abAB]..$", text[:end]) and text[end:][:1] != '"':
            end -= 6  # Half of a surrogate pair waits for the other half.
        return json.loads(f'"{text[:end]}"', strict=False), text[end:]


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _guide(tools: tuple[ToolSpec, ...], monologue: bool) -> str:
    # No sample text, which a small model would copy as its answer.
    thought = f'"{THOUGHT}": string, ' if monologue else ""
    lines = [f'To answer the user, write JSON: {{{thought}"reply": string}}']
    if monologue:
        lines.append(f"{THOUGHT} is your private thought. The user never sees it.")
    if tools:
        lines.append('To use a tool first, write: {"tool": name, "arguments": {...}}\nTools:')
    for tool in tools:
        arguments = json.dumps(inlined(tool.parameters).get("properties", {}), ensure_ascii=False)
        lines.append(f"- {tool.name}: {tool.description} Arguments: {arguments}")
    return "\n".join(lines)
