"""`WorkingMemory`: a soul's records and blocks as one immutable value."""

from __future__ import annotations

import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self, overload

from soulmem.concurrency import map_concurrently
from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import UsageError
from soulmem.core.frozen import EMPTY, clean_text, reading, set_fields
from soulmem.core.memory import Memory, MemoryLike, Role, to_memory
from soulmem.core.model import Model, Usage, check_model
from soulmem.core.outbox import LogEntry
from soulmem.core.support import regions, views
from soulmem.core.support.pins import Pins
from soulmem.core.support.pydantic_field import DictField

if TYPE_CHECKING:
    from builtins import slice as Slice

    from rich.table import Table

FORMAT = 1


@dataclass(frozen=True, init=False, repr=False)
class WorkingMemory(Sequence[Memory], DictField):
    """An immutable sequence of records, together with a soul's blocks, model and usage.

    Every method returns a new value that shares the unchanged records. Equality ignores the
    model and usage; JSON and pickle leave the model out.
    """

    soul_name: str
    memories: tuple[Memory, ...]
    blocks: CoreMemory
    regional_order: tuple[str, ...]
    outbox: tuple[LogEntry, ...]
    model: Model | str | None = field(compare=False)
    usage: Usage = field(compare=False)
    # Not fields: `track_dropped` and `with_pins` set them on an instance, and copies inherit them.
    _dropped: ClassVar[tuple[Memory, ...] | None] = None
    _pins: ClassVar[Pins] = EMPTY

    def __init__(
        self,
        soul_name: str,
        memories: Iterable[MemoryLike] = (),
        *,
        blocks: CoreMemory | None = None,
        model: Model | str | None = None,
    ) -> None:
        check_model(model)
        set_fields(
            self,
            soul_name=_checked_name(soul_name),
            memories=_to_records(memories),
            blocks=_checked_blocks(blocks),
            regional_order=(),
            outbox=(),
            model=model,
            usage=Usage(),
        )

    @overload
    def __getitem__(self, index: int) -> Memory: ...
    @overload
    def __getitem__(self, index: Slice) -> Self: ...
    def __getitem__(self, index: int | Slice) -> Memory | Self:
        found = self.memories[index]
        return found if isinstance(found, Memory) else self._with_records(found)

    def __len__(self) -> int:
        return len(self.memories)

    def __iter__(self) -> Iterator[Memory]:
        return iter(self.memories)

    def __add__(self, other: Iterable[MemoryLike]) -> Self:
        return self.concat(other)

    def with_memory(self, memory: MemoryLike) -> Self:
        """Add a record at the end of the memory, or at the end of its region if it has one."""
        return self._with_records(regions.add(self.memories, to_memory(memory)))

    def with_monologue(self, text: str) -> Self:
        """Add an assistant record with exactly this text."""
        return self.with_memory(Memory(Role.ASSISTANT, text))

    def slice(self, start: int, stop: int | None = None) -> Self:
        """Return `memory[start:stop]`."""
        return self[start:stop]

    def splice(self, start: int, count: int, *new: MemoryLike) -> Self:
        """Replace `count` records, from index `start` on, with `new`."""
        if count < 0:
            raise UsageError(f"splice cannot remove {count} records. Use 0 to only insert.")
        head = self.memories[:start]
        return self._with_records((*head, *_to_records(new), *self.memories[len(head) + count :]))

    def map(self, function: Callable[[Memory], MemoryLike]) -> Self:
        """Replace each record with what `function` returns for it."""
        _refuse_async(function)
        return self.replace(function(record) for record in self)

    async def async_map(self, function: Callable[[Memory], Awaitable[MemoryLike]]) -> Self:
        """Like `map`, with an async function that runs on all records concurrently."""
        return self.replace(await map_concurrently(function, self))

    def filter(self, keep: Callable[[Memory], object]) -> Self:
        """Keep the records for which `keep` returns true."""
        _refuse_async(keep)
        return self._with_records(tuple(record for record in self if keep(record)))

    def find(self, matches: Callable[[Memory], object]) -> Memory | None:
        """Return the first record for which `matches` returns true, or None."""
        _refuse_async(matches)
        return next((record for record in self if matches(record)), None)

    def concat(self, other: MemoryLike | Iterable[MemoryLike]) -> Self:
        """Append other records. The blocks, model and usage stay those of this memory."""
        return self._with_records(self.memories + _to_records(other))

    def prepend(self, other: MemoryLike | Iterable[MemoryLike]) -> Self:
        """Put other records first. The blocks, model and usage stay those of this memory."""
        return self._with_records(_to_records(other) + self.memories)

    def replace(self, memories: Iterable[MemoryLike]) -> Self:
        """Replace all the records."""
        return self._with_records(_to_records(memories))

    def with_region(self, name: str, *memories: MemoryLike) -> Self:
        """Replace a region in place. A new region goes before the first record without one."""
        (name,) = _region_names([name])
        new = tuple(
            record if regions.region_of(record) == name else record.replace(region=name)
            for record in _to_records(memories)
        )
        return self._with_records(regions.replace_region(self.memories, name, new))

    def without_regions(self, *names: str) -> Self:
        """Remove the records of these regions. "default" means those that have no region."""
        dropped = _region_names(names)
        return self.filter(lambda record: regions.region_of(record) not in dropped)

    def with_only_regions(self, *names: str) -> Self:
        """Keep only the records of these regions."""
        kept = _region_names(names)
        return self.filter(lambda record: regions.region_of(record) in kept)

    def order_regions(self, *names: str) -> Self:
        """Sort the regions once. Those that are not named go last."""
        return self._with(memories=regions.ordered(self.memories, _region_names(names)))

    def with_regional_order(self, *names: str) -> Self:
        """Keep the regions in this order from now on."""
        return self._with(regional_order=_region_names(names))._with_records(self.memories)

    def with_model(self, model: Model | str | None) -> Self:
        """Use another model for the steps that follow."""
        check_model(model)
        return self._with(model=model)

    def with_blocks(self, blocks: CoreMemory | None) -> Self:
        """Replace the core memory."""
        return self._with(blocks=_checked_blocks(blocks))

    def with_usage(self, usage: Usage) -> Self:
        """Set the usage so far, for example to count the calls of a discarded fork."""
        return self._with(usage=usage)

    def with_log_entry(self, entry: LogEntry) -> Self:
        """Add an entry to the `outbox`. It is logged when a turn commits this memory."""
        if not isinstance(entry, LogEntry):
            raise UsageError(f"Expected a LogEntry(type, text), not {type(entry).__name__}.")
        return self._with(outbox=(*self.outbox, entry))

    def to_messages(self) -> list[dict[str, Any]]:
        """Return the records as OpenAI chat messages."""
        return [record.to_message() for record in self]

    @classmethod
    def from_messages(cls, soul_name: str, messages: Iterable[Mapping[str, Any]]) -> Self:
        """Build a memory from OpenAI chat messages."""
        return cls(soul_name, [Memory.from_message(message) for message in messages])

    def to_dict(self) -> dict[str, Any]:
        """Return everything except the model as JSON data."""
        return {
            "format": FORMAT,
            "soul_name": self.soul_name,
            "memories": [record.to_dict() for record in self],
            "blocks": self.blocks.to_dict(),
            "regional_order": list(self.regional_order),
            "outbox": [entry.to_dict() for entry in self.outbox],
            "usage": asdict(self.usage),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], blocks_type: type[CoreMemory] = CoreMemory) -> Self:
        """Build a memory from the result of `to_dict`."""
        with reading("a working memory from to_json() or to_dict()"):
            if data["format"] != FORMAT:
                raise UsageError(
                    f"This working memory has format {data['format']!r}, and this soulmem reads "
                    f"format {FORMAT}. Upgrade soulmem."
                )
            blocks = blocks_type.from_dict(data["blocks"])
            return cls(data["soul_name"], data["memories"], blocks=blocks)._with(
                regional_order=_region_names(data["regional_order"]),
                outbox=tuple(LogEntry(**entry) for entry in data["outbox"]),
                usage=Usage(**data["usage"]),
            )

    def to_json(self) -> str:
        """Return everything except the model as JSON text."""
        return json.dumps(self.to_dict(), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str | bytes, blocks_type: type[CoreMemory] = CoreMemory) -> Self:
        """Build a memory from `to_json` text. Pass your blocks' class to restore its tools."""
        with reading("JSON from to_json()"):
            data = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
        return cls.from_dict(data, blocks_type)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dict, (self.to_dict(), type(self.blocks))

    def __deepcopy__(self, memo: object = None) -> Self:
        return self

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        shown = [repr(record) for record in self.memories[-10:]]
        earlier = [f"<{len(self) - 10:,} earlier>"] if len(self) > 10 else []
        blocks = f", blocks={self.blocks!r}" if self.blocks else ""
        return f"WorkingMemory({self.soul_name!r}, [{', '.join(earlier + shown)}]{blocks})"

    def __rich__(self) -> Table:
        return views.as_table(self)

    def _repr_html_(self) -> str:
        return views.as_html(self)

    def _with_records(self, records: tuple[Memory, ...]) -> Self:
        if self.regional_order:
            records = regions.ordered(records, self.regional_order)
        if self._dropped is None or records[: len(self)] == self.memories:
            return self._with(memories=records)
        kept = set(map(id, records))
        dropped = (record for record in self if id(record) not in kept)
        return self._with(memories=records, _dropped=(*self._dropped, *dropped))

    def _with(self, **changes: object) -> Self:
        new = object.__new__(type(self))
        new.__dict__.update(self.__dict__, **changes)
        return new


