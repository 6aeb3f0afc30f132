"""Reads a function's signature and docstring as a tool's schema, and checks arguments by it."""

import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from inspect import Parameter
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints
from weakref import WeakKeyDictionary

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from soulmem.core.errors import UsageError
from soulmem.core.frozen import freeze_mapping, thaw
from soulmem.core.step.cognitive_step import CognitiveStep
from soulmem.core.step.parameters import read_signature
from soulmem.core.support.schema import explain
from soulmem.core.working_memory import WorkingMemory
from soulmem.tools.context import ToolContext


class BadArguments(Exception):
    """A model's arguments do not fit the tool. The message is for the model to read."""


class Arguments(NamedTuple):
    """What to call a tool with. `values` has every parameter by name, defaults included."""

    args: list[Any]
    kwargs: dict[str, Any]
    values: dict[str, Any]


class Signature(ABC):
    """What a model is told about a tool, and the way from its arguments to the function's."""

    description: str
    parameters: Mapping[str, Any]
    """The JSON Schema of the arguments."""
    names: tuple[str, ...]
    """The keys of `Arguments.values`."""
    takes_memory = False

    def pick_contexts(self, offered: Sequence[ToolContext], tool: str) -> dict[str, object]:
        """Return the value of each context parameter, or raise `UsageError` if one has none."""
        return {}

    @abstractmethod
    def bind(self, arguments: Mapping[str, Any], contexts: Mapping[str, object]) -> Arguments:
        """Validate a model's arguments and add the contexts. Raises `BadArguments`."""


class FunctionSignature(Signature):
    """A signature that is read from a function's annotations and docstring."""

    def __init__(self, function: Callable[..., object], name: str) -> None:
        # Imported on first use, to keep `import soulmem` quick.
        from docstring_parser import parse
        from pydantic import create_model

        source = _source(function)
        parameters = _parameters(function, source, name)
        self.takes_memory = bool(parameters) and _is_memory(parameters[0])
        parameters = parameters[self.takes_memory :]
        self._contexts = {p.name: kind for p in parameters if (kind := _context_type(p.annotation))}
        self._offered = [
            p for p in parameters if p.name not in self._contexts and _is_offered(p, name)
        ]
        filled = {*self._contexts, *(p.name for p in self._offered)}
        self._parameters = [p for p in parameters if p.name in filled]
        self.names = tuple(p.name for p in self._parameters)

        doc = parse(inspect.getdoc(source) or "")
        notes = {p.arg_name: " ".join((p.description or "").split()) for p in doc.params}
        self.description = (doc.description or "").strip()
        # Aliases, because a parameter may have a name that pydantic keeps for itself.
        fields: dict[str, Any] = {
            f"field_{index}": _field(parameter, notes.get(parameter.name))
            for index, parameter in enumerate(self._offered)
        }
        self._model = create_model("Arguments", __config__={"extra": "forbid"}, **fields)
        schema = self._model.model_json_schema(schema_generator=_Untitled)
        del schema["title"]
        self.parameters = freeze_mapping(schema, f'The schema of the tool "{name}"')

    def pick_contexts(self, offered: Sequence[ToolContext], tool: str) -> dict[str, object]:
        picked: dict[str, object] = {}
        for parameter in self._parameters:
            if kind := self._contexts.get(name := parameter.name):
                picked[name] = next((c for c in offered if isinstance(c, kind)), parameter.default)
                if picked[name] is Parameter.empty:
                    raise UsageError(
                        f'The tool "{tool}" takes a {kind.__name__}, so it can run only in a soul. '
                        f'To run it anywhere, annotate "{name}" as ToolContext.'
                    )
        return picked

    def bind(self, arguments: Mapping[str, Any], contexts: Mapping[str, object]) -> Arguments:
        from pydantic.fields import FieldInfo

        data = thaw(arguments)
        while True:
            try:
                valid = self._model.model_validate_json(json.dumps(data))
                break
            except ValidationError as error:
                if not [True for each in error.errors() if decode_at(data, each["loc"])]:
                    raise BadArguments(explain(error)) from error
        values = {p.name: value for p, (_, value) in zip(self._offered, valid, strict=True)}
        values |= contexts
        args, kwargs = [], {}
        for parameter in self._parameters:
            name = parameter.name
            if parameter.kind is Parameter.POSITIONAL_ONLY:
                args.append(values[name])
            elif name in arguments or name in contexts or isinstance(parameter.default, FieldInfo):
                kwargs[name] = values[name]
        return Arguments(args, kwargs, values)


_signatures: WeakKeyDictionary[object, Signature] = WeakKeyDictionary()
_method_signatures: WeakKeyDictionary[object, Signature] = WeakKeyDictionary()


