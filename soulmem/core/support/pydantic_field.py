"""Lets a value be the type of a pydantic field."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import core_schema

from soulmem.core.errors import UsageError


class DictField:
    """A mixin that has pydantic read a class with its `from_dict`, and write it with `to_dict`."""

    __slots__ = ()

    @classmethod
    def __get_pydantic_core_schema__(cls: Any, source: Any, handler: Any) -> core_schema.CoreSchema:
        def validate(value: object) -> object:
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
