"""Applies the `--persona FILE` and `--name` options of `soulmem chat` to a soul."""

from dataclasses import replace
from pathlib import Path

from soulmem.cli.blueprints import PERSONA
from soulmem.cli.files.text import MEGABYTE, read_text
from soulmem.core.errors import UsageError
from soulmem.core.working_memory import WorkingMemory, with_soul_name
from soulmem.soul import Blueprint, Soul
from soulmem.soul.soul import revise

MAX_BYTES = MEGABYTE
_AUTHOR = "persona file"
_ROOM_TO_GROW = 1000


def read_persona(file: Path) -> str:
    """Return the file's text, without the space around it or at the ends of its lines."""
    return "\n".join(line.rstrip() for line in read_text(file, MAX_BYTES).strip().split("\n"))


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
        if blocks["persona"].value == PERSONA.format(name=memory.soul_name):
            blocks = blocks.set("persona", PERSONA.format(name=name))
        return with_soul_name(memory, name).with_blocks(blocks)

    if soul.memory.soul_name != name:
        await revise(soul, rename, "user")
