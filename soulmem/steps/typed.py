"""Steps that return a bool, a list or a value of the caller's type."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast, overload

from pydantic import Field

from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory
from soulmem.core.spec import StepSpec
from soulmem.core.step.cognitive_step import CognitiveStep, create_cognitive_step
from soulmem.core.step.stream import Stream
from soulmem.core.support.checks import check_count
from soulmem.core.support.schema import schema_of
from soulmem.core.working_memory import WorkingMemory
from soulmem.steps.wording import command, narration, required

T = TypeVar("T")


@create_cognitive_step
def mental_query(statement: str) -> StepSpec[bool]:
    """Judge whether a statement is true.

    Args:
        statement: The statement to judge.
    """
    required(statement, "The statement")

    def remember(memory: WorkingMemory, true: bool) -> tuple[Memory, bool]:
        return narration(memory, f'silently judged "{statement}" to be {str(true).lower()}.'), true

    return StepSpec(
        lambda memory: command(
            "Pause the conversation, and judge a statement about it. In the conversation you are "
            f"{memory.soul_name}. Go by what was said and what it implies. "
            "Answer in JSON, with true or false.",
            f"Statement: {statement}",
        ),
        schema=bool,
        post_process=remember,
    )


@create_cognitive_step
def brainstorm(description: str, *, count: int | None = None) -> StepSpec[list[str]]:
    """Think up a list of ideas.

    Args:
        description: What ideas are wanted.
        count: Exactly how many. Without it, as many as come to mind.
    """
    required(description, "The description")
    check_count("count", count, optional=True)

    def remember(memory: WorkingMemory, ideas: list[str]) -> tuple[Memory, list[str]]:
        listed = "".join(f"\n- {idea}" for idea in ideas)
        return narration(memory, f'silently brainstormed on "{description}":{listed}'), ideas

    return StepSpec(
        lambda memory: command(
            f"You are {memory.soul_name}. Brainstorm {count or 'several'} different ideas, each "
            "of them short, and list them in JSON. They are for this:",
            description,
        ),
        schema=_ideas(count),
        post_process=remember,
    )


@cache
def _ideas(count: int | None) -> Any:
    # Unless its schema asks for one idea at least, a small model likes to give none.
    some = Field(json_schema_extra={"minItems": 1})
    return Annotated[list[str], Field(min_length=count, max_length=count) if count else some]


def _extract(instructions: str, schema: Any) -> StepSpec[Any]:
    """Read a value of any type that pydantic validates out of the conversation."""
    required(instructions, "What to extract")
    if schema is None:
        raise UsageError("extract needs a schema, such as a BaseModel or list[str].")

    def remember(memory: WorkingMemory, value: object) -> tuple[Memory, object]:
        written = schema_of(schema).adapter.dump_json(value, warnings=False, fallback=str)
        return narration(memory, f'silently noted, for "{instructions}": {written.decode()}'), value

    return StepSpec(
        command("Extract this from the conversation above, as JSON. Invent nothing.", instructions),
        schema=schema,
        post_process=remember,
    )


if TYPE_CHECKING:
    # A step that is generic in each call needs its methods spelled out for type checkers.
    class _Extract(CognitiveStep[..., Any]):
        @overload
        async def __call__(
            self, /, memory: WorkingMemory, instructions: str, schema: type[T]
        ) -> tuple[WorkingMemory, T]: ...
        @overload
        async def __call__(
            self, /, memory: WorkingMemory, instructions: str, schema: Any
        ) -> tuple[WorkingMemory, Any]: ...
        async def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

        @overload
        def stream(
            self, /, memory: WorkingMemory, instructions: str, schema: type[T]
        ) -> Stream[T]: ...
        @overload
        def stream(
            self, /, memory: WorkingMemory, instructions: str, schema: Any
        ) -> Stream[Any]: ...
        def stream(self, *args: Any, **kwargs: Any) -> Any: ...


extract = cast("_Extract", create_cognitive_step(_extract, name="extract"))
