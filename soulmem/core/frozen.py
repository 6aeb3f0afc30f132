"""Validates and freezes the text, times and JSON data that immutable values hold."""

import dataclasses
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NoReturn, Self

from soulmem.core.errors import UsageError

MAX_DEPTH = 100


class FrozenDict(dict[str, Any]):
    """A JSON object that cannot change. It is a dict so that every JSON encoder takes it."""

    __slots__ = ()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("This mapping is frozen. Build a new one: {**old, 'key': value}.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, Any]]]:
        return type(self), (dict(self),)


class FrozenList(tuple[Any, ...]):
    """A JSON array that cannot change, and still equals the list that it was made from."""

    __slots__ = ()
    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, tuple(other) if isinstance(other, list) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other


EMPTY: Mapping[str, Any] = FrozenDict()


def clean_text(text: object, what: str = "Text") -> str:
    """Replace NUL and lone surrogates, which can be neither sent nor stored, with U+FFFD."""
    if not isinstance(text, str):
        raise UsageError(f"{what} must be a str, not {type(text).__name__}. Convert it first.")
    if type(text) is str and text.isascii() and "\0" not in text:
        return text
    whole = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return whole.replace("\0", "\ufffd")


def optional_text(text: object, what: str) -> str | None:
    """Like `clean_text`, but accept None."""
    return None if text is None else clean_text(text, what)


def freeze(value: object, what: str, _path: tuple[object, ...] = ()) -> Any:
    """Return a deep, frozen copy of JSON data. `what` names the value in errors."""
    if len(_path) > MAX_DEPTH:
        raise UsageError(f"{what} nests over {MAX_DEPTH} levels, or contains itself. Flatten it.")
    match value:
        case None | bool():
            return value
        case str():
            return clean_text(value)
        case int():
            return int(value)
        case float() if math.isfinite(value):
            return float(value)
        case list() | tuple():
            return FrozenList(freeze(v, what, (*_path, i)) for i, v in enumerate(value))
        case Mapping():
            return FrozenDict(
                (clean_text(key, f"Each JSON key of {what}"), freeze(v, what, (*_path, key)))
                for key, v in value.items()
            )
    found = repr(value) if isinstance(value, float) else f"of type {type(value).__name__}"
    what += "".join(f"[{key!r:.100}]" for key in _path)
    raise UsageError(
        f"{what} is {found}, which is not JSON. "
        "Convert it to a str, finite number, bool, None, list or dict."
    )


def freeze_mapping(value: object, what: str) -> Mapping[str, Any]:
    """Like `freeze`, for a JSON object. None gives an empty one."""
    if value is None or value is EMPTY:
        return EMPTY
    if not isinstance(value, Mapping):
        raise UsageError(f"{what} must be a dict of JSON data, not {type(value).__name__}.")
    return freeze(value, what) or EMPTY


def thaw(value: Any) -> Any:
    """Return a deep copy of frozen data as plain dicts and lists."""
    if isinstance(value, Mapping):
        return {key: thaw(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [thaw(item) for item in value]
    return value


def utc(time: datetime | str | None, what: str = "A time") -> datetime:
    """Convert a datetime with a time zone, or its ISO text, to UTC. None gives the current time."""
    if time is None:
        return datetime.now(UTC)
    try:
        parsed = datetime.fromisoformat(time) if isinstance(time, str) else time
        if isinstance(parsed, datetime) and parsed.tzinfo is not None:
            return parsed.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise UsageError(
        f"{what} must be a datetime with a time zone, such as datetime.now(UTC), not {time!r}."
    )


def new_id(size: int = 10) -> str:
    """Return a random id of `size` bytes, in hex."""
    return os.urandom(size).hex()


def set_fields(value: object, /, **fields: object) -> None:
    """Set attributes on a frozen object while it is being built."""
    for name, field in fields.items():
        object.__setattr__(value, name, field)


def unpickle_with_defaults(value: Any, state: list[object]) -> None:
    """The `__setstate__` of a dataclass with slots that has gained fields since a release.

    Its pickle lists the fields by position, so new fields go last and need a plain default.
    """
    for index, field in enumerate(dataclasses.fields(value)):
        object.__setattr__(value, field.name, state[index] if index < len(state) else field.default)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Report data of the wrong shape as a `UsageError` that says what it should have been."""
    try:
        yield
    except UsageError:
        raise
    except KeyError as error:
        raise UsageError(f"This is not {what}: it has no {error}.") from error
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"This is not {what}: {error}.") from error
