"""Routes that list, create, copy, export and delete souls, and set their zones and tokens."""

import asyncio
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from pydantic_core import to_json

from soulmem.server import tokens
from soulmem.server.access import (
    AllowedId,
    AllowedSoul,
    Anyone,
    Developer,
    DeveloperSoul,
    PathParam,
)
from soulmem.server.bodies import MAX_INTEGER, Input, Limit, Output, Page, page
from soulmem.server.errors import ApiError, check_revision
from soulmem.server.host import check_addressable
from soulmem.store.soul_store import SoulStore
from soulmem.store.transfer.pieces import json_pieces
from soulmem.store.zones import zone_name

router = APIRouter(prefix="/souls", tags=["Souls"])


class Soul(Output):
    id: str
    revision: int | None = Field(description="The number of its newest revision.")
    last_active: datetime | None


class NewSoul(Input):
    id: str = Field(examples=["sam"])
    zone: str | None = Field(
        default=None, description="Its time zone. By default, the blueprint's."
    )


class NewZone(Input):
    zone: str | None = Field(description="Null means the blueprint's.", examples=["Europe/Oslo"])


class Zone(Output):
    zone: str | None = Field(description="The soul's own, or else its blueprint's, or null.")


class Fork(Input):
    id: str = Field(description="The copy's id.", examples=["sam-2"])
    revision: int | None = Field(
        default=None, ge=0, le=MAX_INTEGER, description="By default, the newest."
    )


class Token(Output):
    token: str
    url: str = Field(description="The page, signed in with this token.")


@router.get("")
async def list_souls(
    caller: Developer,
    after: Annotated[str, Query(description="The previous page's `next`.")] = "",
    limit: Limit = 50,
    q: Annotated[str, Query(description="Only ids that contain this, in any case.")] = "",
) -> Page[Soul]:
    """List the blueprint's souls, in the order of their ids."""
    host = caller.host
    found = await host.store.describe_souls(
        host.blueprint.stored_as, after=after, limit=limit + 1, containing=q
    )
    return page([Soul.model_validate(soul) for soul in found], limit, lambda soul: soul.id)


@router.post("", status_code=201)
async def create_soul(caller: Developer, body: NewSoul) -> Soul:
    """Create a soul. This is optional, because its first message also creates it."""
    if await caller.host.store.describe_soul(body.id):
        raise ApiError(409, "conflict", f"There is already a soul {body.id!r}. Use another id.")
    zone = zone_name(body.zone)
    async with caller.host.soul(body.id, create=True) as soul:
        await soul.set_zone(zone)
        return Soul.model_validate(await caller.host.get(body.id))


@router.get("/{soul_id}")
async def get_soul(caller: Anyone, soul_id: AllowedId) -> Soul:
    """Get a soul's id, newest revision and last activity."""
    return Soul.model_validate(await caller.host.get(soul_id))


@router.delete("/{soul_id}", status_code=204)
async def delete_soul(caller: Developer, soul_id: PathParam) -> None:
    """Permanently delete a soul, with its history, its git mirror and its token."""
    await caller.host.delete(soul_id)


@router.get("/{soul_id}/zone")
async def get_zone(soul: AllowedSoul) -> Zone:
    """Get the time zone in which a soul tells the time and ends its days."""
    return Zone(zone=soul.zone)


@router.put("/{soul_id}/zone")
async def set_zone(soul: AllowedSoul, body: NewZone) -> Zone:
    """Set a soul's own time zone."""
    await soul.set_zone(body.zone)
    return Zone(zone=soul.zone)


@router.post("/{soul_id}/fork", status_code=201)
async def fork_soul(caller: Developer, soul: DeveloperSoul, body: Fork) -> Soul:
    """Copy a soul as it is, or as it was at a revision, without its timers."""
    check_addressable(body.id)
    if body.revision is not None:
        check_revision(body.revision, soul.revision)
    await soul.fork(body.id, revision=body.revision)
    return Soul.model_validate(await caller.host.get(body.id))


@router.get("/{soul_id}/export", response_model=dict[str, Any])
async def export_soul(soul: DeveloperSoul) -> Response:
    """Export the whole soul with its history, in the format that `soulmem import` reads."""
    saved_as = f"attachment; filename*=UTF-8''{quote(soul.id, safe='')}.json"
    headers = {"Content-Disposition": saved_as}
    pieces = json_pieces(await soul.export(), lambda value: to_json(value).decode())
    text = await asyncio.to_thread("".join, pieces)
    return Response(text, headers=headers, media_type="application/json")


@router.post("/{soul_id}/token")
async def issue_token(caller: Developer, soul_id: PathParam, request: Request) -> Token:
    """Issue a token with which an end user can chat with this soul and decide on its proposals.

    It shows no thoughts or other souls. Deleting the soul or changing the main token ends it.
    """
    if (main := request.app.state.token) is None:
        message = "With no main token, anyone can see everything. Start the server with --token."
        raise ApiError(409, "token_not_set", message)
    token = tokens.issue(main, await caller.host.get(soul_id))
    home = request.base_url.replace(path=f"{request.scope.get('root_path', '')}/")
    return Token(token=token, url=f"{home}#token={token}")


@router.delete("/{soul_id}/token", status_code=204)
async def revoke_tokens(caller: Developer, soul_id: PathParam) -> None:
    """Revoke the tokens that were issued for this soul, and end their feeds. New ones will work."""
    await caller.host.get(soul_id)
    soul = SoulStore(caller.host.store, soul_id)
    await soul.if_exists(lambda tx: tx.revoke_tokens(), write=True, notify=True)
