"""Helpers that the standard steps share to write their commands and their records."""

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text
from soulmem.core.memory import Memory, Role
from soulmem.core.working_memory import WorkingMemory

IN_ITS_LANGUAGE = "Write in the language that the user writes in."


def paragraphs(*parts: str) -> str:
    """Join the parts that are not blank, with an empty line between them."""
    return "\n\n".join(part for part in parts if part.strip())


def command(*parts: str) -> str:
    """Join the parts into a command that follows the conversation.

    Many servers join a command to the user's last message, so a rule sets it apart.
    """
    return "---\n" + paragraphs(*parts)


def required(text: str, what: str) -> str:
    """Return a text argument, or raise `UsageError` if it is blank."""
    if not clean_text(text, what).strip():
        raise UsageError(f"{what} is empty. Pass some text for the model to read.")
    return text


def has_words(text: str) -> bool:
    """Return True if the text has a letter, unlike an empty reply or one such as "..."."""
    return any(map(str.isalpha, text))


def narration(memory: WorkingMemory, action: str) -> Memory:
    """Return a record of something that the soul did in private, such as `Ada thought: "..."`.

    It is in the third person, so that a model can tell it from speech.
    """
    return Memory(Role.ASSISTANT, f"{memory.soul_name} {action}")
