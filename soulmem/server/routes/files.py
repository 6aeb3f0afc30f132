"""Routes for what comes from other programs' files: a card's picture, and old chats."""

from tempfile import TemporaryFile
from typing import Annotated

import anyio.to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from soulmem.formats import Character, import_chats
from soulmem.formats.chats.load import read_chats
from soulmem.formats.files.document import documents
from soulmem.formats.files.file import File
from soulmem.server.access import Anyone, Developer, PathParam
from soulmem.server.bodies import Output
from soulmem.server.errors import ApiError

router = APIRouter(tags=["Files"])

_BYTES = {"schema": {"type": "string", "format": "binary"}}


class Imported(Output):
    format: str = Field(examples=["a ChatGPT export"])
    chats: int
    messages: int
    added: int = Field(description="How many of the messages the soul did not have yet.")


@router.get("/picture", response_class=Response, responses={200: {"content": {"image/*": _BYTES}}})
async def get_picture(caller: Anyone) -> Response:
    """Get the picture of the character card that is being served."""
    character = caller.host.blueprint
    if not (isinstance(character, Character) and character.picture):
        message = f"{character.name} has no picture. Only a card in a PNG or CHARX file has one."
        raise ApiError(404, "picture_not_found", message)
    return Response(character.picture, media_type=character.picture_type)


@router.post(
    "/souls/{soul_id}/chats",
    openapi_extra={"requestBody": {"content": {"application/octet-stream": _BYTES}}},
)
async def upload_chats(
    caller: Developer,
    soul_id: PathParam,
    request: Request,
    zone: Annotated[str | None, Query(description="The zone of times that have none.")] = None,
    name: Annotated[str, Query(max_length=300, description="The file's name, for errors.")] = "",
) -> Imported:
    """Add the chats of an export to a soul, which is created if it is new.

    The body is the file itself, or its zip, of up to 256 MB. Messages that an earlier upload added
    are skipped.
    """
    host = caller.host
    with TemporaryFile() as stream:
        async for piece in request.stream():
            await anyio.to_thread.run_sync(stream.write, piece)
        file = File(name or "The file", stream)
        found = await anyio.to_thread.run_sync(
            read_chats, file.name, documents(file), zone or host.blueprint.zone
        )
    async with host.soul(soul_id, create=True):
        added = await import_chats(host.store, soul_id, found.chats)
    return Imported(format=found.kind, chats=len(found.chats), messages=found.messages, added=added)
