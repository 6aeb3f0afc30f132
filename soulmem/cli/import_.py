"""`soulmem import`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from soulmem.cli.blueprints import NAME
from soulmem.cli.json_file import JsonFile, Route
from soulmem.cli.options import DEFAULT_SOUL, DEFAULT_STORE, GitOption, SoulOption, StoreOption
from soulmem.cli.terminal import counted, show
from soulmem.core.errors import ConflictError, UsageError
from soulmem.core.memory import Memory
from soulmem.core.working_memory import WorkingMemory
from soulmem.store import GitMirror, open_store, transfer


async def import_(
    file: Annotated[
        Path, Argument(metavar="FILE", help="JSON or JSON Lines, or - for standard input.")
    ],
    store: StoreOption = DEFAULT_STORE,
    soul: SoulOption = None,
    git: GitOption = None,
) -> None:
    """Add a soul from an export or from a past chat.

    A chat is OpenAI messages, and becomes the soul "default". An export keeps its own id. Use
    --soul for another. Nothing is stored unless all of the file is good.
    """
    source = JsonFile(file)
    export = _find_export(source)
    chat = WorkingMemory(NAME, () if export else _read_chat(source))
    if not export and not chat:
        raise UsageError(f"{file} has no messages.")
    async with open_store(store) as opened:
        id = soul or (export.get("id", "") if export else DEFAULT_SOUL)
        mirror = GitMirror(git, opened, id) if git else None
        try:
            await (opened.import_soul(export, id) if export else opened.import_chat(id, chat))
        except ConflictError as error:
            raise ConflictError(f"{error} --soul gives the import another id.") from error
        if mirror:
            await mirror.catch_up()
    size = (
        counted(len(export["revisions"]), "revision") if export else counted(len(chat), "message")
    )
    show(f"Imported {size} as soul {id!r}.")


def _find_export(source: JsonFile) -> dict[str, Any] | None:
    """The file's export, checked before any store is made for it. None if the file is a chat."""
    for start, value in source.values.items():
        if isinstance(value, dict) and value.get("kind") == transfer.KIND:
            if len(source.values) > 1:
                raise source.error("An export must be alone in its file.", start)
            try:
                transfer.check(value)
            except UsageError as error:
                raise source.error(error, start) from error
            return value
    return None


def _read_chat(source: JsonFile) -> Iterator[Memory]:
    for start, value in source.values.items():
        for route, message in _messages(value):
            try:
                if not isinstance(message, dict):
                    raise UsageError(
                        f'{message!r:.40} is not a message, such as {{"role": "user", '
                        '"content": "Hi"}.'
                    )
                yield Memory.from_message({key.lower(): field for key, field in message.items()})
            except UsageError as error:
                raise source.error(error, start, route) from error


def _messages(value: Any) -> list[tuple[Route, Any]]:
    """A value is one message, a list of them, or an object with such a list as "messages"."""
    match value:
        case list():
            return [((index,), message) for index, message in enumerate(value)]
        case {"messages": list(messages)}:
            return [(("messages", index), message) for index, message in enumerate(messages)]
    return [((), value)]
