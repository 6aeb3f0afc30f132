"""Converts the replies of instructor's SDKs to chat completions, so that one reader serves all."""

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
_CACHED = ["cache_read_input_tokens", "cached_content_token_count"]
_CACHE_WRITTEN = ["cache_creation_input_tokens"]


def as_completion(response: Any) -> Any:
    """Return a whole response of any SDK that instructor drives as a chat completion."""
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
    """Return a finish reason as a word. It may come as an enum, or as Gemini's number for one."""
    word = str(getattr(reason, "name", reason) or "").lower().removeprefix("reason_")
    return {"2": "length", "3": "safety", "4": "recitation"}.get(word, word)


def _usage(usage: Json | None) -> Json:
    def total(names: list[str]) -> int:
        return sum(int((usage or {}).get(name) or 0) for name in names)

    cache = {"cached_tokens": total(_CACHED), "cache_write_tokens": total(_CACHE_WRITTEN)}
    counts = {"prompt_tokens": total(_READ), "completion_tokens": total(_WRITTEN)}
    return counts | {"prompt_tokens_details": cache}
