"""Shows a working memory as a table, in terminals and notebooks."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from soulmem.core.content import ImagePart, TextPart
from soulmem.core.memory import Memory

if TYPE_CHECKING:
    from rich.table import Table

    from soulmem.core.working_memory import WorkingMemory

_STYLES = {"block": "magenta", "system": "yellow", "user": "cyan", "assistant": "green"}


def printable(text: str) -> str:
    """Replace control characters, so that the text cannot send commands to a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text.replace("\r", ""))


def as_table(memory: WorkingMemory) -> Table:
    """Return the memory as a rich table."""
    from rich.table import Table
    from rich.text import Text

    table = Table(title=Text(printable(memory.soul_name)), show_header=False, show_lines=True)
    for kind, note, text in _rows(memory):
        head = Text(kind, _STYLES.get(kind, "blue"))
        table.add_row(head + Text(printable(f"\n{note}".rstrip()), "dim"), Text(printable(text)))
    return table


def as_html(memory: WorkingMemory) -> str:
    """Return the memory as an HTML table."""
    row = (
        '<tr><th style="text-align:left">{}<br><small>{}</small></th>'
        '<td style="text-align:left;white-space:pre-wrap">{}</td></tr>'
    )
    rows = "".join(row.format(*map(html.escape, cells)) for cells in _rows(memory))
    return f"<table><caption>{html.escape(memory.soul_name)}</caption>{rows}</table>"


def _rows(memory: WorkingMemory) -> Iterator[tuple[str, str, str]]:
    for block in memory.blocks.values():
        yield "block", f"{block.label} {len(block.value)}/{block.limit}", block.value
    for record in memory:
        notes = (record.name, record.region, record.step, "incomplete" if record.incomplete else "")
        yield record.role.value, ", ".join(filter(None, notes)), "\n".join(_lines(record))


def _lines(record: Memory) -> Iterator[str]:
    for part in (TextPart(record.content),) if isinstance(record.content, str) else record.content:
        if not isinstance(part, TextPart):
            yield "[image]" if isinstance(part, ImagePart) else "[audio]"
        elif part.text:
            yield part.text
    for call in record.tool_calls:
        yield f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)})"
