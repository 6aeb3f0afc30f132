"""`soulmem import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from soulmem.cli import options
from soulmem.cli.blueprints import NAME
from soulmem.cli.files.json_file import JsonFile
from soulmem.cli.files.soul_file import find_export, read_chat
from soulmem.cli.output.terminal import counted, show
from soulmem.core.errors import ConflictError, UsageError
from soulmem.core.working_memory import WorkingMemory
from soulmem.store import GitMirror, open_store


async def import_(
    file: Annotated[
        Path, Argument(metavar="FILE", help="JSON or JSON Lines, or - for standard input.")
    ],
    store: options.Store = options.DEFAULT_STORE,
    soul: options.Soul = None,
    git: options.Git = None,
) -> None:
    """Add a soul from an export or from a past chat.

    A chat is a list of OpenAI messages, and becomes the soul "default". An export keeps its own
    id. Use --soul to choose another id. Nothing is stored unless the whole file is valid.
    """
    source = JsonFile(file)
    export = find_export(source)
    chat = WorkingMemory(NAME, () if export else read_chat(source))
    if not export and not chat:
        raise UsageError(f"{file} has no messages.")
    async with open_store(store) as opened:
        id = soul or (export.get("id", "") if export else options.DEFAULT_SOUL)
        mirror = GitMirror(git, opened, id) if git else None
        try:
            if export:
                await opened.import_soul(export, id)
                size = counted(len(export["revisions"]), "revision")
            else:
                await opened.import_chat(id, chat)
                size = counted(len(chat), "message")
        except ConflictError as error:
            raise ConflictError(f"{error} Use --soul to import it under another id.") from error
        if mirror:
            await mirror.catch_up()
    show(f"Imported {size} as soul {id!r}.")
