"""What a client gets from a turn: speech and actions, streamed or as one reply."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from soulmem.core.frozen import (
    EMPTY,
    clean_text,
    freeze_mapping,
    set_fields,
    unpickle_with_defaults,
)
from soulmem.core.step.ask import ToolProgress

BREAK = "\n\n"
"""The separator between the messages of one turn."""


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
    """The turn has restarted. Discard the speech and actions received so far.

    That happens when its worker dies, or when the soul forgets something while it runs.
    """


@dataclass(frozen=True, slots=True)
class TurnReply:
    """Everything that a soul said and emitted in a turn, and the revision that the turn made.

    An `interrupted` reply holds only what was delivered before the turn was stopped.
    `id_reused` is True if the message was not taken in, because its id had been used for other
    content. This is then the reply to that other message.
    """

    revision: int
    messages: tuple[str, ...] = ()
    actions: tuple[Action, ...] = ()
    interrupted: bool = False
    id_reused: bool = field(default=False, compare=False)

    __setstate__ = unpickle_with_defaults

    @property
    def text(self) -> str:
        """The messages, with a blank line between them."""
        return BREAK.join(self.messages)


Output = tuple[str | Action, ...]
"""A turn's messages and actions, in the order that they happened."""


@dataclass(frozen=True, slots=True)
class StoredReply:
    """A committed turn's revision and output, from which its stream can be replayed."""

    revision: int
    output: Output
    interrupted: bool = False
    id_reused: bool = False

    @property
    def reply(self) -> TurnReply:
        """The reply as `Soul.send` returns it."""
        messages = tuple(item for item in self.output if isinstance(item, str))
        actions = tuple(item for item in self.output if isinstance(item, Action))
        return TurnReply(self.revision, messages, actions, self.interrupted, self.id_reused)


@dataclass(frozen=True, slots=True)
class Piece:
    """A piece of streamed text. `message` is the index of its message, or None for a `BREAK`."""

    text: str
    message: int | None


class Listener(ABC):
    """Receives a turn's output as it runs. `delivered` is the speech that the client has read."""

    def __init__(self) -> None:
        self.delivered: list[Piece] = []

    @abstractmethod
    async def say(self, piece: Piece) -> None:
        """Deliver speech, and return once it is in `delivered`."""

    @abstractmethod
    def emit(self, action: Action) -> None:
        """Deliver an action, in order with the speech."""

    def report(self, progress: ToolProgress) -> None:  # noqa: B027
        """Deliver the start or the end of a tool call, in order with the speech. It is optional."""

    def start_over(self) -> None:
        """Discard what was delivered, because the turn has restarted."""
        self.delivered.clear()

    async def replay(self, output: Output, characters: int = 0, actions: int = 0) -> None:
        """Deliver a finished turn's output, except the first `characters` and `actions`."""
        numbers = itertools.count()
        for item in output:
            if isinstance(item, Action):
                if (actions := actions - 1) < 0:
                    self.emit(item)
                continue
            number = next(numbers)
            for text, message in ((BREAK if number else "", None), (item, number)):
                if rest := text[characters:]:
                    await self.say(Piece(rest, message))
                characters = max(0, characters - len(text))

    def messages(self) -> tuple[str, ...]:
        """Return the delivered speech, with one string for each message."""
        texts: dict[int, list[str]] = {}
        for piece in self.delivered:
            if piece.message is not None:
                texts.setdefault(piece.message, []).append(piece.text)
        return tuple("".join(pieces) for pieces in texts.values())
