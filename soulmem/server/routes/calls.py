"""Routes that list, approve and reject the tool calls that wait for a person."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import Field

from soulmem.server.access import AllowedSoul, Anyone, Caller, PathParam
from soulmem.server.bodies import Output, Page
from soulmem.server.errors import ApiError
from soulmem.server.routes.chat import STREAM, Reply, Streamed, respond
from soulmem.server.turns import Operation
from soulmem.soul import PendingCall, Soul, TurnReply

router = APIRouter(prefix="/souls/{soul_id}/calls", tags=["Calls"])


class Call(Output):
    id: str
    name: str = Field(description="The tool's name.")
    arguments: dict[str, Any]
    time: datetime = Field(description="When the soul asked for it.")


class _Decision(Streamed):
    author: str | None = Field(
        default=None, max_length=200, description="Who decided, for the history. Main token only."
    )


class CallApproval(_Decision):
    again: bool = Field(
        default=False, description="Run a call whose outcome is unknown. Main token only."
    )


class CallRejection(_Decision):
    reason: str = Field(default="", max_length=2000, description="The soul is told this.")


async def _decidable_tools(request: Request, caller: Anyone) -> frozenset[str]:
    """Return the names of the tools whose calls the caller may see and decide. "*" is all."""
    names = frozenset("*") if caller.is_developer else request.app.state.user_approves
    if not names:
        message = "This needs the main token, unless the server was started with --user-approves."
        raise ApiError(403, "forbidden", message)
    return names


Decidable = Annotated[frozenset[str], Depends(_decidable_tools)]


@router.get("")
async def list_calls(
    tools: Decidable,
    soul: AllowedSoul,
    status: Annotated[
        Literal["waiting", "unknown"],
        Query(description="An `unknown` call was approved and cut off, and may have taken effect."),
    ] = "waiting",
) -> Page[Call]:
    """List the tool calls that wait for approval, oldest first."""
    calls = await (soul.pending_calls() if status == "waiting" else soul.unknown_calls())
    return Page(items=[Call(**call.to_dict()) for call in calls if _allows(tools, call)])


@router.post("/{call_id}/approve", response_model=Reply, responses=STREAM)
async def approve_call(
    caller: Anyone,
    tools: Decidable,
    soul: AllowedSoul,
    call_id: PathParam,
    body: CallApproval | None = None,
) -> TurnReply | StreamingResponse:
    """Run a call once, and get the soul's reply. One whose outcome is unknown gets 409."""
    body = body or CallApproval()
    if body.again:
        caller.check_developer("`again`")
    author, again = _author(caller, body), body.again
    _check_open(soul, call_id, tools)
    approve = Operation(
        lambda soul: soul.approve(call_id, author=author, again=again),
        lambda soul: soul.stream_approve(call_id, author=author, again=again),
    )
    return await respond(caller, soul.id, approve, body)


@router.post("/{call_id}/reject", response_model=Reply, responses=STREAM)
async def reject_call(
    caller: Anyone,
    tools: Decidable,
    soul: AllowedSoul,
    call_id: PathParam,
    body: CallRejection | None = None,
) -> TurnReply | StreamingResponse:
    """Reject a call, or dismiss one whose outcome is unknown, and get the soul's reply."""
    body = body or CallRejection()
    author, reason = _author(caller, body), body.reason
    if not caller.is_developer and call_id in {call.id for call in await soul.unknown_calls()}:
        caller.check_developer("Dismissing a call whose outcome is unknown")
    _check_open(soul, call_id, tools)
    reject = Operation(
        lambda soul: soul.reject(call_id, reason, author=author),
        lambda soul: soul.stream_reject(call_id, reason, author=author),
    )
    return await respond(caller, soul.id, reject, body)


def _author(caller: Caller, body: _Decision) -> str:
    if body.author is not None:
        caller.check_developer("`author`")
    return body.author or ("developer" if caller.is_developer else "user")


def _allows(tools: frozenset[str], call: PendingCall) -> bool:
    return "*" in tools or call.name in tools


def _check_open(soul: Soul, id: str, tools: frozenset[str]) -> None:
    if not any(call.id == id and _allows(tools, call) for call in soul.mind.calls):
        message = f"No call {id!r:.100} is waiting. It may have been decided or undone."
        raise ApiError(404, "call_not_found", message)
