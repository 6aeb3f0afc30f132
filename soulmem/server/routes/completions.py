"""OpenAI's chat API, so that any of its clients can talk to a soul."""

from typing import Annotated

from fastapi import APIRouter, Header, Request

from soulmem.core.model import Usage
from soulmem.server import sse
from soulmem.server.access import Anyone, PathParam
from soulmem.server.errors import ApiError
from soulmem.server.front_ends import replies, tasks
from soulmem.server.front_ends.bodies import Completion, CompletionRequest, Model, Models
from soulmem.server.front_ends.chat import Chat
from soulmem.server.front_ends.headers import pick_soul
from soulmem.server.front_ends.matching import unseen_rest
from soulmem.server.front_ends.turns import read_past, start_turn

router = APIRouter(prefix="/v1", tags=["OpenAI"])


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
    request: Request,
    idempotency_key: Annotated[
        str | None, Header(description="A repeated key returns the first reply.")
    ] = None,
) -> replies.Response:
    """Send a message to a soul. It keeps its own history, and is created if it is new.

    A chat that is sent again without its last reply regenerates that reply, or edits the message.
    A front end's own prompt, such as for a title, is answered and not remembered.
    """
    await get_model(caller, body.model)
    soul_id, messages = pick_soul(caller, body.user, request.headers), body.messages
    if tasks.is_task(messages, request.headers):
        return replies.from_text(body, *await tasks.answer(caller, soul_id, messages))
    chat = Chat.read(messages, request.headers)
    past = await read_past(caller, soul_id, chat)
    rest = None if idempotency_key else unseen_rest(chat, past.revisions)
    if rest:  # The user stopped the reply, and now asks to continue it.
        return replies.from_text(body, rest, Usage())
    if rest == "" or tasks.asks_to_continue(messages):
        message = "That reply is finished. Send a message to ask for more, or regenerate it."
        raise ApiError(400, "cannot_continue", message, param="messages")
    streamed = bool(body.stream)
    turn = await start_turn(caller, soul_id, chat, past, key=idempotency_key, streamed=streamed)
    return await replies.from_turn(body, turn, caller.host.store, soul_id)
