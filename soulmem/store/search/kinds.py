"""What an event's type means to a search."""

from enum import StrEnum


class Kind(StrEnum):
    """The index stores these letters, one for each event."""

    SAID = "s"  # A turn of a conversation. It is read together with the turns around it.
    NOTED = "n"  # A fact, a note or an application's event. It stands alone.
    ASIDE = "a"  # A thought, a tool call or bookkeeping. It gives way to the others.
    SILENT = "-"  # It has no text, or a rewind took it back.


_ASIDES = (
    "conversation.agent.thought.",
    "conversation.tool.",
    "memory.block.",
    "memory.proposal.",
    "soul.",
)


def kind_of(type: str, text: str) -> Kind:
    """The kind of an event."""
    if not text.strip():
        return Kind.SILENT
    if f"{type}.".startswith(_ASIDES):
        return Kind.ASIDE
    if type.startswith("conversation.") or type.rpartition(".")[2] == "message":
        return Kind.SAID
    return Kind.NOTED
