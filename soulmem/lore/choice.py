"""Chooses the entries of a lorebook that belong in the next prompt."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from random import Random

from soulmem.core.memory import Memory, Role
from soulmem.core.working_memory import WorkingMemory
from soulmem.lore.book import Lorebook, LoreEntry
from soulmem.lore.keys import Searched, TimeLimit
from soulmem.lore.macros import DEFAULT_USER, Macros
from soulmem.steps.tokens import clip_middle, tokens_in

_MOST_ROUNDS = 10
_SEARCHED_TOKENS = 10_000  # Of a longer text, only the start and the end are searched.


def spoken(memory: WorkingMemory) -> list[Memory]:
    """Return the records of what the two sides said."""
    said = (r for r in memory if r.role in (Role.USER, Role.ASSISTANT) and r.region is None)
    return [r for r in said if not r.tool_calls and r.step != "internal_monologue"]


def is_steady(entry: LoreEntry) -> bool:
    """Return True if an entry is in every prompt."""
    return entry.constant and entry.probability >= 100


def choose(books: Sequence[Lorebook], memory: WorkingMemory, room: int) -> list[LoreEntry]:
    """Return the entries for this point of a conversation, in order and with macros filled in.

    `room` is the tokens that a whole prompt may take.
    """
    said, limit = spoken(memory), TimeLimit()
    user = next((r.name for r in said if r.role is Role.USER and r.name), DEFAULT_USER)
    # Chance depends on the conversation alone, so that a retry or a replay gets the same prompt.
    seed = f"{len(said)} {said[-1].text[:200] if said else ''}"
    chosen: dict[str, LoreEntry] = {}
    for book in books:
        macros = Macros(book.char or memory.soul_name, book.user or user, seed=seed)
        triggered = _triggered(book, said, macros, limit)
        filled = [
            _filled(e, macros) for e in triggered if "{{" not in e.content or not limit.is_over()
        ]
        for entry in _within_budget([e for e in filled if e.content], book.token_budget, room):
            chosen.setdefault(entry.content, entry)
    return sorted(chosen.values(), key=lambda entry: entry.order)


def _triggered(
    book: Lorebook, said: Sequence[Memory], macros: Macros, limit: TimeLimit
) -> list[LoreEntry]:
    """Return the entries that the messages trigger, and after them, any that those trigger."""
    for_keys = replace(macros, for_keys=True)

    @cache
    def searched(depth: int, lore: str) -> Searched:
        text = "\n".join(record.text for record in said[max(len(said) - depth, 0) :])
        return Searched(f"{clip_middle(text, _SEARCHED_TOKENS)}\n{lore}", limit)

    def is_triggered(place: int, entry: LoreEntry, lore: str) -> bool:
        depth = book.scan_depth if entry.scan_depth is None else entry.scan_depth
        if not (entry.constant or _has_keys(entry, searched(min(depth, len(said)), lore), macros)):
            return False
        return entry.probability >= 100 or (
            Random(f"{place} {macros.seed}").random() * 100 < entry.probability
        )

    waiting, found, lore = dict(enumerate(book.entries)), list[int](), ""
    for _ in range(_MOST_ROUNDS):
        new = [place for place, entry in waiting.items() if is_triggered(place, entry, lore)]
        found += new
        entries = [waiting.pop(place) for place in new]
        sources = [e.content for e in entries if book.recursive and not e.prevent_recursion]
        if not (more := [for_keys.fill(text) for text in sources if not limit.is_over()]):
            break
        lore = clip_middle("\n".join([lore, *more]), _SEARCHED_TOKENS)
        waiting = {place: e for place, e in waiting.items() if not e.exclude_recursion}
    return [book.entries[place] for place in found]


def _has_keys(entry: LoreEntry, text: Searched, macros: Macros) -> bool:
    def has(key: str) -> bool:
        key = macros.fill(key) if "{{" in key or "<" in key else key
        return text.has(key, case_sensitive=entry.case_sensitive, whole_words=entry.whole_words)

    if not any(map(has, entry.keys)):
        return False
    if not (found := list(map(has, entry.secondary_keys))):
        return True
    results = {"any": any(found), "not all": not all(found), "none": not any(found)}
    return results.get(entry.logic, all(found))


def _filled(entry: LoreEntry, macros: Macros) -> LoreEntry:
    if is_steady(entry) and entry.position != "depth":  # It leads the prompt, so it may not vary.
        macros = replace(macros, seed="")
    return replace(entry, content=macros.fill(entry.content).strip())


def _within_budget(entries: list[LoreEntry], budget: int | None, room: int) -> list[LoreEntry]:
    """Drop the entries of lowest priority. Without a budget, triggered ones get a quarter of room.

    Steady entries are served first, so that a triggered one never changes the prompt's start.
    """

    def rank(entry: LoreEntry) -> float:
        return entry.order if entry.priority is None else entry.priority

    kept = {id(entry) for entry in entries if entry.ignore_budget}
    left = min(budget or room, room)
    for steady in (True, False):
        left = whole = left if steady or budget else min(left, room // 4)
        counted = (e for e in entries if is_steady(e) == steady and not e.ignore_budget)
        for entry in sorted(counted, key=rank, reverse=True):
            if (size := tokens_in(entry.content)) <= left:
                kept.add(id(entry))
                left -= size
            elif size <= whole:  # One that could never fit does not shut the others out.
                break
    return [entry for entry in entries if id(entry) in kept]
