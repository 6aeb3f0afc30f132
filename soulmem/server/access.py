"""Who is calling, and what they may reach. Routes ask for these as parameters."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import AfterValidator

from soulmem.core.block import Block
from soulmem.core.errors import UsageError
from soulmem.server import tokens
from soulmem.server.errors import ApiError
from soulmem.server.host import Host
from soulmem.soul import Soul
from soulmem.store import SoulInfo

InPath = Annotated[str, AfterValidator(lambda segment: unquote(segment))]

_bearer = HTTPBearer(auto_error=False, description="The main token, or the token of one soul.")


@dataclass(frozen=True, slots=True)
class Caller:
    """The developer, or with `soul`, the end user of that soul."""

    host: Host
    soul: SoulInfo | None = None

    @property
    def is_developer(self) -> bool:
        """Whether the caller may see and do everything."""
        return self.soul is None

    def check(self, soul_id: str) -> None:
        """Refuse an end user any soul but their own, alike whether it exists or not."""
        if self.soul is not None and self.soul.id != soul_id:
            raise ApiError(403, "forbidden", f"This token is for the soul {self.soul.id!r} only.")

    def sees(self, block: Block | None) -> bool:
        """A shared block holds what other souls wrote, so it is not an end user's."""
        return self.is_developer or (block is not None and not block.shared)


def host_of(request: Request) -> Host:
    """The application's host, which its lifespan makes."""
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
    if main is None or tokens.same(given, main):
        return Caller(host)
    if soul_id := tokens.claimed_soul(given):
        with suppress(UsageError):  # A made-up token may name what cannot be an id.
            soul = await host.find(soul_id)
            if soul is not None and tokens.same(given, tokens.issue(main, soul)):
                return Caller(host, soul)
    problem = "This token is not valid." if given else "This server needs a token."
    raise ApiError(
        401,
        "invalid_api_key",
        f"{problem} Send one as `Authorization: Bearer TOKEN`.",
        headers={"WWW-Authenticate": "Bearer"},
    )


Anyone = Annotated[Caller, Depends(_identify)]


async def _developer(caller: Anyone) -> Caller:
    if not caller.is_developer:
        raise ApiError(403, "forbidden", "This needs the server's main token, not a soul's.")
    return caller


Developer = Annotated[Caller, Depends(_developer)]


async def _own_id(soul_id: InPath, caller: Anyone) -> str:
    caller.check(soul_id)
    return soul_id


OwnId = Annotated[str, Depends(_own_id)]
"""The id in the path, for the developer or that soul's end user."""


async def _own_soul(soul_id: OwnId, caller: Anyone) -> AsyncIterator[Soul]:
    async with caller.host.soul(soul_id) as soul:
        await soul.refresh()
        yield soul


OwnSoul = Annotated[Soul, Depends(_own_soul)]
"""The soul in the path, open and up to date, for the developer or its end user."""


async def _inspected_soul(caller: Developer, soul: OwnSoul) -> Soul:
    return soul


InspectedSoul = Annotated[Soul, Depends(_inspected_soul)]
"""The same, for the developer alone."""
