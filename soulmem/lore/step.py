"""`recall_lore`: puts a lorebook's entries in a memory, for a process that wants to say when."""

from soulmem.core.errors import UsageError
from soulmem.core.memory import DEFAULT_REGION, Memory, Role
from soulmem.core.support.checks import check_count
from soulmem.core.working_memory import WorkingMemory
from soulmem.lore.book import Lore, LoreEntry, as_books
from soulmem.lore.layout import Layout


async def recall_lore(
    memory: WorkingMemory, lore: Lore, *, region: str = "lore", context_tokens: int | None = None
) -> tuple[WorkingMemory, list[LoreEntry]]:
    """Fill a region with the entries that the latest messages trigger, and return them too.

    It calls no model, and replaces what the region held. `context_tokens` is the size of a whole
    prompt, from which a book with no budget takes its share.
    """
    if not isinstance(memory, WorkingMemory):
        raise UsageError("Write `memory, entries = await recall_lore(memory, book)`.")
    if region == DEFAULT_REGION:
        raise UsageError('The region "default" is the conversation itself. Name another.')
    check_count("context_tokens", context_tokens, optional=True)
    memory = memory.without_regions(region)
    layout = await Layout.of(as_books(lore), memory, context_tokens)
    opening = [Memory(Role.SYSTEM, layout.opening, region=region)] if layout.opening else []
    return memory.replace(layout.arrange((*opening, *memory), region)), list(layout.entries)
