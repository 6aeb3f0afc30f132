"""Writes a request for Ollama's `/api/chat`."""

from soulmem.core.content import AudioPart, ImagePart
from soulmem.core.errors import ContextOverflowError, UsageError
from soulmem.core.memory import Role
from soulmem.models.ollama.replies import OllamaReply
from soulmem.models.transport.failures import Failure
from soulmem.models.transport.images import split_data_url
from soulmem.models.transport.order import Message, as_message
from soulmem.models.transport.schemas import inlined
from soulmem.models.transport.wire_request import Json, WireRequest, sendable_arguments

_LARGEST_WINDOW = 32_768  # A larger context can take many gigabytes, so the user must ask for it.
# The fields of `/api/chat` itself. Any other field of `extra` is one of the model's options.
_OWN_FIELDS = {"model", "messages", "tools", "format", "stream", "think", "keep_alive"}
_OWN_FIELDS |= {"truncate", "shift", "logprobs", "top_logprobs"}


class OllamaRequest(WireRequest):
    """A request that Ollama refuses if it does not fit, where by default it would drop messages."""

    path = "/api/chat"
    stops_ollama_dropping = True

    def reply_builder(self) -> OllamaReply:
        return OllamaReply(self.origin)

    def write_fields(self) -> Json:
        messages = [_message(as_message(item)) for item in self.ordered(self.records)]
        fields: Json = {"model": self.model, "messages": messages, "stream": self.stream}
        fields |= {"truncate": False, "shift": False}
        if self.request.tools:
            functions = [
                {"name": t.name, "description": t.description, "parameters": inlined(t.parameters)}
                for t in self.request.tools
            ]
            fields["tools"] = [{"type": "function", "function": each} for each in functions]
        if self.schema and self.form != "prompt":
            fields["format"] = self.schema.schema if self.form == "json_schema" else "json"
        return fields

    def fields(self) -> Json:
        """Return the fields, with those of the chat format moved to where Ollama reads them."""
        given = super().fields()
        if (effort := given.pop("reasoning_effort", None)) is not None:
            given["think"] = effort != "none" and effort
        if (wanted := given.pop("response_format", None)) is not None:
            given["format"] = wanted.get("json_schema", {}).get("schema", "json")
        if isinstance(given.get("stop"), str):
            given["stop"] = [given["stop"]]
        limit = given.pop("max_tokens", self.request.options.max_tokens)
        options = {"num_ctx": self.profile.context_window, "num_predict": limit}
        options |= given.pop("options", {})
        options |= {name: given.pop(name) for name in given.keys() - _OWN_FIELDS}
        return given | {"options": {k: v for k, v in sorted(options.items()) if v is not None}}

    def learn(self, failure: Failure) -> set[str]:
        """After an overflow, also ask for a larger context, unless the user has chosen its size."""
        profile, window = self.profile, self.profile.learned_window
        ours = not profile.given_window and self.fields()["options"].get("num_ctx") == window
        if failure.kind is ContextOverflowError and window and ours:
            largest = min(profile.trained_window or window, _LARGEST_WINDOW)
            profile.learned_window = max(window, min(2 * window, largest))
        return super().learn(failure)


def _message(message: Message) -> Json:
    record, content = message.main, message.content
    written: Json = {"role": message.role.value, "content": message.text}
    media = (
        [p for p in content if isinstance(p, ImagePart | AudioPart)]
        if type(content) is tuple
        else []
    )
    if media:
        written["images"] = list(map(_base64, media))
    if record.tool_calls:
        written["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": sendable_arguments(call)}}
            for call in record.tool_calls
        ]
        written |= {"thinking": record.reasoning} if record.reasoning else {}
    if message.role is Role.TOOL:
        written |= {"tool_name": record.name, "tool_call_id": record.tool_call_id}
    return written


def _base64(part: ImagePart | AudioPart) -> str:
    data = part.data if isinstance(part, AudioPart) else split_data_url(part.url)[1]
    if not data:
        raise UsageError("Ollama cannot fetch an image from an address. Pass it as a data: URL.")
    return data
