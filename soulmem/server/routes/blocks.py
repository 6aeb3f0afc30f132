"""Memory blocks, by label and by id, and their history."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from soulmem import store
from soulmem.core.errors import BlockError
from soulmem.server.access import AllowedSoul, Anyone, Caller, Developer, DeveloperSoul, PathParam
from soulmem.server.bodies import Before, Input, Limit, Output, Page, page
from soulmem.server.errors import ApiError
from soulmem.server.host import Host
from soulmem.soul import Soul
from soulmem.store import GitMirror

router = APIRouter(tags=["Blocks"])


class Block(Output):
    id: str
    label: str
    value: str
    limit: int = Field(description="The most characters that it may hold.")
    description: str
    edits: Literal["direct", "approval", "never"] = Field(description="How the model may edit it.")
    shared: bool


class BlockEdit(Input):
    value: str = Field(examples=["Name: Sam"])
    based_on: str | None = Field(
        default=None,
        description="The value that you started from. Later changes are merged, or you get 409.",
    )
    author: str = Field(default="user", max_length=200)
    reasoning: str = ""


class BlockChange(Output):
    revision: int
    time: datetime
    label: str
    before: str | None
    after: str | None
    author: str
    reasoning: str
    commit: str | None = Field(
        default=None, description="Its commit in the git mirror, if there is one."
    )


@router.get("/souls/{soul_id}/blocks")
async def list_blocks(caller: Anyone, soul: AllowedSoul) -> Page[Block]:
    """List a soul's blocks. Its end user does not see the shared ones."""
    blocks = filter(caller.can_see, soul.memory.blocks.values())
    return Page(items=[Block.model_validate(block) for block in blocks])


@router.get("/souls/{soul_id}/blocks/{label}")
async def get_block(caller: Anyone, soul: AllowedSoul, label: PathParam) -> Block:
    """Get a block by its label."""
    return _find_by_label(caller, soul, label)


@router.put("/souls/{soul_id}/blocks/{label}")
async def edit_block(
    caller: Developer, soul: DeveloperSoul, label: PathParam, body: BlockEdit
) -> Block:
    """Set a block's value, even if the model may not edit it."""
    _find_by_label(caller, soul, label)
    return Block.model_validate(await soul.edit_block(label, **body.model_dump()))


@router.get("/souls/{soul_id}/blocks/{label}/history")
async def get_block_history(
    caller: Developer,
    soul: DeveloperSoul,
    label: PathParam,
    before: Before = None,
    limit: Limit = 20,
) -> Page[BlockChange]:
    """List the changes to a block, newest first, each with who made it and why."""
    _find_by_label(caller, soul, label)
    found = await soul.store.block_history(soul.id, label, before=before, limit=limit + 1)
    changes = await with_commits(caller.host, soul.id, found[::-1])
    return page(changes, limit, lambda change: change.revision)


@router.get("/blocks/{block_id}")
async def get_block_by_id(caller: Anyone, block_id: PathParam) -> Block:
    """Get a block by its id."""
    return (await _find_by_id(caller, block_id))[1]


@router.put("/blocks/{block_id}")
async def edit_block_by_id(caller: Developer, block_id: PathParam, body: BlockEdit) -> Block:
    """Set a private block's value. A shared one is edited through a soul, by its label."""
    owner, block = await _find_by_id(caller, block_id)
    if owner is None:
        message = (
            "A change to a shared block is kept in the history of the soul that makes it. "
            f"Use PUT /souls/{{soul_id}}/blocks/{block.label}."
        )
        raise ApiError(409, "block_shared", message)
    async with caller.host.soul(owner) as soul:
        return Block.model_validate(await soul.edit_block(block.label, **body.model_dump()))


async def with_commits(
    host: Host, soul_id: str, changes: Sequence[store.BlockChange]
) -> list[BlockChange]:
    """Convert changes to response bodies, and add each one's commit in the git mirror."""
    shown = [BlockChange.model_validate(change) for change in changes]
    if host.git is not None and shown:
        commits = await GitMirror(host.git, host.store, soul_id).commits()
        for change in shown:
            change.commit = commits.get((change.revision, change.label))
    return shown


def _find_by_label(caller: Caller, soul: Soul, label: str) -> Block:
    blocks = {name: block for name, block in soul.memory.blocks.items() if caller.can_see(block)}
    if label not in blocks:
        message = f"There is no block {label!r:.200}. The labels: {', '.join(blocks) or 'none'}."
        raise ApiError(404, "block_not_found", message)
    return Block.model_validate(blocks[label])


async def _find_by_id(caller: Caller, block_id: str) -> tuple[str | None, Block]:
    """Return the id of the block's soul (None for a shared block), and the block."""
    host = caller.host
    missing = ApiError(404, "block_not_found", f"There is no block with the id {block_id!r:.200}.")
    owner = await host.store.block_owner(block_id)
    if (caller.soul and caller.soul.id != owner) or (owner and not await host.find(owner)):
        raise missing
    try:
        return owner, Block.model_validate(await host.store.get_block(block_id))
    except BlockError:
        raise missing from None
