"""Steps that condense a conversation. Each adds a record and removes none."""

from soulmem.core.frozen import clean_text
from soulmem.core.memory import Memory
from soulmem.core.spec import StepSpec
from soulmem.core.step.cognitive_step import create_cognitive_step
from soulmem.core.working_memory import WorkingMemory
from soulmem.steps.speech import DropBlankLines
from soulmem.steps.wording import IN_ITS_LANGUAGE, command, has_words, narration

_NOTE_FORM = (
    "Use a short line for each point, and only what the conversation shows. "
    f"Write only the notes. {IN_ITS_LANGUAGE}"
)


@create_cognitive_step
def summarize(instructions: str = "") -> StepSpec[str]:
    """Summarize the conversation so far.

    Args:
        instructions: What to focus on, or how long to be.
    """
    return _writing(
        "Summarize the conversation above in one short paragraph. Keep names, numbers, facts, "
        "decisions and open questions, and invent nothing. Write only the summary.",
        IN_ITS_LANGUAGE,
        clean_text(instructions, "instructions"),
        action="privately summarized",
    )


@create_cognitive_step
def user_notes(notes: str = "") -> StepSpec[str]:
    """Write notes on the person in the conversation.

    Args:
        notes: The earlier notes, which the new ones replace.
    """
    return _writing(
        _earlier(notes),
        "List what you know of the user: their name, who they are, what they want and how they "
        f"feel. {_NOTE_FORM}",
        action="privately noted about the user",
        earlier=notes,
    )


@create_cognitive_step
def conversation_notes(notes: str = "") -> StepSpec[str]:
    """Write notes on where the conversation stands.

    Args:
        notes: The earlier notes, which the new ones replace.
    """
    return _writing(
        _earlier(notes),
        "List what has been discussed, what was agreed and what is still open, with names and "
        f"numbers. {_NOTE_FORM}",
        action="privately noted about the conversation",
        earlier=notes,
    )


def _earlier(notes: str) -> str:
    if not clean_text(notes, "notes").strip():
        return ""
    return f"Your new notes replace these, so keep whatever is still true:\n{notes}"


def _writing(*task: str, action: str, earlier: str = "") -> StepSpec[str]:
    def remember(memory: WorkingMemory, text: str) -> tuple[Memory, str]:
        if earlier and not has_words(text):  # The caller stores the value in their place.
            text = earlier
        return narration(memory, f"{action}:\n{text}"), text

    return StepSpec(
        lambda memory: command(f"You are {memory.soul_name}, writing for yourself.", *task),
        text_filter=lambda memory: DropBlankLines(),
        post_process=remember,
    )
