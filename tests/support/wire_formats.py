"""Writes replies in the Responses, Messages and Ollama formats, for `WireServer`.

Each format has the same methods, so that one case serves all. `whole(*parts)` is a reply in one
body, and `events(*parts)` lists the writes of the same reply as a stream, of which the last
`ENDING` finish it. A part is `Text`, `Thought` or `Call`, with its content in pieces. `end` is
"stop", "length" or "filter".
"""

import json
from typing import NamedTuple


class Text(tuple):
    def __new__(cls, *pieces):
        return super().__new__(cls, pieces)


class Thought(Text):
    pass


class Call(NamedTuple):
    name: str
    pieces: list
    id: str = "a"


def named(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields}, ensure_ascii=False)}\n\n"


def _is_whole(call):
    return "".join(call.pieces)[-1:] in "}"


class Format:
    def streamed(self, *parts, end="stop"):
        return {"sse": self.events(*parts, end=end)}

    def error(self, status, kind, message):
        return {
            "status": status,
            "headers": {"retry-after-ms": "1"},
            "json": self.wrap(kind, message),
        }


class Responses(Format):
    name, ENDING = "responses", 2

    def item(self, part, number=0):
        if isinstance(part, Call):
            fields = {"call_id": part.id, "name": part.name, "arguments": "".join(part.pieces)}
            return {"type": "function_call", "id": f"fc_{number}", **fields}
        if isinstance(part, Thought):
            summary = [{"type": "summary_text", "text": "".join(part)}]
            return {
                "type": "reasoning",
                "id": "rs_0",
                "summary": summary,
                "encrypted_content": "sealed",
            }
        content = [{"type": "output_text", "text": "".join(part)}]
        return {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}

    def whole(self, *parts, end="stop"):
        reason = {"length": "max_output_tokens", "filter": "content_filter"}.get(end)
        cache = {"cached_tokens": 5, "cache_write_tokens": 2}
        response = {
            "object": "response",
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": [self.item(part, number) for number, part in enumerate(parts)],
            "usage": {"input_tokens": 9, "output_tokens": 4, "input_tokens_details": cache},
        }
        return {"json": response}

    def events(self, *parts, end="stop"):
        response = self.whole(*parts, end=end)["json"]
        writes = [named("response.created", response={"status": "in_progress", "output": []})]
        for part, item in zip(parts, response["output"], strict=True):
            begun = {"type": item["type"], "id": item["id"], "encrypted_content": "sea"}
            writes.append(named("response.output_item.added", item=begun))
            kind = {Call: "function_call_arguments", Thought: "reasoning_summary_text"}
            delta = f"response.{kind.get(type(part), 'output_text')}.delta"
            writes += [named(delta, delta=piece) for piece in getattr(part, "pieces", part)]
            writes.append(named("response.output_item.done", item=item))
        return [*writes, named(f"response.{response['status']}", response=response)]

    def wrap(self, kind, message):
        return {"error": {"message": message, "type": "invalid_request_error", "code": kind}}

    def error_event(self, kind, message):
        return named("error", code=kind, message=message)


class Messages(Format):
    name, ENDING = "messages", 3

    def block(self, part):
        if isinstance(part, Call):
            whole = json.loads("".join(part.pieces) or "{}") if _is_whole(part) else {}
            return {"type": "tool_use", "id": part.id, "name": part.name, "input": whole}
        if isinstance(part, Thought):
            return {"type": "thinking", "thinking": "".join(part), "signature": "sealed"}
        return {"type": "text", "text": "".join(part)}

    def whole(self, *parts, end="stop"):
        usual = "tool_use" if any(isinstance(part, Call) for part in parts) else "end_turn"
        reason = {"stop": usual, "length": "max_tokens", "filter": "refusal"}.get(end, end)
        usage = {"input_tokens": 2, "cache_read_input_tokens": 5, "cache_creation_input_tokens": 2}
        message = {"type": "message", "role": "assistant", "content": list(map(self.block, parts))}
        return {"json": message | {"stop_reason": reason, "usage": usage | {"output_tokens": 4}}}

    def events(self, *parts, end="stop"):
        message = self.whole(*parts, end=end)["json"]
        usage = message["usage"] | {"output_tokens": 1}
        begun = message | {"content": [], "stop_reason": None, "usage": usage}
        writes = [named("message_start", message=begun), named("ping")]
        for index, (part, block) in enumerate(zip(parts, message["content"], strict=True)):
            empty = {"input": {}, "text": "", "thinking": "", "signature": ""}
            start = {key: empty.get(key, value) for key, value in block.items()}
            field = {Call: "partial_json", Thought: "thinking"}.get(type(part), "text")
            deltas = [{field: piece} for piece in getattr(part, "pieces", part)]
            deltas += [{"signature": "sealed"}] if isinstance(part, Thought) else []
            writes.append(named("content_block_start", index=index, content_block=start))
            writes += [named("content_block_delta", index=index, delta=each) for each in deltas]
            writes.append(named("content_block_stop", index=index))
        end = {"stop_reason": message["stop_reason"]}
        return [
            *writes,
            named("message_delta", delta=end, usage={"output_tokens": 4}),
            named("message_stop"),
        ]

    def wrap(self, kind, message):
        return {"type": "error", "error": {"type": kind, "message": message}}

    def error_event(self, kind, message):
        return named("error", error={"type": kind, "message": message})


class Ollama(Format):
    name, ENDING = "ollama", 1

    def message(self, *parts):
        calls = [
            {"function": {"name": part.name, "arguments": json.loads("".join(part.pieces) or "{}")}}
            for part in parts
            if isinstance(part, Call) and _is_whole(part)  # Ollama sends no part of a cut call.
        ]
        content, thinking = (
            "".join("".join(part) for part in parts if type(part) is kind)
            for kind in (Text, Thought)
        )
        return {"role": "assistant", "content": content, "thinking": thinking, "tool_calls": calls}

    def whole(self, *parts, end="stop"):
        counts = {"prompt_eval_count": 9, "eval_count": 4}
        return {
            "json": {"message": self.message(*parts), "done": True, "done_reason": end, **counts}
        }

    def events(self, *parts, end="stop"):
        pieces = [[p] if isinstance(p, Call) else [type(p)(piece) for piece in p] for p in parts]
        lines = [
            {"message": self.message(piece), "done": False} for part in pieces for piece in part
        ]
        return [json.dumps(line) + "\n" for line in [*lines, self.whole(end=end)["json"]]]

    def wrap(self, kind, message):
        return {"error": message}

    def error_event(self, kind, message):
        return json.dumps({"error": message}) + "\n"


RESPONSES, MESSAGES, OLLAMA = Responses(), Messages(), Ollama()
