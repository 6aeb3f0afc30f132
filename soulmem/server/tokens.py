"""Tokens for one soul. They are signed with the main token, so nothing is stored."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode

from soulmem.store import SoulInfo

_PREFIX = "soul."


def issue(main_token: str, soul: SoulInfo) -> str:
    """A soul's token. It rests on the uid, so it is void for a soul that is made anew."""
    signature = hmac.digest(main_token.encode(), f"{soul.uid}/{soul.id}".encode(), "sha256")
    return f"{_PREFIX}{_encode(soul.id.encode())}.{_encode(signature)}"


def claimed_soul(token: str) -> str | None:
    """The id of the soul that a token says it is for. Compare with `issue` to know."""
    if not token.startswith(_PREFIX):
        return None
    try:
        return urlsafe_b64decode(token.split(".")[1] + "==").decode()
    except ValueError:
        return None


def same(one: str, other: str) -> bool:
    """Compare tokens in constant time."""
    return hmac.compare_digest(one.encode(), other.encode())


def _encode(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")
