"""Reads the headers in which a front end names its user, its chat and its task."""

import json
from base64 import urlsafe_b64decode
from collections.abc import Mapping

from soulmem.server.access import Caller
from soulmem.server.errors import ApiError
from soulmem.store.ids import check_id

DEFAULT_SOUL = "default"

_USER_ID = "X-OpenWebUI-User-Id"
_USER_JWT = "X-OpenWebUI-User-Jwt"

_NO_CHAT = ("", "new", "null", "undefined")  # A chat may have no id yet at its first message.
_SHARED_CHATS = ("temporary:", "local:", "channel:")  # Open WebUI uses these for several chats.


def pick_soul(caller: Caller, user: str | None, headers: Mapping[str, str]) -> str:
    """Return the id of the soul that a request is for, or raise a 400 or 403 error.

    A forwarded id comes before the body's `user`, which a front end may let its users set.
    """
    if caller.soul is not None:
        caller.check_access(user or caller.soul.id)
        return caller.soul.id
    if soul_id := _forwarded_user(headers) or user:
        return soul_id
    if _USER_ID in headers:  # The default soul would be shared with everyone else who has no id.
        raise ApiError(400, "invalid_request", f"{_USER_ID} is empty. Send the user's id in it.")
    return DEFAULT_SOUL


def chat_id(headers: Mapping[str, str]) -> str | None:
    """Return the id of the front end's chat, if it sent one that belongs to that chat alone."""
    id = _value(headers, "X-OpenWebUI-Chat-Id") or _value(headers, "X-Chat-Id")
    if id in _NO_CHAT or id.startswith(_SHARED_CHATS):
        return None
    return check_id(id, "A chat's id")


def named_task(headers: Mapping[str, str]) -> str | None:
    """Return the front end's name for its own request, "" for a user's, or None if it is silent."""
    task = headers.get("X-OpenWebUI-Task")
    return None if task is None or task.startswith("{{") else task


def marks_first_message(headers: Mapping[str, str]) -> bool:
    """Return True if the front end says that no message comes before this one in its chat."""
    has_id = bool(_value(headers, "X-OpenWebUI-User-Message-Id"))
    return has_id and headers.get("X-OpenWebUI-User-Message-Parent-Id") == ""


def _value(headers: Mapping[str, str], name: str) -> str:
    """Return a header, or "" if it is a placeholder that the front end did not fill in."""
    value = headers.get(name, "").strip()
    return "" if value.startswith("{{") else value


def _forwarded_user(headers: Mapping[str, str]) -> str:
    if _USER_JWT not in headers:
        return _value(headers, _USER_ID)
    # The signature is not checked, because this caller is allowed to name any soul.
    try:
        claims = json.loads(urlsafe_b64decode(headers[_USER_JWT].split(".")[1] + "=="))
        return check_id(claims["sub"], "A forwarded user's id")
    except (LookupError, TypeError, ValueError, RecursionError):
        message = f"{_USER_JWT} names no user. Send a JWT that has `sub`, or send {_USER_ID}."
        raise ApiError(400, "invalid_request", message) from None
