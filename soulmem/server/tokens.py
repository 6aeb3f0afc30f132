"""Tokens for one soul. They are signed with the main token, and are not stored."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode

from soulmem.store import SoulInfo

_PREFIX = "soul."


def issue(main_token: str, soul: SoulInfo) -> str:
    """Return a soul's token. It signs the uid, so it does not fit a new soul with the same id."""
    version = f"{soul.token_version}:" if soul.token_version else ""
    signed = f"{version}{soul.uid}/{soul.id}"
    signature = hmac.digest(main_token.encode(), signed.encode(), "sha256")
    return f"{_PREFIX}{_encode(soul.id.encode())}.{_encode(signature)}"


def claimed_soul(token: str) -> str | None:
    """Return the soul id in a token, unverified. To verify it, compare the token with `issue`."""
    if not token.startswith(_PREFIX):
        return None
    try:
        return urlsafe_b64decode(token.split(".")[1] + "==").decode()
    except ValueError:
        return None


def equal(one: str, other: str) -> bool:
    """Compare tokens in constant time."""
    return hmac.compare_digest(one.encode(), other.encode())


def _encode(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")
