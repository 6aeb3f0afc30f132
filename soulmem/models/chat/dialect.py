"""The body of a chat request, in the form that one server accepts."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal
from weakref import WeakKeyDictionary

from pydantic_core import to_json

from soulmem.core.errors import ProviderError
from soulmem.core.model import Request
from soulmem.models.chat.messages import alternating, as_given, nameless
from soulmem.models.transport.failures import Failure
from soulmem.models.transport.schemas import WireSchema

Roles = Literal["auto", "any", "alternating", "no_system"]
Structured = Literal["auto", "json_schema", "json_object", "prompt"]

_FORMATS = ("json_schema", "json_object", "prompt")
# A server's complaint, and the habit to drop because of it.
_COMPLAINTS = {
    "stream_options": r"stream_options|include_usage",
    "names": r"messages.{0,24}\bname\b|'name'.{0,40}(unsupported|not supported|not permitted)",
    "user_after_tool": r"role 'user' after role 'tool'",
    "system": r"system (role|message|prompt)s? (is |are )?not supported|support 'system'"
    r"|developer instruction is not enabled",
    "any_order": r"must alternate|should alternate|system message.{0,40}(beginning|first|start)"
    r"|expected last role|unexpected role|successive user|only one system",
}


@dataclass(slots=True)
class Dialect:
    """Starts from what suits the host, and drops whatever the server then complains of."""

    is_openai: bool
    roles: Roles = "auto"
    structured: Structured = "auto"
    _dropped: set[str] = field(default_factory=set)
    _format: int = 0
    _format_for: WeakKeyDictionary[WireSchema, int] = field(default_factory=WeakKeyDictionary)
    _ignores_schemas: bool = False

    def body(self, model: str, request: Request, schema: WireSchema | None, stream: bool) -> bytes:
        """The request as JSON."""
        options, records = request.options, request.messages
        fields: dict[str, Any] = {"model": model}
        if options.temperature is not None:
            fields["temperature"] = options.temperature
        if options.max_tokens is not None:
            fields[self._limit_field] = options.max_tokens
        if request.tools:
            fields["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": tool.parameters,
                    },
                }
                for tool in request.tools
            ]
        if stream:
            fields["stream"] = True
            if "stream_options" not in self._dropped:
                fields["stream_options"] = {"include_usage": True}
        response_format = b""
        if schema:
            form = self._form(schema)
            if form == "json_object":
                fields["response_format"] = {"type": "json_object"}
            elif form == "json_schema" and "response_format" not in options.extra:
                response_format = b',"response_format":' + schema.response_format
            # Most servers make a grammar of the schema, and never show it to the model.
            unseen = schema.has_descriptions and not self.is_openai
            if form != "json_schema" or unseen or self._ignores_schemas:
                records = (*records, schema.instruction)
        if self._keeps_order:
            messages = as_given(records)
        else:
            system = self.roles != "no_system" and "system" not in self._dropped
            after_tool = "user_after_tool" not in self._dropped
            messages = alternating(records, system=system, user_after_tool=after_tool)
        if "names" in self._dropped:
            messages = list(map(to_json, nameless(messages)))
        head = to_json(fields | dict(options.extra))[:-1]
        # The ends go on the first and last message, so that a long history is copied only once.
        messages = messages or [b""]
        messages[0] = head + response_format + b',"messages":[' + messages[0]
        messages[-1] += b"]}"
        return b",".join(messages)

    def adapt(self, failure: Failure, schema: WireSchema | None, sent: bytes) -> None:
        """Learn from a rejection of the body that was `sent`, so that the next may differ."""
        # llama.cpp reports a chat template's complaint as a 500.
        if failure.kind is not ProviderError or failure.status not in (400, 404, 422, 500, 501):
            return
        words, fields = str(failure).lower(), json.loads(sent)
        for habit, complaint in _COMPLAINTS.items():
            if re.search(complaint, words):
                self._dropped.add(habit)
                return
        unknown = re.search(r"unsupported|not supported|unrecognized|unknown|not permitted", words)
        for name in ("max_tokens", "max_completion_tokens"):
            if unknown and name in words and name in fields and "value" not in words:
                self._dropped.add(name)
                return
        form = fields.get("response_format", {}).get("type")
        about = r"response[_ ]format|json[_ ](schema|object|mode)|structured output|grammar|schema"
        if schema and form in _FORMATS[:-1] and re.search(about, words):
            simpler = _FORMATS.index(form) + 1
            if re.search(r"invalid (json )?schema|grammar|conversion|recursi|\$ref", words):
                self._format_for[schema] = simpler
            else:
                self._format = max(self._format, simpler)

    def notice(self, text: str, schema: WireSchema) -> None:
        """A reply that lacks a required key shows a server that ignores `response_format`."""
        if not all(key in text for key in schema.schema.get("required", ())):
            self._ignores_schemas = True

    def _form(self, schema: WireSchema) -> str:
        if self.structured != "auto":
            return self.structured
        return _FORMATS[max(self._format, self._format_for.get(schema, 0))]

    @property
    def _keeps_order(self) -> bool:
        if self.roles != "auto":
            return self.roles == "any"
        return self.is_openai and not self._dropped & {"any_order", "system", "user_after_tool"}

    @property
    def _limit_field(self) -> str:
        # OpenAI's reasoning models refuse the old name, and some servers ignore the new one.
        new = "max_tokens" in self._dropped or (
            self.is_openai and "max_completion_tokens" not in self._dropped
        )
        return "max_completion_tokens" if new else "max_tokens"
