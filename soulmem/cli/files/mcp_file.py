"""Reads the `mcpServers` JSON file that MCP clients have in common."""

import difflib
import os
import re
import shutil
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from soulmem.cli.files.text import read_text
from soulmem.formats.files.file import MAX_BYTES
from soulmem.formats.files.json_file import Item, JsonFile

_LISTS = ("mcpServers", "servers")  # VS Code uses the second.
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[^}]+?)(?::-(?P<default>[^}]*))?\}")
_EXAMPLE = '{"mcpServers": {"shop": {"command": "python", "args": ["server.py"]}}}'


def _expand(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        if (known := os.environ.get(found["name"]) or found["default"]) is None:
            raise ValueError(f"the environment variable {found['name']} is not set")
        return known

    return _VARIABLE.sub(value, text)


def _spell_boolean(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


_Text = Annotated[str, BeforeValidator(_spell_boolean), AfterValidator(_expand)]
_Stripped = Annotated[_Text, AfterValidator(str.strip)]


class _Switch(BaseModel):
    """Whether an entry is in use. One that is not may have any faults, such as a missing secret."""

    disabled: bool | None = None
    enabled: bool | None = None

    @property
    def is_off(self) -> bool:
        return bool(self.disabled) or self.enabled is False


class McpServer(BaseModel):
    """One server's entry. `only` and `confirm` are ours, and other clients' keys are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    command: _Stripped = ""
    args: list[_Text] = []
    env: dict[str, _Text] = {}
    cwd: _Text | None = None
    url: _Stripped = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, _Text] = {}
    type: Annotated[_Stripped, AfterValidator(str.lower)] = ""
    only: list[str] | None = None
    confirm: bool | list[str] = False

    @model_validator(mode="before")
    @classmethod
    def _clean(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("a server is an object with a command or a url")
        # Ignoring a misspelled "confirm" would let its tools run without approval.
        for key in data.keys() - cls.model_fields.keys():
            if meant := difflib.get_close_matches(key.lower(), ["confirm", "only"], cutoff=0.75):
                raise ValueError(f'"{key}" is not known. Did you mean "{meant[0]}"')
        return {key: value for key, value in data.items() if value is not None}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('a server needs either a "command" or a "url"')
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise ValueError('its "url" must start with http:// or https://')
        program, *arguments = self.command.split() or [""]
        if arguments and shutil.which(program) and not shutil.which(self.command):
            raise ValueError(f'"command" is the program alone, "{program}". Put the rest in "args"')
        return self


def read_mcp_file(path: Path) -> dict[str, McpServer]:
    """Return the servers that are not disabled, by name. An error names the line at fault."""
    file = JsonFile(str(path), read_text(path, MAX_BYTES))
    (start, data), *more = list(file) or [Item(0, None)]
    key = next((key for key in _LISTS if isinstance(data, dict) and key in data), None)
    if more or key is None or not isinstance(data[key], dict):
        raise file.error(f"This should be one object such as {_EXAMPLE}.", start)
    servers = {}
    for name, entry in data[key].items():
        try:
            if not (isinstance(entry, dict) and _Switch.model_validate(entry).is_off):
                servers[name] = McpServer.model_validate(entry)
        except ValidationError as error:
            first = error.errors()[0]
            field = [key for key in first["loc"][:1] if key in entry]
            where = "".join(f', "{key}"' for key in field)
            problem = f'Server "{name}"{where}: {first["msg"].removeprefix("Value error, ")}.'
            raise file.error(problem, start, (key, name, *field)) from None
    return servers
