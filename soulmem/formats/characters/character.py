"""`Character`: the blueprint that a card or an agent file becomes."""

from collections.abc import Sequence

from soulmem.core.core_memory import CoreMemory
from soulmem.core.working_memory import WorkingMemory
from soulmem.formats.characters.definition import Definition
from soulmem.formats.files.pictures import media_type
from soulmem.soul import Blueprint
from soulmem.store import Store
from soulmem.store.definitions import StoredDefinition
from soulmem.store.soul_store import SoulStore

STORED_PREFIX = "character:"


class Character(Blueprint):
    """A blueprint that was read from a file. Each of its souls keeps a copy of what was read.

    `picture` is the card's picture as bytes, of the media type `picture_type`, or None. `user` is
    the name that was given for the user, and `left_out` describes what the file has in addition.
    """

    def __init__(
        self,
        definition: Definition,
        past: Sequence[WorkingMemory] = (),
        left_out: Sequence[str] = (),
    ) -> None:
        super().__init__(
            definition.name,
            blocks=CoreMemory(*definition.blocks),
            stored_as=STORED_PREFIX + definition.name,
            instructions=definition.instructions,
            lore=definition.lore,
            greeting=definition.greeting,
            learn=True,
        )
        self.definition, self.past = StoredDefinition.of(definition.to_json()), tuple(past)
        self.picture_type = media_type(definition.picture or b"")
        self.picture = definition.picture if self.picture_type else None
        self.user, self.left_out = definition.user, tuple(left_out)


async def stored_character(store: Store, soul_id: str) -> Character | None:
    """Return the character that a soul was made from, or None if it was not made from a file."""
    text = await SoulStore(store, soul_id).if_exists(lambda tx: tx.definition.read())
    return None if text is None else Character(Definition.from_json(text))
