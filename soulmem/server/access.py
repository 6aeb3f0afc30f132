"""Authentication and permissions, as FastAPI dependencies that routes take as parameters."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import AfterValidator

from soulmem.core.block import Block
from soulmem.core.errors import UsageError
from soulmem.server import tokens
from soulmem.server.errors import ApiError
from soulmem.server.host import Host
from soulmem.server.limits import Limits, Place
from soulmem.soul import Soul
from soulmem.store import SoulInfo

T = TypeVar("T")

PathParam = Annotated[str, AfterValidator(lambda segment: unquote(segment))]

_bearer = HTTPBearer(auto_error=False, description="The main token, or the token of one soul.")


@dataclass(frozen=True, slots=True)
class Caller:
    """Who sent a request: the end user of `soul`, or the developer if `soul` is None."""

    host: Host
    soul: SoulInfo | None = None
    place: Place | None = None

    @property
    def is_developer(self) -> bool:
        """Whether the caller may see and do everything."""
        return self.soul is None

    def start(self, turn: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start a turn that outlasts the request. It counts towards an end user's limit."""
        task = self.host.start(turn)
        if self.place is not None:
            self.place.pass_to(task)
        return task

    def check_access(self, soul_id: str) -> None:
        """Raise a 403 error if an end user asks for another soul, whether or not it exists."""
        if self.soul is not None and self.soul.id != soul_id:
            raise ApiError(403, "forbidden", f"This token is for the soul {self.soul.id!r} only.")

    def check_developer(self, what: str) -> None:
        """Raise a 403 error if an end user asks for `what`."""
        if not self.is_developer:
            raise ApiError(403, "forbidden", f"{what} needs the server's main token, not a soul's.")

    def can_see(self, block: Block | None) -> bool:
        """Return False for an end user and a shared block, which holds what other souls wrote."""
        return self.is_developer or (block is not None and not block.shared)


def host_of(request: Request) -> Host:
    """Return the application's `Host`, or raise a 503 error if its lifespan has not started."""
    host: Host | None = request.app.state.host
    if host is None:
        message = (
            "The application's lifespan has not run. If it is mounted, give its parent "
            "lifespan=app.router.lifespan_context."
        )
        raise ApiError(503, "not_started", message)
    return host


async def _identify(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Caller:
    host = host_of(request)
    main: str | None = request.app.state.token
    given = bearer.credentials if bearer else ""
    if main is None or tokens.equal(given, main):
        return Caller(host)
    if soul_id := tokens.claimed_soul(given):
        with suppress(UsageError):  # A forged token may hold an invalid id.
            soul = await host.find(soul_id)
            if soul is not None and tokens.equal(given, tokens.issue(main, soul)):
                return Caller(host, soul)
    problem = "This token is not valid." if given else "This server needs a token."
    raise ApiError(
        401,
        "invalid_api_key",
        f"{problem} Send one as `Authorization: Bearer TOKEN`.",
        headers={"WWW-Authenticate": "Bearer"},
    )


async def _admit(
    request: Request, caller: Annotated[Caller, Depends(_identify)]
) -> AsyncIterator[Caller]:
    """Hold an end user to the limits, until the response has ended. Every route passes here."""
    limits: Limits = request.app.state.limits
    route, place = request.scope["route"].name, None
    if caller.soul is not None:
        place = await limits.admit(caller.host, caller.soul.id, request.method, route)
    with place.during_request() if place else nullcontext():
        yield replace(caller, place=place)


Anyone = Annotated[Caller, Depends(_admit)]


async def _developer(caller: Anyone) -> Caller:
    caller.check_developer("This")
    return caller


Developer = Annotated[Caller, Depends(_developer)]


async def _allowed_id(soul_id: PathParam, caller: Anyone) -> str:
    caller.check_access(soul_id)
    return soul_id


AllowedId = Annotated[str, Depends(_allowed_id)]
"""The soul id in the path. Only the developer and that soul's end user are allowed."""


async def _allowed_soul(soul_id: AllowedId, caller: Anyone) -> AsyncIterator[Soul]:
    async with caller.host.soul(soul_id) as soul:
        await soul.refresh()
        yield soul


AllowedSoul = Annotated[Soul, Depends(_allowed_soul)]
"""The soul with that id, opened and refreshed from the store."""


async def _developer_soul(caller: Developer, soul: AllowedSoul) -> Soul:
    return soul


DeveloperSoul = Annotated[Soul, Depends(_developer_soul)]
"""The same soul, on a route that only the developer may call."""
