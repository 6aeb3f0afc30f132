"""Reads a lorebook: a card's `character_book`, a lone V3 book, or SillyTavern's world info."""

import re
from dataclasses import replace
from typing import get_args

from soulmem.core.errors import UsageError
from soulmem.formats.characters.definition import within
from soulmem.formats.files.fields import Fields
from soulmem.lore.book import Logic, Lorebook, LoreEntry, Position
from soulmem.lore.keys import is_pattern

MOST_ENTRIES = 20_000

_DECORATORS = re.compile(r"(?:@@.*\n*)*")
_BEFORE = ("0", "before_char", "before_char_defs", "before_desc")
_AT_DEPTH = ("2", "3", "4", "at_depth")  # 2 and 3 flank the author's note, which has a depth.
_DEFAULT_DEPTH = 4


def read_lorebook(book: Fields) -> Lorebook:
    """Return the entries that are switched on. World info gets SillyTavern's default settings."""
    given = book.objects("entries")
    if len(given) > MOST_ENTRIES:
        raise UsageError(f"The lorebook is over the limit of {MOST_ENTRIES:,} entries.")
    is_world_info = any("key" in entry.data for entry in given)
    depth = book.count("scan_depth", "scanDepth")
    return Lorebook(
        [entry for fields in given if (entry := _entry(fields))],
        scan_depth=2 if depth is None else depth,
        token_budget=book.count("token_budget", "tokenBudget") or None,
        recursive=book.flag("recursive_scanning", "recursiveScanning", default=is_world_info),
    )


def _entry(given: Fields) -> LoreEntry | None:
    # SillyTavern keeps its own settings under `extensions`, with the more exact position.
    entry = given | given.object("extensions")
    text = within(given.text("content"), "A lorebook entry")
    content = _DECORATORS.sub("", text, count=1)
    if not (content and given.flag("enabled", default=True)) or given.flag("disable"):
        return None
    position = entry.text("position").lower()
    depth = entry.count("depth") if position not in ("2", "3") else None
    order, probability = entry.number("insertion_order", "order"), entry.count("probability")
    logic, logics = entry.count("selectiveLogic", "selective_logic") or 0, get_args(Logic)
    is_selective = entry.flag("selective", default="key" in given.data)
    by_chance = probability is not None and entry.flag("useProbability", default=True)
    read = LoreEntry(
        content,
        _keys(entry, "keys", "key"),
        secondary_keys=_keys(entry, "secondary_keys", "keysecondary") if is_selective else (),
        logic=logics[logic if logic < len(logics) else 0],
        constant=entry.flag("constant"),
        order=100 if order is None else order,
        priority=entry.number("priority"),
        position=_position(position),
        depth=_DEFAULT_DEPTH if depth is None else depth,
        case_sensitive=entry.flag("case_sensitive", "caseSensitive"),
        whole_words=entry.flag("match_whole_words", "matchWholeWords", default=True),
        scan_depth=entry.count("scan_depth", "scanDepth"),
        exclude_recursion=entry.flag("exclude_recursion", "excludeRecursion"),
        prevent_recursion=entry.flag("prevent_recursion", "preventRecursion"),
        probability=(probability or 0) if by_chance else 100,
        ignore_budget=entry.flag("ignore_budget", "ignoreBudget"),
    )
    for line in text.removesuffix(content).splitlines():
        read = _decorated(read, line)
    return read


def _keys(entry: Fields, *names: str) -> list[str]:
    keys = entry.texts(*names)
    is_typed_list = isinstance(entry.get(*names), str) and keys and not is_pattern(keys[0])
    return keys[0].split(",") if is_typed_list else keys


def _position(name: str) -> Position:
    return "before" if name in _BEFORE else "depth" if name in _AT_DEPTH else "after"


def _decorated(entry: LoreEntry, line: str) -> LoreEntry:
    """Apply a V3 setting such as "@@depth 4". One that is unknown or malformed changes nothing."""
    name, _, value = line.lstrip("@").strip().partition(" ")
    number = int(value) if re.fullmatch(r"\s*[0-9]{1,9}", value) else None
    match name:
        case "depth" if number is not None:
            return replace(entry, position="depth", depth=number)
        case "scan_depth" if number is not None:
            return replace(entry, scan_depth=number)
        case "position":
            return replace(entry, position=_position(value.strip()))
        case "activate":
            return replace(entry, constant=True)
        case "dont_activate":
            return replace(entry, constant=False, keys=())
        case "additional_keys" | "exclude_keys" if not entry.secondary_keys:
            logic: Logic = "any" if name == "additional_keys" else "none"
            return replace(entry, secondary_keys=value.split(","), logic=logic)
    return entry
