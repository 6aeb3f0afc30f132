"""`decision`: lets the model choose one of the caller's objects."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from soulmem.core.memory import Memory
from soulmem.core.spec import StepSpec
from soulmem.core.step.cognitive_step import CognitiveStep, create_cognitive_step
from soulmem.core.step.stream import Stream
from soulmem.core.working_memory import WorkingMemory
from soulmem.steps.choices import describe, labelled, listed, one_of
from soulmem.steps.wording import command, narration, required
from soulmem.text import indent_nicely

T = TypeVar("T")


def _decision(question: str, choices: Iterable[str]) -> StepSpec[str]:
    """Choose one of the choices.

    Args:
        question: What to decide.
        choices: What to choose among.
    """
    required(question, "The question")
    options = labelled(listed(choices, "choices", '["yes", "no"] or an enum'))

    def remember(memory: WorkingMemory, label: str) -> tuple[Memory, str]:
        chosen = options[label]
        return narration(memory, f'silently decided, on "{question}": {describe(chosen)}'), chosen

    return StepSpec(
        lambda memory: command(
            f"Pause the conversation, and make a decision as {memory.soul_name}.",
            question,
            "\n".join(["The choices:", *map(_offer, options, options.values())]),
            "Answer in JSON, with the one choice that best fits the conversation.",
        ),
        schema=one_of(options),
        post_process=remember,
    )


def _offer(label: str, choice: object) -> str:
    if (text := describe(choice)) == label:
        return f"- {label}"
    return indent_nicely("\n- {label}\n  In full: {text}", label=label, text=text)


if TYPE_CHECKING:
    # A step that is generic in each call needs its methods spelled out for type checkers.
    class _Decision(CognitiveStep[..., Any]):
        async def __call__(
            self, /, memory: WorkingMemory, question: str, choices: Iterable[T]
        ) -> tuple[WorkingMemory, T]: ...

        def stream(
            self, /, memory: WorkingMemory, question: str, choices: Iterable[T]
        ) -> Stream[T]: ...


decision = cast("_Decision", create_cognitive_step(_decision, name="decision"))
