"""Reads the characters, lorebooks and chats that other programs have saved."""

from soulmem.formats.characters.character import Character, stored_character
from soulmem.formats.characters.load import load_character, load_lorebook
from soulmem.formats.chats.load import load_chats
from soulmem.formats.folders import load_folder
from soulmem.formats.importing import import_chats
from soulmem.lore import Lorebook, LoreEntry, recall_lore

__all__ = [
    "Character",
    "LoreEntry",
    "Lorebook",
    "import_chats",
    "load_character",
    "load_chats",
    "load_folder",
    "load_lorebook",
    "recall_lore",
    "stored_character",
]
