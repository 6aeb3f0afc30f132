"""Reads a response of the Responses API, or the events of one."""

from typing import Any

from soulmem.core.errors import TruncatedError
from soulmem.core.frozen import clean_text
from soulmem.models.transport.failures import Failure, reported
from soulmem.models.transport.replies import ReplyBuilder

Json = dict[str, Any]

_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "response.done")
_BREAK = "\n\n"


class ResponsesReply(ReplyBuilder):
    """Streams the text from its deltas, and takes all else from the finished items.

    A reply whose token counts reach `max_tokens` or `window` counts as cut. In a `typed` reply,
    commentary that comes before the object is kept as reasoning.
    """

    format_name = "a response"

    def __init__(
        self,
        origin: str = "",
        max_tokens: int | None = None,
        window: int | None = None,
        *,
        typed: bool = False,
    ) -> None:
        super().__init__(origin)
        self._max_tokens, self._window, self._typed = max_tokens, window, typed
        self._items: list[Json] = []
        self._calls_begun = 0
        self._muted = False
        self._before_text = ""

    def read(self, event: Json) -> str:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            self.answered = True
            if self._muted or not (delta := event.get("delta")):
                return ""
            text, self._before_text = self._before_text + delta, ""
            return str(text)
        if kind == "response.output_item.added":
            self._begin(event.get("item") or {})
        elif kind == "response.output_item.done":
            self._items.append(dict(event.get("item") or {}))
        elif kind == "response.refusal.delta":
            self.refusal.append(event.get("delta") or "")
        elif kind in _ENDINGS:
            return self._end({"status": kind.partition(".")[2], **(event.get("response") or {})})
        elif "output" in event or event.get("object") == "response":
            return self._end(event)
        else:
            return self.skip(event)
        return ""

    def provider_data(self) -> Json:
        messages = [item for item in self._items if item.get("type") == "message"]
        data = {"phase": messages[-1]["phase"]} if messages and messages[-1].get("phase") else {}
        # Reasoning is needed again only while a tool loop goes on.
        if not (self.calls and any(map(_can_go_back, self._items))):
            return data
        outline = []
        for item in self._items:
            if _can_go_back(item):
                kept = ("type", "id", "encrypted_content", "content")
                own = {key: item[key] for key in kept if item.get(key)}
                outline.append(own | {"summary": item.get("summary") or []})
            elif item.get("type") == "function_call" or (messages and item is messages[0]):
                outline.append({key: item[key] for key in ("type", "id") if item.get(key)})
        return data | {"items": outline}

    def _begin(self, item: Json) -> None:
        self.answered = True
        self._calls_begun += item.get("type") == "function_call"
        if item.get("type") == "message":
            self._muted = self._is_commentary(item)
            self._before_text = _BREAK if self.text else ""

    def _end(self, response: Json) -> str:
        """Read the finished response, and return any text that no delta has brought."""
        self._count(response.get("usage"))
        if response.get("error"):
            raise reported(response["error"])
        self.ended = True
        output = [dict(item) for item in response.get("output") or () if item]
        self._items = output if len(output) > len(self._items) else self._items
        self.answered = self.answered or bool(self._items)
        self.note_finish(self._reason(response))
        texts = list(filter(None, map(self._read_item, self._items)))
        calls = sum(item.get("type") == "function_call" for item in self._items)
        if calls < self._calls_begun:
            raise Failure("The reply ended in the middle of a tool call.", TruncatedError)
        whole, streamed = _BREAK.join(texts), "".join(self.text)
        if whole.startswith(streamed):
            return whole[len(streamed) :]
        if whole and "".join(clean_text(whole).split()) != "".join(clean_text(streamed).split()):
            raise Failure("Part of the reply was lost on its way. Try again.", TruncatedError)
        return ""

    def _reason(self, response: Json) -> str:
        status = response.get("status") or "completed"
        reason = (response.get("incomplete_details") or {}).get("reason")
        if status not in ("completed", "done", "incomplete"):
            return "failed" if status == "failed" else f"aborted: {status}"
        if reason or status == "incomplete":
            return str(reason) if reason == "content_filter" else f"length: {reason}"
        written, total = (
            self.usage.output_tokens,
            self.usage.output_tokens + self.usage.input_tokens,
        )
        full = written >= (self._max_tokens or written + 1) or total >= (self._window or total + 1)
        unfinished = any(item.get("status") == "incomplete" for item in self._items)
        return "length" if full or unfinished else "stop"

    def _count(self, usage: Any) -> None:
        if isinstance(usage, dict):
            details = usage.get("input_tokens_details")
            cache = details if isinstance(details, dict) else {}
            counts = (cache.get("cached_tokens"), cache.get("cache_write_tokens"))
            self.note_usage(usage.get("input_tokens"), usage.get("output_tokens"), *counts)

    def _read_item(self, item: Json) -> str:
        """Note an item's call, reasoning or refusal, and return its text."""
        if item.get("type") == "function_call":
            function = {"name": item.get("name"), "arguments": item.get("arguments")}
            self.calls.add({"id": item.get("call_id"), "function": function}, whole=True)
        elif item.get("type") == "reasoning":
            self.reasoning.append(_text_of(item.get("content") or item.get("summary"), _BREAK))
        elif item.get("type", "message") == "message":
            parts = item.get("content")
            for part in parts if isinstance(parts, list) and not any(self.refusal) else ():
                if part and part.get("type") == "refusal":
                    self.refusal.append(part.get("refusal") or "No reason was given.")
            if not self._is_commentary(item):
                return _text_of(parts, "")
            self.reasoning.append(_text_of(parts, ""))
        return ""

    def _is_commentary(self, item: Json) -> bool:
        return self._typed and item.get("phase") == "commentary"


def _text_of(parts: Any, between: str) -> str:
    if isinstance(parts, str):
        return parts
    return between.join(part.get("text") or "" for part in parts or () if part)


def _can_go_back(item: Json) -> bool:
    """With nothing stored at the provider, an id alone cannot bring reasoning back."""
    is_whole = bool(item.get("encrypted_content") or item.get("content"))
    return item.get("type") == "reasoning" and is_whole
