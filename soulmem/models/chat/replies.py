"""Builds a `Reply` from a chat completion, or from the chunks of one."""

from contextlib import suppress
from typing import Any

from soulmem.core.errors import RefusalError, TruncatedError
from soulmem.core.model import Reply, Usage
from soulmem.models.chat.tool_calls import ToolCallDrafts
from soulmem.models.transport.failures import Failure, reported

_LIMITS = {"length", "max_tokens", "model_length", "model_context_window_exceeded"}
_LIMITS |= {"max_output_tokens", "max_len", "max_context"}
_FILTERS = {"content_filter", "content_filtered", "refusal", "safety", "recitation"}
_FILTERS |= {"prohibited_content", "blocklist", "spii", "guardrail_intervened", "sensitive"}
_ABORTS = {"abort", "aborted", "cancelled", "insufficient_system_resource"}
_ERRORS = {"error", "failed", "network_error", "malformed_function_call"}
_UNFINISHED = _LIMITS | _FILTERS | _ABORTS | _ERRORS
_COMPLAINTS = ("message", "detail", "msg", "errors")
_REASONING = ("reasoning_content", "reasoning", "reasoning_text")
_SIGNED = ("extra_content", "reasoning_opaque", "thought_signature")
_BLOCKS = ("reasoning_details", "thinking_blocks")
_BLOCK_TEXTS = ("text", "summary", "thinking")
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_PLAIN = frozenset({"content", "role"})


