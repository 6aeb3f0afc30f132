"""Checks for arguments. Each returns the value, or raises a `UsageError` that names it."""

from collections.abc import Collection
from typing import TypeVar

from soulmem.core.errors import UsageError

T = TypeVar("T")


def check_count(name: str, value: T, *, least: int = 1, optional: bool = False) -> T:
    """Require a whole number of at least `least`. With `optional`, None is accepted too."""
    valid = isinstance(value, int) and value >= least
    return _checked(name, value, valid, f"a whole number, {least:,} or more", optional)


def check_number(name: str, value: T, *, optional: bool = False) -> T:
    """Require a number that is not negative."""
    valid = isinstance(value, int | float) and value >= 0
    return _checked(name, value, valid, "a number, 0 or more", optional)


def check_seconds(name: str, value: T, *, optional: bool = False) -> T:
    """Require a duration above zero."""
    valid = isinstance(value, int | float) and value > 0
    return _checked(name, value, valid, "a number of seconds above 0", optional)


def check_choice(name: str, value: T, choices: Collection[object]) -> T:
    """Require one of a few values."""
    wanted = f"one of {', '.join(map(repr, choices))}"
    return _checked(name, value, value in tuple(choices), wanted, optional=False)


def _checked(name: str, value: T, valid: bool, wanted: str, optional: bool) -> T:
    if valid or (optional and value is None):
        return value
    raise UsageError(f"{name} must be {wanted}{', or None' * optional}, not {value!r:.80}.")
