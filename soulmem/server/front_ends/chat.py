"""`Chat`: the messages of a request, read as a new user message and the chat before it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from soulmem.server.errors import ApiError
from soulmem.server.front_ends import headers as header
from soulmem.server.front_ends.bodies import ChatMessage
from soulmem.server.front_ends.media import LEFT_OUT


class Exchange(NamedTuple):
    """A user's message and the reply that the front end shows for it."""

    asked: str
    answered: str


@dataclass(frozen=True, slots=True)
class Chat:
    """`message` is the newest user message, and `earlier` is what both sides said before it.

    `reply` is any assistant text after it: a reply to continue, or a start for the model to use.
    `place` is a digest of all that leads up to the message, so a regenerate or edit has the same.
    `starts_here` is True if the front end says that the message is the first of its chat.
    """

    earlier: tuple[ChatMessage, ...]
    message: ChatMessage
    reply: str
    id: str | None
    place: str
    starts_here: bool

    @classmethod
    def read(cls, messages: Sequence[ChatMessage], headers: Mapping[str, str]) -> Self:
        """Read a request. Raise a 400 or 413 error if its newest message is empty or too large."""
        said = [message for message in messages if message.role in ("user", "assistant")]
        newest = max((n for n, m in enumerate(said) if m.role == "user"), default=None)
        if newest is None or not said[newest].content:
            fix = 'End `messages` with {"role": "user", "content": ...}.'
            raise ApiError(
                400, "invalid_request", f"There is nothing to say. {fix}", param="messages"
            )
        if LEFT_OUT in str(said[newest].content):
            problem = "The newest message is too large. Send less, or raise --max-body."
            raise ApiError(413, "body_too_large", problem)
        reply = "".join(map(text_of, said[newest + 1 :])).strip()
        earlier, id = tuple(said[:newest]), header.chat_id(headers)
        # System messages do not count, because they may hold the time. Neither do photos.
        texts = [(message.role, text_of(message).strip()) for message in earlier]
        place = digest([id, said[newest].name, texts])
        return cls(earlier, said[newest], reply, id, place, header.marks_first_message(headers))

    @property
    def last_exchange(self) -> Exchange | None:
        """The newest earlier message that has a reply, with that reply."""
        answered = ""
        for message in reversed(self.earlier):
            if message.role == "assistant":
                answered = text_of(message) + answered
            elif answered:
                return Exchange(text_of(message), answered)
        return None


def text_of(message: ChatMessage) -> str:
    """Return a message's text, without its photos and audio."""
    if isinstance(message.content, list):
        return "\n".join(str(part["text"]) for part in message.content if part.get("text"))
    return message.content or ""


def digest(value: object) -> str:
    """Return a short hash of JSON data."""
    return hashlib.blake2s(json.dumps(value).encode(), digest_size=6).hexdigest()
