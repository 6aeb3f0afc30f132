"""Server-sent events."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi.responses import StreamingResponse
from pydantic_core import to_json

HEARTBEAT_SECONDS = 10
HEARTBEAT = ": still here\n\n"

# JSON allows these unescaped, but clients that use Python's `splitlines` break lines at them.
_BREAKS = {ord(mark): f"\\u{ord(mark):04x}" for mark in "\x85\u2028\u2029"}


def frame(data: object, event: str | None = None, id: str | None = None) -> str:
    """Format one event, with its data as a line of JSON."""
    fields = {"event": event, "id": id, "data": to_json(data).decode().translate(_BREAKS)}
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if value) + "\n"


def respond(frames: AsyncIterator[str]) -> StreamingResponse:
    """Return a response that sends each frame at once, and tells nginx not to buffer it."""
    headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(frames, media_type="text/event-stream", headers=headers)


def openapi_responses(description: str) -> dict[int | str, dict[str, Any]]:
    """Return the `responses` argument that documents a route as an event stream."""
    content = {"text/event-stream": {"schema": {"type": "string"}}}
    return {200: {"description": description, "content": content}}
