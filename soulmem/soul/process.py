"""A blueprint's registered functions, and the typed state of a process."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from soulmem.core.errors import UsageError
from soulmem.core.frozen import freeze
from soulmem.core.support.schema import explain
from soulmem.store.db.database import encode

ProcessFunction = Callable[[Any, Any], Awaitable[Any]]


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
        if not isinstance(self.every, int) or self.every < 1:
            raise UsageError(f"every must be a number of turns, 1 or more, not {self.every!r}.")

    def load_state(self, stored: object) -> BaseModel | None:
        """Stored state as its model. None gives the model's defaults."""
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
        """State as frozen JSON data, checked now so that it is sure to load later."""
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
