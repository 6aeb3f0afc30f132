"""Keeps keys out of errors and recordings."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from soulmem.core.errors import UsageError

_SECRET_NAME = re.compile("auth|key|token|secret|cookie|password|signature", re.IGNORECASE)


def redact(text: str, secrets: Iterable[str]) -> str:
    """Return the text without the given secrets, or anything shaped like a provider's key."""
    for secret in secrets:
        for word in secret.split():
            if len(word) >= 8:  # Anything shorter is a placeholder, and may be an ordinary word.
                text = text.replace(word, "[redacted]")
    return re.sub(r"\b(sk-|gsk_|xai-|AIza)[\w*-]{20,}", "[redacted]", text)


def secret_headers(headers: Mapping[str, object]) -> list[str]:
    """Return the values whose names suggest a credential."""
    return [v for name, v in headers.items() if isinstance(v, str) and _SECRET_NAME.search(name)]


def credentials(sdk_client: Any, headers: Mapping[str, str]) -> list[str]:
    """Return the secrets that a request carries, which a server may quote in an error."""
    found = secret_headers({"api_key": getattr(sdk_client, "api_key", None), **headers})
    for name in ("default_headers", "auth_headers"):
        with suppress(Exception):  # Each SDK has its own attributes.
            found += secret_headers(getattr(sdk_client, name))
    return found


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Refuse a header that HTTP forbids. The HTTP library's own error would quote its value."""
    for name, value in headers.items():
        if not (isinstance(value, str) and value.isascii() and value.isprintable()):
            raise UsageError(f"The header {name!r} must be one line of ASCII text. Encode it.")
    return dict(headers)


def checked_key(key: object) -> str | None:
    """Return a key without the white space around it. Refuse one that cannot go in a header."""
    if key is None:
        return None
    if not isinstance(key, str) or not (key.isascii() and key.strip().isprintable()):
        raise UsageError("The API key must be one line of ASCII text. Copy it again.")
    return key.strip()


def custom_header_names(prefix: str) -> list[str]:
    """Return the headers that an SDK adds from `<prefix>_CUSTOM_HEADERS`, but for Authorization."""
    lines = os.environ.get(f"{prefix}_CUSTOM_HEADERS", "").splitlines()
    names = [line.partition(":")[0].strip() for line in lines if ":" in line]
    return [name for name in names if name.lower() != "authorization"]
