"""`Process`: a function that a blueprint has registered, and its typed state."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from soulmem.core.errors import UsageError
from soulmem.core.frozen import freeze
from soulmem.core.support.checks import check_count
from soulmem.core.support.schema import explain
from soulmem.store.db.values import encode

ProcessFunction = Callable[[Any, Any], object]
"""Any function of a memory and a turn. `Blueprint` has the exact types that users must meet."""


@dataclass(frozen=True, slots=True)
class Process:
    """A process, subprocess or job, under the name by which it is stored."""

    name: str
    function: ProcessFunction
    state_type: type[BaseModel] | None = None
    every: int = 1

    def __post_init__(self) -> None:
        if not callable(self.function) or not _takes_two(self.function):
            raise UsageError(f'Define "{self.name}" as `async def {self.name}(memory, turn)`.')
        kind = self.state_type
        if kind is not None and not (isinstance(kind, type) and issubclass(kind, BaseModel)):
            raise UsageError(f'The state of "{self.name}" must be a pydantic model, not {kind!r}.')
        check_count("every", self.every)

    def load_state(self, stored: object) -> BaseModel | None:
        """Build the state model from stored JSON data. None gives the model's defaults."""
        if self.state_type is None:
            return None
        try:
            text = encode({} if stored is None else stored)
            return self.state_type.model_validate_json(text, by_alias=False, by_name=True)
        except ValidationError as error:
            name = self.state_type.__name__
            raise UsageError(
                f'The state of "{self.name}" is not a valid {name}: {explain(error)}. '
                f"Pass state={name}(...) to goto, or give those fields defaults."
            ) from error

    def dump_state(self, state: object) -> Any:
        """Return the state as frozen JSON data. Raises `UsageError` if it would not load again."""
        if state is not None and not (self.state_type and isinstance(state, self.state_type)):
            given = type(state).__name__
            fix = (
                f"Pass a {self.state_type.__name__}."
                if self.state_type
                else "Declare a pydantic model for it: @blueprint.process(state=MyState)."
            )
            raise UsageError(f'"{self.name}" cannot have a {given} as its state. {fix}')
        data = None
        if isinstance(state, BaseModel):
            data = state.model_dump(mode="json", by_alias=False, round_trip=True, warnings=False)
        self.load_state(data)
        return freeze(data, "state")


def _takes_two(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return False
    return True
