"""`Chat`: what every reader makes of a conversation, and the parts that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from soulmem.core.memory import Memory, Role
from soulmem.core.working_memory import WorkingMemory
from soulmem.formats.chats.times import Times
from soulmem.formats.files.fields import Fields

ROLES = {"user": Role.USER, "human": Role.USER, "assistant": Role.ASSISTANT}


class Line(NamedTuple):
    """One message. `time` is as the file has it."""

    role: Role
    text: str
    time: object
    name: str | None = None


@dataclass(frozen=True, slots=True)
class Chat:
    """A conversation with `partner`. `id` is the app's own, and `start` is as the file has it."""

    partner: str
    lines: Sequence[Line]
    id: str = ""
    title: str = ""
    start: object = None

    def to_memory(self, times: Times) -> WorkingMemory:
        """Return the lines that have text. The first one's metadata has the title and the id."""
        lines = [line for line in self.lines if line.text]
        dated = zip(lines, times.of([line.time for line in lines], self.start), strict=True)
        about = {key: value for key, value in [("chat", self.id), ("title", self.title)] if value}
        records = [
            Memory(line.role, line.text, name=line.name, timestamp=time, metadata=metadata)
            for place, (line, time) in enumerate(dated)
            for metadata in [None if place else about]
        ]
        return WorkingMemory(self.partner, records)


def branch(nodes: Mapping[str, Fields], leaf: str, parent: str) -> list[Fields]:
    """Return a tree's nodes from its root to a leaf. `parent` names the field that leads up."""
    path: dict[str, Fields] = {}
    while leaf in nodes and leaf not in path:  # A damaged file can have a loop.
        path[leaf] = nodes[leaf]
        leaf = nodes[leaf].text(parent)
    return list(reversed(path.values()))


def by_key(tree: Fields) -> dict[str, Fields]:
    """Return the nodes of an object that holds each under its id."""
    return {key: Fields(node) for key, node in tree.data.items() if isinstance(node, dict)}


def newest_leaf(nodes: Mapping[str, Fields], parent: str, times: Mapping[str, object]) -> str:
    """Return the id of the latest leaf, for a file that does not say which branch it shows."""
    parents = {node.text(parent) for node in nodes.values()}
    leaves = [id for id in reversed(list(nodes)) if id not in parents] or list(nodes)
    seconds = {id: time for id, time in times.items() if isinstance(time, int | float)}
    return max(leaves, key=lambda id: seconds.get(id, 0), default="")


def text_of(message: Fields, name: str = "content") -> str:
    """Return the text of a field that is either text, or a list of parts with a "type"."""
    if not isinstance(message.get(name), list):
        return message.text(name)
    parts = (part for part in message.objects(name) if part.text("type").lower() in ("text", ""))
    return "\n\n".join(filter(None, (part.text("text") for part in parts)))
