"""Reads a file for `soulmem import`: a soul's export, or a chat of OpenAI messages."""

from typing import Any

from soulmem.cli.files.json_file import JsonFile, KeyPath
from soulmem.cli.files.timestamps import times_of
from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory
from soulmem.store.transfer import export as transfer


def find_export(source: JsonFile) -> dict[str, Any] | None:
    """Validate and return the file's export, or return None if the file is a chat."""
    for start, value in source.values.items():
        if isinstance(value, dict) and value.get("kind") == transfer.KIND:
            if len(source.values) > 1:
                raise source.error("An export must be alone in its file.", start)
            try:
                transfer.check(value)
            except UsageError as error:
                raise source.error(error, start) from error
            return value
    return None


def read_chat(source: JsonFile) -> list[Memory]:
    """Return the messages of all the file's chats in order. An error gives the message's line."""
    given, records = [], []
    for start, value in source.values.items():
        for keys, message in _messages(value):
            try:
                if not isinstance(message, dict):
                    raise UsageError(
                        f'{message!r:.40} is not a message, such as {{"role": "user", '
                        '"content": "Hi"}.'
                    )
                given.append({key.lower(): field for key, field in message.items()})
                records.append(Memory.from_message(given[-1]))
            except UsageError as error:
                raise source.error(error, start, keys) from error
    dated = zip(records, times_of(given), strict=True)
    return [record.replace(timestamp=time) if time else record for record, time in dated]


def _messages(value: Any) -> list[tuple[KeyPath, Any]]:
    """Return the messages in a list, in an object's "messages", or else the value itself."""
    match value:
        case list():
            return [((index,), message) for index, message in enumerate(value)]
        case {"messages": list(messages)}:
            return [(("messages", index), message) for index, message in enumerate(messages)]
    return [((), value)]
