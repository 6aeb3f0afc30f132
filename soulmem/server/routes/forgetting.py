"""Routes that say why a soul thinks something, and that make it forget."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field

from soulmem.recall.forgetting import wish_for
from soulmem.server.access import AllowedSoul, Anyone, Caller
from soulmem.server.bodies import Input, Limit, Output, Page
from soulmem.server.errors import ApiError
from soulmem.server.routes.events import Event
from soulmem.soul.forgetting import carry_out_wish
from soulmem.store import events
from soulmem.store.forget.plan import TooBroadError

router = APIRouter(prefix="/souls/{soul_id}", tags=["Why and forget"])

_FOR_END_USERS = ("message", "reply", "fact", "note", "line", "proposal", "summary", "name")


class Belief(Output):
    kind: str = Field(description="`block`, `fact`, `note` or `summary`.")
    text: str
    label: str | None = Field(description="The block that has this line.")
    event: int | None = Field(description="The id of the fact or the note in the log.")
    author: str
    time: datetime
    sources: list[Event] = Field(description="The messages that it came from.")


class Beliefs(Page[Belief]):
    can_forget: bool = Field(description="Whether this token may call `forget`.")


class Forget(Input):
    text: str | None = Field(default=None, examples=["4111-1111"])
    events: list[int] | None = Field(default=None, description="Ids of messages, facts or notes.")
    dry_run: bool = Field(default=False, description="Only report what would go.")
    force: bool = Field(default=False, description="Even if nearly every message holds the text.")


class Erased(Output):
    kind: str = Field(description="Such as `message`, `reply`, `fact`, `note`, `line` or `timer`.")
    text: str
    event: int | None
    label: str | None


class Report(Output):
    erased: list[Erased]
    kept: list[str] = Field(description="What had to stay in the soul.")
    out_of_reach: list[str] = Field(description="Where copies may remain.")
    revision: int | None = Field(description="Null after a dry run, or if nothing matched.")


def _can_forget(request: Request, caller: Caller) -> bool:
    return caller.is_developer or bool(request.app.state.user_forgets)


async def _check_can_forget(request: Request, caller: Anyone) -> None:
    if not _can_forget(request, caller):
        caller.check_developer("Without --user-forgets, forgetting")


@router.get("/why")
async def why(
    request: Request,
    caller: Anyone,
    soul: AllowedSoul,
    q: Annotated[str, Query(description="Any text. Without it, all are listed.")] = "",
    offset: Annotated[int, Query(ge=0, description="The `next` of a page.")] = 0,
    limit: Limit = 50,
) -> Beliefs:
    """List the lines of blocks, facts, notes and summaries that match, with their sources."""
    blocks = soul.memory.blocks
    found = [b for b in await soul.why(q) if b.label is None or caller.can_see(blocks.get(b.label))]
    items = [Belief.model_validate(belief) for belief in found[offset : offset + limit]]
    for item in () if caller.is_developer else items:
        said = [source for source in item.sources if source.type in events.SAID]
        item.sources = [source.model_copy(update={"tags": [], "data": {}}) for source in said]
    next = offset + limit if len(found) > offset + limit else None
    return Beliefs(items=items, next=next, can_forget=_can_forget(request, caller))


@router.post("/forget", dependencies=[Depends(_check_can_forget)])
async def forget(caller: Anyone, soul: AllowedSoul, body: Forget) -> Report:
    """Erase some text or events for good, with all that came of them, from the whole history.

    A soul's own token may do so only if the server has `--user-forgets`.
    """
    if body.force:
        caller.check_developer("force")
    wish = wish_for(body.text, body.events, force=body.force)
    try:
        by_caller = replace(wish, by_user=not caller.is_developer)
        report = Report.model_validate(await carry_out_wish(soul, by_caller, body.dry_run))
    except TooBroadError as error:
        raise ApiError(400, "too_broad", str(error), param="text") from None
    if not caller.is_developer:
        blocks = soul.memory.blocks
        shown = (item for item in report.erased if item.kind in _FOR_END_USERS)
        report.erased = [e for e in shown if e.label is None or caller.can_see(blocks.get(e.label))]
        report.kept = ["Some of it has to stay. Ask the operator."] if report.kept else []
    return report
