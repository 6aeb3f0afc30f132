"""Builds the ASGI application that serves a blueprint's souls."""

import os
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from soulmem.core.errors import UsageError
from soulmem.core.model import Model, check_model
from soulmem.core.support.checks import check_count
from soulmem.server.errors import ErrorBody, handle_errors
from soulmem.server.guards import MAX_BODY, Guard
from soulmem.server.host import Host
from soulmem.server.limits import MAX_FEEDS, MAX_RATE, MAX_WAITING, Limits
from soulmem.server.pages import add_pages
from soulmem.server.routes import (
    blocks,
    calls,
    chat,
    completions,
    events,
    feed,
    files,
    forgetting,
    history,
    jobs,
    proposals,
    revising,
    souls,
    status,
    usage,
)
from soulmem.soul import Blueprint
from soulmem.store import Store
from soulmem.store.background import Background
from soulmem.store.search.embedders import EmbedderLike
from soulmem.store.store import Location, as_open, check_embedder

_ROUTES = (
    chat,
    revising,
    completions,
    souls,
    blocks,
    proposals,
    calls,
    forgetting,
    history,
    events,
    feed,
    files,
    jobs,
    usage,
    status,
)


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
    user_approves: Iterable[str] = (),
    user_forgets: bool = False,
    max_waiting: int = MAX_WAITING,
    max_feeds: int = MAX_FEEDS,
    max_rate: int = MAX_RATE,
    daily_tokens: int | None = None,
) -> FastAPI:
    """Return an application with the API and the page. Timers and jobs run during its lifespan.

    `store`, `model`, `git`, `workers` and `embedder` are as for `blueprint.open`. With no `token`
    it answers only this machine. `allow_hosts` are the names besides localhost that it answers to
    ("*" for any), and `allow_origins` the other sites whose pages may call it. `user_approves`
    names the tools ("*" for all) whose waiting calls a soul's own token may see and decide on.
    With `user_forgets`, it may also make its soul forget.

    A soul's own token gets 429 beyond `max_waiting` turns behind the running one, `max_feeds` open
    feeds, `max_rate` messages a minute, or once its soul has used `daily_tokens` in a day.
    """
    if not isinstance(blueprint, Blueprint):
        raise UsageError(f"create_app takes a Blueprint, not {blueprint!r:.80}.")
    check_model(model)
    check_embedder(store, embedder)
    check_count("max_body", max_body)
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise UsageError("A token must be ASCII with no spaces. Try: openssl rand -hex 24")
    hosts, origins = _normalized(allow_hosts), _normalized(allow_origins)
    if invalid := [origin for origin in origins if not re.fullmatch(r"[\w+.-]+://[^/*]+", origin)]:
        raise UsageError(f"{invalid[0]!r} is not an origin. Write one as https://example.com:8443.")

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        async with as_open(store, embedder=embedder) as opened:
            app.state.host = host = Host(blueprint, opened, model, git, workers)
            async with aclosing(host), aclosing(Background()) as tasks:
                tasks.start(host.run_maintenance)
                if not workers:
                    tasks.start(partial(blueprint.run_schedule, store=opened, model=model, git=git))
                yield

    app = FastAPI(
        title=f"{blueprint.name} on soulmem",
        version=version("soulmem"),
        description="If the server has a token, send it as `Authorization: Bearer TOKEN`. "
        "A list has `items`, and `next` if there are more. Errors are in OpenAI's format.",
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages load their scripts from another site.
        redoc_url=None,
        responses={"default": {"model": ErrorBody, "description": "What went wrong."}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.token, app.state.host = token, None
    app.state.limits = Limits(max_waiting, max_feeds, max_rate, daily_tokens)
    app.state.user_forgets = user_forgets
    app.state.user_approves = frozenset(_listed(user_approves))
    for module in _ROUTES:
        app.include_router(module.router)
    add_pages(app)
    handle_errors(app)
    app.add_middleware(Guard, token is None, hosts, origins, max_body)
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After"],
        )
    return app


def _normalized(given: Iterable[str]) -> list[str]:
    return [name.lower().rstrip("/") for name in _listed(given)]


def _listed(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
