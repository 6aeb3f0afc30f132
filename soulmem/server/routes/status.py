"""The health check, and the route that tells callers what their token allows."""

import asyncio
from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import Field

from soulmem.formats import Character
from soulmem.server.access import Anyone, host_of
from soulmem.server.bodies import Output
from soulmem.server.markdown import parse

router = APIRouter(tags=["Server"])


class Health(Output):
    status: Literal["ok"] = "ok"


class Identity(Output):
    role: Literal["developer", "end_user"]
    soul: str | None = Field(description="The soul that an end user's token is for.")
    blueprint: str = Field(description="The blueprint's name.")
    protected: bool = Field(description="Whether the server has a token.")
    greeting: str | None = Field(description="What a new soul says first.")
    greeting_markdown: list[Any] | None = Field(description="The greeting, parsed as Markdown.")
    picture: bool = Field(description="Whether `GET /picture` has one.")


@router.head("/health", include_in_schema=False)  # What uptime monitors send.
@router.get("/health")
async def get_health(request: Request) -> Health:
    """Return 200 if the store answers, and 503 if not. No token is needed."""
    await host_of(request).store.souls(limit=1)
    return Health()


@router.get("/me")
async def get_identity(caller: Anyone, request: Request) -> Identity:
    """Return the role and the soul that the caller's token gives access to."""
    blueprint = caller.host.blueprint
    greeting = blueprint.greeting or None
    return Identity(
        role="developer" if caller.is_developer else "end_user",
        soul=caller.soul.id if caller.soul else None,
        blueprint=blueprint.name,
        protected=request.app.state.token is not None,
        greeting=greeting,
        greeting_markdown=await asyncio.to_thread(parse, greeting) if greeting else None,
        picture=isinstance(blueprint, Character) and blueprint.picture is not None,
    )
