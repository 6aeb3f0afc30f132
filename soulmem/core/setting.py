"""`Setting`: what a soul's turn adds to every request and record that is made while it runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any


@dataclass(frozen=True, slots=True)
class Setting:
    """Text that is sent and never stored, and `stamp`, which dates a new record given its id."""

    instructions: str = ""
    time_note: str = ""
    stamp: Callable[[str], datetime] = lambda _: datetime.now(UTC)
    with_lore: Callable[[tuple[Any, ...]], tuple[Any, ...]] = tuple  # Takes a request's records.


_OUTSIDE_A_TURN = Setting()
_current = ContextVar("soulmem_setting", default=_OUTSIDE_A_TURN)
current_setting = _current.get


@contextmanager
def use_setting(setting: Setting) -> Iterator[None]:
    """Apply a setting to every step and record inside the block, in place of any outer one."""
    token = _current.set(setting)
    try:
        yield
    finally:
        _current.reset(token)
