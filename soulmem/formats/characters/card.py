"""Reads a character card of version 1, 2 or 3. Fields that are meant for people are never read."""

import re
from collections.abc import Iterator
from dataclasses import replace

from soulmem.core.block import Block
from soulmem.core.chat_memory import ChatMemory
from soulmem.core.errors import UsageError
from soulmem.formats.characters.definition import ROOM_TO_GROW, Definition, one_line_name, within
from soulmem.formats.characters.lorebook import read_lorebook
from soulmem.formats.files.fields import Fields
from soulmem.lore import Lorebook, LoreEntry
from soulmem.lore.macros import DEFAULT_USER, Macros

_SYSTEM_PROMPT = "You are {{char}}, talking with {{user}}. Stay in character."
_EXAMPLE = "An example of how {{char}} talks. It did not happen:"
_START = re.compile(r"<start>\n?", re.IGNORECASE)
_LAST = 10**9  # An order after that of any lorebook entry.

# The names that older tools write, which count only where the spec's own are empty.
_OLD_NAMES = {
    "name": "char_name",
    "description": "char_persona",
    "scenario": "world_scenario",
    "first_mes": "char_greeting",
    "mes_example": "example_dialogue",
}


def card_fields(file: Fields) -> Fields:
    """Return a card's fields under the spec's names. Those in `data` win over copies beside it."""
    old = {name: file.get(name, old_name) for name, old_name in _OLD_NAMES.items()}
    return file | Fields(old) | file.object("data")


def read_card(file: Fields, user: str, greeting: int | None) -> tuple[Definition, list[str]]:
    """Return the character, and a description of each thing in the card that was left out."""
    card = card_fields(file)
    if not (name := one_line_name(card.text("name"), "The name")):
        raise UsageError('This card has no "name". Give the character one.')
    char = one_line_name(card.text("nickname"), "The nickname") or name
    macros = Macros(char, user or DEFAULT_USER)
    default_prompt = macros.fill(_SYSTEM_PROMPT)
    prompt = replace(macros, original=default_prompt).fill(_text(card, "system_prompt"))
    books = [read_lorebook(card.object("character_book")), Lorebook(list(_notes(card)))]
    definition = Definition(
        name,
        _blocks(macros.fill(_persona(card)).strip(), name, user),
        prompt.strip() or default_prompt,
        [replace(book, char=char, user=macros.user) for book in books if book.entries],
        macros.fill(_greeting(card, greeting)).strip(),
        user,
    )
    extensions = card.object("extensions")
    risu = extensions.get("risuai")
    scripts = extensions.get("regex_scripts") or (
        isinstance(risu, dict) and Fields(risu).get("customScripts", "triggerscript")
    )
    return definition, ["its scripts"] if scripts else []


def _text(card: Fields, name: str) -> str:
    return within(card.text(name), f'"{name}"')


def _persona(card: Fields) -> str:
    parts = {
        "": _START.sub(f"{_EXAMPLE}\n", _text(card, "description")),
        "Personality: ": _text(card, "personality"),
        "Scenario: ": _text(card, "scenario"),
    }
    return "\n\n".join(heading + text for heading, text in parts.items() if text)


def _blocks(persona: str, name: str, user: str) -> list[Block]:
    # The author's text is not the model's to rewrite. What it learns goes in the other block.
    limit = len(persona) + ROOM_TO_GROW
    block = Block("persona", persona, limit=limit, description=f"Who you, {name}, are.")
    human = ChatMemory(human=f"Name: {user}" if user else "")["human"]
    return [replace(block, edits="never"), human]


def _notes(card: Fields) -> Iterator[LoreEntry]:
    """Yield the texts that have a place of their own in the prompt, as constant entries."""
    note = LoreEntry("", constant=True, ignore_budget=True, position="depth", order=_LAST)
    for example in _START.split(_text(card, "mes_example")):
        if example := example.strip():
            yield replace(note, content=f"{_EXAMPLE}\n{example}", position="examples")
    at_depth = card.object("extensions").object("depth_prompt")
    if text := _text(at_depth, "prompt"):
        depth = at_depth.count("depth")
        yield replace(note, content=text, depth=note.depth if depth is None else depth)
    if text := _text(card, "post_history_instructions"):
        yield replace(note, content=text, depth=0)


def _greeting(card: Fields, number: int | None) -> str:
    others = card.texts("alternate_greetings") + card.texts("group_only_greetings")
    greetings = [card.text("first_mes"), *others]
    if number is not None and number >= len(greetings):
        raise UsageError(f"There is no greeting {number}. This card has 0 to {len(others)}.")
    return "" if number is None else within(greetings[number], "The greeting")
