"""Differences between JSON documents, and between lists of record numbers.

A document's delta is `["set", value]`, `["splice", start, stop, items_or_text]`,
`["keys", {key: delta}, [removed]]` or `["items", [[index, delta]]]`.
A list's delta is a series of ranges, each `["keep", start, stop]` of the old list's places or
`["add", start, stop]` of numbers.
"""

from collections.abc import Sequence
from typing import Any

Delta = list[Any]


def diff(old: Any, new: Any) -> Delta | None:
    """Return the delta that turns `old` into `new`, or None if they are the same."""
    if _same(old, new):
        return None
    if isinstance(old, dict) and isinstance(new, dict):
        changes = {k: diff(old[k], v) if k in old else ["set", v] for k, v in new.items()}
        removed = [key for key in old if key not in new]
        if list(new) == [key for key in old | new if key in new]:  # Else the order would be lost.
            return ["keys", {key: change for key, change in changes.items() if change}, removed]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return ["items", [[i, d] for i, d in enumerate(map(diff, old, new)) if d]]
    elif isinstance(old, list | str) and type(old) is type(new):
        start, end = common_ends(old, new)
        if start + end > (16 if isinstance(new, str) else 0):
            return ["splice", start, len(old) - end, new[start : len(new) - end]]
    return ["set", new]


def patch(old: Any, delta: Delta | None, *, in_place: bool = False) -> Any:
    """Apply a delta. `in_place` saves copying `old`, and may change it and the values set in it."""
    match delta:
        case None:
            return old
        case ["set", value]:
            return value
        case ["splice", start, stop, list(items)] if in_place:
            old[start:stop] = items
            return old
        case ["splice", start, stop, new]:
            return old[:start] + new + old[stop:]
        case ["keys", changes, removed]:
            new = old if in_place else {**old}
            for key in removed:
                new.pop(key, None)
            for key, change in changes.items():
                new[key] = patch(new.get(key), change, in_place=in_place)
            return new
        case ["items", changes]:
            new = old if in_place else [*old]
            for index, change in changes:
                new[index] = patch(new[index], change, in_place=in_place)
            return new
    raise ValueError(f"{delta!r:.60} is not a delta")


def diff_numbers(old: tuple[int, ...], new: tuple[int, ...]) -> Delta:
    """Return the ranges that build `new`, reusing parts of `old` where possible."""
    ranges: Delta = []
    places: dict[int, int] = {}
    if old and new[: len(old)] == old:
        ranges, new = [["keep", 0, len(old)]], new[len(old) :]
    else:
        places = {number: place for place, number in enumerate(old)}
    for number in new:
        kind, at = ("keep", places[number]) if number in places else ("add", number)
        if ranges and ranges[-1][0] == kind and ranges[-1][2] == at:
            ranges[-1][2] += 1
        else:
            ranges.append([kind, at, at + 1])
    return ranges


def patch_numbers(numbers: list[int], ranges: Delta) -> list[int]:
    """Apply ranges. The list that is passed in may be changed in place."""
    new: list[int] = []
    if ranges[:1] == [["keep", 0, len(numbers)]]:
        new, ranges = numbers, ranges[1:]
    for kind, start, stop in ranges:
        new += numbers[start:stop] if kind == "keep" else range(start, stop)
    return new


def common_ends(old: Sequence[Any], new: Sequence[Any]) -> tuple[int, int]:
    """Return the lengths of two sequences' common prefix and common suffix. They do not overlap."""
    start = _common(old, new)
    return start, _common(old[start:][::-1], new[start:][::-1])


def _same(old: Any, new: Any) -> bool:
    if old is new or old != new:
        return old is new
    return isinstance(old, str) or repr(old) == repr(new)  # 1 == True, and keys have an order.


def _common(old: Sequence[Any], new: Sequence[Any]) -> int:
    """Return the length of two sequences' common prefix."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if _same(old[low:middle], new[low:middle]) else (low, middle - 1)
    return low
