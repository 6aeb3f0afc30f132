"""Converts the result of an MCP call to what a model is given."""

from mcp import types

from soulmem.core.content import ImagePart
from soulmem.tools.toolbox import tool_error

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def convert_result(result: types.CallToolResult) -> object:
    """Return the text, the text and images, the structured data, or the server's error."""
    parts = [_convert_block(block) for block in result.content]
    text = "\n".join(part for part in parts if isinstance(part, str))
    if result.is_error:
        return tool_error(text or "The server reported an error.")
    if any(isinstance(part, ImagePart) for part in parts):
        return parts
    return text if parts or result.structured_content is None else result.structured_content


def _convert_block(block: types.ContentBlock) -> str | ImagePart:
    match block:
        case types.TextContent(text=text):
            return text
        case types.ResourceLink(name=name, uri=uri):
            return f"[{name}: {uri}]"
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
            return _convert_data(resource.mime_type, resource.blob)
        case types.ImageContent() | types.AudioContent():
            return _convert_data(block.mime_type, block.data)
    return _convert_data(None, "")


def _convert_data(media_type: str | None, base64: str) -> str | ImagePart:
    if media_type in _IMAGE_TYPES:
        return ImagePart(f"data:{media_type};base64,{base64}")
    return f"[Data of type {media_type or 'unknown'}, which cannot be shown]"
