"""Applies the `--persona FILE` and `--name` options of `soulmem chat` to a soul."""

from dataclasses import replace
from pathlib import Path

from soulmem.cli.blueprints import PERSONA, STANDARD, Target
from soulmem.cli.characters import character_in, check_unused, find_character
from soulmem.cli.files.text import open_input
from soulmem.cli.options import DEFAULT_SOUL
from soulmem.cli.output.terminal import note
from soulmem.cli.stores import has_store
from soulmem.core.errors import UsageError
from soulmem.core.working_memory import WorkingMemory, with_soul_name
from soulmem.formats.files.document import is_plain_text
from soulmem.formats.files.file import MEGABYTE, to_text
from soulmem.soul import Blueprint, Soul
from soulmem.soul.soul import revise
from soulmem.store import open_store

MAX_BYTES = MEGABYTE
_AUTHOR = "persona file"
_ROOM_TO_GROW = 1000


async def read_persona(
    path: Path,
    blueprint: str | None,
    store: str,
    soul: str | None,
    user: str | None,
    greeting: int | None,
) -> tuple[Target, str | None]:
    """Return what to talk to, and any text for its persona block.

    A card or an agent is the blueprint itself, unless one was named or the soul already has one.
    """
    with open_input(path) as file:
        if is_plain_text(file, MAX_BYTES):
            lines = to_text(file.name, file.read(MAX_BYTES)).strip().split("\n")
            text = "\n".join(line.rstrip() for line in lines)
            if blueprint:
                return await find_character(blueprint, store, soul, user, greeting), text
            check_unused(user, greeting)
            return None, text
        character = await character_in(file, store, soul, user, greeting)
    if not (blueprint or await _is_standard(store, soul or DEFAULT_SOUL)):
        return character, None
    note(f"Only {character.name}'s persona is used. For all of it, run soulmem chat {path}.")
    persona = character.blocks.get("persona")
    text = (persona and persona.value) or str(character.instructions) or character.name
    return blueprint and await find_character(blueprint, store, soul), text


async def _is_standard(store: str, soul_id: str) -> bool:
    if not has_store(store):
        return False
    async with open_store(store) as opened:
        found = await opened.describe_soul(soul_id)
    return found is not None and found.blueprint == STANDARD


def check_persona_fits(blueprint: Blueprint, persona: str) -> None:
    """Raise `UsageError` unless the blueprint has a "persona" block that can hold the text."""
    if (block := blueprint.blocks.get("persona")) is None:
        raise UsageError(
            f'--persona fills a block called "persona", and {blueprint.name} has none. '
            "Give its blueprint blocks=ChatMemory(...)."
        )
    if len(persona) > block.limit:
        raise UsageError(
            f"The persona has {len(persona):,} characters, and {blueprint.name}'s block holds "
            f"{block.limit:,}. Shorten it, or raise the block's limit."
        )


async def set_persona(soul: Soul, persona: str) -> None:
    """Set the persona block. If the file is unchanged since last time, keep the soul's edits."""
    changes = await soul.store.block_history(soul.id, "persona")
    given = [change for change in changes if change.author in (_AUTHOR, "blueprint")]
    if given and given[-1].after == persona:
        [revision] = await soul.history(before=given[-1].revision + 1, limit=1)
        if revision.live:
            return

    def enlarge(memory: WorkingMemory) -> WorkingMemory:
        block = replace(memory.blocks["persona"], value="", limit=len(persona) + _ROOM_TO_GROW)
        return memory.with_blocks(memory.blocks.with_block(block.with_value(persona)))

    if len(persona) > soul.memory.blocks["persona"].limit:
        await revise(soul, enlarge, _AUTHOR)
    elif soul.memory.blocks["persona"].value != persona:
        await soul.edit_block("persona", persona, author=_AUTHOR)


async def set_name(soul: Soul, name: str) -> None:
    """Rename a soul of the standard agent. A persona that is still the default is updated too."""

    def rename(memory: WorkingMemory) -> WorkingMemory:
        blocks = memory.blocks
        if "persona" in blocks and blocks["persona"].value == PERSONA.format(name=memory.soul_name):
            blocks = blocks.set("persona", PERSONA.format(name=name))
        return with_soul_name(memory, name).with_blocks(blocks)

    if soul.memory.soul_name != name:
        await revise(soul, rename, "user")
