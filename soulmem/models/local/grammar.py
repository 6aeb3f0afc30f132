"""Converts a JSON Schema to the grammar that constrains a local model's output."""

import re
from typing import Any

Schema = dict[str, Any]

# Where a schema sets no limit of its own, a tiny model gets these, so that it always finishes.
MAX_CHARS = 240
MAX_CHARS_IN_LIST = 100
MAX_ITEMS = 6
MAX_NESTED_ITEMS = 3
MAX_NUMBER = 10**15
MAX_RECURSION = 2

_SCALARS = {"anyOf": [{"type": kind} for kind in ("string", "number", "boolean", "null")]}
_ENGINE_OPTIONS = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "coerce_one_of": True,
    "lenient": True,  # Skip keywords that a grammar cannot express. Pydantic still checks them.
}


def to_grammar(schema: Schema, *, bounded: bool) -> Schema:
    """Return the schema in the engine's form, which allows no extra whitespace or unknown keys.

    With `bounded`, every string, number, list and recursive type also gets a size limit.
    """
    narrowed = _bound(schema, schema.get("$defs", {}), (), 0) if bounded else None
    return {**(narrowed or _forbid_extra_keys(schema)), "x-guidance": _ENGINE_OPTIONS}


def is_list_of_text(schema: Schema) -> bool:
    """Return True if the schema describes a list of strings."""
    items = schema.get("items")
    return isinstance(items, dict) and items.get("type") == "string"


def _forbid_extra_keys(node: Any) -> Any:
    if isinstance(node, list):
        return [_forbid_extra_keys(item) for item in node]
    if not isinstance(node, dict):
        return node
    closed = node.get("type") == "object" and "properties" in node
    inside = {k: v if k in ("const", "enum") else _forbid_extra_keys(v) for k, v in node.items()}
    return {"additionalProperties": False, **inside} if closed else inside


def _bound(node: Any, defs: Schema, refs: tuple[str, ...], lists: int) -> Schema | None:
    """Return `node` with size limits, or None if all its values would be nested too deeply.

    `refs` are the references followed to get here, and `lists` counts the enclosing containers.
    """
    if node is False:
        return None
    node = {} if node is True else {k: v for k, v in node.items() if k != "$defs"}

    def inner(child: Any, deeper: int = 0) -> Schema | None:
        return _bound(child, defs, refs, lists + deeper)

    if ref := node.pop("$ref", None):
        if refs.count(ref) >= MAX_RECURSION:
            return None
        return _bound(defs.get(ref.rpartition("/")[2], {}) | node, defs, (*refs, ref), lists)
    if "enum" in node or "const" in node or "allOf" in node:
        return dict(node)
    kind = node.get("type")
    branches = node.get("anyOf") or node.get("oneOf")
    if isinstance(kind, list):
        branches = [node | {"type": one} for one in kind]
    if branches:
        branches = [branch for branch in map(inner, branches) if branch]
        return {"anyOf": branches} if branches else None
    most = MAX_NESTED_ITEMS if lists else MAX_ITEMS
    match kind:
        case "string":
            limit = MAX_CHARS_IN_LIST if lists else MAX_CHARS
            return {"maxLength": node.get("minLength", 0) + limit, **node}
        case "integer" | "number":
            return _bound_number(node)
        case "array":
            node["prefixItems"] = [inner(item) or False for item in node.get("prefixItems", ())]
            node["items"] = inner(node.get("items", True), 1) or False
            return {"maxItems": max(most, node.get("minItems", 0)), **node}
        case "object" if "properties" in node:
            fields = {k: one for k, v in node["properties"].items() if (one := inner(v))}
            whole = fields.keys() >= set(node.get("required", ()))
            return node | {"properties": fields, "additionalProperties": False} if whole else None
        case "object":
            values = node.get("additionalProperties", True)
            keys = node.get("patternProperties") or {_key_pattern(node, defs): values}
            node["patternProperties"] = {k: inner(v, 1) or False for k, v in keys.items()}
            node["additionalProperties"] = False
            return {"maxProperties": max(most, node.get("minProperties", 0)), **node}
        case None:
            return inner(_SCALARS)
    return dict(node)


def _bound_number(node: Schema) -> Schema:
    given = [node[k] for k in node if k.lower().endswith(("minimum", "maximum"))]
    most = max([MAX_NUMBER, *(2 * abs(limit) for limit in given)])
    narrow = len(given) > 1 and max(given) - min(given) < 0.01
    digits = {"multipleOf": 0.0001} if node["type"] == "number" and not narrow else {}
    return {"minimum": -most, "maximum": most, **digits, **node}


def _key_pattern(node: Schema, defs: Schema) -> str:
    names: Any = node.get("propertyNames", {})
    names = defs.get(names.get("$ref", "").rpartition("/")[2], names)
    if "enum" in names:
        return f"^({'|'.join(re.escape(str(name)) for name in names['enum'])})$"
    return "^.{1,40}$"
