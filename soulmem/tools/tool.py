"""`Tool`: a function with the settings that its signature cannot express."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

from soulmem.core.errors import UsageError
from soulmem.core.frozen import set_fields
from soulmem.core.model import ToolSpec
from soulmem.core.support.checks import check_seconds
from soulmem.tools.confirm import Confirm
from soulmem.tools.schema_signature import SchemaSignature
from soulmem.tools.signature import Signature, signature_of

Function = Callable[..., object]

MAX_NAME = 64


class _WithSchema(partial[object]):
    """A function whose signature was given as a schema."""

    signature: SchemaSignature


@dataclass(frozen=True, slots=True)
class Tool:
    """A function or a step as a tool. Without settings, the bare function does as well.

    Args:
        name: The name that the model calls it by. The default is the function's.
        description: What the model is told about it. The default is the function's docstring.
        confirm: True if a person must approve each call first. A function decides for each call:
            it gets the tool's arguments that it names, or all of them as `arguments`.
        timeout: The seconds that a call may take, in place of `use_tools(tool_timeout=)`.
    """

    function: Function
    _: KW_ONLY
    name: str = ""
    description: str | None = None
    confirm: Confirm = False
    timeout: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise UsageError(f"A tool is a function or a step, not {self.function!r:.80}.")
        if not isinstance(self.confirm, bool) and not callable(self.confirm):
            raise UsageError(
                "confirm must be True, False or a function of the tool's arguments, "
                f"not {self.confirm!r:.80}."
            )
        check_seconds("timeout", self.timeout, optional=True)
        set_fields(self, name=_checked_name(self.name or _name_of(self.function)))

    @classmethod
    def from_schema(
        cls,
        name: str,
        description: str,
        schema: Mapping[str, Any],
        call: Function,
        *,
        confirm: Confirm = False,
        timeout: float | None = None,
    ) -> Self:
        """Make a tool from the JSON Schema of its arguments.

        Arguments that fit the schema are passed on as `call(**arguments)`.
        """
        if not callable(call):
            raise UsageError(f"call must be a function of the arguments, not {call!r:.80}.")
        function = _WithSchema(call)
        function.signature = SchemaSignature(_checked_name(name), description, schema)
        return cls(function, name=name, confirm=confirm, timeout=timeout)

    @property
    def spec(self) -> ToolSpec:
        """The name, description and schema that a model is given."""
        spec = spec_of(self.name, signature_for(self))
        return spec if self.description is None else replace(spec, description=self.description)


Tools = Iterable[Function | Tool] | Mapping[str, Function | Tool]


def as_tools(tools: Tools) -> list[Tool]:
    """Convert a list of functions, steps and tools, or a mapping from a name to one."""
    if isinstance(tools, Mapping):
        return [_named(_checked_name(name), tool) for name, tool in tools.items()]
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise UsageError("tools must be a list of functions, or a mapping. Write tools=[my_tool].")
    return [tool if isinstance(tool, Tool) else Tool(tool) for tool in tools]


def signature_for(tool: Tool) -> Signature:
    """Return the tool's parameters, from its schema if it was given one."""
    if isinstance(tool.function, _WithSchema):
        return tool.function.signature
    return signature_of(tool.function, tool.name)


def spec_of(name: str, signature: Signature) -> ToolSpec:
    """Describe a tool to a model."""
    return ToolSpec(_checked_name(name), signature.description, signature.parameters)


def _named(name: str, tool: Function | Tool) -> Tool:
    return replace(tool, name=name) if isinstance(tool, Tool) else Tool(tool, name=name)


def _checked_name(name: object) -> str:
    if isinstance(name, str) and len(name) <= MAX_NAME and re.fullmatch(r"[A-Za-z0-9_-]+", name):
        return name
    raise UsageError(
        f"{name!r} cannot be a tool's name. Use up to {MAX_NAME} ASCII letters, digits, _ and -, "
        'as in Tool(function, name="my_tool").'
    )


def legal_name(name: str) -> str:
    """Return a name that providers accept, for one that a model or a server wrote."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:MAX_NAME] or "unnamed"


def _name_of(function: object) -> str:
    if isinstance(function, partial):
        return _name_of(function.func)
    return getattr(function, "__name__", type(function).__name__)
