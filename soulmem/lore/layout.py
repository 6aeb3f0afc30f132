"""`Layout`: where the chosen entries stand in a prompt.

A provider caches a prompt up to its first change. So only entries that are in every prompt stand
at its start. Those that come and go stand before the user's newest message, or at their depth.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import anyio.to_thread

from soulmem.core.content import TextPart
from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory, Role
from soulmem.core.model import choose_model
from soulmem.core.step.prompt import is_passing
from soulmem.core.working_memory import WorkingMemory
from soulmem.lore.book import Lorebook, LoreEntry
from soulmem.lore.choice import choose, is_steady, spoken
from soulmem.steps.tokens import context_window_of, size_of, tokens_in

_DEFAULT_ROOM = 16_000
_DEEPEST = 10  # The messages after an entry are read again on every turn, because it moves.
_STEADY = "steady_lore"
_PASSING = "lore"  # It is one of `PASSING_STEPS`.


@dataclass(frozen=True, slots=True)
class Layout:
    """The `entries` for one point of a conversation, whose prompts may take `room` tokens."""

    entries: Sequence[LoreEntry]
    room: int
    said_ids: frozenset[str]

    @classmethod
    async def of(cls, books: Sequence[Lorebook], memory: WorkingMemory, room: int | None) -> Self:
        """Choose the entries. The default room is half of the model's context, up to 16,000."""
        if room is None:
            room = _DEFAULT_ROOM
            with suppress(UsageError):  # A process that calls no model need not have one.
                window = await context_window_of(choose_model(memory.model))
                room = min(room, window // 2) if window else room
        entries = await anyio.to_thread.run_sync(choose, books, memory, room)
        return cls(entries, room, frozenset(record.id for record in spoken(memory)))

    @property
    def opening(self) -> str:
        """The text that goes before the blocks. `arrange` leaves it out."""
        return _joined(self._steady("before"))

    def for_request(self, records: tuple[Memory, ...]) -> tuple[Memory, ...]:
        """Return a request's records with all the entries.

        A request that does not continue the conversation, such as one for a summary, gets none.
        """
        if self.said_ids and self.said_ids.isdisjoint(r.id for r in reversed(records)):
            return records
        if opening := self.opening:
            if _has_system_prompt(records):
                own = records[0].content
                text = f"{opening}\n\n{own}" if isinstance(own, str) else (TextPart(opening), *own)
                records = (records[0].replace(content=text), *records[1:])
            else:
                records = (Memory(Role.SYSTEM, opening), *records)
        return self.arrange(records)

    def arrange(self, records: tuple[Memory, ...], region: str | None = None) -> tuple[Memory, ...]:
        """Return the records with the entries among them, apart from the `opening`."""
        added: dict[int, list[Memory]] = defaultdict(list)

        def add(place: int, text: str, step: str) -> None:
            if text:
                added[place].append(Memory(Role.SYSTEM, text, region=region, step=step))

        leads = _has_system_prompt(records)
        add(int(leads), _joined(self._steady("after")), _STEADY)
        add(int(leads), _joined(self._examples_that_fit(records)), _STEADY)

        said = [place for place, record in enumerate(records) if record.id in self.said_ids]
        end = said[-1] + 1 if said else len(records)
        passing = [e for e in self.entries if not is_steady(e) and e.position != "depth"]
        if text := _joined(sorted(passing, key=lambda entry: entry.position != "before")):
            asked = said and records[said[-1]].role is Role.USER
            add(said[-1] if asked else end, _tagged("background", text), _PASSING)
        for entry in self.entries:
            if entry.position == "depth":
                depth = min(entry.depth, _DEEPEST, len(said))
                add(said[-depth] if depth else end, _tagged("note", entry.content), _PASSING)
        arranged = list(records)
        for place in sorted(added, reverse=True):
            arranged[place:place] = added[place]
        return tuple(arranged)

    def _steady(self, position: str) -> list[LoreEntry]:
        return [entry for entry in self.entries if entry.position == position and is_steady(entry)]

    def _examples_that_fit(self, records: Sequence[Memory]) -> Iterable[LoreEntry]:
        examples = self._steady("examples")
        left = self.room - size_of(records) if examples else 0
        return [entry for entry in examples if (left := left - tokens_in(entry.content)) >= 0]


def _has_system_prompt(records: Sequence[Memory]) -> bool:
    return bool(records) and records[0].role is Role.SYSTEM and not is_passing(records[0])


def _tagged(tag: str, text: str) -> str:
    """Set text apart, since many servers can only send it inside the user's message."""
    return f"<{tag}>\n{text}\n</{tag}>"


def _joined(entries: Iterable[LoreEntry]) -> str:
    return "\n\n".join(entry.content for entry in entries)
