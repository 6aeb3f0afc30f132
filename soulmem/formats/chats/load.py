"""`load_chats`: reads a chat export of any known kind."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from zoneinfo import ZoneInfo

from soulmem.core.errors import UsageError
from soulmem.core.working_memory import WorkingMemory
from soulmem.formats.chats.chatgpt import read_chatgpt
from soulmem.formats.chats.claude import read_claude
from soulmem.formats.chats.letta import read_letta
from soulmem.formats.chats.open_webui import read_open_webui
from soulmem.formats.chats.openai import read_openai
from soulmem.formats.chats.tavern import read_tavern
from soulmem.formats.chats.times import Times
from soulmem.formats.files.document import Document, documents
from soulmem.formats.files.fields import Fields
from soulmem.formats.files.file import FileLike, open_file
from soulmem.formats.files.kinds import Kind
from soulmem.store.zones import zone_name, zone_named

_READERS = {
    Kind.CHATGPT: read_chatgpt,
    Kind.CLAUDE: read_claude,
    Kind.OPEN_WEBUI: read_open_webui,
    Kind.LETTA: read_letta,
}


def load_chats(path: FileLike, *, zone: str | ZoneInfo | None = None) -> list[WorkingMemory]:
    """Read the chats in a file or zip, oldest first. Each has the branch that was chosen.

    The file is from SillyTavern, ChatGPT, Claude, Open WebUI or Letta, or holds OpenAI messages.
    A time with no zone is taken to be in `zone`, or else in this machine's. A file that cannot be
    read, or that has no messages, raises `UsageError`.
    """
    with open_file(path) as file:
        return read_chats(file.name, documents(file), zone).chats


class Found(NamedTuple):
    """A file's format, and its chats, oldest first."""

    kind: Kind
    chats: list[WorkingMemory]

    @property
    def messages(self) -> int:
        """How many messages the chats have in all."""
        return sum(map(len, self.chats))


def read_chats(
    name: str,
    parts: Iterable[Document],
    zone: str | ZoneInfo | None,
    progress: Callable[[int], object] = lambda chats: None,
) -> Found:
    """Like `load_chats`, for the documents of a file. `progress` gets the count of chats so far."""
    times = Times(None if zone is None else zone_named(zone_name(zone)))
    kind, chats = Kind.UNKNOWN, list[WorkingMemory]()
    for document in parts:
        for chat in filter(None, _chats(document, times)):
            kind = Kind.OPENAI if document.kind is Kind.UNKNOWN else document.kind
            chats.append(chat)
            progress(len(chats))
    if not chats:
        raise UsageError(f"{name} has no messages.")
    times.report()
    return Found(kind, sorted(chats, key=lambda chat: min(record.timestamp for record in chat)))


def _chats(document: Document, times: Times) -> Iterator[WorkingMemory]:
    kind = document.kind
    if kind is Kind.TAVERN:
        yield from (chat.to_memory(times) for chat in read_tavern(document))
    elif kind in _READERS:
        for start, value in document.items:
            with document.json.at(start):
                if not isinstance(value, dict):
                    raise UsageError(f"This should be a chat, as the file is {kind}.")
                chat = _READERS[kind](Fields(value)).to_memory(times)
            yield chat
    elif kind is Kind.OPENAI or (kind is Kind.UNKNOWN and not _is_object(document)):
        yield WorkingMemory("Assistant", read_openai(document, times))
    else:
        raise document.refusal("a chat")


def _is_object(document: Document) -> bool:
    return isinstance(document.first.value, dict) and "content" not in document.first.value
