"""`Definition`: what a reader makes of a character, in a form that a store can keep."""

import base64
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

from soulmem.core.block import Block
from soulmem.core.errors import UsageError
from soulmem.core.frozen import reading
from soulmem.formats.files.fields import one_line
from soulmem.lore import Lorebook, LoreEntry

LONGEST_NAME = 100
LONGEST_TEXT = 1_000_000
ROOM_TO_GROW = 1000


@dataclass(frozen=True, slots=True)
class Definition:
    """A character with its macros filled in. `user` is the name that `{{user}}` became."""

    name: str
    blocks: Sequence[Block]
    instructions: str = ""
    lore: Sequence[Lorebook] = ()
    greeting: str = ""
    user: str = ""
    picture: bytes | None = None

    def to_json(self) -> str:
        """Return the definition as JSON text, which is the same for equal files."""
        data = asdict(self)
        data["blocks"] = [block | {"id": ""} for block in data["blocks"]]
        data["picture"] = base64.b64encode(self.picture or b"").decode()
        return json.dumps(data)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Build a definition from the result of `to_json`."""
        with reading("a stored character"):
            data = json.loads(text)
            data["blocks"] = [Block.from_dict(block) for block in data["blocks"]]
            data["lore"] = [
                Lorebook(**book | {"entries": [LoreEntry(**entry) for entry in book["entries"]]})
                for book in data["lore"]
            ]
            return cls(**data | {"picture": base64.b64decode(data["picture"]) or None})


def one_line_name(name: str, what: str) -> str:
    """Return a name on one line. Raise `UsageError` if it is too long."""
    return within(one_line(name), what, LONGEST_NAME)


def within(text: str, what: str, limit: int = LONGEST_TEXT) -> str:
    """Return the text. Raise `UsageError` if it has more than `limit` characters."""
    if len(text) > limit:
        raise UsageError(f"{what} is over the limit of {limit:,} characters. Shorten it.")
    return text
