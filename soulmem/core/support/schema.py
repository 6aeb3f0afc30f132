"""Turns any type that pydantic validates into the schema of a reply."""

import json
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from soulmem.core.errors import UsageError
from soulmem.core.frozen import freeze_mapping


class Schema:
    """A type's validator and JSON Schema, each built once."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        if isinstance(kind, Mapping):  # pydantic would take it for a schema of its own internals.
            raise self._unusable()
        try:
            self.adapter: TypeAdapter[Any] = TypeAdapter(kind)
        except (PydanticUserError, TypeError, AttributeError) as error:
            raise self._unusable() from error

    @cached_property
    def json_schema(self) -> Mapping[str, Any]:
        """The type as frozen JSON Schema."""
        try:
            written = json.dumps(self.adapter.json_schema())
        except PydanticUserError as error:
            raise self._unusable() from error
        # A default may be infinite, which JSON can only say as text.
        return freeze_mapping(json.loads(written, parse_constant=str), "The JSON Schema")

    def _unusable(self) -> UsageError:
        return UsageError(
            f"{self.kind!r} cannot be a schema. Use a type that pydantic reads from JSON: "
            "a BaseModel, a dataclass, bool, list[str], a Literal or an enum."
        )


def schema_of(kind: Any) -> Schema:
    """Return the `Schema` of a type. It is cached if the type is hashable."""
    try:
        # Literals and unions that differ only in order are equal, but a model sees the order.
        return _cached(kind, None if isinstance(kind, type) else repr(kind))
    except TypeError:
        return Schema(kind)


@lru_cache(maxsize=512)
def _cached(kind: Any, spelling: str | None) -> Schema:
    return Schema(kind)


def explain(error: ValidationError) -> str:
    """Describe a validation error briefly enough for a model to act on it."""
    problems = error.errors(include_url=False, include_input=False)[:10]
    return "; ".join(
        f"{'.'.join(map(str, p['loc']))}: {p['msg']}" if p["loc"] else p["msg"] for p in problems
    )
