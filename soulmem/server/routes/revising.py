"""Routes that take a turn back: undo, regenerate, edit, and choose among a message's replies."""

from datetime import datetime

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import Field

from soulmem.server.access import AllowedId, AllowedSoul, Anyone
from soulmem.server.bodies import MAX_INTEGER, Content, Input, Page
from soulmem.server.errors import ApiError
from soulmem.server.routes.chat import STREAM, Committed, Reply, Spoken, Streamed, respond
from soulmem.server.turns import editing, regenerating
from soulmem.soul import Perception, TurnReply
from soulmem.soul.reply import StoredReply
from soulmem.soul.runtime.claim import logged_output
from soulmem.store import Revision
from soulmem.store.ids import check_id

router = APIRouter(prefix="/souls/{soul_id}", tags=["Chat"])


class Guarded(Input):
    if_revision: int | None = Field(
        default=None,
        ge=0,
        le=MAX_INTEGER,
        description="The newest revision that you have seen. If anything was said, heard or taken "
        "back after it, the answer is 409 and nothing changes.",
    )


class Regenerate(Guarded, Streamed):
    pass


class ChosenReply(Guarded):
    revision: int = Field(ge=0, le=MAX_INTEGER, description="That of one of the alternatives.")


class Edit(Guarded, Streamed):
    id: str = Field(description="The `id` that it was sent with, which is its `message_id`.")
    content: Content = Field(description="Text, or content parts in OpenAI's form.")


class Alternative(Spoken):
    live: bool = Field(description="Whether it is the reply that stands.")
    time: datetime


@router.post("/undo")
async def undo(soul: AllowedSoul, body: Guarded | None = None) -> Committed:
    """Undo the last turn. Approvals and edits made since are kept."""
    return Committed(revision=await soul.undo(if_revision=body.if_revision if body else None))


@router.post("/regenerate", response_model=Reply, responses=STREAM)
async def regenerate(
    caller: Anyone, soul_id: AllowedId, body: Regenerate | None = None
) -> TurnReply | StreamingResponse:
    """Answer the last message again. If that fails or is interrupted, the old reply stays."""
    body = body or Regenerate()
    return await respond(caller, soul_id, regenerating(body.if_revision), body)


@router.post("/edit", response_model=Reply, responses=STREAM)
async def edit_message(
    caller: Anyone, soul_id: AllowedId, body: Edit
) -> TurnReply | StreamingResponse:
    """Go back to before a message, and answer new content in its place.

    All that came later is taken back, unless the new turn fails.
    """
    if not body.content:
        message = "There is nothing to send. Give the new content."
        raise ApiError(400, "invalid_request", message, param="content")
    check_id(body.id, "A message's id")
    operation = editing(body.id, Perception(body.content), body.if_revision)
    return await respond(caller, soul_id, operation, body)


@router.get("/alternatives")
async def list_alternatives(soul: AllowedSoul) -> Page[Alternative]:
    """List the replies that the last message has had, oldest first."""
    return Page(items=[_alternative(revision) for revision in await soul.alternatives()])


@router.post("/choose")
async def choose_alternative(soul: AllowedSoul, body: ChosenReply) -> Committed:
    """Bring back one of the alternatives, with the mind that it left. No model is called."""
    return Committed(revision=await soul.choose(body.revision, if_revision=body.if_revision))


def _alternative(revision: Revision) -> Alternative:
    stored = StoredReply(revision.number, logged_output(revision.events), revision.interrupted)
    spoken = dict(Spoken.model_validate(stored.reply))
    return Alternative(**spoken, live=revision.live, time=revision.time)
