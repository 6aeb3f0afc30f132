"""Reads a chat completion, or the chunks of one."""

from typing import Any

from soulmem.models.transport.failures import reported
from soulmem.models.transport.replies import ReplyBuilder

_REASONING = ("reasoning_content", "reasoning", "reasoning_text")
_SIGNED = ("extra_content", "reasoning_opaque", "thought_signature")
_BLOCKS = ("reasoning_details", "thinking_blocks")
_BLOCK_TEXTS = ("text", "summary", "thinking")
_PLAIN = frozenset({"content", "role"})


class ChatReply(ReplyBuilder):
    """Reads the many variants of the format that compatible servers send."""

    format_name = "a chat completion"
    needs_finish_reason = False

    def __init__(self, origin: str = "") -> None:
        super().__init__(origin)
        self._reasoning_field = ""
        self._wanted_back: dict[str, Any] = {}

    def read(self, event: dict[str, Any]) -> str:
        if isinstance(usage := event.get("usage"), dict):
            self._count(usage)
        if event.get("error"):
            raise reported(event["error"] if "choices" in event else event)
        if not (choices := event.get("choices")):
            return self.skip(event)
        if len(choices) == 1:
            return self._read_choice(choices[0] or {})
        return "".join(map(self._read_choice, filter(None, choices)))

    def gather(self) -> None:
        if not any(self.reasoning):
            blocks = [block for key in _BLOCKS for block in self._wanted_back.get(key, ())]
            self.reasoning = [block.get(key) or "" for block in blocks for key in _BLOCK_TEXTS]

    def provider_data(self) -> dict[str, Any]:
        if self.calls and self._reasoning_field:  # Needed again only while a tool loop goes on.
            self._wanted_back[self._reasoning_field] = "".join(self.reasoning)
        return self._wanted_back

    def _count(self, usage: dict[str, Any]) -> None:
        details = usage.get("prompt_tokens_details")
        details = details if isinstance(details, dict) else {}
        self.note_usage(
            usage.get("prompt_tokens") or usage.get("input_tokens"),
            usage.get("completion_tokens") or usage.get("output_tokens"),
            details.get("cached_tokens")
            or usage.get("prompt_cache_hit_tokens"),  # DeepSeek's name.
            details.get("cache_write_tokens"),
        )

    def _read_choice(self, choice: dict[str, Any]) -> str:
        if choice.get("index"):  # Another candidate, asked for through `extra`.
            return ""
        if choice.get("error"):
            raise reported(choice)
        if reason := choice.get("finish_reason"):
            self.note_finish(reason, choice.get("native_finish_reason"))
        message, whole = choice.get("delta"), False
        if choice.get("message") is not None and self._is_silent(message or {}):
            message, whole = choice["message"], True
        elif not message:
            self.answered = self.answered or (message is not None and bool(reason))
            return ""
        self.answered = True
        if not _PLAIN.issuperset(message):
            self._read_fields(message, whole)
        text = message.get("content") or ""
        return text if type(text) is str else self._read_parts(text)

    def _is_silent(self, delta: dict[str, Any]) -> bool:
        """Return True if no delta has had content. Once one has, a `message` only repeats it."""
        said = self.text or self.calls or any(v for k, v in delta.items() if k != "role")
        return not said

    def _read_fields(self, message: dict[str, Any], whole: bool) -> None:
        for key in _REASONING:
            if (thought := message.get(key)) and isinstance(thought, str):
                self.reasoning.append(thought)
                self._reasoning_field = key
                break  # Some servers send the same text under two names.
        if refusal := message.get("refusal"):
            self.refusal.append(str(refusal))
        for fragment in message.get("tool_calls") or ():
            self.calls.add(fragment or {}, whole=whole)
        if (legacy := message.get("function_call")) and not message.get("tool_calls"):
            self.calls.add({"function": legacy}, whole=whole)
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
                    self.reasoning.append(self._read_parts(thought))
                case {"type": "refusal"}:
                    self.refusal.append(part.get("refusal") or "No reason was given.")
                case str(text) | {"text": str(text)}:
                    answer.append(text)
        return "".join(answer)


def _add_block(blocks: list[dict[str, Any]], block: dict[str, Any], whole: bool) -> None:
    """Join the pieces of a streamed block of reasoning. Its signature holds only for the whole."""
    last = blocks[-1] if blocks and not whole else {}
    same = last and all(last.get(key) == block.get(key) for key in ("type", "index"))
    if not same or last.get("signature") or "data" in block:
        blocks.append(block)
        return
    for key, value in block.items():
        if value:
            last[key] = (last.get(key) or "") + value if key in _BLOCK_TEXTS else value
