"""`soulmem import`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from rich.progress import Progress
from typer import Argument

from soulmem.cli import options
from soulmem.cli.blueprints import NAME
from soulmem.cli.characters import character_in, check_unused
from soulmem.cli.files.text import open_input
from soulmem.cli.output.terminal import counted, err, note, show
from soulmem.cli.stores import pick_soul
from soulmem.core.errors import ConflictError
from soulmem.core.working_memory import with_soul_name
from soulmem.formats import Character, import_chats, stored_character
from soulmem.formats.chats.load import Found, read_chats
from soulmem.formats.files.document import Document, documents
from soulmem.formats.files.kinds import CHARACTERS, Kind
from soulmem.soul.blueprint import configure
from soulmem.soul.runtime.blueprint_sync import open_soul
from soulmem.store import GitMirror, Store, open_store
from soulmem.store.transfer import export as transfer

_NOTED_EVERY = 10_000  # Messages, where there is no terminal for a bar.


async def import_(
    file: Annotated[Path, Argument(metavar="FILE", help="A file, or - for standard input.")],
    store: options.Store = options.DEFAULT_STORE,
    soul: options.Soul = None,
    git: options.Git = None,
    zone: options.Zone = None,
    user: options.User = None,
    greeting: options.Greeting = None,
) -> None:
    """Add a soul from an export, a character or past chats.

    It reads character cards, Letta agents, OpenAI messages, and the chats of SillyTavern, ChatGPT,
    Claude and Open WebUI, also in a zip. Those chats can be added to a soul that --soul names.
    Nothing is stored unless the whole file is valid.
    """
    content: Character | Found | dict[str, Any]
    with open_input(file) as source:
        first = next(parts := documents(source))
        if first.kind in CHARACTERS:
            content = await character_in(source, store, soul, user, greeting)
        elif first.kind is Kind.SOUL:
            content = _checked_export(first)
        else:
            with _progress("Reading", None) as report:
                content = read_chats(source.name, chain([first], parts), zone, report)
    if not isinstance(content, Character):
        check_unused(user, greeting)
    kind = first.kind
    del first, parts  # They hold the file's whole text.

    async with open_store(store) as opened:
        if isinstance(content, Character):
            id = await pick_soul(opened, content, soul)
        else:
            id = soul or (content.get("id", "") if type(content) is dict else options.DEFAULT_SOUL)
        mirror = GitMirror(git, opened, id) if git else None
        try:
            if isinstance(content, Character):
                what = await _add_character(opened, id, content, kind)
            elif isinstance(content, Found):
                what = await _add_chats(opened, id, content, is_named=bool(soul))
            else:
                await opened.import_soul(content, id)
                what = f"{counted(len(content['revisions']), 'revision')} as"
        except ConflictError as error:
            raise ConflictError(f"{error} Use --soul to import it under another id.") from error
        if mirror:
            await mirror.catch_up()
    show(f"Imported {what} soul {id!r}.")


def _checked_export(document: Document) -> dict[str, Any]:
    start, export = document.only()
    with document.json.at(start):
        transfer.check(export)
    return dict(export)


async def _add_character(store: Store, id: str, character: Character, kind: Kind) -> str:
    if (stored := await store.describe_soul(id)) and stored.blueprint:
        raise ConflictError(f"There is already a soul {id!r}.")
    await open_soul(config := configure(character, clock=store.clock), store, id)
    entries = sum(bool(entry.keys) for book in config.lore for entry in book.entries)
    parts = {
        counted(len(character.blocks), "block"): kind is Kind.LETTA,
        counted(sum(map(len, character.past)), "message"): character.past,
        f"{entries:,} lorebook {'entry' if entries == 1 else 'entries'}": entries,
        "a greeting": character.greeting,
        "a picture": character.picture,
    }
    listed = ", ".join(part for part, is_there in parts.items() if is_there)
    note(f"Found {kind} with {listed}." if listed else f"Found {kind}.")
    return f"{character.name} as"


async def _add_chats(store: Store, id: str, found: Found, *, is_named: bool) -> str:
    """Store the chats. OpenAI messages make a new soul, unless a card's soul is to take them."""
    exists, of_card = await store.describe_soul(id), await stored_character(store, id)
    if found.kind is Kind.OPENAI and not of_card:
        await store.import_chat(id, with_soul_name(found.chats[0], NAME))
        return f"{counted(found.messages, 'message')} as"
    times = [record.timestamp for chat in found.chats for record in chat]
    note(
        f"Found {found.kind}: {counted(found.messages, 'message')} in "
        f"{counted(len(found.chats), 'chat')}, from {min(times).date()} to {max(times).date()}."
    )
    if exists and not (is_named or of_card):
        raise ConflictError(f"There is already a soul {id!r}. Pass --soul {id} to add the chats.")
    with _progress("Storing", found.messages) as report:
        added = await import_chats(store, id, found.chats, progress=report)
    if added < found.messages:
        note(f"Skipped {counted(found.messages - added, 'message')} that the soul already has.")
    return f"{counted(added, 'message')} {'into' if exists else 'as'}"


@contextmanager
def _progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a bar in a terminal. Elsewhere, print a line now and then if there is a `total`."""
    noted = 0

    def report(done: int) -> None:
        nonlocal noted
        bar.update(task, completed=done)
        if total and bar.disable and done >= noted + _NOTED_EVERY:
            note(f"{label}: {(noted := done):,} of {total:,} messages.")

    with Progress(console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task(label, total=total)
        yield report
