"""Steps that speak and think."""

from soulmem.core.frozen import clean_text
from soulmem.core.spec import StepSpec
from soulmem.core.step.cognitive_step import create_cognitive_step
from soulmem.steps.speech import speech_filter, words_filter
from soulmem.steps.wording import command, narration, required


@create_cognitive_step
def external_dialog(instructions: str = "") -> StepSpec[str]:
    """Say something aloud.

    Args:
        instructions: What to say, or how.
    """
    instructions = clean_text(instructions, "instructions")
    return StepSpec(
        lambda memory: command(
            f"You are {memory.soul_name}, and it is your turn to speak to the user. Your thoughts "
            "are private, so do not repeat or reveal them. Write only the words that you say "
            "aloud, with no name, quotation marks or narration.",
            instructions or "Reply to the user's last message, in the user's language.",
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
            f"Do not reply yet. You are {memory.soul_name}, thinking to yourself, and nobody hears "
            "this. Write only your thought, in the first person and in a sentence or two. Think "
            "about the user, and do not speak to them.",
            instructions,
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
