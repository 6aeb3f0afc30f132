"""Checked by mypy and never run. Each ignored line must be an error, or its ignore is unused."""

import enum
from collections.abc import Sequence
from typing import Any, Literal, assert_type

from pydantic import BaseModel

from soulmem import Memory, StepSpec, Stream, WorkingMemory, create_cognitive_step, steps
from soulmem.testing import FakeModel, override_model


class Person(BaseModel):
    name: str


class Move(enum.Enum):
    QUIZ = "quiz"


def length(memory: WorkingMemory, person: Person) -> tuple[Memory, int]:
    return Memory("assistant", person.name), len(person.name)


async def words(memory: WorkingMemory, text: str) -> tuple[None, list[str]]:
    return None, text.split()


@create_cognitive_step
def measure(topic: str, *, loud: bool = False) -> StepSpec[int]:
    return StepSpec(lambda memory: memory.soul_name, schema=Person, post_process=length)


async def custom_steps(m: WorkingMemory) -> None:
    assert_type(StepSpec("?"), StepSpec[str])
    assert_type(StepSpec("?", schema=Person), StepSpec[Person])
    assert_type(StepSpec("?", post_process=words), StepSpec[list[str]])

    assert_type(await measure(m, "tea", loud=True), tuple[WorkingMemory, int])
    assert_type(await measure.with_options(temperature=0)(m, "tea"), tuple[WorkingMemory, int])
    async with measure.stream(m, "tea") as stream:
        assert_type(await anext(stream), str)
        assert_type(await stream.result(), tuple[WorkingMemory, int])

    assert_type((await create_cognitive_step(command="?")(m))[1], str)
    assert_type((await create_cognitive_step(command="?", schema=Person)(m))[1], Person)
    assert_type((await create_cognitive_step(command="?", schema=list[str])(m))[1], list[str])
    assert_type((await create_cognitive_step(command="?", post_process=words)(m))[1], list[str])
    hooked = create_cognitive_step(command="?", schema=Person, post_process=length)
    assert_type((await hooked(m))[1], int)

    await measure(m, 5)  # type: ignore[arg-type]
    await measure(m)  # type: ignore[call-arg]
    measure.stream(m, "tea", quiet=True)  # type: ignore[call-arg]
    measure.with_options(temperature="hot")  # type: ignore[arg-type]


async def standard_steps(m: WorkingMemory, sizes: Sequence[Literal["s", "m"]]) -> None:
    assert_type((await steps.external_dialog(m, "Greet"))[1], str)
    assert_type((await steps.mental_query(m, "It rains"))[1], bool)
    assert_type((await steps.brainstorm(m, "Names", count=3))[1], list[str])

    assert_type(await steps.decision(m, "?", Move), tuple[WorkingMemory, Move])
    assert_type((await steps.decision(m, "?", sizes))[1], Literal["s", "m"])
    assert_type((await steps.decision.with_options(retries=0)(m, "?", [1, 2]))[1], int)
    assert_type(steps.decision.stream(m, "?", [Person(name="Sam")]), Stream[Person])
    assert_type(steps.decision.with_options(retries=0).stream(m, "?", Move), Stream[Move])

    assert_type(await steps.extract(m, "?", Person), tuple[WorkingMemory, Person])
    assert_type((await steps.extract.with_options(retries=0)(m, "?", list[int]))[1], list[int])
    assert_type(steps.extract.with_options(retries=0).stream(m, "?", Move), Stream[Move])
    assert_type((await steps.extract(m, "?", Literal["a"]))[1], Any)

    async def count(memory: WorkingMemory) -> tuple[WorkingMemory, int]:
        return memory, 1

    assert_type(await steps.best_of(m, [count, count], "?"), tuple[WorkingMemory, int])
    assert_type((await steps.best_of(m, [lambda m: steps.external_dialog(m, "Hi")], "?"))[1], str)
    assert_type((await steps.best_of.with_options(retries=0)(m, [count], "?"))[1], int)
    assert_type(steps.best_of.with_options(retries=0).stream(m, [count], "?"), Stream[int])

    await steps.decision(m, "?", 5)  # type: ignore[arg-type]
    await steps.best_of(m, ["text"], "?")  # type: ignore[arg-type]


def values(m: WorkingMemory) -> None:
    assert_type(m[0], Memory)
    assert_type(m[:1] + m, WorkingMemory)
    assert_type(m.find(lambda record: record.name), Memory | None)
    with override_model(FakeModel()) as model:
        assert_type(model, FakeModel)
    m.soul_name = "Ada"  # type: ignore[misc]
