"""Makes up a valid value for a schema, the same one every time."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from random import Random
from typing import Any

from pydantic import ValidationError

from soulmem.core.errors import UsageError
from soulmem.core.support.schema import explain, schema_of
from soulmem.testing.strings import invent_string

Node = Mapping[str, Any]
Path = tuple[str, ...]

_ATTEMPTS = 200
_FULL_DEPTH = 4  # Below this many nested types, only what is required is filled in.


class _NoValue(Exception):
    """No value fits this part of the schema, or only one that contains itself."""


def invent(kind: Any) -> str:
    """Return JSON that validates as this type. A field that fails validation is generated again."""
    schema = schema_of(kind)
    maker, reason = _ValueMaker(schema.json_schema), "no finite value fits it"
    for _ in range(_ATTEMPTS):
        try:
            text = json.dumps(maker.make(schema.json_schema, (), maker.variant_of((), 0)))
            schema.adapter.validate_json(text)
            return text
        except ValidationError as error:
            reason = explain(error)
            maker.failures.update({maker.path_of(e["loc"]) for e in error.errors()})
        except _NoValue:
            maker.failures[()] += 1
    raise UsageError(f"FakeModel cannot make up a valid {kind!r} ({reason}). Script this reply.")


class _ValueMaker:
    """Generates values from a JSON Schema. `n` picks among a node's values; 0 is the simplest."""

    def __init__(self, root: Node) -> None:
        self.failures: Counter[Path] = Counter()
        self._definitions: Node = root.get("$defs", {})
        self._paths: set[Path] = set()
        self._open_refs: list[str] = []

    def path_of(self, location: tuple[int | str, ...]) -> Path:
        """Return the field that an error is about, without list indices and union tags."""
        path: Path = ()
        for part in map(str, location):
            path += (part,) if (*path, part) in self._paths else ()
        return path

    def variant_of(self, path: Path, n: int) -> int:
        self._paths.add(path)
        failures = self.failures[path]
        return Random(f"{path} {n} {failures}").randrange(1, 1000) if n or failures else 0

    def make(self, node: Node | bool, path: Path, n: int) -> Any:
        node = {} if isinstance(node, bool) else node
        # An author's examples are the best guess at what a validator of theirs accepts.
        if node.get("examples") and n % 2 == 0:
            return node["examples"][n // 2 % len(node["examples"])]
        if "$ref" in node:
            return self._from_ref(node, path, n)
        if "const" in node:
            return node["const"]
        if node.get("enum"):
            return node["enum"][n % len(node["enum"])]
        if branches := node.get("anyOf") or node.get("oneOf"):
            return self._from_union(node, list(branches), path, n)
        match node.get("type"):
            case [*kinds]:
                return self._from_union(node, [{"type": kind} for kind in kinds], path, n)
            case "null":
                return None
            case "boolean":
                return n % 2 == 0
            case "integer" | "number":
                return _number(node, n)
            case "array":
                return self._array(node, path, n)
            case "object":
                return self._object(node, path, n)
        if "contentSchema" in node:
            return json.dumps(self.make(node["contentSchema"], path, n))
        return invent_string(node, path[-1] if path else "text", n)

    @property
    def _only_required(self) -> bool:
        return len(self._open_refs) >= _FULL_DEPTH

    def _from_ref(self, node: Node, path: Path, n: int) -> Any:
        name = node["$ref"].rpartition("/")[2]
        if name in self._open_refs:
            raise _NoValue
        siblings = {key: value for key, value in node.items() if key != "$ref"}
        self._open_refs.append(name)
        try:
            return self.make({**self._definitions.get(name, {}), **siblings}, path, n)
        finally:
            self._open_refs.pop()

    def _from_union(self, node: Node, branches: list[Node], path: Path, n: int) -> Any:
        if self._only_required and {"type": "null"} in branches:
            return None
        siblings = {key: value for key, value in node.items() if key not in ("anyOf", "oneOf")}
        inner, first = divmod(n, len(branches))
        for branch in branches[first:] + branches[:first]:
            with suppress(_NoValue):
                return self.make({**siblings, **branch}, path, inner)
        raise _NoValue

    def _array(self, node: Node, path: Path, n: int) -> list[Any]:
        items = [self.make(item, path, n) for item in node.get("prefixItems", ())]
        least = node.get("minItems", 0)
        wanted = max(least, 0 if self._only_required else min(2 + n % 3, node.get("maxItems", 4)))
        with suppress(_NoValue):
            for offset in range(wanted * 10):
                if len(items) >= wanted:
                    break
                item = self.make(node.get("items", {}), path, n + offset)
                if not node.get("uniqueItems") or item not in items:
                    items.append(item)
        if len(items) < least:
            raise _NoValue
        return items

    def _object(self, node: Node, path: Path, n: int) -> dict[str, Any]:
        made: dict[str, Any] = {}
        for name, field in node.get("properties", {}).items():
            inner = (*path, name)
            variant = self.variant_of(inner, n)
            if name in node.get("required", ()):
                made[name] = self.make(field, inner, variant)
            elif not self._only_required and variant % 3 != 2:
                with suppress(_NoValue):
                    made[name] = self.make(field, inner, variant)
        return made if "properties" in node else self._entries(node, path, n)

    def _entries(self, node: Node, path: Path, n: int) -> dict[str, Any]:
        keys, values = dict(node.get("propertyNames", {})), node.get("additionalProperties", {})
        for pattern, matching in node.get("patternProperties", {}).items():
            keys["pattern"], values = pattern, matching
        if not keys and n % 2:
            keys = {"type": "integer"}  # JSON Schema cannot say that the keys are numbers.
        least = node.get("minProperties", 0)
        size = {"minItems": least, "maxItems": min(1, node.get("maxProperties", 1))}
        names = self._array({"items": keys, "uniqueItems": True, **size}, (*path, "key"), n)
        try:
            return {name: self.make(values, path, n) for name in names}
        except _NoValue:
            if least:
                raise
            return {}


def _number(node: Node, n: int) -> int | float:
    def exact(*names: str) -> list[Fraction]:
        return [Fraction(str(node[name])) for name in names if name in node]

    low = max(exact("minimum", "exclusiveMinimum"), default=None)
    high = min(exact("maximum", "exclusiveMaximum"), default=None)
    step = (exact("multipleOf") or [Fraction(1)])[0]
    if node["type"] == "integer":
        step = Fraction(step.numerator)
    elif "multipleOf" not in node and low is not None and high is not None:
        if low >= high:
            return float(low)
        while step * 2 > high - low:
            step /= 10
    # Count in steps, between the first and the last that the bounds allow.
    first = -math.inf if low is None else math.ceil(low / step)
    last = math.inf if high is None else math.floor(high / step)
    first += low in exact("exclusiveMinimum") and first * step == low
    last -= high in exact("exclusiveMaximum") and last * step == high
    if first > last:
        raise _NoValue
    start = max(first, min(1, last - n))
    value = int(start + n % (last - start + 1) if high is not None else start + n) * step
    return int(value) if node["type"] == "integer" else float(value)
