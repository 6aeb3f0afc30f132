"""Reads SillyTavern's chat files, which have a header and then a message on each line."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from soulmem.core.errors import UsageError
from soulmem.core.memory import Role
from soulmem.formats.chats.chat import Chat, Line
from soulmem.formats.files.document import Document
from soulmem.formats.files.fields import Fields
from soulmem.formats.files.kinds import Kind, kind_of


def read_tavern(document: Document) -> Iterator[Chat]:
    """Yield the file's chat. Files that were joined have several, each after its header."""
    chat = _Reading(Fields({}))
    for start, value in document.items:
        with document.json.at(start):
            if isinstance(value, dict) and "mes" in value:
                chat.add(Fields(value))
                continue
            if kind_of(value) is not Kind.TAVERN:
                raise UsageError('This is not a SillyTavern message: it has no "mes".')
            finished, chat = chat.finished(), _Reading(Fields(value))
        yield finished
    with document.json.at(document.first.start):
        finished = chat.finished()
    yield finished


@dataclass(slots=True)
class _Reading:
    header: Fields
    lines: list[Line] = field(default_factory=list)
    avatars: dict[str, list[str]] = field(default_factory=dict)

    def add(self, message: Fields) -> None:
        if message.flag("is_system"):
            return
        role = Role.USER if message.flag("is_user") else Role.ASSISTANT
        name = message.text("name")
        if role is Role.ASSISTANT and (avatar := message.text("original_avatar")):
            namesakes = self.avatars.setdefault(name, [])
            namesakes += [] if avatar in namesakes else [avatar]
            name += f" ({number + 1})" if (number := namesakes.index(avatar)) else ""
        self.lines.append(Line(role, message.text("mes"), message.get("send_date"), name or None))

    def finished(self) -> Chat:
        names = [self.header.text("character_name")]
        names += [line.name or "" for line in self.lines if line.role is Role.ASSISTANT]
        partner = next((name for name in names if name not in ("", "unused")), "Assistant")
        return Chat(partner, self.lines, start=self.header.get("create_date"))
