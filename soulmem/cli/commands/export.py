"""`soulmem export`."""

import json
import os
import shutil
from pathlib import Path
from typing import Annotated

import typer

from soulmem.cli import options
from soulmem.cli.output.terminal import UNSAFE, counted, note
from soulmem.cli.stores import find_soul, open_existing, store_file
from soulmem.core.errors import UsageError
from soulmem.core.frozen import new_id


async def export(
    store: options.Store = options.DEFAULT_STORE,
    soul: options.Soul = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
    ] = None,
) -> None:
    """Write a whole soul as JSON, with its history and log."""
    async with open_existing(store) as opened:
        data = await opened.export_soul(await find_soul(opened, soul))
    text = UNSAFE.sub(lambda c: f"\\u{ord(c[0]):04x}", json.dumps(data, ensure_ascii=False))
    if output is None or str(output) == "-":
        typer.echo(text.encode())
        return
    if (source := store_file(store)) and output.exists() and output.samefile(source):
        raise UsageError(f"{output} is the store itself. Name another file.")
    _write_atomically(output, f"{text}\n".encode())
    note(f"Exported {counted(len(data['revisions']), 'revision')} of {data['id']!r} to {output}.")


def _write_atomically(path: Path, data: bytes) -> None:
    """Write a file by renaming a finished copy, so that a failure leaves the old one as it was."""
    try:
        if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
            path.write_bytes(data)
            return
        target = path.resolve()
        temporary = target.with_name(f".soulmem-{new_id(4)}")
        try:
            with temporary.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, temporary)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
