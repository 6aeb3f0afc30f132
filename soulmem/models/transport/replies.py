"""`ReplyBuilder`: the part of reading a reply that is the same in every provider's format."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, ClassVar

from soulmem.core.errors import InvalidOutputError, RefusalError, TruncatedError
from soulmem.core.model import Reply, Usage
from soulmem.models.transport.failures import Failure, reported
from soulmem.models.transport.tool_calls import ToolCallDrafts

ORIGIN = "origin"
"""The key in `provider_data` that says which model wrote it."""

# The reasons for which servers say that a reply has ended, other than that it is whole.
_LIMITS = {"length", "max_tokens", "model_length", "model_context_window_exceeded"}
_LIMITS |= {"max_output_tokens", "max_len", "max_context"}
_FILTERS = {"content_filter", "content_filtered", "refusal", "safety", "recitation"}
_FILTERS |= {"prohibited_content", "blocklist", "spii", "guardrail_intervened", "sensitive"}
_ABORTS = {"abort", "aborted", "cancelled", "insufficient_system_resource", "pause_turn"}
_ERRORS = {"error", "failed", "network_error", "malformed_function_call"}
_INVALID = {"schema_enforcement_failed"}
_UNFINISHED = _LIMITS | _FILTERS | _ABORTS | _ERRORS | _INVALID

_ERROR_KEYS = ("message", "detail", "msg", "errors")
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class ReplyBuilder(ABC):
    """Collects a `Reply` from a response's events, in which any field may be absent or null.

    `answered` says that some event held a message, and `ended` that the format's last event came.
    """

    format_name: ClassVar[str]
    json_lines: ClassVar[bool] = False
    needs_finish_reason: ClassVar[bool] = True

    def __init__(self, origin: str = "") -> None:
        self.finish_reason = ""
        self.answered = self.ended = False
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.refusal: list[str] = []
        self.calls = ToolCallDrafts()
        self.usage = Usage()
        self._origin = origin
        self._unread: object = None

    @abstractmethod
    def read(self, event: dict[str, Any]) -> str:
        """Take one event, and return the text that it adds to the answer."""

    def gather(self) -> None:  # noqa: B027
        """Fill in `calls` and `reasoning` from what the events left unfinished."""

    def provider_data(self) -> dict[str, Any]:
        """Return what the provider wants back with this reply in later requests."""
        return {}

    def add(self, event: Any) -> str:
        """`read` an event of any shape. Raise `Failure` if it is an error or cannot be read."""
        try:
            if type(event) is not dict:
                return "".join(map(self.add, event)) if isinstance(event, list) else ""
            if text := self.read(event):
                if type(text) is not str:
                    raise TypeError(text)
                self.text.append(text)
            return text
        except _MISSHAPEN:
            raise Failure(f"The server sent what is not {self.format_name}: {event}") from None

    def finish(self) -> Reply:
        """Return the whole reply. Raise `Failure` if the server refused it or gave up on it."""
        try:
            return self._finish()
        except _MISSHAPEN as error:
            raise Failure(f"The server sent what is not {self.format_name}: {error}") from None

    def skip(self, event: dict[str, Any]) -> str:
        """Pass over an event that holds no part of the reply. Raise `Failure` if it is an error."""
        kind = event.get("object") or event.get("type")
        if event.get("error") or kind == "error" or (not kind and any(map(event.get, _ERROR_KEYS))):
            raise reported(event)
        self._unread = event
        return ""

    def note_finish(self, reason: object, native: object = None) -> None:
        """Note why the reply ended. A gateway's later "stop" does not undo a cut or a filter."""
        given = [self.finish_reason, str(native).lower(), str(reason).lower()]
        if worse := next((each for each in given if _words(each) & _UNFINISHED), None):
            self.finish_reason = worse
        elif given[-1] not in ("null", "none", ""):
            self.finish_reason = given[-1]

    def note_usage(self, read: Any, written: Any, cached: Any = 0, stored: Any = 0) -> None:
        """Note the token counts. One that is absent or is no number keeps its earlier value."""
        old = self.usage
        with suppress(TypeError, ValueError, OverflowError):
            self.usage = Usage(
                int(read or old.input_tokens),
                int(written or old.output_tokens),
                cached_tokens=int(cached or old.cached_tokens),
                cache_write_tokens=int(stored or old.cache_write_tokens),
            )

    def _finish(self) -> Reply:
        self.gather()
        calls, text = self.calls.finish(), "".join(self.text)
        incomplete = _was_cut(self.finish_reason, "".join(self.refusal))
        lost_calls = self.finish_reason in ("tool_calls", "tool_use") and not calls and not text
        if lost_calls or not (self.answered or incomplete):
            quoted = f": {self._unread}" if self._unread and not self.answered else "."
            raise Failure(f"The server's reply holds no answer{quoted}")
        if not self.finish_reason and any(call.malformed for call in calls):
            raise Failure("The reply ended in the middle of a tool call.", TruncatedError)
        data = self.provider_data()
        if data or any(call.provider_data for call in calls):
            data[ORIGIN] = self._origin
        return Reply(text, calls, "".join(self.reasoning) or None, self.usage, incomplete, data)


def _was_cut(reason: str, refusal: str) -> bool:
    """Return True if a token limit cut the reply. Raise `Failure` if it ended in a worse way."""
    words = _words(reason)
    if refusal or words & _FILTERS:
        raise Failure(refusal or f"The provider withheld the reply ({reason}).", RefusalError)
    if words & _ABORTS:
        raise Failure(f"The server gave up on the reply ({reason}). Try again.", TruncatedError)
    if words & _INVALID:
        raise Failure(f"The reply does not follow its schema ({reason}).", InvalidOutputError)
    if words & _ERRORS:
        raise Failure(f"The server ended the reply with an error ({reason}).")
    return bool(words & _LIMITS)


def _words(reason: str) -> set[str]:
    return set(reason.replace(":", " ").split())  # Gemini writes "content_filter: RECITATION".
