"""Writes a request in the Chat Completions format."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import to_json

from soulmem.core.memory import Memory, Role, cache_encoding, cached_encoding
from soulmem.models.chat.messages import chat_message
from soulmem.models.chat.replies import ChatReply
from soulmem.models.transport.cache_marks import marked_records
from soulmem.models.transport.order import Message, as_message
from soulmem.models.transport.replies import ORIGIN
from soulmem.models.transport.schemas import inlined
from soulmem.models.transport.wire_request import (
    BREAKPOINT,
    Json,
    WireRequest,
    portable_id,
    short_id,
)

# Gemini accepts this in place of a signature, on a call that another model made.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class ChatRequest(WireRequest):
    """A request to `/chat/completions`."""

    path = "/chat/completions"

    def reply_builder(self) -> ChatReply:
        return ChatReply(self.origin)

    def write_fields(self) -> Json:
        request, fields = self.request, Json(model=self.model)
        if request.options.max_tokens is not None:
            fields[self._limit_field] = request.options.max_tokens
        if request.tools:
            prepare = inlined if self.profile.is_ollama else dict
            functions = [
                {"name": t.name, "description": t.description, "parameters": prepare(t.parameters)}
                for t in request.tools
            ]
            fields["tools"] = [{"type": "function", "function": each} for each in functions]
        if self.stream:
            fields |= {"stream": True, "stream_options": {"include_usage": True}}
        if self.schema and self.form == "json_schema":
            fields["response_format"] = {"type": self.form, self.form: self.schema.described}
        elif self.schema and self.form == "json_object":
            fields["response_format"] = {"type": self.form}
        return fields

    def body(self) -> bytes:
        messages = self._messages() or [b""]
        # The ends go on the first and last message, so that a long history is copied only once.
        messages[0] = to_json(self.fields())[:-1] + b',"messages":[' + messages[0]
        messages[-1] += b"]}"
        return b",".join(messages)

    def _messages(self) -> list[bytes]:
        records = self.records
        items, (mark, marked) = self.ordered(records), self._cache_marks(records)
        if self.quirks & {"no_names", "needs_reasoning"}:
            encoded = [to_json(self._message(item)) for item in items]
        else:
            encoded = [
                (type(item) is Memory and cached_encoding(item)) or self._encode(item)
                for item in items
            ]
        for place, item in enumerate(items) if marked else ():
            if (item if isinstance(item, Memory) else item.records[-1]).id in marked:
                encoded[place] = to_json(_with_mark(self._message(item), mark))
        return encoded

    def _encode(self, item: Memory | Message) -> bytes:
        encoded = to_json(self._message(item))
        # Only a plain record reads the same for every server, so only its encoding is kept.
        if isinstance(item, Memory) and not (
            item.tool_calls or item.tool_call_id or item.provider_data
        ):
            cache_encoding(item, encoded)
        return encoded

    def _message(self, item: Memory | Message) -> Json:
        message = as_message(item)
        record, quirks = message.main, self.quirks
        # What the first release stored has no origin. It goes to any server that does not object.
        is_own = record.provider_data.get(ORIGIN, self.origin) == self.origin
        written = chat_message(message, signed=is_own and "no_signatures" not in quirks)
        if "no_names" in quirks:
            written.pop("name", None)
        if "needs_reasoning" in quirks and message.role is Role.ASSISTANT:
            written.setdefault("reasoning_content", "")
        if "tool_call_id" in written:
            written["tool_call_id"] = self._call_id(written["tool_call_id"])
        for call in (calls := written.get("tool_calls", [])):
            call["id"] = self._call_id(call["id"])
        if calls and "needs_signatures" in quirks:
            calls[0].setdefault("extra_content", _NO_SIGNATURE)
        return written

    def _call_id(self, call_id: str) -> str:
        if "short_ids" in self.quirks:
            is_short = len(call_id) == 9 and call_id.isascii() and call_id.isalnum()
            return call_id if is_short else short_id(call_id)
        # Other servers may depend on the form of their own ids, such as "functions.add:0".
        return portable_id(call_id) if self.profile.is_openai or len(call_id) > 40 else call_id

    def _cache_marks(self, records: Sequence[Memory]) -> tuple[Json, set[str]]:
        """Return the field that marks the end of a cached prefix, and the records that get it."""
        tools = bool(self.request.tools)
        if "cache_control" in self.quirks:
            wanted = (
                "no_cache_marks" not in self.quirks
                and "cache_control" not in self.request.options.extra
            )
            marked = marked_records(records, tools=tools) if wanted else set()
            return {"cache_control": {"type": "ephemeral"}}, marked
        return BREAKPOINT, self.breakpoints(records)

    @property
    def _limit_field(self) -> str:
        # OpenAI's reasoning models refuse the old name, and some servers ignore the new one.
        new = "refuses_max_tokens" in self.quirks or (
            self.profile.is_openai and "refuses_max_completion_tokens" not in self.quirks
        )
        return "max_completion_tokens" if new else "max_tokens"


def _with_mark(message: Json, mark: Json) -> Json:
    if not (content := message["content"]):
        return message
    parts: list[Any] = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return message | {"content": [*parts[:-1], parts[-1] | mark]}
