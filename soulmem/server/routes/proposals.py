"""Routes that list, approve and reject the block edits that a soul has proposed."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from soulmem.core import proposal as core
from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import BlockError
from soulmem.core.support.fields import read_field
from soulmem.server.access import AllowedSoul, Anyone, Caller, PathParam
from soulmem.server.bodies import Input, Output, Page
from soulmem.server.errors import ApiError
from soulmem.soul import Soul

router = APIRouter(prefix="/souls/{soul_id}/proposals", tags=["Proposals"])


class Proposal(Output):
    id: str
    label: str
    field: str = Field(description="A `## heading` of the block, or empty for all of it.")
    strategy: core.Strategy
    content: str
    reasoning: str = Field(description="Why the soul wants it.")
    before: str = Field(description="The field's text when this was proposed.")
    after: str
    diff: str
    created: datetime
    status: core.Status
    reason: str = Field(description="Why it was rejected.")
    current: str = Field(default="", description="The field's text now.")
    stale: bool = Field(
        default=False, description="Whether approving would overwrite a later change."
    )
    obstacle: str | None = Field(
        default=None, description="Why it cannot be approved now, if it cannot."
    )


class Rejection(Input):
    reason: str = Field(default="", max_length=2000, description="The soul is told this.")


@router.get("")
async def list_proposals(
    caller: Anyone,
    soul: AllowedSoul,
    status: Annotated[
        Literal["pending", "settled"], Query(description="Only the latest settled ones are kept.")
    ] = "pending",
) -> Page[Proposal]:
    """List a soul's proposals, oldest first. Its end user does not see those for shared blocks."""
    blocks = soul.memory.blocks
    found = blocks.proposals if status == "pending" else blocks.settled
    return Page(items=[_to_body(p, blocks) for p in found if caller.can_see(blocks.get(p.label))])


@router.post("/{proposal_id}/approve")
async def approve_proposal(caller: Anyone, soul: AllowedSoul, proposal_id: PathParam) -> Proposal:
    """Apply a proposal. One that is stale, approved or rejected gets 409."""
    _check_pending(_find(caller, soul, proposal_id))
    await soul.approve(proposal_id)
    return _find(caller, soul, proposal_id)


@router.post("/{proposal_id}/reject")
async def reject_proposal(
    caller: Anyone, soul: AllowedSoul, proposal_id: PathParam, body: Rejection | None = None
) -> Proposal:
    """Reject a proposal."""
    _check_pending(_find(caller, soul, proposal_id))
    await soul.reject(proposal_id, body.reason if body else "")
    return _find(caller, soul, proposal_id)


def _find(caller: Caller, soul: Soul, id: str) -> Proposal:
    blocks = soul.memory.blocks
    for proposal in (*blocks.proposals, *blocks.settled):
        if proposal.id == id and caller.can_see(blocks.get(proposal.label)):
            return _to_body(proposal, blocks)
    message = f"There is no proposal {id!r:.100}. It may have been undone, or decided long ago."
    raise ApiError(404, "proposal_not_found", message)


def _check_pending(proposal: Proposal) -> None:
    if proposal.status != "pending":
        raise ApiError(409, "conflict", f"This proposal was already {proposal.status}.")


def _to_body(proposal: core.Proposal, blocks: CoreMemory) -> Proposal:
    shown = Proposal.model_validate(proposal)
    value = blocks[proposal.label].value if proposal.label in blocks else ""
    shown.current = read_field(value, proposal.field)
    if proposal.status != "pending":
        return shown
    if proposal.is_stale(value):
        shown.stale = True
        shown.obstacle = (
            "This text has changed since the proposal was made, and approving would overwrite that."
        )
        return shown
    try:
        blocks.approve(proposal.id)
    except BlockError as error:
        shown.obstacle = str(error)
    return shown
