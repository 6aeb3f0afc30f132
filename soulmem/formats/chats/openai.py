"""Reads OpenAI chat messages: a list of them, an object's "messages", or JSON Lines of either."""

from typing import Any

from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory
from soulmem.formats.chats.times import Times
from soulmem.formats.files.document import Document
from soulmem.formats.files.json_file import KeyPath

_TIME_KEYS = ("timestamp", "time", "created_at", "create_time", "created", "date")
_LONGEST_QUOTED = 12  # A longer value might be a secret.


def read_openai(document: Document, times: Times) -> list[Memory]:
    """Return the messages of all the file's chats in order. An error gives the message's line."""
    given, records = [], []
    for start, value in document.items:
        for keys, message in _messages(value):
            with document.json.at(start, keys):
                if not isinstance(message, dict):
                    shown = repr(message) if len(repr(message)) <= _LONGEST_QUOTED else "This"
                    raise UsageError(
                        f'{shown} is not a message, such as {{"role": "user", "content": "Hi"}}.'
                    )
                fields = {key.lower(): field for key, field in message.items()}
                records.append(Memory.from_message(fields))
                given.append(next((fields[key] for key in _TIME_KEYS if fields.get(key)), None))
    dated = zip(records, times.of(given), strict=True)
    return [record.replace(timestamp=time) if time else record for record, time in dated]


def _messages(value: Any) -> list[tuple[KeyPath, Any]]:
    match value:
        case {"messages": list(messages)}:
            return [(("messages", index), message) for index, message in enumerate(messages)]
    return [((), value)]
