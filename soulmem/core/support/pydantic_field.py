"""Lets a value be the type of a pydantic field."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from pydantic_core import core_schema

from soulmem.core.errors import UsageError


class DictField(ABC):
    """A value that pydantic reads with `from_dict` and writes with `to_dict`."""

    __slots__ = ()

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The value as JSON data."""

    @classmethod
    @abstractmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Read what `to_dict` gave."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        def validate(value: object) -> DictField:
            if isinstance(value, cls):
                return value
            if isinstance(value, Mapping):
                return cls.from_dict(value)
            raise UsageError(f"Expected a {cls.__name__} or a dict, not {type(value).__name__}.")

        dump = core_schema.plain_serializer_function_ser_schema(lambda value: value.to_dict())
        return core_schema.no_info_plain_validator_function(validate, serialization=dump)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {"type": "object", "title": cls.__name__}
