"""Sorts events into the kinds that ranking treats differently."""

from enum import StrEnum


class Kind(StrEnum):
    """The index stores these letters, one for each event."""

    SAID = "s"  # A turn of a conversation. It shares its matches with the turns around it.
    ASKED = "q"  # A turn with a question, which the next one is likely to answer.
    NOTED = "n"  # A fact or a note. It shares no matches.
    ASIDE = "a"  # A thought, a tool call or bookkeeping. It ranks below the others.
    SILENT = "-"  # It has no text, or a rewind has undone it.


class Side(StrEnum):
    """Whom an event is by or about. The index stores these letters too."""

    USER = "u"  # Facts and notes are on this side, since they are mostly about a user.
    SOUL = "a"
    NEITHER = "-"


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
    """Return an event's kind. An application's own event is a turn if it has a source."""
    if not text.strip():
        return Kind.SILENT
    if f"{type}.".startswith(_ASIDES):
        return Kind.ASIDE
    if type.startswith("conversation.") or (source and not type.startswith("memory.")):
        return Kind.ASKED if any(mark in text for mark in "?？؟") else Kind.SAID
    return Kind.NOTED


def side_of(type: str) -> Side:
    """Return the side of the events of a type."""
    if f"{type}.".startswith(("conversation.user.", "memory.fact.", "memory.note.")):
        return Side.USER
    return Side.SOUL if type.startswith("conversation.agent.") else Side.NEITHER