class ReplyBuilder:
    """Reads events in which any field may be absent or null."""

    def __init__(self) -> None:
        self.finish_reason = ""
        self.answered = False
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._reasoning_field = ""
        self._refusal: list[str] = []
        self._calls = ToolCallDrafts()
        self._usage = Usage()
        self._wanted_back: dict[str, Any] = {}
        self._unread: object = None

    def add(self, event: Any) -> str:
        """Take one event, and return the text that it adds to the answer."""
        try:
            return self._add(event)
        except _MISSHAPEN:
            raise Failure(f"The server sent what is not a chat completion: {event}") from None

    def finish(self) -> Reply:
        """The whole reply, unless the server refused it or gave up on it."""
        try:
            return self._finish()
        except _MISSHAPEN as error:
            raise Failure(f"The server sent what is not a chat completion: {error}") from None

    def _finish(self) -> Reply:
        calls = self._calls.finish()
        incomplete = _check_finish(self.finish_reason, "".join(self._refusal))
        lost_calls = self.finish_reason == "tool_calls" and not calls and not self._text
        if lost_calls or not (self.answered or incomplete):
            quoted = f": {self._unread}" if self._unread and not self.answered else "."
            raise Failure(f"The server's reply holds no answer{quoted}")
        if not self.finish_reason and any(call.malformed for call in calls):
            raise Failure("The reply ended in the middle of a tool call.", TruncatedError)
        reasoning = "".join(self._reasoning)
        if calls and self._reasoning_field:  # Needed again only while a tool loop goes on.
            self._wanted_back[self._reasoning_field] = reasoning
        blocks = [block for key in _BLOCKS for block in self._wanted_back.get(key, ())]
        reasoning = reasoning or "".join(b.get(k) or "" for b in blocks for k in _BLOCK_TEXTS)
        text = "".join(self._text)
        data = self._wanted_back
        return Reply(text, calls, reasoning or None, self._usage, incomplete, data)

    def _add(self, event: Any) -> str:
        if type(event) is not dict:
            return "".join(map(self._add, event)) if isinstance(event, list) else ""
        if event.get("error"):
            raise reported(event["error"] if "choices" in event else event)
        if usage := event.get("usage"):
            self._count(usage)
        if not (choices := event.get("choices")):
            kind = event.get("object") or event.get("type")
            if kind == "error" or (not kind and any(map(event.get, _COMPLAINTS))):
                raise reported(event)
            self._unread = event
            return ""
        if len(choices) == 1:
            return self._add_choice(choices[0] or {})
        return "".join(map(self._add_choice, filter(None, choices)))

    def _add_choice(self, choice: dict[str, Any]) -> str:
        if choice.get("index"):  # Another candidate, asked for through `extra`.
            return ""
        if choice.get("error"):
            raise reported(choice)
        if reason := choice.get("finish_reason"):
            self._note_finish(reason, choice.get("native_finish_reason"))
        message, whole = choice.get("delta"), False
        if choice.get("message") is not None and self._is_silent(message or {}):
            message, whole = choice["message"], True
        elif not message:
            self.answered = self.answered or (message is not None and bool(reason))
            return ""
        self.answered = True
        if not _PLAIN.issuperset(message):
            self._add_fields(message, whole)
        text = message.get("content") or ""
        if type(text) is not str:
            text = self._read_parts(text)
        if text:
            self._text.append(text)
        return text

    def _is_silent(self, delta: dict[str, Any]) -> bool:
        """Whether deltas have said nothing. If they have, a message beside them only repeats it."""
        said = self._text or self._calls or any(v for k, v in delta.items() if k != "role")
        return not said

    def _note_finish(self, reason: object, native: object) -> None:
        """Gateways send "stop" after, or instead of, a provider's own reason. The worse stands."""
        given = [self.finish_reason, str(native).lower(), str(reason).lower()]
        if worse := next((each for each in given if _words(each) & _UNFINISHED), None):
            self.finish_reason = worse
        elif given[-1] not in ("null", "none"):
            self.finish_reason = given[-1]

    def _count(self, usage: Any) -> None:
        with suppress(AttributeError, TypeError, ValueError, OverflowError):  # The answer stands.
            read = usage.get("prompt_tokens") or usage.get("input_tokens")
            written = usage.get("completion_tokens") or usage.get("output_tokens")
            old = self._usage
            self._usage = Usage(int(read or old.input_tokens), int(written or old.output_tokens))

    def _add_fields(self, message: dict[str, Any], whole: bool) -> None:
        for key in _REASONING:
            if (thought := message.get(key)) and isinstance(thought, str):
                self._reasoning.append(thought)
                self._reasoning_field = key
                break  # Some servers send the same text under two names.
        if refusal := message.get("refusal"):
            self._refusal.append(str(refusal))
        for fragment in message.get("tool_calls") or ():
            self._calls.add(fragment or {}, whole=whole)
        if (legacy := message.get("function_call")) and not message.get("tool_calls"):
            self._calls.add({"function": legacy}, whole=whole)
        self._wanted_back |= {key: message[key] for key in _SIGNED if message.get(key)}
        for key in _BLOCKS:
            for block in message.get(key) or ():
                _add_block(self._wanted_back.setdefault(key, []), dict(block), whole)

    def _read_parts(self, parts: Any) -> str:
        answer = []
        for part in parts if isinstance(parts, list) else [parts]:
            match part:
                case {"type": "thinking" | "reasoning" | "reasoning_text"} | {"thought": True}:
                    thought = part.get("thinking") or part.get("reasoning") or part.get("text")
                    self._reasoning.append(self._read_parts(thought))
                case {"type": "refusal"}:
                    self._refusal.append(part.get("refusal") or "No reason was given.")
                case str(text) | {"text": str(text)}:
                    answer.append(text)
        return "".join(answer)


def _check_finish(reason: str, refusal: str) -> bool:
    """Whether a token limit cut the reply. Raises if it ended in any worse way."""
    words = _words(reason)
    if refusal or words & _FILTERS:
        raise Failure(refusal or f"The provider withheld the reply ({reason}).", RefusalError)
    if words & _ABORTS:
        raise Failure(f"The server gave up on the reply ({reason}). Try again.", TruncatedError)
    if words & _ERRORS:
        raise Failure(f"The server ended the reply with an error ({reason}).")
    return bool(words & _LIMITS)


def _words(reason: str) -> set[str]:
    return set(reason.replace(":", " ").split())  # Gemini writes "content_filter: RECITATION".


def _add_block(blocks: list[dict[str, Any]], block: dict[str, Any], whole: bool) -> None:
    """A streamed block of reasoning comes in pieces, and its signature is good only for all."""
    last = blocks[-1] if blocks and not whole else {}
    same = last and all(last.get(key) == block.get(key) for key in ("type", "index"))
    if not same or last.get("signature") or "data" in block:
        blocks.append(block)
        return
    for key, value in block.items():
        if value:
            last[key] = (last.get(key) or "") + value if key in _BLOCK_TEXTS else value
