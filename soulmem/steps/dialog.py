"""Steps that speak and think."""

from soulmem.core.frozen import clean_text
from soulmem.core.spec import StepSpec
from soulmem.core.step.cognitive_step import create_cognitive_step
from soulmem.core.working_memory import WorkingMemory
from soulmem.steps.prefix import StripPrefix
from soulmem.steps.wording import paragraphs, required, unspoken


def _without_narration(memory: WorkingMemory) -> StripPrefix:
    # A small model copies the form of the record before, whether it is to speak or to think.
    return StripPrefix(memory.soul_name, "said", "thought")


@create_cognitive_step
def external_dialog(instructions: str = "") -> StepSpec[str]:
    """Say something aloud.

    Args:
        instructions: What to say, or how.
    """
    instructions = clean_text(instructions, "instructions")
    return StepSpec(
        lambda memory: paragraphs(
            f"You are {memory.soul_name}, and it is your turn to speak. Write only the words "
            "that you say aloud, with no name before them and no quotation marks around them.",
            instructions,
        ),
        text_filter=_without_narration,
    )


@create_cognitive_step
def internal_monologue(instructions: str = "") -> StepSpec[str]:
    """Think something that nobody else hears.

    Args:
        instructions: What to think about.
    """
    instructions = clean_text(instructions, "instructions")
    return StepSpec(
        lambda memory: paragraphs(
            f"You are {memory.soul_name}, thinking to yourself. Nobody hears this. "
            "Write only your thought, in the first person, in a sentence or two.",
            instructions,
        ),
        text_filter=_without_narration,
        post_process=lambda memory, text: (unspoken(memory, f'thought: "{text}"'), text),
    )


@create_cognitive_step
def instruction(text: str) -> StepSpec[str]:
    """Send an instruction exactly as it is written, and remember the reply exactly as it comes.

    Args:
        text: The instruction.
    """
    return StepSpec(required(text, "The instruction"))