def with_soul_name(memory: WorkingMemory, name: str) -> WorkingMemory:
    """Return the same memory under another soul's name."""
    return memory._with(soul_name=_checked_name(name))


def without_outbox(memory: WorkingMemory) -> WorkingMemory:
    """Return the same memory with an empty outbox, for use once its entries are logged."""
    return memory._with(outbox=())


def track_dropped(memory: WorkingMemory, on: bool = True) -> WorkingMemory:
    """Return a memory that keeps a list of the records that are later removed from it."""
    return memory._with(_dropped=() if on else None)


def dropped_records(memory: WorkingMemory) -> tuple[Memory, ...] | None:
    """Return the records removed or replaced since `track_dropped`, or None if it is not on."""
    return memory._dropped


def pins_of(memory: WorkingMemory) -> Pins:
    """Return how much of each block stood at the start of the memory's last request."""
    return memory._pins


def with_pins(memory: WorkingMemory, pins: Pins) -> WorkingMemory:
    """Return the same memory with other pins."""
    return memory._with(_pins=pins)


def _checked_name(name: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise UsageError('A soul needs a name. Write WorkingMemory("Bobby", memories).')
    return clean_text(name)


def _to_records(memories: MemoryLike | Iterable[MemoryLike]) -> tuple[Memory, ...]:
    if isinstance(memories, WorkingMemory):
        return memories.memories
    if isinstance(memories, str | Mapping) or not isinstance(memories, Iterable):
        return (to_memory(memories),)
    return tuple(map(to_memory, memories))


def _refuse_async(function: object) -> None:
    if inspect.iscoroutinefunction(function):  # Its coroutine would count as true for any record.
        raise UsageError("This method takes a plain function. Only async_map takes an async one.")


def _region_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(clean_text(name, "A region's name") for name in names)


def _checked_blocks(blocks: CoreMemory | None) -> CoreMemory:
    if blocks is not None and not isinstance(blocks, CoreMemory):
        raise UsageError(
            f"blocks must be a CoreMemory, not {type(blocks).__name__}. "
            'Write CoreMemory(Block("label", "value")) or ChatMemory(persona=..., human=...).'
        )
    return CoreMemory() if blocks is None else blocks