def signature_of(function: Callable[..., object], name: str) -> Signature:
    """Return a function's signature. It is cached for as long as the function exists."""
    cache = _method_signatures if inspect.ismethod(function) else _signatures
    key = getattr(function, "__func__", function)
    with suppress(KeyError, TypeError):
        return cache[key]
    signature = FunctionSignature(function, name)
    with suppress(TypeError):  # Not every callable can be a weak key.
        cache[key] = signature
    return signature


def decode_at(data: Any, path: tuple[int | str, ...]) -> bool:
    """Decode a list or an object that came as a JSON string. Return True if the path held one."""
    for key in path:
        with suppress(LookupError, TypeError):  # A path also names the members of a union.
            if not isinstance(data[key], str):
                data = data[key]
                continue
            with suppress(ValueError, RecursionError):
                if isinstance(decoded := json.loads(data[key]), list | dict):
                    data[key] = decoded
                    return True
            return False
    return False


class _Untitled(GenerateJsonSchema):
    """Leaves out the titles that only repeat a parameter's name, and defaults that are not JSON."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _source(function: Any) -> Any:
    """Return the function that has the docstring, and whose module resolves the annotations."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return _source(function.func)
    if inspect.isroutine(function) or not function.__call__.__doc__:
        return function
    return function.__call__ if inspect.ismethod(function.__call__) else function


def _parameters(function: Any, source: Any, tool: str) -> list[Parameter]:
    try:
        declared = list(read_signature(function).parameters.values())
        described = read_signature(source).parameters if _is_step(function) else None
    except ValueError as error:
        raise UsageError(f'The tool "{tool}" has no signature. Wrap it in a function.') from error
    if described is not None:  # A step may keep some of its parameters from a model.
        declared[1:] = [parameter for parameter in declared[1:] if parameter.name in described]
    elif inspect.isgeneratorfunction(source) or inspect.isasyncgenfunction(source):
        raise UsageError(f'The tool "{tool}" is a generator. Make it return its result.')
    names = getattr(source, "__globals__", None) or getattr(
        inspect.getmodule(source), "__dict__", {}
    )
    fixed = function.keywords if isinstance(function, partial) else {}

    def resolved(parameter: Parameter) -> Parameter:
        # One at a time, so that a return type that only a type checker can import does no harm.
        holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
        ours = (WorkingMemory, ToolContext, *ToolContext.__subclasses__())
        known = {kind.__name__: kind for kind in ours} | names
        known |= {t.__name__: t for t in getattr(source, "__type_params__", ())}
        try:
            hint = get_type_hints(holder, known, include_extras=True)["it"]
        except NameError as error:
            raise UsageError(
                f'The type of "{parameter.name}" in the tool "{tool}" cannot be found: {error}. '
                "Import or define it at the top level of the tool's module."
            ) from error
        return parameter.replace(annotation=hint)

    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return [resolved(p) for p in declared if p.kind not in variadic and p.name not in fixed]


def _is_step(function: object) -> bool:
    return isinstance(function.func if isinstance(function, partial) else function, CognitiveStep)


def _is_memory(first: Parameter) -> bool:
    if first.annotation is not Parameter.empty:
        return isinstance(first.annotation, type) and issubclass(first.annotation, WorkingMemory)
    return first.name.lstrip("_") in ("memory", "working_memory")


def _context_type(annotation: Any) -> type | None:
    """Return the context class in an annotation such as `Turn[None, Shop] | None`, if any."""
    kind = get_origin(annotation) or annotation
    if kind in (Union, UnionType, Annotated):
        return next(filter(None, map(_context_type, get_args(annotation))), None)
    return kind if isinstance(kind, type) and issubclass(kind, ToolContext) else None


def _is_offered(parameter: Parameter, tool: str) -> bool:
    """Return True if a model can fill a parameter. Any other must have a default."""
    if parameter.annotation in (Parameter.empty, str, int, float, bool):
        return True
    try:
        if parameter.annotation is not WorkingMemory:
            TypeAdapter(parameter.annotation).json_schema()
            return True
    except PydanticUserError:
        pass
    if parameter.default is Parameter.empty or parameter.kind is Parameter.POSITIONAL_ONLY:
        raise UsageError(
            f'A model cannot write "{parameter.name}" of the tool "{tool}" as JSON. Give it a type '
            "that pydantic reads or a default, or fill it with functools.partial. "
            "A WorkingMemory goes first."
        )
    return False


def _field(parameter: Parameter, note: str | None) -> tuple[Any, Any]:
    from pydantic import Field

    kind = Any if parameter.annotation is Parameter.empty else parameter.annotation
    name = parameter.name
    field = Field(alias=name, description=note) if note else Field(alias=name)
    default = ... if parameter.default is Parameter.empty else parameter.default
    return Annotated[kind, field], default
