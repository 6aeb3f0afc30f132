"""`load_character` and `load_lorebook`."""

from dataclasses import replace
from datetime import UTC

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text
from soulmem.core.support.checks import check_count
from soulmem.formats.characters.card import card_fields, read_card
from soulmem.formats.characters.character import Character
from soulmem.formats.characters.definition import one_line_name
from soulmem.formats.characters.letta import read_agent
from soulmem.formats.characters.lorebook import read_lorebook
from soulmem.formats.chats.letta import read_letta
from soulmem.formats.chats.times import Times
from soulmem.formats.files.document import Document, documents
from soulmem.formats.files.fields import Fields
from soulmem.formats.files.file import FileLike, open_file
from soulmem.formats.files.kinds import CHARACTERS, Kind
from soulmem.formats.files.pictures import MAX_PICTURE
from soulmem.lore import Lorebook
from soulmem.store.background import logger


def load_character(
    path: FileLike, *, user: str | None = None, greeting: int | None = 0
) -> Character:
    """Read a character card (JSON, PNG or CHARX) or a Letta Agent File as a blueprint.

    `user` is what the card calls the user. `greeting` picks one of its opening messages, counting
    from 0, and None picks none. What was left out is logged as one warning. A file that cannot be
    read raises `UsageError`.
    """
    with open_file(path) as file:
        character = read_character(next(documents(file)), user, greeting)
    report_left_out(character)
    return character


def report_left_out(character: Character) -> None:
    """Log one warning with all that the character's file has and soulmem does not use."""
    if character.left_out:
        logger.warning("Left out of %s: %s.", character.name, "; ".join(character.left_out))


def read_character(document: Document, user: str | None, greeting: int | None) -> Character:
    """Like `load_character`, for a file that has been opened. It logs nothing."""
    user = one_line_name(clean_text("" if user is None else user, "user"), "The user's name")
    check_count("greeting", greeting, least=0, optional=True)
    if document.kind not in CHARACTERS:
        raise document.refusal("a character card or a Letta agent")
    start, value = document.only()
    with document.json.at(start):
        if document.kind is Kind.CARD:
            (definition, left_out), past = read_card(Fields(value), user, greeting), None
        else:
            definition, left_out = read_agent(Fields(value))
            past = read_letta(Fields(value)).to_memory(Times(UTC))
    if len(document.picture or b"") > MAX_PICTURE:
        left_out.append("its picture, which is too large")
    else:
        definition = replace(definition, picture=document.picture)
    return Character(definition, [past] if past else [], left_out)


def load_lorebook(path: FileLike) -> Lorebook:
    """Read SillyTavern's world info, a V3 lorebook, or the lorebook inside a character card.

    A file that cannot be read raises `UsageError`.
    """
    with open_file(path) as file:
        document = next(documents(file))
    if document.kind in (Kind.CARD, Kind.LOREBOOK):
        start, value = document.only()
        with document.json.at(start):
            fields = card_fields(Fields(value))
            book = fields if document.kind is Kind.LOREBOOK else fields.object("character_book")
            if not book:
                raise UsageError("This character card has no lorebook in it.")
            return read_lorebook(book)
    raise document.refusal("a lorebook")
