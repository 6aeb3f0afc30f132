"""A step's JSON Schema in the form that providers take: an object, and strict where it can be."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from soulmem.core.frozen import thaw
from soulmem.core.memory import Memory, Role
from soulmem.core.support.schema import Schema, schema_of

WRAPPER_KEY = "value"
EXPLAINED = "The prompt explains this schema."
"""The `$comment` of a schema that must not be written into the prompt a second time."""

_STRICT_KEYWORDS = {"type", "title", "description", "enum", "const", "anyOf", "items"}
_STRICT_KEYWORDS |= {"properties", "required", "additionalProperties", "minItems", "maxItems"}
_STRICT_KEYWORDS |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}


@dataclass(frozen=True, eq=False)
class WireSchema:
    """A schema that is ready to be sent.

    `wrapped` says that a type which is not an object was put in one, as its field `value`.
    `instruction` shows the schema in the prompt, and is None if the prompt explains it already.
    """

    name: str
    schema: Mapping[str, Any]
    wrapped: bool
    may_be_object: bool
    strict: bool
    instruction: Memory | None
    has_descriptions: bool

    @cached_property
    def described(self) -> dict[str, Any]:
        """The name, the strictness and the schema, as both of OpenAI's formats take them."""
        return {"name": self.name, "strict": self.strict, "schema": self.schema}


_known: WeakKeyDictionary[Schema, WireSchema] = WeakKeyDictionary()


def wire_schema(kind: Any) -> WireSchema:
    """Return the schema with which to ask a provider for a type. It is built once for each."""
    source = schema_of(kind)
    if source not in _known:
        _known[source] = _prepare(thaw(source.json_schema))
    return _known[source]


def inlined(schema: Mapping[str, Any], *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return a schema with each `$ref` replaced by its target. A recursive one becomes any object.

    `without` names keywords that hold text, such as "description", which are left out.
    """
    definitions = schema.get("$defs", {})

    def inline(node: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(node, list | tuple):
            return [inline(item, inside) for item in node]
        if not isinstance(node, Mapping):
            return node
        rest = {
            key: thaw(value) if key in ("const", "enum") else inline(value, inside)
            for key, value in node.items()
            if key not in ("$ref", "$defs") and not (key in without and isinstance(value, str))
        }
        if "const" in rest and isinstance(
            rest.get("type"), str
        ):  # Ollama knows only the older keyword.
            rest["enum"] = [rest.pop("const")]
        name = str(node.get("$ref", "")).rpartition("/")[2]
        if name in inside:
            return {"type": "object"}
        return inline(definitions[name], (*inside, name)) | rest if name in definitions else rest

    return dict(inline(schema, ()))


def _prepare(schema: dict[str, Any]) -> WireSchema:
    definitions = schema.pop("$defs", {})
    explained = schema.pop("$comment", None) == EXPLAINED
    schema = _resolve(schema, definitions)
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", schema.get("title", ""))[:64] or "reply"
    wrapped = schema.get("type") != "object"
    choices = schema.get("anyOf") or schema.get("oneOf") or [schema]
    may_be_object = any(_resolve(c, definitions).get("type", "object") == "object" for c in choices)
    if wrapped:
        schema = {"type": "object", "properties": {WRAPPER_KEY: schema}, "required": [WRAPPER_KEY]}
    try:
        schema, strict = _strict(schema, definitions, ()), True
    except _NotStrict:
        schema, strict = schema | ({"$defs": definitions} if definitions else {}), False
    text = json.dumps(schema, ensure_ascii=False)
    instruction = f"Reply with only a JSON object that follows this JSON Schema:\n{text}"
    return WireSchema(
        name,
        schema,
        wrapped,
        may_be_object,
        strict,
        None if explained else Memory(Role.SYSTEM, instruction),
        '"description": "' in text,
    )


class _NotStrict(Exception):
    """Strict mode cannot say what the schema means, so it is sent as it is and checked after."""


def _resolve(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    target = definitions.get(node.get("$ref", "").removeprefix("#/$defs/"))
    return node if target is None else target | {k: v for k, v in node.items() if k != "$ref"}


def _strict(given: object, definitions: dict[str, Any], inside: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(given, dict) or given.get("$ref") in inside:
        raise _NotStrict
    if "$ref" in given:
        inside = (*inside, given["$ref"])
    node = dict(_resolve(given, definitions))
    if node.pop("default", None) is not None or not node.keys() <= _STRICT_KEYWORDS:
        raise _NotStrict
    if "anyOf" in node:
        node["anyOf"] = [_strict(each, definitions, inside) for each in node["anyOf"]]
    elif node.get("type") == "array":
        node["items"] = _strict(node.get("items"), definitions, inside)
    elif node.get("type") == "object":
        fields = node.get("properties")
        if fields is None or node.get("additionalProperties", False) is not False:
            raise _NotStrict
        # To require a field is harmless only if null says the same as leaving it out.
        optional = fields.keys() - node.get("required", ())
        if any(fields[name].get("default", ...) is not None for name in optional):
            raise _NotStrict
        node["properties"] = {k: _strict(v, definitions, inside) for k, v in fields.items()}
        node |= {"required": list(fields), "additionalProperties": False}
    elif "type" not in node:
        raise _NotStrict
    return node
