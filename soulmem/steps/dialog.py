"""Steps that speak and think."""

import json

from soulmem.core.frozen import clean_text
from soulmem.core.memory import Role
from soulmem.core.spec import StepSpec
from soulmem.core.step.cognitive_step import create_cognitive_step
from soulmem.core.working_memory import WorkingMemory
from soulmem.steps.speech import speech_filter, words_filter
from soulmem.steps.tokens import clip_middle
from soulmem.steps.wording import command, narration, required

_PRIVATE_STEPS = {"internal_monologue", "mental_query", "decision", "brainstorm", "extract"}
_PRIVATE_STEPS |= {"summarize", "user_notes", "conversation_notes"}
_LONGEST_QUOTE = 100  # In tokens.


@create_cognitive_step
def external_dialog(instructions: str = "") -> StepSpec[str]:
    """Say something aloud.

    Args:
        instructions: What to say, or how.
    """
    instructions = clean_text(instructions, "instructions")
    return StepSpec(
        lambda memory: command(
            f"You are {memory.soul_name}, and it is your turn to speak to the user. Stay in "
            "character, and keep your private thoughts secret. Write only the words that you say "
            "aloud, with no name, quotation marks or narration.",
            _unanswered(memory),
            instructions or "Answer the user in their language, without repeating their words.",
        ),
        text_filter=speech_filter,
    )


@create_cognitive_step
def internal_monologue(instructions: str = "") -> StepSpec[str]:
    """Think something that nobody else hears.

    Args:
        instructions: What to think about.
    """
    instructions = clean_text(instructions, "instructions")
    return StepSpec(
        lambda memory: command(
            f"Pause the conversation, and do not answer yet. You are {memory.soul_name}, thinking "
            "to yourself. Nobody hears this, so speak of the user in the third person. Write only "
            "your thought, in one or two short sentences.",
            instructions or "What do you make of the user just now, and what should you do?",
        ),
        text_filter=words_filter,
        post_process=lambda memory, text: (narration(memory, f'thought: "{text}"'), text),
    )


@create_cognitive_step
def instruction(text: str) -> StepSpec[str]:
    """Send an instruction exactly as it is written, and remember the reply exactly as it comes.

    Args:
        text: The instruction.
    """
    return StepSpec(required(text, "The instruction"))


def _unanswered(memory: WorkingMemory) -> str:
    """Quote the user's last message if only private records follow it.

    Otherwise a small model answers its own thought, and not the user.
    """
    heard = next((r for r in reversed(memory.memories) if r.step not in _PRIVATE_STEPS), None)
    if heard is None or heard.role is not Role.USER or heard is memory[-1] or not heard.text:
        return ""
    quote = json.dumps(clip_middle(heard.text, _LONGEST_QUOTE), ensure_ascii=False)
    return f"The user has just said: {quote}"
