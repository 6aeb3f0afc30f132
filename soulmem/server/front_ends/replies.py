"""Writes a reply as one of OpenAI's completions, or as a stream of its chunks."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

from fastapi.responses import StreamingResponse

from soulmem.core.frozen import new_id
from soulmem.core.model import Usage
from soulmem.server import sse
from soulmem.server.errors import to_api_error
from soulmem.server.front_ends import bodies
from soulmem.server.turns import Item, RunningTurn
from soulmem.soul import StartOver, TurnReply
from soulmem.store import Store

Response = bodies.Completion | StreamingResponse
GetUsage = Callable[[TurnReply], Awaitable[Usage]]


async def from_turn(
    request: bodies.CompletionRequest, turn: RunningTurn, store: Store, soul_id: str
) -> Response:
    """Answer a request with a running turn's reply."""
    get_usage = partial(_usage_of_turn, store, soul_id)
    if request.stream:
        return sse.respond(_chunks(request, await turn.batches(), get_usage))
    reply = await turn.reply()
    return _completion(request, reply.text, await get_usage(reply))


def from_text(request: bodies.CompletionRequest, text: str, usage: Usage) -> Response:
    """Answer a request with a text that is already whole."""

    async def batches() -> AsyncIterator[list[Item]]:
        yield [text, TurnReply(0)]

    async def get_usage(_: TurnReply) -> Usage:
        return usage

    if request.stream:
        return sse.respond(_chunks(request, batches(), get_usage))
    return _completion(request, text, usage)


def _completion(request: bodies.CompletionRequest, text: str, usage: Usage) -> bodies.Completion:
    choice = bodies.Choice(message=bodies.CompletionMessage(content=text))
    return bodies.Completion(**_common(request), choices=[choice], usage=_tokens(usage))


async def _chunks(
    request: bodies.CompletionRequest, batches: AsyncIterator[list[Item]], get_usage: GetUsage
) -> AsyncIterator[str]:
    common = {**_common(request), "object": "chat.completion.chunk"}

    def chunk(finish_reason: str | None = None, **delta: str) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return sse.frame({**common, "choices": [choice]})

    yield chunk(role="assistant", content="")
    async for batch in batches:
        # This protocol cannot retract text, so a restarted turn begins a new paragraph.
        texts = ("\n\n" if isinstance(item, StartOver) else item for item in batch)
        yield "".join(chunk(content=t) for t in texts if isinstance(t, str)) or sse.HEARTBEAT
        match batch:
            case [*_, TurnReply() as reply]:
                yield chunk("stop")
                if request.stream_options and request.stream_options.include_usage:
                    usage = _tokens(await get_usage(reply))
                    yield sse.frame({**common, "choices": [], "usage": usage})
                yield "data: [DONE]\n\n"
            case [*_, Exception() as error]:
                yield sse.frame(to_api_error(error).body)


def _common(request: bodies.CompletionRequest) -> dict[str, Any]:
    return {"id": f"chatcmpl-{new_id()}", "created": int(time.time()), "model": request.model}


async def _usage_of_turn(store: Store, soul_id: str, reply: TurnReply) -> Usage:
    (revision,) = await store.history(soul_id, before=reply.revision + 1, limit=1)
    return revision.usage


def _tokens(usage: Usage) -> bodies.CompletionUsage:
    return bodies.CompletionUsage(
        prompt_tokens=usage.input_tokens,
        completion_tokens=usage.output_tokens,
        total_tokens=usage.input_tokens + usage.output_tokens,
        prompt_tokens_details=bodies.PromptTokensDetails(cached_tokens=usage.cached_tokens),
    )
