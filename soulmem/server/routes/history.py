"""Routes that show a soul's current state, revisions and failed turns, and that rewind it."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Path
from pydantic import Field

from soulmem.server.access import AllowedSoul, Anyone, Developer, DeveloperSoul
from soulmem.server.bodies import MAX_INTEGER, Before, Input, Limit, Output, Page, page
from soulmem.server.errors import check_revision
from soulmem.server.routes.blocks import BlockChange, with_commits
from soulmem.server.routes.chat import Committed
from soulmem.server.routes.events import Event

router = APIRouter(prefix="/souls/{soul_id}", tags=["Mind and history"])


class Timer(Output):
    key: str
    process: str
    due: datetime
    data: dict[str, Any]


class Mind(Output):
    revision: int
    process: str | None = Field(description="Null until the first process has run.")
    previous_process: str | None
    invocation_count: int
    state: Any = Field(description="The process's own state.")
    data: dict[str, Any] = Field(description="The soul's data, across processes.")
    timers: list[Timer]
    turns: int
    records: int = Field(description="How many records its working memory holds.")


class Usage(Output):
    input_tokens: int
    output_tokens: int
    calls: int
    cached_tokens: int = Field(description="Input tokens that were read from the provider's cache.")
    cache_write_tokens: int = Field(description="Input tokens that were written to that cache.")


class ToolCall(Output):
    id: str
    name: str
    arguments: dict[str, Any]


class Step(Output):
    name: str
    command: str
    reply: str
    value: Any = Field(description="The step's typed result.")
    tool_calls: list[ToolCall]
    usage: Usage
    seconds: float
    error: str | None


class Record(Output):
    role: str
    text: str
    region: str | None
    step: str | None = Field(description="The step that made it.")
    tool_calls: list[ToolCall]
    tool_call_id: str | None = Field(description="For a tool's result, the id of its call.")


class Revision(Output):
    number: int
    parent: int | None = Field(description="The one before, or the one that was rewound to.")
    live: bool = Field(description="False if a rewind undid it.")
    kind: str = Field(description="Such as `turn`, `timer`, `job`, `edit`, `approve` or `rewind`.")
    time: datetime
    process: str | None
    heard: str
    said: str
    usage: Usage
    error: str | None
    interrupted: bool


class Changes(Output):
    added: list[Record]
    removed: list[Record]
    blocks: list[BlockChange]


class RevisionDetail(Revision):
    steps: list[Step]
    events: list[Event]
    changes: Changes


class Failure(Output):
    kind: str = Field(description="Such as `message`, `heard`, `timer` or `job`.")
    perception_id: str = Field(description="For a message, the `id` that it was sent with.")
    heard: str = Field(description="Its input.")
    time: datetime
    error: str | None = Field(description="Null for a soul's token.")
    steps: list[Step] = Field(description="Empty for a soul's token.")


class Rewind(Input):
    revision: int = Field(ge=0, le=MAX_INTEGER)


@router.get("/mind")
async def get_mind(soul: DeveloperSoul) -> Mind:
    """Get the soul's current process, with its state, data and timers."""
    counts = {"revision": soul.revision, "records": len(soul.memory)}
    fields = {name: getattr(soul.mind, name) for name in Mind.model_fields.keys() - counts.keys()}
    return Mind.model_validate(fields | counts)


@router.get("/history")
async def list_revisions(
    soul: DeveloperSoul, before: Before = None, limit: Limit = 50
) -> Page[Revision]:
    """List a soul's revisions, newest first, including those that a rewind undid."""
    found = await soul.history(before=before, limit=limit + 1)
    return page([Revision.model_validate(r) for r in reversed(found)], limit, lambda r: r.number)


@router.get("/history/{revision}")
async def get_revision(
    caller: Developer, soul: DeveloperSoul, revision: Annotated[int, Path(ge=0)]
) -> RevisionDetail:
    """Get one revision, with its steps, its events and what it changed in memory."""
    check_revision(revision, soul.revision)
    (found,) = await soul.history(before=revision + 1, limit=1)
    changed = await soul.store.changes(soul.id, revision)
    changes = Changes.model_validate(changed)
    changes.blocks = await with_commits(caller.host, soul.id, changed.blocks)
    detail = {"steps": found.steps, "events": found.events, "changes": changes}
    return RevisionDetail.model_validate(dict(Revision.model_validate(found)) | detail)


@router.get("/failures")
async def list_failures(caller: Anyone, soul: AllowedSoul) -> Page[Failure]:
    """List the last 20 turns that failed, newest first.

    A soul's token gets only the messages that failed, without the error and the steps.
    """
    found = [Failure.model_validate(failure) for failure in reversed(await soul.failures())]
    if not caller.is_developer:
        sent = (failure for failure in found if failure.kind in ("message", "heard"))
        found = [failure.model_copy(update={"error": None, "steps": []}) for failure in sent]
    return Page(items=found)


@router.post("/rewind")
async def rewind(soul: DeveloperSoul, body: Rewind) -> Committed:
    """Restore the soul to an earlier revision, by adding a new revision. Nothing is erased."""
    check_revision(body.revision, soul.revision)
    return Committed(revision=await soul.rewind(body.revision))
