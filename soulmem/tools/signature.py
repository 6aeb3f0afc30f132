"""Reads a function's signature and docstring as a tool's schema, and checks arguments by it."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, get_type_hints
from weakref import WeakKeyDictionary

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from soulmem.core.errors import UsageError
from soulmem.core.frozen import freeze_mapping, thaw
from soulmem.core.step.cognitive_step import CognitiveStep
from soulmem.core.step.parameters import read_signature
from soulmem.core.working_memory import WorkingMemory


class Signature:
    """What a model is told of a function. `takes_memory` says that it has a step's shape."""

    def __init__(self, function: Callable[..., object], name: str) -> None:
        # Imported on first use, to keep `import soulmem` quick.
        from docstring_parser import parse
        from pydantic import create_model

        source = _source(function)
        parameters = _parameters(function, source, name)
        self.takes_memory = bool(parameters) and _is_memory(parameters[0])
        self._parameters = [p for p in parameters[self.takes_memory :] if _is_offered(p, name)]

        doc = parse(inspect.getdoc(source) or "")
        notes = {p.arg_name: " ".join((p.description or "").split()) for p in doc.params}
        self.description = (doc.description or "").strip()
        # Aliases, because a parameter may have a name that pydantic keeps for itself.
        fields: dict[str, Any] = {
            f"field_{index}": _field(parameter, notes.get(parameter.name))
            for index, parameter in enumerate(self._parameters)
        }
        self._model = create_model("Arguments", __config__={"extra": "forbid"}, **fields)
        schema = self._model.model_json_schema(schema_generator=_Untitled)
        del schema["title"]
        self.parameters = freeze_mapping(schema, f'The schema of the tool "{name}"')

    def bind(self, arguments: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """A model's arguments as the function's own, or a `ValidationError`."""
        from pydantic.fields import FieldInfo

        data = thaw(arguments)
        while True:
            try:
                valid = self._model.model_validate_json(json.dumps(data))
                break
            except ValidationError as error:
                if not [True for each in error.errors() if _decode_at(data, each["loc"])]:
                    raise
        args, kwargs = [], {}
        for parameter, (_, value) in zip(self._parameters, valid, strict=True):
            if parameter.kind is Parameter.POSITIONAL_ONLY:
                args.append(value)
            elif parameter.name in arguments or isinstance(parameter.default, FieldInfo):
                kwargs[parameter.name] = value
        return args, kwargs


_signatures: WeakKeyDictionary[object, Signature] = WeakKeyDictionary()
_method_signatures: WeakKeyDictionary[object, Signature] = WeakKeyDictionary()


def signature_of(function: Callable[..., object], name: str) -> Signature:
    """A function's `Signature`, which is built once and kept for as long as the function is."""
    cache = _method_signatures if inspect.ismethod(function) else _signatures
    key = getattr(function, "__func__", function)
    with suppress(KeyError, TypeError):
        return cache[key]
    signature = Signature(function, name)
    with suppress(TypeError):  # Not every callable can be a weak key.
        cache[key] = signature
    return signature


def _decode_at(data: Any, path: tuple[int | str, ...]) -> bool:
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
    """The function that holds the docstring, and whose module the annotations belong to."""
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
        known = {"WorkingMemory": WorkingMemory, **names}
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


def _is_offered(parameter: Parameter, tool: str) -> bool:
    """Whether a model can fill a parameter. One that it cannot fill needs a default."""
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
