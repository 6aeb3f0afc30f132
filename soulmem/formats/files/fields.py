"""`Fields`: reads a JSON object that another program wrote."""

import math
import re
from collections.abc import Mapping
from typing import Any, Self

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text
from soulmem.formats.files.file import unix_newlines

_FLAGS = {"true": True, "1": True, "false": False, "0": False}


def one_line(name: str) -> str:
    """Return a name with each run of white space and control characters as one space."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", name).strip()


class Fields:
    """An object whose fields may be absent, null or empty, which all mean the same.

    Each method takes one or more names, and reads the first that has a value. A value of the wrong
    type raises a `UsageError`, which names the field and does not quote the value.
    """

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = data

    def __bool__(self) -> bool:
        return bool(self.data)

    def __or__(self, other: Self) -> Self:
        """Return both objects' fields. Where `other` has one that is not null, it wins."""
        return type(self)({**self.data, **{k: v for k, v in other.data.items() if v is not None}})

    def get(self, *names: str) -> Any:
        """Return a value of any type, or None."""
        for name in names:
            if (value := self.data.get(name)) not in (None, "", [], {}):
                return value
        return None

    def text(self, *names: str) -> str:
        """Return text without the space around it, or ""."""
        return self._as_text(self.get(*names), names)

    def texts(self, *names: str) -> list[str]:
        """Return the texts in a list that are not empty. A lone text counts as a list of one."""
        value = self.get(*names)
        values = value if isinstance(value, list) else [value]
        return [text for each in values if (text := self._as_text(each, names))]

    def number(self, *names: str) -> float | None:
        """Return a number, which may be written as text, or None."""
        if (value := self.get(*names)) is None:
            return None
        try:
            if math.isfinite(number := float(value)):
                return number
        except (TypeError, ValueError, OverflowError):
            pass
        raise self._wrong(names, "a number")

    def count(self, *names: str) -> int | None:
        """Return a whole number that is not negative, or None."""
        return None if (number := self.number(*names)) is None else max(int(number), 0)

    def flag(self, *names: str, default: bool = False) -> bool:
        """Return true or false, which may be written as text or as 1 or 0."""
        if (value := self.get(*names)) is None:
            return default
        if (flag := _FLAGS.get(str(value).strip().lower())) is None:
            raise self._wrong(names, "true or false")
        return flag

    def object(self, *names: str) -> "Fields":
        """Return an object, which is empty if there is none."""
        if not isinstance(value := self.get(*names) or {}, dict):
            raise self._wrong(names, "an object")
        return Fields(value)

    def objects(self, *names: str) -> "list[Fields]":
        """Return the objects in a list, or those that are an object's values."""
        value = self.get(*names) or []
        values = list(value.values()) if isinstance(value, dict) else value
        if not isinstance(values, list) or not all(isinstance(v, dict | None) for v in values):
            raise self._wrong(names, "a list of objects")
        return [Fields(each) for each in values if each]

    def _as_text(self, value: Any, names: tuple[str, ...]) -> str:
        if isinstance(value, dict | list | bool):
            raise self._wrong(names, "text")
        return "" if value is None else unix_newlines(clean_text(str(value))).strip()

    def _wrong(self, names: tuple[str, ...], wanted: str) -> UsageError:
        name = next(name for name in names if self.get(name) is not None)
        return UsageError(f'"{name}" should be {wanted}. Correct it, or export the file again.')
