"""Keeps keys out of errors and recordings."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from soulmem.core.errors import UsageError

_SECRET_NAME = re.compile("auth|key|token|secret|cookie|password|signature", re.IGNORECASE)


def redact(text: str, secrets: Iterable[str]) -> str:
    """Text without the given secrets, or anything shaped like a provider's key."""
    for secret in secrets:
        for word in secret.split():
            if len(word) >= 8:  # Anything shorter is a placeholder, and may be an ordinary word.
                text = text.replace(word, "[redacted]")
    return re.sub(r"\b(sk-|gsk_|xai-|AIza)[\w*-]{20,}", "[redacted]", text)


def secret_headers(headers: Mapping[str, object]) -> list[str]:
    """The values whose names suggest a credential."""
    return [v for name, v in headers.items() if isinstance(v, str) and _SECRET_NAME.search(name)]


def credentials(sdk_client: Any, headers: Mapping[str, str]) -> list[str]:
    """The secrets that a request carries, which a server may quote in an error."""
    found = secret_headers({"api_key": getattr(sdk_client, "api_key", None), **headers})
    for name in ("default_headers", "auth_headers"):
        with suppress(Exception):  # Each SDK has its own attributes.
            found += secret_headers(getattr(sdk_client, name))
    return found


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Headers that HTTP allows. The HTTP library's own complaint would quote the value."""
    for name, value in headers.items():
        if not (isinstance(value, str) and value.isascii() and value.isprintable()):
            raise UsageError(f"The header {name!r} must be one line of ASCII text. Encode it.")
    return dict(headers)
