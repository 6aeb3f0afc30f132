"""Lorebooks: background text that joins a prompt while the conversation mentions its keys."""

from soulmem.lore.book import Lorebook, LoreEntry
from soulmem.lore.step import recall_lore

__all__ = ["LoreEntry", "Lorebook", "recall_lore"]
