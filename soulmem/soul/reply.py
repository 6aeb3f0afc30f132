"""What reaches the client: speech and actions, as they come and as a whole."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from soulmem.core.frozen import EMPTY, clean_text, freeze_mapping, set_fields

BREAK = "\n\n"
"""Stands between the things that a soul says in one turn."""


@dataclass(frozen=True, slots=True)
class Action:
    """Something other than speech that a soul does for its client, such as "smile"."""

    name: str
    data: Mapping[str, Any] = EMPTY

    def __post_init__(self) -> None:
        name = clean_text(self.name, "An action's name")
        set_fields(self, name=name, data=freeze_mapping(self.data, "An action's data"))


@dataclass(frozen=True, slots=True)
class StartOver:
    """A turn is running again on another worker. Drop all that it has said and emitted so far."""


@dataclass(frozen=True, slots=True)
class TurnReply:
    """All that a soul said and emitted in a turn, and the revision that the turn made."""

    revision: int
    messages: tuple[str, ...] = ()
    actions: tuple[Action, ...] = ()

    @property
    def text(self) -> str:
        """The messages, with a blank line between them."""
        return BREAK.join(self.messages)


@dataclass(frozen=True, slots=True)
class Piece:
    """Part of a turn's `message`-th message. The break between two belongs to neither."""

    text: str
    message: int | None


class Listener(ABC):
    """A client that follows a turn as it runs. `delivered` is the speech that it has taken."""

    def __init__(self) -> None:
        self.delivered: list[Piece] = []

    @abstractmethod
    async def say(self, piece: Piece) -> None:
        """Hand over speech, and return once it is in `delivered`."""

    @abstractmethod
    def emit(self, action: Action) -> None:
        """Hand over an action, in order with the speech."""

    def start_over(self) -> None:
        """Take back all that was handed over, because the turn is running again."""
        self.delivered.clear()

    def messages(self) -> list[str]:
        """The delivered speech, by message."""
        texts: dict[int, list[str]] = {}
        for piece in self.delivered:
            if piece.message is not None:
                texts.setdefault(piece.message, []).append(piece.text)
        return ["".join(pieces) for pieces in texts.values()]
