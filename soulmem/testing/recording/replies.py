"""Writes a reply or a model's error as JSON data, and reads it back."""

from dataclasses import asdict, fields

from soulmem.core.content import ToolCall
from soulmem.core.errors import ContextOverflowError, InvalidOutputError, RefusalError
from soulmem.core.frozen import thaw
from soulmem.core.model import Reply, Usage
from soulmem.testing.recording.describe import Json, without_none

# The errors that the request itself causes. A temporary one, such as a rate limit, is not kept.
ERRORS: dict[str, type[Exception]] = {
    "overflow": ContextOverflowError,
    "refusal": RefusalError,
    "invalid_output": InvalidOutputError,
}


def write_outcome(outcome: Reply | Exception) -> Json:
    """Return the "reply" of an exchange, and its "error" if the outcome is one of `ERRORS`."""
    if isinstance(outcome, Reply):
        return {"reply": _write_reply(outcome)}
    kind = next(name for name, kind in ERRORS.items() if isinstance(outcome, kind))
    reply = getattr(outcome, "reply", None) or Reply()
    return {"reply": _write_reply(reply), "error": {"kind": kind, "message": str(outcome)}}


def read_outcome(exchange: Json) -> Reply | Exception:
    """Return the reply or the error that an exchange holds."""
    reply = _read_reply(exchange["reply"])
    if "error" not in exchange:
        return reply
    kind, message = ERRORS[exchange["error"]["kind"]], exchange["error"]["message"]
    return InvalidOutputError(message, reply) if kind is InvalidOutputError else kind(message)


def _write_reply(reply: Reply) -> Json:
    written = {
        "text": reply.text,
        "tool_calls": [call.to_dict() for call in reply.tool_calls] or None,
        "reasoning": reply.reasoning,
        "incomplete": reply.incomplete or None,
        "provider_data": thaw(reply.provider_data) or None,
        "usage": asdict(reply.usage),
    }
    return without_none(written)


def _read_reply(data: Json) -> Reply:
    if not isinstance(data["text"], str):
        raise TypeError("a reply's text must be a string")
    if unknown := data.keys() - {field.name for field in fields(Reply)}:
        raise TypeError(f"a reply has no field {min(unknown)!r}")
    calls = tuple(map(ToolCall.from_dict, data.get("tool_calls", ())))
    usage = Usage(
        **{name: whole_number(count, name) for name, count in data.get("usage", {}).items()}
    )
    read: Json = {**data, "tool_calls": calls, "usage": usage}
    return Reply(**read)


def whole_number(number: object, name: str) -> int:
    """Return a number as an int. A JSON formatter may have written 2 as 2.0."""
    if not (isinstance(number, int | float) and number % 1 == 0):
        raise TypeError(f"{name} must be a whole number, not {number!r}")
    return int(number)
