"""`--persona FILE`: a text file as a soul's persona block."""

from pathlib import Path

from soulmem.cli.files import MEGABYTE, read_text
from soulmem.core.errors import UsageError
from soulmem.soul import Blueprint, Soul

MAX_BYTES = MEGABYTE
_AUTHOR = "persona file"


def read_persona(file: Path) -> str:
    """The file's text, without the space around it and at the ends of its lines."""
    return "\n".join(line.rstrip() for line in read_text(file, MAX_BYTES).strip().split("\n"))


def check_fit(blueprint: Blueprint, persona: str) -> None:
    """Refuse a persona that a blueprint has no room for."""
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


async def give_persona(soul: Soul, persona: str) -> None:
    """Set the block, unless this same text was given last: then the soul's own edits stay."""
    changes = await soul.store.block_history(soul.id, "persona")
    given = [change for change in changes if change.author in (_AUTHOR, "blueprint")]
    if given and given[-1].after == persona:
        [revision] = await soul.history(before=given[-1].revision + 1, limit=1)
        if revision.live:
            return
    if soul.memory.blocks["persona"].value != persona:
        await soul.edit_block("persona", persona, author=_AUTHOR)
