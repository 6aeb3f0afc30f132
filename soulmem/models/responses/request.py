"""Writes a request in the Responses format."""

from collections.abc import Iterator, Mapping

from pydantic_core import to_json

from soulmem.core.content import AudioPart, ImagePart, Part, ToolCall
from soulmem.core.errors import UsageError
from soulmem.core.memory import Role
from soulmem.models.responses.replies import ResponsesReply
from soulmem.models.transport.order import Message, as_message
from soulmem.models.transport.wire_request import (
    BREAKPOINT,
    Json,
    WireRequest,
    portable_id,
    sendable_arguments,
)


class ResponsesRequest(WireRequest):
    """A request to `/responses`. Nothing is stored at the provider, so it carries reasoning."""

    path = "/responses"
    llama_server_ignores_schemas = True

    def reply_builder(self) -> ResponsesReply:
        # llama-server calls a reply "completed" though a limit cut it, so the counts must tell.
        limits = (self.request.options.max_tokens, self.profile.context_window)
        checked = (None, None) if self.profile.is_openai else limits
        return ResponsesReply(self.origin, *checked, typed=self.schema is not None)

    def write_fields(self) -> Json:
        request, records = self.request, self.records
        marked = self.breakpoints(records)
        messages = map(as_message, self.ordered(records))
        items = [item for each in messages for item in self._items(each, marked)]
        fields: Json = {"model": self.model, "input": items, "store": False}
        if request.options.max_tokens is not None:
            fields["max_output_tokens"] = request.options.max_tokens
        if request.tools:
            fields["include"] = ["reasoning.encrypted_content"]
            fields["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                    "strict": False,  # Strict mode would make every optional argument required.
                }
                for tool in request.tools
            ]
        if self.stream:
            fields["stream"] = True
        if self.schema and self.form == "json_schema":
            fields["text"] = {"format": {"type": self.form, **self.schema.described}}
            if "ignores_schemas" in self.quirks and not self.profile.is_openai:
                # llama-server reads a schema only from the field of the chat format.
                fields["response_format"] = {"type": self.form, self.form: self.schema.described}
        elif self.schema and self.form == "json_object":
            fields["text"] = {"format": {"type": self.form}}
        return fields

    def _items(self, message: Message, marked: set[str]) -> Iterator[Json]:
        if message.role is Role.ASSISTANT:
            yield from self._output_items(message)
            return
        content = message.content
        sent: str | list[Json] = content if isinstance(content, str) else list(map(_part, content))
        if sent and message.records[-1].id in marked:
            parts = [{"type": "input_text", "text": sent}] if isinstance(sent, str) else sent
            sent = [*parts[:-1], parts[-1] | BREAKPOINT]
        if message.role is Role.TOOL:
            call_id = portable_id(message.main.tool_call_id)
            yield {"type": "function_call_output", "call_id": call_id, "output": sent}
        else:
            yield {"role": message.role.value, "content": sent}

    def _output_items(self, message: Message) -> Iterator[Json]:
        """Yield a past reply's items. This model's own keep their order and their reasoning."""
        text, calls = message.text, list(message.main.tool_calls)
        data = self.own_data(message.main)
        outline = data.get("items", ())
        kinds = [item["type"] for item in outline]
        if kinds.count("function_call") != len(calls) or (
            kinds and not text and "message" in kinds
        ):
            outline = kinds = []  # The record was changed, and reasoning needs the item after it.
        if text and "message" not in kinds:
            yield _spoken(text, data)
        for item in outline:
            if item["type"] == "function_call":
                yield {**item, **_call(calls.pop(0))}
            elif item["type"] == "message":
                part = {"type": "output_text", "text": text, "annotations": []}
                yield {**item, **_spoken(text, data), "content": [part], "status": "completed"}
            else:
                yield item
        yield from map(_call, calls)


def _spoken(text: str, data: Mapping[str, object]) -> Json:
    phase = {"phase": data["phase"]} if "phase" in data else {}
    return {"type": "message", "role": "assistant", "content": text, **phase}


def _call(call: ToolCall) -> Json:
    arguments = to_json(sendable_arguments(call)).decode()
    fields = {"call_id": portable_id(call.id), "name": call.name, "arguments": arguments}
    return {"type": "function_call", **fields}


def _part(part: Part) -> Json:
    if isinstance(part, AudioPart):
        raise UsageError('The Responses API takes no audio. Make the model with api="chat".')
    if isinstance(part, ImagePart):
        return {"type": "input_image", "image_url": part.url, "detail": part.detail or "auto"}
    return {"type": "input_text", "text": part.text}
