"""Base classes and shared fields for request and response bodies, and pagination."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, WrapValidator
from pydantic_core import PydanticCustomError

T = TypeVar("T")

MAX_INTEGER = 2**62
# Each part and each value is copied many times in a turn, partly on the event loop.
MAX_PARTS = 1000
MAX_VALUES = 20_000

Limit = Annotated[int, Query(ge=1, le=200, description="How many to return.")]
Before = Annotated[
    int | None, Query(ge=0, le=MAX_INTEGER, description="The previous page's `next`.")
]


def _as_one_field(value: object, validate: Callable[[object], object]) -> object:
    """Report one error for the field, where pydantic would report one for each type in a union."""
    if isinstance(value, list) and len(value) > MAX_PARTS:
        raise PydanticCustomError("too_long", f"Input should have at most {MAX_PARTS:,} parts")
    try:
        return validate(value)
    except ValidationError:
        message = "Input should be text, or a list of content parts"
        raise PydanticCustomError("content_type", message) from None


def _with_few_values(data: dict[str, Any]) -> dict[str, Any]:
    found: list[Any] = list(data.values())
    for value in found:
        if isinstance(value, dict | list):
            found += value.values() if isinstance(value, dict) else value
        if len(found) > MAX_VALUES:
            message = f"Input should hold at most {MAX_VALUES:,} values. Send more as one text"
            raise PydanticCustomError("too_long", message)
    return data


Content = Annotated[str | list[dict[str, Any]], WrapValidator(_as_one_field)]
Data = Annotated[dict[str, Any], AfterValidator(_with_few_values)]


class Input(BaseModel):
    """A request's body. A misspelt field is an error."""

    model_config = ConfigDict(extra="forbid")


class Output(BaseModel):
    """A response's body, which can be read from the library's own objects."""

    model_config = ConfigDict(
        from_attributes=True, json_schema_serialization_defaults_required=True
    )


class Page(Output, Generic[T]):
    items: list[T]
    next: int | str | None = Field(
        default=None, description="Where the next page starts, if there is one."
    )


def page(found: Sequence[T], limit: int, cursor: Callable[[T], int | str]) -> Page[T]:
    """Build a page from up to `limit + 1` items. The extra item shows that there is a next page."""
    items = list(found[:limit])
    return Page(items=items, next=cursor(items[-1]) if len(found) > limit else None)
