"""`create_app`: a blueprint's souls as an ASGI application."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from soulmem.core.errors import UsageError
from soulmem.core.model import Model, check_model
from soulmem.server import pages
from soulmem.server.errors import ErrorBody, handle_errors
from soulmem.server.guards import MAX_BODY, Guard
from soulmem.server.host import Host
from soulmem.server.routes import (
    blocks,
    chat,
    completions,
    events,
    feed,
    history,
    jobs,
    proposals,
    souls,
    status,
)
from soulmem.soul import Blueprint
from soulmem.store import Store
from soulmem.store.search.embedders import EmbedderLike
from soulmem.store.store import Location, as_open, check_embedder

_ROUTES = (chat, completions, souls, blocks, proposals, history, events, feed, jobs, status, pages)


def create_app(
    blueprint: Blueprint,
    *,
    store: Store | Location = None,
    model: Model | str | None = None,
    token: str | None = None,
    git: str | os.PathLike[str] | None = None,
    workers: bool = False,
    embedder: EmbedderLike | None = None,
    allow_hosts: Iterable[str] = (),
    allow_origins: Iterable[str] = (),
    max_body: int = MAX_BODY,
) -> FastAPI:
    """The API and the page. Timers and jobs run during its lifespan, which a parent must run too.

    `store`, `model`, `git`, `workers` and `embedder` are as for `blueprint.open`. With no `token`
    it answers only this machine. `allow_hosts` are the names besides localhost that it answers to
    ("*" for any), and `allow_origins` the other sites whose pages may call it.
    """
    if not isinstance(blueprint, Blueprint):
        raise UsageError(f"create_app takes a Blueprint, not {blueprint!r:.80}.")
    check_model(model)
    check_embedder(store, embedder)
    if type(max_body) is not int or max_body < 1:
        raise UsageError(f"max_body must be a number of bytes above 0, not {max_body!r:.80}.")
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise UsageError("A token must be ASCII with no spaces. Try: openssl rand -hex 24")
    hosts, origins = _names(allow_hosts), _names(allow_origins)
    if odd := [origin for origin in origins if not re.fullmatch(r"[\w+.-]+://[^/*]+", origin)]:
        raise UsageError(f"{odd[0]!r} is not an origin. Write one as https://example.com:8443.")

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            opened = await stack.enter_async_context(as_open(store, embedder=embedder))
            app.state.host = host = Host(blueprint, opened, model, git, workers)
            stack.push_async_callback(host.aclose)
            chores = [host.keep_house()]
            if not workers:
                chores.append(blueprint.run_schedule(store=opened, model=model, git=git))
            for chore in chores:
                stack.push_async_callback(_stop, asyncio.create_task(chore))
            yield

    app = FastAPI(
        title=f"{blueprint.name} on soulmem",
        version=version("soulmem"),
        description="Where the server has a token, send it as `Authorization: Bearer TOKEN`. "
        "Lists give `items`, and `next` while there are more. Errors have OpenAI's shape.",
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages load their scripts from another site.
        redoc_url=None,
        responses={"default": {"model": ErrorBody, "description": "What went wrong."}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.token, app.state.host = token, None
    for module in _ROUTES:
        app.include_router(module.router)
    handle_errors(app)
    app.add_middleware(Guard, token is None, hosts, origins, max_body)
    if origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"]
        )
    return app


def _names(given: Iterable[str]) -> list[str]:
    return [name.lower().rstrip("/") for name in ([given] if isinstance(given, str) else given)]


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
