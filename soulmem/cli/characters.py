"""Finds the character that a command is for: in a file, or in a soul that was made from one."""

from collections.abc import Sequence
from pathlib import Path

from soulmem.cli.blueprints import Target
from soulmem.cli.options import DEFAULT_SOUL
from soulmem.cli.output.terminal import note
from soulmem.cli.stores import has_store, is_stored
from soulmem.core.errors import UsageError
from soulmem.formats import Character, load_lorebook, stored_character
from soulmem.formats.characters.load import read_character, report_left_out
from soulmem.formats.files.document import documents
from soulmem.formats.files.file import File, open_file
from soulmem.lore.book import as_books
from soulmem.soul import Blueprint
from soulmem.store import open_store


async def find_character(
    target: str | None,
    store: str,
    soul: str | None = None,
    user: str | None = None,
    greeting: int | None = None,
) -> Target:
    """Return the character in the file `target`, or with no target, the one that the soul keeps.

    If there is no such character, return `target`.
    """
    if target is not None and _is_file(target):
        with open_file(target) as file:
            return await character_in(file, store, soul, user, greeting)
    check_unused(user, greeting)
    if target is None and has_store(store):
        async with open_store(store) as opened:
            if await is_stored(opened, id := soul or DEFAULT_SOUL):
                return await stored_character(opened, id)
    return target


async def character_in(
    file: File, store: str, soul: str | None, user: str | None, greeting: int | None
) -> Character:
    """Read a character. With no `user`, it calls the user what its stored soul already does."""
    character = read_character(next(documents(file)), user, greeting or 0)
    if earlier := await _earlier_version(character, store, soul):
        if user is None and earlier.user:
            character = read_character(next(documents(file)), earlier.user, greeting or 0)
        if _description(character) != _description(earlier):
            note(f"This {character.name} differs from the stored one, and takes its place.")
    report_left_out(character)
    return character


def check_unused(user: str | None, greeting: int | None) -> None:
    """Raise `UsageError` if either flag was given, for a command that has no character's file."""
    if user is not None or greeting is not None:
        raise UsageError("--user and --greeting go with a character's file, such as mira.png.")


def add_lore(blueprint: Blueprint, files: Sequence[Path] | None) -> None:
    """Give a blueprint the lorebooks of --lore, beside its own."""
    blueprint.lore = (*as_books(blueprint.lore), *map(load_lorebook, files or ()))


async def _earlier_version(character: Character, store: str, soul: str | None) -> Character | None:
    if not has_store(store):
        return None
    async with open_store(store) as opened:
        ids = [soul] if soul else [DEFAULT_SOUL, *await opened.souls(character.stored_as, limit=1)]
        for id in ids:
            found = await stored_character(opened, id) if await is_stored(opened, id) else None
            if found and found.stored_as == character.stored_as:
                return found
    return None


def _description(character: Character) -> list[str]:
    return [block.value for block in character.blocks.values() if block.edits == "never"]


def _is_file(target: str) -> bool:
    """Return True if a command's argument names a file that is not a Python module."""
    path = Path(target)
    return path.suffix != ".py" and path.is_file() and not Path(f"{target}.py").exists()
