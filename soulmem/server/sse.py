"""Server-sent events."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi.responses import StreamingResponse
from pydantic_core import to_json

HEARTBEAT_SECONDS = 10
HEARTBEAT = ": still here\n\n"

# Line breaks to Python's `splitlines`, which clients read streams with, though not to JSON.
_BREAKS = {ord(mark): f"\\u{ord(mark):04x}" for mark in "\x85\u2028\u2029"}


def frame(data: object, event: str | None = None, id: str | None = None) -> str:
    """One event, with its data as a line of JSON."""
    fields = {"event": event, "id": id, "data": to_json(data).decode().translate(_BREAKS)}
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if value) + "\n"


def respond(frames: AsyncIterator[str]) -> StreamingResponse:
    """A response that sends each frame as it comes, through nginx too."""
    headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(frames, media_type="text/event-stream", headers=headers)


def documented(description: str) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for a stream."""
    content = {"text/event-stream": {"schema": {"type": "string"}}}
    return {200: {"description": description, "content": content}}
