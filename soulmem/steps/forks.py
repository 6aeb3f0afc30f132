"""`best_of`: runs several candidates on one memory, and keeps the best result."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from soulmem.concurrency import map_concurrently
from soulmem.core.errors import UsageError
from soulmem.core.model import Usage, choose_model
from soulmem.core.spec import StepSpec
from soulmem.core.step.ask import Outcome, Progress, Run, outcome_of
from soulmem.core.step.cognitive_step import CognitiveStep, compound_step
from soulmem.core.step.perform import perform
from soulmem.core.step.stream import Stream
from soulmem.core.working_memory import WorkingMemory
from soulmem.steps.choices import describe, listed, one_of
from soulmem.steps.wording import command, required
from soulmem.text import indent_nicely

T = TypeVar("T")

Candidate = Callable[[WorkingMemory], Awaitable[tuple[WorkingMemory, T]]]

_EXAMPLE = '[lambda m: external_dialog(m, "Be brief"), ...]'


async def _best_of(
    run: Run, memory: WorkingMemory, /, candidates: Iterable[Candidate[T]], criterion: str
) -> Progress[T]:
    """Run the candidates at once on one memory, and keep the fork that best meets the criterion.

    It returns the winner's memory and value, with the usage of all. Options apply to the judge.
    A stream yields the winner's text once it is known. If a candidate fails, so does the step.
    """
    required(criterion, "The criterion")
    candidates = listed(candidates, "candidates", _EXAMPLE)
    if len(candidates) > 1:
        choose_model(run.options.model, memory.model)  # Fail early if there is no judge.
    forks = await map_concurrently(lambda candidate: _fork(candidate, memory), candidates)
    usage = sum((_spent(fork.memory.usage, since=memory.usage) for fork in forks), memory.usage)
    winner = forks[0]
    if len(forks) > 1:
        judged = {"drafts": [fork.value for fork in forks], "criterion": criterion}
        judge = Run(run.name, run.options, False, run.observers, arguments=judged)
        verdict = await outcome_of(perform(_judging(forks, criterion), judge, memory))
        winner = forks[verdict.value - 1]
        usage += verdict.memory.usage - memory.usage
    if isinstance(winner.value, str) and winner.value:
        yield winner.value
    yield Outcome(winner.memory.with_usage(usage), winner.value)


async def _fork(candidate: Candidate[T], memory: WorkingMemory) -> Outcome[T]:
    if not callable(candidate):
        raise UsageError(
            f"A candidate must be a function, not a {type(candidate).__name__}. Pass {_EXAMPLE}."
        )
    returned: object = candidate(memory)
    match await returned if inspect.isawaitable(returned) else returned:
        case tuple((WorkingMemory() as fork, value)):
            return Outcome(fork, cast(T, value))
        case other:
            raise UsageError(
                f"A candidate returned {other!r:.80}. Return (memory, value), as a step does."
            )


def _spent(usage: Usage, *, since: Usage) -> Usage:
    # A candidate may return a new memory, whose usage started at zero.
    return usage - since if usage.calls >= since.calls else usage


def _judging(forks: Sequence[Outcome[Any]], criterion: str) -> StepSpec[int]:
    numbered = {str(number): fork for number, fork in enumerate(forks, 1)}

    def ask(memory: WorkingMemory) -> str:
        drafts = (
            indent_nicely("\nDraft {n}:\n  {text}", n=number, text=_shown(fork, memory))
            for number, fork in numbered.items()
        )
        return command(
            f"Here are {len(forks)} drafts of what {memory.soul_name} could do next.",
            *drafts,
            f"Criterion: {criterion}",
            "Which draft meets the criterion best? Give its number, in JSON.",
        )

    return StepSpec(
        ask,
        schema=one_of({number: fork.value for number, fork in numbered.items()}),
        post_process=lambda memory, number: (None, int(number)),
    )


def _shown(fork: Outcome[Any], before: WorkingMemory) -> str:
    """Return a fork's value as text, or what it added to the memory if it has no value."""
    if fork.value is not None:
        return describe(fork.value)
    known = {record.id for record in before}
    return "\n".join(record.text for record in fork.memory if record.id not in known)


if TYPE_CHECKING:
    # A step that is generic in each call needs its methods spelled out for type checkers.
    class _BestOf(CognitiveStep[..., Any]):
        async def __call__(
            self, /, memory: WorkingMemory, candidates: Iterable[Candidate[T]], criterion: str
        ) -> tuple[WorkingMemory, T]: ...

        def stream(
            self, /, memory: WorkingMemory, candidates: Iterable[Candidate[T]], criterion: str
        ) -> Stream[T]: ...


best_of = cast("_BestOf", compound_step("best_of", _best_of))
