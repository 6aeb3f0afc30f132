"""What the standard steps share in how they ask and how they remember."""

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text
from soulmem.core.memory import Memory, Role
from soulmem.core.working_memory import WorkingMemory


def paragraphs(*parts: str) -> str:
    """A prompt of the parts that are not empty."""
    return "\n\n".join(part for part in parts if part.strip())


def required(text: str, what: str) -> str:
    """An argument without which the step has nothing to ask."""
    if not clean_text(text, what).strip():
        raise UsageError(f"{what} is empty. Put it in words for the model.")
    return text


def unspoken(memory: WorkingMemory, deed: str) -> Memory:
    """A record of what the soul did in its mind. It is narrated, and speech never is."""
    return Memory(Role.ASSISTANT, f"{memory.soul_name} {deed}")
