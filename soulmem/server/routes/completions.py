"""OpenAI's chat API, so that any of its clients can talk to a soul."""

import time
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from soulmem.core.frozen import new_id
from soulmem.server import sse
from soulmem.server.access import Anyone, Caller, PathParam
from soulmem.server.bodies import Content, Output
from soulmem.server.errors import ApiError, to_api_error
from soulmem.server.turns import Item, RunningTurn
from soulmem.soul import Perception, StartOver, TurnReply

router = APIRouter(prefix="/v1", tags=["OpenAI"])

DEFAULT_SOUL = "default"

_STARTED = int(time.time())


class ChatMessage(BaseModel):
    role: str
    content: Content | None = None
    name: str | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(BaseModel):
    """Other fields, such as `temperature` and `tools`, are ignored: the blueprint sets them."""

    model: str = Field(description="The blueprint's name.")
    messages: list[ChatMessage] = Field(
        description="Only the newest user message is sent to the soul.",
        examples=[[{"role": "user", "content": "Hello!"}]],
    )
    user: str | None = Field(
        default=None, description="The soul's id. By default the token's soul, or `default`."
    )
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None


class CompletionMessage(Output):
    role: Literal["assistant"] = "assistant"
    content: str


class Choice(Output):
    index: int = 0
    message: CompletionMessage
    finish_reason: Literal["stop"] = "stop"


class PromptTokensDetails(Output):
    cached_tokens: int


class CompletionUsage(Output):
    """The tokens that all the steps of the turn used."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: PromptTokensDetails


class Completion(Output):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: CompletionUsage


class Model(Output):
    id: str
    object: Literal["model"] = "model"
    created: int = _STARTED
    owned_by: str = "soulmem"


class Models(Output):
    object: Literal["list"] = "list"
    data: list[Model]


@router.get("/models")
async def list_models(caller: Anyone) -> Models:
    """List the one model, which has the blueprint's name."""
    return Models(data=[Model(id=caller.host.blueprint.name)])


@router.get("/models/{model}")
async def get_model(caller: Anyone, model: PathParam) -> Model:
    """Get the model by its name."""
    if model != (name := caller.host.blueprint.name):
        message = f"There is no model {model!r:.100}. This server has {name!r}."
        raise ApiError(404, "model_not_found", message, param="model")
    return Model(id=name)


@router.post(
    "/chat/completions",
    response_model=Completion,
    responses=sse.openapi_responses(
        "The completion, or with `stream`, its chunks and then `[DONE]`."
    ),
)
async def create_chat_completion(
    caller: Anyone,
    body: CompletionRequest,
    idempotency_key: Annotated[
        str | None, Header(description="A repeated key returns the first reply.")
    ] = None,
) -> Completion | StreamingResponse:
    """Send a message to a soul. It keeps its own history, and is created if it is new."""
    await get_model(caller, body.model)
    soul_id = body.user or (caller.soul.id if caller.soul else DEFAULT_SOUL)
    caller.check_access(soul_id)
    newest = next((m for m in reversed(body.messages) if m.role == "user"), None)
    if newest is None or not newest.content:
        message = 'There is nothing to say. End `messages` with {"role": "user", "content": ...}.'
        raise ApiError(400, "invalid_request", message, param="messages")
    perception = Perception(newest.content, name=newest.name, id=idempotency_key or new_id())
    turn = RunningTurn(caller, soul_id, perception, streamed=bool(body.stream))
    common: dict[str, Any] = {
        "id": f"chatcmpl-{new_id()}",
        "created": int(time.time()),
        "model": body.model,
    }
    if body.stream:
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        return sse.respond(_chunks(caller, soul_id, common, await turn.batches(), with_usage))
    reply = await turn.reply()
    choice = Choice(message=CompletionMessage(content=reply.text))
    return Completion(**common, choices=[choice], usage=await _usage(caller, soul_id, reply))


async def _chunks(
    caller: Caller,
    soul_id: str,
    common: dict[str, Any],
    batches: AsyncIterator[list[Item]],
    with_usage: bool,
) -> AsyncIterator[str]:
    common = {**common, "object": "chat.completion.chunk"}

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
                if with_usage:
                    usage = await _usage(caller, soul_id, reply)
                    yield sse.frame({**common, "choices": [], "usage": usage})
                yield "data: [DONE]\n\n"
            case [*_, Exception() as error]:
                yield sse.frame(to_api_error(error).body)


async def _usage(caller: Caller, soul_id: str, reply: TurnReply) -> CompletionUsage:
    (revision,) = await caller.host.store.history(soul_id, before=reply.revision + 1, limit=1)
    usage = revision.usage
    return CompletionUsage(
        prompt_tokens=usage.input_tokens,
        completion_tokens=usage.output_tokens,
        total_tokens=usage.input_tokens + usage.output_tokens,
        prompt_tokens_details=PromptTokensDetails(cached_tokens=usage.cached_tokens),
    )
