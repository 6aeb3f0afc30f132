"""Turns a working memory into the messages of a request."""

import json
from collections.abc import Iterator, Sequence

from soulmem.core.content import TextPart
from soulmem.core.memory import Memory, Role
from soulmem.core.origin import PASSING_STEPS
from soulmem.core.setting import current_setting
from soulmem.core.working_memory import WorkingMemory


def build_messages(memory: WorkingMemory, *, native_tools: bool = True) -> tuple[Memory, ...]:
    """Return the records to send, with instructions, blocks and time in the system message."""
    records = memory.memories
    tool = Role.TOOL
    if [record for record in records if record.tool_calls or record.role is tool]:
        records = tuple(_pair_calls(records))
        if not native_tools:
            records = tuple(map(call_as_text, records))
    setting = current_setting()
    blocks = memory.blocks.compile() if memory.blocks else ""
    # Our own adapters move the time to the end, so that the start of the prompt stays cached.
    texts = [setting.instructions, blocks, setting.time_note if records else ""]
    text = "\n\n".join(filter(None, texts))
    return setting.with_lore(with_system_text(records, text) if text else records)


def is_passing(record: Memory) -> bool:
    """Return True for a record that will be gone or changed by the next turn."""
    return record.step in PASSING_STEPS and record.role is Role.SYSTEM


def with_system_text(records: tuple[Memory, ...], text: str) -> tuple[Memory, ...]:
    """Add text to the leading system message, or make one of it."""
    if not records or records[0].role is not Role.SYSTEM or is_passing(records[0]):
        return (Memory(Role.SYSTEM, text), *records)
    content = records[0].content
    joined = f"{content}\n\n{text}" if isinstance(content, str) else (*content, TextPart(text))
    return (records[0].replace(content=joined), *records[1:])


def _pair_calls(records: Sequence[Memory]) -> Iterator[Memory]:
    """Put each result right after its call, and leave out either one that lacks the other."""
    results: dict[tuple[int, str | None], Memory] = {}
    caller: dict[str | None, int] = {}  # Some servers use an id again, so the latest call owns it.
    for index, record in enumerate(records):
        if record.tool_calls:
            caller.update((call.id, index) for call in record.tool_calls)
        elif record.role is Role.TOOL and record.tool_call_id in caller:
            results[caller.pop(record.tool_call_id), record.tool_call_id] = record
    for index, record in enumerate(records):
        if record.tool_calls:
            pairs = [(c, r) for c in record.tool_calls if (r := results.pop((index, c.id), None))]
            if len(pairs) == len(record.tool_calls):
                yield record
            elif pairs or record.content:
                yield record.replace(tool_calls=[call for call, _ in pairs])
            yield from (
                result.replace(name=c.name) if not result.name else result for c, result in pairs
            )
        elif record.role is not Role.TOOL:
            yield record


def call_as_text(record: Memory) -> Memory:
    """Return a call or a result as plain text, for a model whose template knows no tools."""
    if record.role is Role.TOOL:
        text = f"Result of {record.name}: {record.text}"
        return record.replace(role=Role.USER, content=text, name=None, tool_call_id=None)
    if not record.tool_calls:
        return record
    calls = [{"tool": call.name, "arguments": call.arguments} for call in record.tool_calls]
    lines = [record.text, *(json.dumps(call, ensure_ascii=False) for call in calls)]
    return record.replace(content="\n".join(filter(None, lines)), tool_calls=(), provider_data=None)
