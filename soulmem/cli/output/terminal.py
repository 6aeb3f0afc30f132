"""Prints for all the commands, so that stored text never acts as markup or a terminal escape."""

import io
import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from soulmem.core.errors import SoulmemError

# Control characters but tab and newline, the marks that reorder a line, and lone surrogates.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        try:
            super().on_broken_pipe()
        except SystemExit:  # It would tear down the event loop before the soul is closed.
            raise typer.Exit(1) from None


out = _Console(markup=False, emoji=False, highlight=False)
err = _Console(markup=False, emoji=False, highlight=False, stderr=True)


def safe(text: object) -> str:
    """Return text with its control characters written as escapes, such as `\\x1b`."""
    return UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r", ""))


def show(text: object = "", style: str = "", *, end: str = "\n") -> None:
    """Print a result. `style` is one of rich's, such as "dim"."""
    out.print(Text(safe(text), style), end=end, soft_wrap=True)


def note(text: object, style: str = "dim") -> None:
    """Print a message that is not part of the result, on standard error."""
    err.print(Text(safe(text), style), soft_wrap=True)


def show_error(error: SoulmemError) -> None:
    """Print an error, without a traceback."""
    note(f"Error: {error}", "red")


def show_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, numbers: Sequence[str] = ()
) -> None:
    """Print rows in columns. Cells wrap to fit a terminal, and not at all in a pipe.

    The columns whose headings are in `numbers` are aligned to the right.
    """
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(
            heading, overflow="fold", justify="right" if heading in numbers else "left"
        )
    for row in rows:
        table.add_row(*(Text(safe(cell)) for cell in row))
    show_rendered(table, out.width if out.is_terminal else sys.maxsize)


def show_rendered(table: Table, width: int | None = None) -> None:
    """Print a table whose cells are `safe` text, with no space at the ends of its lines."""
    for line in out.render_lines(table, out.options.update_width(width or out.width), pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        out.print(text, soft_wrap=True)


def show_json(data: object) -> None:
    """Print data as one line of JSON. Times are ISO 8601."""
    print(json.dumps(data, default=datetime.isoformat))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar on standard error. It is given how many items are finished, and of how many."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=err,
        redirect_stdout=out.is_terminal,
    )
    task = bar.add_task(safe(title), total=None)
    with bar:
        yield lambda finished, total: bar.update(task, total=total, completed=finished)


def when(time: datetime | None) -> str:
    """Format a time in the local zone, to the minute."""
    return f"{time.astimezone():%Y-%m-%d %H:%M}" if time else ""


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, as in "1 message" and "1,200 messages"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        ours = isinstance(error, SoulmemError)  # It explains itself, so it needs no traceback.
        text = f"{record.getMessage()} {error}" if ours else self.format(record)
        note(text, "yellow" if record.levelno >= logging.WARNING else "dim")


def prepare() -> None:
    """Print soulmem's log records here only, and escape characters that the locale lacks."""
    for name in ("soulmem", "mcp"):  # The records of the second may quote what a server sent.
        logger = logging.getLogger(name)
        logger.addHandler(_LogHandler())
        logger.propagate = False
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
