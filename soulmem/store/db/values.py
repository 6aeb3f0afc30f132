"""Converts JSON data and times to and from the form in which they are stored."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

from soulmem.core.errors import StoreError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)
_MICROSECOND = timedelta(microseconds=1)


def encode(data: object) -> str:
    """Return data as compact JSON text."""
    return _ENCODER.encode(data)


def decode(text: str) -> Any:
    """Parse stored JSON text. Raises `StoreError` if it is damaged."""
    try:
        return json.loads(text)
    except (TypeError, ValueError) as error:
        raise StoreError(f"The store is damaged ({error}). Restore it from a backup.") from error


def to_micros(time: datetime) -> int:
    """Return a time as microseconds since 1970."""
    return (time - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    """Return the UTC time that is this many microseconds after the start of 1970."""
    return _EPOCH + micros * _MICROSECOND
