import datetime as dt
import enum
import ipaddress
import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID

import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, TypeAdapter, create_model, field_validator, model_validator
from typing_extensions import TypedDict

from soulmem import UsageError, WorkingMemory, steps
from soulmem.testing import FakeModel


class Mood(enum.Enum):
    CALM = "calm"
    GLAD = "glad"


class Tree(BaseModel):
    label: str
    children: list["Tree"]
    parent: "Tree | None"
    by_name: dict[str, "Tree"]


class Sum(BaseModel):
    left: "Sum | int"
    right: "Sum | int"


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(gt=0, le=9)


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"


class Span(BaseModel):
    start: int
    end: int

    @model_validator(mode="after")
    def runs_forward(self):
        assert self.start < self.end
        return self


class Picky(BaseModel):
    even: int
    code: str = Field(examples=["OSL"])
    when: pydantic.FutureDate
    naive: pydantic.NaiveDatetime
    scores: dict[int, float] = Field(min_length=2)
    full_name: str = Field(alias="fullName")

    @field_validator("even")
    @classmethod
    def is_even(cls, value):
        assert value % 2 == 0
        return value

    @field_validator("code")
    @classmethod
    def is_airport(cls, value):
        assert value in {"OSL", "CDG"}
        return value


@dataclass
class Point:
    x: float
    y: float


class Pair(NamedTuple):
    name: str
    age: int


class Row(TypedDict):
    tags: set[Mood]


def constrained(kind, **constraints):
    return Annotated[kind, Field(**constraints)]


SCHEMAS = [
    *(bool, int, float, str, bytes, type(None), Any, list, dict, complex, Fraction, Decimal),
    *(Mood, Tree, Sum, Span, Picky, Point, Pair, Row, Literal[3, "x"], int | None),
    *(dt.date, dt.datetime, dt.time, dt.timedelta, UUID, Path, re.Pattern, pydantic.JsonValue),
    *(pydantic.HttpUrl, pydantic.UUID1, pydantic.PastDatetime, pydantic.FutureDatetime),
    *(ipaddress.IPv4Address, ipaddress.IPv6Network, pydantic.IPvAnyAddress, pydantic.Base64Str),
    *(tuple[int, str], tuple[int, ...], dict[Mood, list[Point]], pydantic.Json[list[int]]),
    dict[constrained(str, pattern="^k[0-9]$"), int],
    constrained(Cat | Dog, discriminator="kind"),
    constrained(int, gt=100, lt=110, multiple_of=7),
    constrained(int, lt=-5),
    constrained(int, ge=10**30),
    constrained(int | None, ge=18),
    constrained(float, gt=0, lt=0.001),
    constrained(float, ge=2.5, le=2.5),
    constrained(float, gt=1, multiple_of=0.25),
    constrained(Decimal, max_digits=4, decimal_places=2, gt=3),
    constrained(dt.date, gt=dt.date(2030, 1, 1)),
    constrained(str, min_length=50),
    constrained(str, max_length=0),
    constrained(str, min_length=2, max_length=2),
    constrained(str, pattern=r"^[A-Z]{3}-\d{4}$"),
    constrained(str, pattern=r"^(cat|dog)s?( [^\d\s]+)*\.$"),
    constrained(str, pattern=r"^[a-z]+$", min_length=20, max_length=21),
    constrained(str, pattern=r"^[ぁ-ん]+$"),
    constrained(str, pattern=r"^#", min_length=7),
    constrained(list[int], min_length=12),
    constrained(list[int], max_length=0),
    constrained(set[str], min_length=30),
    constrained(set[bool], min_length=2),
    constrained(frozenset[constrained(int, ge=0, le=4)], min_length=5),
]


async def made_up(schema):
    model = FakeModel(auto=True)
    _, value = await steps.extract(WorkingMemory("Bobby", model=model), "It", schema)
    assert len(model.requests) == 1, "The first reply must pass the step's own validation."
    return value


@pytest.mark.parametrize("schema", SCHEMAS, ids=lambda schema: repr(schema)[:70])
async def test_the_made_up_value_is_valid_and_always_the_same(schema):
    assert await made_up(schema) == await made_up(schema)


@settings(deadline=None, max_examples=200, derandomize=True)
@given(
    kind=st.sampled_from([int, float]),
    inside=st.integers(-50, 50),
    step=st.none() | st.integers(1, 9),
    below=st.tuples(st.sampled_from(["gt", "ge", None]), st.integers(1, 20)),
    above=st.tuples(st.sampled_from(["lt", "le", None]), st.integers(1, 20)),
)
async def test_a_number_keeps_any_bounds_that_leave_room(kind, inside, step, below, above):
    inside *= step or 1
    bounds = {below[0]: inside - below[1], above[0]: inside + above[1], "multiple_of": step}
    schema = constrained(kind, **{name: value for name, value in bounds.items() if name})
    value = await made_up(schema)
    assert TypeAdapter(schema).validate_python(value, strict=True) == value


async def test_types_that_all_refer_to_each_other_give_a_small_value():
    names = [f"M{i}" for i in range(9)]
    fields = {name.lower(): (f"{name} | None", None) for name in names}
    models = {name: create_model(name, **fields) for name in names}
    for model in models.values():
        model.model_rebuild(_types_namespace=models)
    assert len((await made_up(models["M0"])).model_dump_json()) < 100_000


async def test_optional_fields_and_lists_are_filled_in():
    class Guest(BaseModel):
        nickname: str | None = None
        likes: list[str] = []

    assert await made_up(Guest) == Guest(nickname="nickname 1", likes=["likes 1", "likes 2"])


async def test_a_schema_that_no_guess_satisfies_asks_for_a_script():
    def never(value):
        raise ValueError("only the password will do")

    with pytest.raises(UsageError, match=r"only the password will do.*Script this reply"):
        await made_up(Annotated[str, pydantic.AfterValidator(never)])


async def test_a_type_with_no_finite_value_asks_for_a_script():
    class Endless(BaseModel):
        next: "Endless"

    with pytest.raises(UsageError, match="no finite value"):
        await made_up(Endless)


async def test_scripts_come_before_made_up_replies():
    memory = WorkingMemory("Bobby", model=FakeModel(["Hello."], auto=True))
    replies = [(await steps.external_dialog(memory))[1] for _ in range(3)]
    assert replies == ["Hello.", "Made-up reply 2.", "Made-up reply 3."]
