"""Steps that condense a conversation. Each adds a record and removes none."""

from soulmem.core.frozen import clean_text
from soulmem.core.spec import StepSpec
from soulmem.core.step.cognitive_step import create_cognitive_step
from soulmem.steps.wording import paragraphs, unspoken


@create_cognitive_step
def summarize(instructions: str = "") -> StepSpec[str]:
    """Summarize the conversation so far.

    Args:
        instructions: What to dwell on, or how long to be.
    """
    return _writing(
        "Summarize the conversation above in one short paragraph. Keep names, facts, decisions "
        "and open questions, and invent nothing. Write only the summary.",
        clean_text(instructions, "instructions"),
        deed="privately summarized",
    )


@create_cognitive_step
def user_notes(notes: str = "") -> StepSpec[str]:
    """Write notes on the person in the conversation.

    Args:
        notes: The earlier notes, which the new ones replace.
    """
    return _writing(
        _earlier(notes),
        "List what you know of the user: who they are, what they want and how they feel. Use a "
        "short line for each fact, and only what the conversation shows. Write only the notes.",
        deed="privately noted about the user",
    )


@create_cognitive_step
def conversation_notes(notes: str = "") -> StepSpec[str]:
    """Write notes on where the conversation stands.

    Args:
        notes: The earlier notes, which the new ones replace.
    """
    return _writing(
        _earlier(notes),
        "List what has been discussed, what was agreed and what is still open. Use a short line "
        "for each point, and only what the conversation shows. Write only the notes.",
        deed="privately noted about the conversation",
    )


def _earlier(notes: str) -> str:
    if not clean_text(notes, "notes").strip():
        return ""
    return f"Your new notes replace these, so keep whatever is still true:\n{notes}"


def _writing(*task: str, deed: str) -> StepSpec[str]:
    return StepSpec(
        lambda memory: paragraphs(f"You are {memory.soul_name}, writing for yourself.", *task),
        post_process=lambda memory, text: (unspoken(memory, f"{deed}:\n{text}"), text),
    )
