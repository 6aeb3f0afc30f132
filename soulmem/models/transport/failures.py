"""What a server's error means, whatever its shape, and whether to try again."""

import json
import random
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from soulmem.core.errors import (
    AuthError,
    ContextOverflowError,
    InvalidOutputError,
    ModelError,
    ModelTimeoutError,
    ProviderError,
    RateLimitError,
    RefusalError,
    TruncatedError,
)
from soulmem.models.transport.secrets import redact

LONGEST_WAIT = 120.0

_OVERFLOW = (
    r"context[ _-]?(length|window|size|limit)|exceed\w*[ _](the )?context|maximum context"
    r"|(prompt|input|message)s? (is |are |was )?too (long|large)|max(imum)?[ _]model[ _]len"
    r"|maximum prompt length|input (token count|length|tokens).{0,40}exceed|request_too_large"
    r"|reduce the length of the messages|`inputs`.{0,40}must (be <=|have less)|tokens_limit_reached"
    r"|max_tokens must be at least 1, got -|model token limit|content\W+string too long"
)
_NO_QUOTA = (
    r"insufficient[ _](quota|credits|balance|funds)|credit balance|billing_\w*(limit|error|active)"
)
_QUOTA = r"exceeded your current quota|out of credits|(spending|monthly|usage) limit"
_TEMPORARY = r"(retry|try again) (in|after)|retrydelay|per[ _-]?min"
_RATE = r"rate[ _-]?limit|too many requests|resource[ _]exhausted|throttl"
_KEY = (
    r"(invalid|incorrect|missing|wrong)[ _](x-)?api[ _-]?key|api[ _]key[ _](not valid|invalid|exp)"
    r"|resolve authentication|authentication_error|permission_(error|denied)"
    r"|unauthenticated|unauthorized"
)
_FILTERED = r"content[_ ](filter|policy|management policy)|responsibleaipolicy|was flagged"
_BUSY = r"overloaded|server_error|api_error|unavailable|timed? ?out|try again"
_LIMIT_AND_REQUEST = r"limit:? (\d+), requested:? ~?(\d+)"
_STATED_WINDOW = (
    r"(?:maximum context length is|available context size \(|tokens > |maximum model length of)"
    r" ?(\d+)"
)
_ADVICE: dict[type[ModelError], str] = {
    ContextOverflowError: "Shorten the memory, for example with compact().",
    AuthError: "Check the API key, and the account's quota and billing.",
    RateLimitError: "Wait, or make fewer requests at once.",
}


class Failure(Exception):
    """A failed request, as an adapter sees it. `error()` makes the exception for the caller."""

    def __init__(
        self, words: str, kind: type[ModelError] = ProviderError, *, retryable: bool = False
    ) -> None:
        super().__init__(words)
        self.kind, self.retryable = kind, retryable
        self.status: int | None = None
        self.headers: Mapping[str, str] = {}

    @property
    def token_limit(self) -> int | None:
        """The most tokens that a request may have, if this is an overflow that says so."""
        found = re.search(f"{_STATED_WINDOW}|{_LIMIT_AND_REQUEST}", str(self).lower())
        return int(found[1] or found[2]) if found and self.kind is ContextOverflowError else None

    def wait(self, retries_taken: int) -> float | None:
        """Return the seconds to wait before a retry, or None if a retry cannot help."""
        if not self.retryable or self.headers.get("x-should-retry") == "false":
            return None
        asked = _retry_after(self.headers)
        if asked is None:
            return min(0.5 * 2.0**retries_taken, 8) * random.uniform(0.75, 1)
        return asked if asked <= LONGEST_WAIT else None

    def error(self, model: object, secrets: Iterable[str]) -> ModelError:
        """Return the public error. It quotes the server, without keys and control characters."""
        words = re.sub(r"[\x00-\x20\x7f-\x9f]+", " ", redact(str(self), secrets)).strip()[:1000]
        words = words.encode(errors="replace").decode()
        status = f" (status {self.status})" if self.status else ""
        advice = _ADVICE.get(self.kind, "")
        stop = "." if advice and not words.endswith((".", "!", "?")) else ""
        return self.kind(f"{model!r} failed{status}: {words}{stop} {advice}".rstrip())


