"""Writes a request as the arguments of an instructor client's `create`."""

import inspect
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from soulmem.core.errors import UsageError
from soulmem.core.frozen import thaw
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Request
from soulmem.models.transport.images import split_data_url
from soulmem.models.transport.layout import with_stable_start
from soulmem.models.transport.order import alternating, as_message
from soulmem.models.transport.schemas import WireSchema
from soulmem.models.transport.secrets import checked_headers

_ANTHROPIC_MAX_TOKENS = 4096
_INSTRUCTORS_OWN = {"strict", "cache", "cache_ttl", "cache_namespace", "generation_config"}


def create_arguments(
    client: Any, request: Request, schema: WireSchema | None, defaults: dict[str, Any]
) -> dict[str, Any]:
    """Return all arguments but `stream` and `hooks`. The step retries, so instructor does not."""
    options, provider = request.options, client.provider.value
    given = {"temperature": options.temperature, "max_tokens": options.max_tokens}
    fields: dict[str, Any] = defaults | {k: v for k, v in given.items() if v is not None}
    fields.update(thaw(options.extra))
    if {"context", "validation_context"} & fields.keys():
        raise UsageError(
            "Leave out context: with it, instructor runs every message, users' text included, "
            "as a Jinja template. Fill in the prompt with indent_nicely instead."
        )
    if options.headers:
        fields["extra_headers"] = fields.get("extra_headers", {}) | checked_headers(options.headers)
    if provider == "anthropic":
        fields.setdefault("max_tokens", client.kwargs.get("max_tokens", _ANTHROPIC_MAX_TOKENS))
        if fields["max_tokens"] > _ANTHROPIC_MAX_TOKENS:  # Or its SDK refuses to wait for it.
            fields.setdefault("timeout", client.kwargs.get("timeout", 3600))
    if provider in ("anthropic", "openai", "azure_openai") and not _uses_responses(client):
        _move_unknown_to_body(fields, client.create_fn)
    if provider == "genai":
        fields["safety_settings"] = _chosen_safety_settings(client.kwargs | fields)
    messages = [
        {"role": message.role.value, "content": _content(message.content, client)}
        for message in map(
            as_message, alternating(_named_if_several(with_stable_start(request).messages))
        )
    ]
    carrier: Any = schema and _carrier(schema)
    if carrier and "PARALLEL" in client.mode.name:
        carrier = Iterable[carrier]
    return fields | {"messages": messages, "response_model": carrier, "max_retries": 0}


def _chosen_safety_settings(fields: dict[str, Any]) -> list[Any]:
    """Return the user's settings as a list. Given no list, instructor turns the filters off."""
    config = fields.get("config")
    in_config = (config if isinstance(config, dict) else getattr(config, "__dict__", {})).get(
        "safety_settings"
    )
    chosen = fields.get("safety_settings") or in_config or []
    if isinstance(chosen, dict):
        return [{"category": name, "threshold": level} for name, level in chosen.items()]
    return list(chosen)


def _named_if_several(records: Sequence[Memory]) -> Sequence[Memory]:
    """Leave out the user's name, unless there are several speakers to tell apart."""
    if len({record.name for record in records if record.role is Role.USER and record.name}) > 1:
        return records
    return [record.replace(name=None) if record.name else record for record in records]


def _uses_responses(client: Any) -> bool:
    return "RESPONSES" in client.mode.name


def _move_unknown_to_body(fields: dict[str, Any], create: Any) -> None:
    """These SDKs raise TypeError for a field that they do not know, even one such as `top_k`."""
    known = inspect.signature(create).parameters
    if "extra_body" in known and all(p.kind is not p.VAR_KEYWORD for p in known.values()):
        unknown = [name for name in fields if name not in known and name not in _INSTRUCTORS_OWN]
        if unknown:
            fields["extra_body"] = fields.get("extra_body", {}) | {
                k: fields.pop(k) for k in unknown
            }


@lru_cache(maxsize=256)
def _carrier(schema: WireSchema) -> type[BaseModel]:
    """Return a class that shows instructor the schema and accepts any object.

    The user's own class never reaches instructor, which would return a hidden subclass of it.
    """

    class Carrier(BaseModel, extra="allow"):
        @classmethod
        def model_json_schema(cls, *args: object, **kwargs: object) -> dict[str, Any]:
            return {"properties": {}, **thaw(schema.schema), "title": schema.name}

    Carrier.__name__, Carrier.__doc__ = schema.name, schema.schema.get("description")
    return Carrier


def _content(content: Any, client: Any) -> Any:
    return (
        content if isinstance(content, str) else [_part(part.to_dict(), client) for part in content]
    )


def _part(part: dict[str, Any], client: Any) -> Any:
    """Return a part in the provider's form. An image's address is never fetched here."""
    url: str = part.get("image_url", {}).get("url", "")
    kind, data = split_data_url(url)
    if client.provider.value == "anthropic":
        if "input_audio" in part:
            raise UsageError("Anthropic's models take no audio. Send a transcript instead.")
        inline = {"type": "base64", "media_type": kind, "data": data}
        source = inline if data else {"type": "url", "url": url}
        return {"type": "image", "source": source} if url else part
    if _uses_responses(client) and "input_audio" not in part:
        image = {"type": "input_image", "image_url": url}
        return image if url else {"type": "input_text", "text": part["text"]}
    if client.provider.value != "genai":
        return part
    import instructor

    if audio := part.get("input_audio"):
        kind = f"audio/{audio['format']}"
        source_url = f"data:{kind};base64,{audio['data']}"
        return instructor.Audio(source=source_url, media_type=kind, data=audio["data"])
    if url and not data:
        raise UsageError("instructor would fetch this image itself. Pass it as a data: URL.")
    return instructor.Image(source=url, media_type=kind, data=data) if url else part["text"]
