"""The parts of a record: text, images, audio and tool calls."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from soulmem.core.errors import UsageError
from soulmem.core.frozen import (
    EMPTY,
    clean_text,
    freeze_mapping,
    new_id,
    optional_text,
    reading,
    set_fields,
    thaw,
)


@dataclass(frozen=True, slots=True)
class TextPart:
    """A piece of text in content that has several parts."""

    text: str

    def __post_init__(self) -> None:
        set_fields(self, text=clean_text(self.text, "A part's text"))

    def to_dict(self) -> dict[str, Any]:
        """Return the part in OpenAI's format."""
        return {"type": "text", "text": self.text}


@dataclass(frozen=True, slots=True)
class ImagePart:
    """An image, by web address or as a `data:` URL."""

    url: str
    detail: str | None = None

    def __post_init__(self) -> None:
        url = clean_text(self.url, "An image's url")
        set_fields(self, url=url, detail=optional_text(self.detail, "An image's detail"))

    def to_dict(self) -> dict[str, Any]:
        """Return the part in OpenAI's format."""
        detail = {"detail": self.detail} if self.detail is not None else {}
        return {"type": "image_url", "image_url": {"url": self.url, **detail}}


@dataclass(frozen=True, slots=True)
class AudioPart:
    """A sound, as base64 text."""

    data: str
    format: str = "wav"

    def __post_init__(self) -> None:
        data = clean_text(self.data, "Audio data (base64)")
        set_fields(self, data=data, format=clean_text(self.format, "An audio format"))

    def to_dict(self) -> dict[str, Any]:
        """Return the part in OpenAI's format."""
        return {"type": "input_audio", "input_audio": {"data": self.data, "format": self.format}}


Part = TextPart | ImagePart | AudioPart
Content = str | Sequence[Part | Mapping[str, Any] | str]


def to_content(content: object) -> str | tuple[Part, ...]:
    """Return text as it is, or convert a list of parts, strings and OpenAI's dicts to parts."""
    if isinstance(content, str):
        return clean_text(content)
    if isinstance(content, list | tuple):
        return tuple(map(_to_part, content))
    raise UsageError(f"content must be a str or a list of parts, not {type(content).__name__}.")


def _to_part(part: object) -> Part:
    match part:
        case TextPart() | ImagePart() | AudioPart():
            return part
        case str(text) | {"type": "text", "text": text}:
            return TextPart(text)
        case {"type": "image_url", "image_url": str(url)}:
            return ImagePart(url)
        case {"type": "image_url", "image_url": {"url": url, "detail": detail}}:
            return ImagePart(url, detail)
        case {"type": "image_url", "image_url": {"url": url}}:
            return ImagePart(url)
        case {"type": "input_audio", "input_audio": {"data": data, "format": format}}:
            return AudioPart(data, format)
    raise UsageError(
        f"{part!r:.80} is not a content part. Use TextPart, ImagePart, AudioPart, "
        'or an OpenAI dict of type "text", "image_url" or "input_audio".'
    )


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run a tool.

    `malformed` keeps arguments that were not a JSON object, as the model wrote them.
    `provider_data` holds fields that the provider wants back, such as a signature.
    """

    name: str
    arguments: Mapping[str, Any] = EMPTY
    id: str = ""
    malformed: str | None = field(default=None, kw_only=True, repr=False)
    provider_data: Mapping[str, Any] = field(default=EMPTY, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        set_fields(
            self,
            name=clean_text(self.name, "A tool's name"),
            arguments=freeze_mapping(self.arguments, "arguments"),
            id=clean_text(self.id, "A tool call's id") or f"call_{new_id()}",
            malformed=optional_text(self.malformed, "malformed"),
            provider_data=freeze_mapping(self.provider_data, "provider_data"),
        )

    @classmethod
    def from_dict(cls, call: Mapping[str, Any]) -> Self:
        """Read a call in OpenAI's format. A missing id is generated."""
        with reading("a tool call in OpenAI's form"):
            name, written = call["function"]["name"], call["function"].get("arguments")
        try:
            parsed = json.loads(written.strip() or "{}") if isinstance(written, str) else written
            arguments, malformed = freeze_mapping(parsed, "arguments"), None
        except (ValueError, RecursionError):
            arguments, malformed = EMPTY, str(written)
        rest = {k: v for k, v in call.items() if k not in ("id", "type", "function", "index")}
        return cls(name, arguments, call.get("id") or "", malformed=malformed, provider_data=rest)

    def to_dict(self) -> dict[str, Any]:
        """Return the call in OpenAI's format."""
        arguments = self.malformed or json.dumps(self.arguments, ensure_ascii=False)
        function = {"name": self.name, "arguments": arguments}
        return {"id": self.id, "type": "function", "function": function, **thaw(self.provider_data)}
