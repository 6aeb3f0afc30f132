"""The signature of a tool that is described by a JSON Schema."""

import re
from collections.abc import Mapping
from typing import Any

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text, freeze_mapping, thaw
from soulmem.tools.signature import Arguments, BadArguments, Signature, decode_at

_MAX_PROBLEMS = 10


class SchemaSignature(Signature):
    """Raises `UsageError` unless `schema` is a valid JSON Schema of an object."""

    def __init__(self, name: str, description: str, schema: Mapping[str, Any]) -> None:
        from jsonschema import SchemaError  # Imported on first use, to keep `import soulmem` quick.

        what = f'The schema of the tool "{name}"'
        given = thaw(freeze_mapping(schema, what))
        # Providers want both keys, even for a tool that takes nothing.
        given |= {"type": given.get("type", "object"), "properties": given.get("properties") or {}}
        if given["type"] != "object":
            raise UsageError(f'{what} must have "type": "object", with a property per argument.')
        try:
            _validator_class(given).check_schema(given, format_checker=None)
        except SchemaError as error:
            raise UsageError(f"{what} is not valid at {error.json_path}: {error.message}") from None
        self.description = clean_text(description, "A tool's description")
        self.parameters = freeze_mapping(given, what)
        self.names = tuple(given["properties"])

    def bind(self, arguments: Mapping[str, Any], contexts: Mapping[str, object]) -> Arguments:
        data = thaw(arguments)
        while problems := self._problems(data):
            if not any(decode_at(data, path) for path, _ in problems):
                raise BadArguments(
                    "; ".join(
                        f"{'.'.join(map(str, path))}: {message}" if path else message
                        for path, message in problems[:_MAX_PROBLEMS]
                    )
                )
        defaults = {
            name: thaw(schema.get("default")) if isinstance(schema, Mapping) else None
            for name, schema in self.parameters["properties"].items()
        }
        return Arguments([], data, defaults | data)

    def _problems(self, data: dict[str, Any]) -> list[tuple[tuple[int | str, ...], str]]:
        from referencing import Registry
        from referencing.exceptions import Unresolvable

        schema = thaw(self.parameters)
        # With an empty registry, a "$ref" to a web address is never fetched.
        validator = _validator_class(schema)(schema, registry=Registry())
        try:
            return [(tuple(e.absolute_path), e.message) for e in validator.iter_errors(data)]
        except (Unresolvable, re.error):  # Python cannot read every pattern that JavaScript can.
            return []


def _validator_class(schema: Mapping[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, validators

    return validators.validator_for(schema, default=Draft202012Validator)
