"""What an event's type means to a search."""

from enum import StrEnum


class Kind(StrEnum):
    """The index stores these letters, one for each event."""

    SAID = "s"  # A turn of a conversation. It is read together with the turns around it.
    ASKED = "q"  # A turn with a question, which the next one is likely to answer.
    NOTED = "n"  # A fact or a note. It stands alone.
    ASIDE = "a"  # A thought, a tool call or bookkeeping. It gives way to the others.
    SILENT = "-"  # It has no text, or a rewind took it back.


_ASIDES = (
    "conversation.agent.thought.",
    "conversation.tool.",
    "memory.block.",
    "memory.fact.topic.",  # So short that it would outrank all that was said on it.
    "memory.note.audit.",
    "memory.proposal.",
    "soul.",
)


def kind_of(type: str, text: str, source: str) -> Kind:
    """The kind of an event. An application's own is a turn if it has a source to have said it."""
    if not text.strip():
        return Kind.SILENT
    if f"{type}.".startswith(_ASIDES):
        return Kind.ASIDE
    if type.startswith("conversation.") or (source and not type.startswith("memory.")):
        return Kind.ASKED if any(mark in text for mark in "?？؟") else Kind.SAID
    return Kind.NOTED
