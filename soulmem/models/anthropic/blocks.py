"""Content, call ids and schemas in the forms that the Messages API accepts."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from soulmem.core.content import AudioPart, ImagePart, Part
from soulmem.core.errors import UsageError
from soulmem.core.frozen import thaw
from soulmem.core.memory import Memory
from soulmem.models.transport.images import split_data_url
from soulmem.models.transport.order import as_message
from soulmem.models.transport.schemas import WireSchema
from soulmem.models.transport.wire_request import Json, portable_id, short_id


def content_blocks(record: Memory) -> list[Json]:
    """Return a record's text and images as blocks, leaving out blank text."""
    content = as_message(record).content
    blocks = (
        [{"type": "text", "text": content}] if isinstance(content, str) else map(_block, content)
    )
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def _block(part: Part) -> Json:
    if isinstance(part, AudioPart):
        raise UsageError("Anthropic's models take no audio. Send a transcript instead.")
    if not isinstance(part, ImagePart):
        return {"type": "text", "text": part.text}
    media_type, data = split_data_url(part.url)
    inline = {"type": "base64", "media_type": media_type, "data": data}
    return {"type": "image", "source": inline if data else {"type": "url", "url": part.url}}


class CallIds:
    """Gives each call of one request a legal id of its own, though other servers repeat theirs."""

    def __init__(self) -> None:
        self._latest: dict[str | None, str] = {}

    def of_call(self, call_id: str) -> str:
        """Return the id to send with a call."""
        earlier = self._latest.get(call_id)
        self._latest[call_id] = portable_id(call_id) if earlier is None else short_id(earlier)
        return self._latest[call_id]

    def of_result(self, call_id: str | None) -> str:
        """Return the id to send with the result of the latest call that had this id."""
        return self._latest.get(call_id) or portable_id(call_id)


@lru_cache(maxsize=256)
def output_schema(schema: WireSchema) -> Json | None:
    """Return the schema for `output_config`, or None if the API cannot say what it means.

    The API closes every object, so under it a `dict` field could only ever come back empty.
    """
    from anthropic import transform_schema

    try:
        return None if _has_open_object(schema.schema) else transform_schema(thaw(schema.schema))
    except (ValueError, TypeError, AttributeError):  # Part of the schema allows any value.
        return None


def _has_open_object(node: Any) -> bool:
    if isinstance(node, Mapping):
        is_open = node.get("additionalProperties") or "properties" not in node
        return (node.get("type") == "object" and bool(is_open)) or _has_open_object(
            [*node.values()]
        )
    return isinstance(node, list | tuple) and any(map(_has_open_object, node))