def reported(body: Any, status: int | None = None, headers: Any = None) -> Failure:
    """Return the failure that a server described, in an error response or inside a 200."""
    if isinstance(body, str | bytes):
        text = body if isinstance(body, str) else body.decode(errors="replace")
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = text
    words, labels = _describe(body)
    if status is None:
        status = next((int(code) for code in labels if re.fullmatch(r"[45]\d\d", code)), None)
    kind, retryable = _classify(" ".join([*labels, words]).lower(), status)
    named = ", ".join(label for label in dict.fromkeys(labels) if not label.isdigit())
    words = words or "The server gave no reason."
    failure = Failure(f"{words} [{named}]" if named else words, kind, retryable=retryable)
    failure.status, failure.headers = status, headers or {}
    return failure


def from_sdk(error: BaseException) -> Failure:
    """Return the failure behind an exception of any provider's SDK."""
    response: Any = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        return reported(str(error), status)
    codes = [getattr(error, name, None) for name in ("status_code", "code")]
    status = next((code for code in codes if isinstance(code, int) and 300 <= code < 600), None)
    if status is not None:
        body = None
        with suppress(Exception):
            body = response.content
        headers = getattr(response, "headers", None)
        return reported(body or getattr(error, "body", None) or str(error), status, headers)
    if re.search("Connect|Timeout|Protocol|ReadError", type(error).__name__):
        cause = error.__cause__ or error
        return unreachable(cause, answering="complete message body" in str(cause))
    return reported(f"{type(error).__name__}: {error}")


def unreachable(error: BaseException, *, answering: bool) -> Failure:
    """Return the failure for a network error. `answering` says that the reply had begun."""
    name = type(error).__name__
    detail = f"{name}: {error}" if str(error) else name
    if "Timeout" in name:
        words = f"The server did not answer in time ({detail})."
        return Failure(words, ModelTimeoutError, retryable=not answering)
    if answering:
        words = f"The connection dropped before the reply was whole ({detail}). Try again."
        return Failure(words, TruncatedError)
    if name == "LocalProtocolError":  # Its text quotes the header, which may be a key.
        return Failure("A header holds a character that HTTP forbids. Check headers= and the key.")
    words = f"The server could not be reached ({detail}). Check its address, and that it runs."
    return Failure(words, retryable="CERTIFICATE" not in detail)


def _describe(body: Any) -> tuple[str, list[str]]:
    """Return an error's message, and its codes and types, however deeply they are nested."""
    if isinstance(body, list):
        found = [_describe(item) for item in body]
        return " ".join(w for w, _ in found if w), [x for _, labels in found for x in labels]
    if not isinstance(body, dict):
        return ("" if body is None or body is True else str(body)), []
    keys = ("error", "errors", "message", "detail", "msg", "metadata", "raw", "innererror")
    words, labels = _describe([body[key] for key in keys if body.get(key)])
    own = [body.get(key) for key in ("code", "type", "status", "error_type", "param")]
    labels += [str(label) for label in own if isinstance(label, str | int) and label != "error"]
    if "loc" in body:
        labels.append(str(body["loc"]))
    return words or ("" if labels or not body else json.dumps(body)), labels


def _classify(text: str, status: int | None) -> tuple[type[ModelError], bool]:
    def says(pattern: str) -> bool:
        return re.search(pattern, text) is not None

    # Gemini words a limit for the minute as OpenAI words an empty account.
    if status == 402 or says(_NO_QUOTA) or (says(_QUOTA) and not says(_TEMPORARY)):
        return AuthError, False
    if _never_fits(text) or (says(_OVERFLOW) and not says(_TEMPORARY)):
        return ContextOverflowError, False
    if says("json_validate_failed|tool_use_failed"):  # Groq checks the model's JSON itself.
        return InvalidOutputError, False
    if says(_FILTERED):
        return RefusalError, False
    if status == 401 or says(_KEY):
        return AuthError, False
    if status == 429 or says(_RATE):
        return RateLimitError, True
    if status == 403:
        return AuthError, False
    if status == 413 or says("too many (input )?tokens"):
        return ContextOverflowError, False
    if status is None:
        return ProviderError, says(_BUSY)
    return ProviderError, status in (408, 409) or (status >= 500 and status != 501)


def _never_fits(text: str) -> bool:
    """Whether one request is larger than a whole rate limit, so that waiting cannot help."""
    counts = re.search(_LIMIT_AND_REQUEST, text)
    over = counts is not None and int(counts[2]) > int(counts[1])
    return "request too large" in text or (over and "token" in text)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with suppress(KeyError, ValueError):
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0)
    return None
