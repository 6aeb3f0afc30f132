"""Other providers' replies in the form of a chat completion, so that one reader serves all."""

import json
import re
from contextlib import suppress
from typing import Any

from soulmem.models.transport.failures import Failure

Json = dict[str, Any]

# The comments of an event stream, which a gateway may send before any body while it waits.
_KEEP_ALIVE = re.compile(r"\A(?:\s|:[^\r\n]*)*+")
_READ = ["input_tokens", "inputTokens", "prompt_tokens", "prompt_token_count"]
_WRITTEN = ["output_tokens", "outputTokens", "completion_tokens", "candidates_token_count"]
# Anthropic counts cached input apart, and Gemini counts thought apart.
_READ += ["cache_read_input_tokens", "cache_creation_input_tokens"]
_WRITTEN += ["thoughts_token_count"]


def as_completion(response: Any) -> Any:
    """A whole response of any SDK that instructor drives."""
    data = _plain(response)
    match data:
        case {"error": error} if error:
            return {"error": error}
        case {"choices": _}:
            return data
        case {"content": list(blocks)}:  # Anthropic
            return _completion(blocks, data.get("stop_reason"), data.get("usage"))
        case {"output": list(items)}:  # OpenAI's Responses
            blocks = [block for item in items for block in _output_blocks(item)]
            reason = (data.get("incomplete_details") or {}).get("reason") or data.get("status")
            return _completion(blocks, reason, data.get("usage"))
        case {"output": {"message": {"content": list(blocks)}}}:  # Bedrock
            return _completion(blocks, data.get("stopReason"), data.get("usage"))
        case {"candidates": [first, *_]}:  # Gemini
            blocks = (first.get("content") or {}).get("parts") or []
            return _completion(blocks, first.get("finish_reason"), data.get("usage_metadata"))
        case {"prompt_feedback": {"block_reason": reason}} if reason:
            return _completion([], f"content_filter: {_word(reason)}", None)
        case {"message": dict(message)}:  # Cohere
            blocks = [*(message.get("content") or ()), *(message.get("tool_calls") or ())]
            usage = (data.get("usage") or {}).get("tokens")
            return _completion(blocks, data.get("finish_reason"), usage)
        case {"text": str(text)} | {"content": str(text)}:  # Cohere's first API, and xAI
            usage = data.get("usage") or (data.get("meta") or {}).get("tokens")
            blocks = [{"text": text}, *(data.get("tool_calls") or ())]
            return _completion(blocks, data.get("finish_reason"), usage)
    raise Failure(f"The provider's reply holds no answer: {data}")


def as_chunk(event: Any) -> Any:
    """An event of Anthropic's stream. Any other is left as it is."""
    match event:
        case {"type": "message"}:
            return as_completion(event)
        case {"type": "message_start", "message": {"usage": usage}}:
            return {"usage": _usage(usage), "choices": [{"delta": {"role": "assistant"}}]}
        case {"type": "content_block_start", "content_block": block}:
            return {"choices": [{"delta": {"content": [block]}}]}
        case {"type": "content_block_delta", "delta": dict(delta)}:
            fields = {"content": delta.get("text"), "reasoning": delta.get("thinking")}
            return {"choices": [{"delta": fields}]}
        case {"type": "message_delta", "delta": dict(delta)}:
            choice = {"finish_reason": delta.get("stop_reason")}
            return {"usage": _usage(event.get("usage")), "choices": [choice]}
    return event


def _plain(response: Any) -> Any:
    if isinstance(response, str):  # A body that its SDK could not parse.
        with suppress(ValueError, RecursionError):
            return json.loads(_KEEP_ALIVE.sub("", response))
    if hasattr(response, "model_dump"):
        return response.model_dump(warnings=False)
    if hasattr(response, "to_dict"):
        return response.to_dict()
    if not hasattr(response, "finish_reason"):
        return response
    usage = {name: getattr(response.usage, name, 0) for name in _READ + _WRITTEN}
    calls = [
        {"function": {"name": call.function.name, "arguments": call.function.arguments}}
        for call in response.tool_calls
    ]
    fields = {"content": response.content, "finish_reason": response.finish_reason}
    return fields | {"usage": usage, "tool_calls": calls}


def _output_blocks(item: Json) -> list[Json]:
    if item.get("type") == "reasoning":
        return [{"type": "reasoning", "reasoning": item.get("summary") or []}]
    if item.get("type") == "function_call":
        return [{"function": item}]
    return list(item.get("content") or ())


def _completion(blocks: list[Json], reason: object, usage: Json | None) -> Json:
    parts, calls = [], []
    for block in blocks:
        nested = block.get("function") or block.get("function_call") or block.get("toolUse")
        if call := block if block.get("type") == "tool_use" else nested:
            arguments = call.get("arguments") or call.get("input") or call.get("args")
            calls.append({"function": {"name": call.get("name"), "arguments": arguments}})
        else:
            parts.append(block)
    choice = {"message": {"content": parts, "tool_calls": calls}, "finish_reason": _word(reason)}
    return {"choices": [choice], "usage": _usage(usage)}


def _word(reason: object) -> str:
    """A finish reason, which may be an enum, or Gemini's number for one."""
    word = str(getattr(reason, "name", reason) or "").lower().removeprefix("reason_")
    return {"2": "length", "3": "safety", "4": "recitation"}.get(word, word)


def _usage(usage: Json | None) -> Json:
    def total(names: list[str]) -> int:
        return sum(int((usage or {}).get(name) or 0) for name in names)

    return {"prompt_tokens": total(_READ), "completion_tokens": total(_WRITTEN)}
