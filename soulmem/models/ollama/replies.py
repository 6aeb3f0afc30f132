"""Reads the lines of JSON that Ollama's `/api/chat` answers with."""

from typing import Any

from soulmem.models.transport.failures import reported
from soulmem.models.transport.replies import ReplyBuilder


class OllamaReply(ReplyBuilder):
    """Each line holds part of the message, and the last one says why it ended."""

    format_name = "a chat response of Ollama's"
    json_lines = True

    def read(self, event: dict[str, Any]) -> str:
        if event.get("error") or not ("done" in event or isinstance(event.get("message"), dict)):
            raise reported(event)
        if event.get("done"):
            self.note_finish(event.get("done_reason") or "stop")
            self.note_usage(event.get("prompt_eval_count"), event.get("eval_count"))
            self.ended = True
        message = event.get("message") or {}
        self.answered = self.answered or bool(message)
        self.reasoning.append(message.get("thinking") or "")
        for call in message.get("tool_calls") or ():
            self.calls.add({"id": call.get("id"), "function": call.get("function")}, whole=True)
        return message.get("content") or ""
