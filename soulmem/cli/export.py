"""`soulmem export`."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

from soulmem.cli.files import write_whole
from soulmem.cli.options import DEFAULT_STORE, SoulOption, StoreOption
from soulmem.cli.stores import find_soul, open_existing, store_file
from soulmem.cli.terminal import UNSAFE, counted, note
from soulmem.core.errors import UsageError


async def export(
    store: StoreOption = DEFAULT_STORE,
    soul: SoulOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Instead of standard output."),
    ] = None,
) -> None:
    """Write a whole soul as JSON, with its history and log."""
    async with open_existing(store) as opened:
        data = await opened.export_soul(await find_soul(opened, soul))
    text = re.sub(UNSAFE, lambda c: f"\\u{ord(c[0]):04x}", json.dumps(data, ensure_ascii=False))
    if output is None or str(output) == "-":
        typer.echo(text.encode())
        return
    if (source := store_file(store)) and output.exists() and output.samefile(source):
        raise UsageError(f"{output} is the store itself. Name another file.")
    write_whole(output, f"{text}\n".encode())
    note(f"Exported {counted(len(data['revisions']), 'revision')} of {data['id']!r} to {output}.")
