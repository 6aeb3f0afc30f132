"""Reads a message of the Messages API, or the events of one."""

from typing import Any

from soulmem.models.transport.replies import ReplyBuilder

Json = dict[str, Any]

_THINKING = ("thinking", "redacted_thinking")
_DELTA_FIELDS = ("partial_json", "thinking", "signature")


class MessagesReply(ReplyBuilder):
    """Streams the text, and puts the other blocks together. `digest` stands for the request."""

    format_name = "a message"

    def __init__(self, origin: str = "", digest: str = "") -> None:
        super().__init__(origin)
        self._digest = digest
        self._blocks: list[Json] = []
        self._by_index: dict[object, Json] = {}
        self._counts: dict[str, int] = {}

    def read(self, event: Json) -> str:
        kind = event.get("type")
        if kind == "content_block_delta":
            return self._extend(event.get("index"), event.get("delta") or {})
        if kind == "content_block_start":
            return self._begin(event.get("index"), event.get("content_block") or {})
        if kind == "message_start":
            self._count((event.get("message") or {}).get("usage"))
            self.answered = True
        elif kind == "message_delta":
            self._count(event.get("usage"))
            self.note_finish((event.get("delta") or {}).get("stop_reason"))
        elif kind == "message_stop":
            self.ended = True
        elif isinstance(event.get("content"), list):
            self._count(event.get("usage"))
            self.note_finish(event.get("stop_reason"))
            self.answered = True
            return "".join(self._begin(n, block or {}) for n, block in enumerate(event["content"]))
        else:
            return self.skip(event)
        return ""

    def gather(self) -> None:
        for block in self._blocks:
            block |= {key: "".join(block[key]) for key in _DELTA_FIELDS if key in block}
            if block.get("type") == "thinking":
                self.reasoning.append(block.get("thinking") or "")
            elif block.get("type") == "tool_use":
                arguments = block.get("partial_json") or block.get("input")
                function = {"name": block.get("name"), "arguments": arguments}
                self.calls.add({"id": block.get("id"), "function": function}, whole=True)

    def provider_data(self) -> Json:
        outline = [
            block if block.get("type") in _THINKING else block.get("type")
            for block in self._blocks
            if block.get("type") in ("text", "tool_use")
            or block.get("signature")
            or block.get("data")
        ]
        # Thinking is needed again only while a tool loop goes on.
        signed = self.calls and any(isinstance(entry, dict) for entry in outline)
        return {"blocks": outline, "digest": self._digest} if signed else {}

    def _begin(self, index: object, block: Json) -> str:
        self.answered = True
        pieces = {key: [block[key] or ""] for key in _DELTA_FIELDS if key in block}
        self._by_index[index] = {**block, **pieces}
        self._blocks.append(self._by_index[index])
        return (block.get("text") or "") if block.get("type") == "text" else ""

    def _extend(self, index: object, delta: Json) -> str:
        self.answered = True
        if "text" in delta:
            return delta["text"] or ""
        for key in _DELTA_FIELDS:
            if delta.get(key):
                if index not in self._by_index and key == "thinking":
                    self._begin(index, {"type": "thinking"})
                self._by_index[index].setdefault(key, []).append(delta[key])
        return ""

    def _count(self, usage: Any) -> None:
        if isinstance(usage, dict):
            self._counts |= {key: n for key, n in usage.items() if type(n) is int and n}
        count = self._counts.get
        cached, stored = (
            count("cache_read_input_tokens", 0),
            count("cache_creation_input_tokens", 0),
        )
        self.note_usage(
            count("input_tokens", 0) + cached + stored, count("output_tokens"), cached, stored
        )
