"""`soulmem serve`."""

from typing import Annotated

from typer import Option

from soulmem.cli import options
from soulmem.cli.blueprints import choose_model, load_for_turns, prepare_model
from soulmem.cli.characters import add_lore, find_character
from soulmem.cli.long_running import collect_garbage_less_often
from soulmem.cli.mcp import with_mcp_tools
from soulmem.cli.output.terminal import note, show
from soulmem.cli.zones import in_zone
from soulmem.core.errors import UsageError
from soulmem.formats import Character
from soulmem.store import open_store


async def serve(
    blueprint: options.Blueprint = None,
    store: options.Store = options.DEFAULT_STORE,
    model: options.Model = None,
    host: Annotated[
        str, Option("--host", metavar="ADDRESS", help="Anything but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option("--port", min=0, max=65535, metavar="PORT", help="0 picks a free port.")
    ] = 8000,
    token: Annotated[
        str | None,
        Option(
            "--token", envvar="SOULMEM_TOKEN", metavar="SECRET", help="Require this bearer token."
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Option("--allow-host", metavar="NAME", help="Accept this Host header, as from a proxy."),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        Option("--allow-origin", metavar="URL", help="Another site whose pages may call the API."),
    ] = None,
    max_body: Annotated[
        int, Option("--max-body", min=1, metavar="BYTES", help="The largest request body.")
    ] = 4 * 1024 * 1024,
    git: options.Git = None,
    embedder: options.Embedder = None,
    workers: Annotated[
        bool, Option("--workers", help="Have soulmem worker run turns, timers and jobs.")
    ] = False,
    no_learn: options.NoLearn = False,
    mcp: options.Mcp = None,
    user_approves: Annotated[
        list[str] | None,
        Option(
            "--user-approves",
            metavar="TOOL",
            help="Let a soul's own token approve calls of this tool, or of any with '*'.",
        ),
    ] = None,
    user_forgets: Annotated[
        bool, Option("--user-forgets", help="Let a soul's own token make it forget.")
    ] = False,
    max_waiting: Annotated[
        int, Option(min=0, metavar="N", help="How many turns a soul's token may have waiting.")
    ] = 8,
    max_feeds: Annotated[
        int, Option(min=1, metavar="N", help="How many feeds a soul's token may have open.")
    ] = 8,
    max_rate: Annotated[
        int, Option(min=1, metavar="N", help="How many messages a minute a soul's token may send.")
    ] = 120,
    daily_tokens: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Refuse a soul's token once it has used so many in a day."),
    ] = None,
    zone: options.Zone = None,
    user: options.User = None,
    greeting: options.Greeting = None,
    lore: options.Lore = None,
    soul: Annotated[
        str | None,
        Option("--soul", metavar="ID", help="Serve the character that this soul was made from."),
    ] = None,
) -> None:
    """Serve an HTTP API and a page to inspect souls."""
    from soulmem import server
    from soulmem.server.guards import is_loopback
    from soulmem.server.running import check_address

    check_address(host, token)
    target = await find_character(blueprint, store, soul, user, greeting)
    if soul and not isinstance(target, Character):
        raise UsageError(f"--soul names a soul that was made from a file, and {soul!r} is not one.")
    loaded = in_zone(load_for_turns(target, model, no_learn), zone)
    add_lore(loaded, lore)
    if not workers:
        await prepare_model(loaded, target, model)

    def announce(url: str) -> None:
        collect_garbage_less_often()
        show(f"{loaded.name} is at {url}")
        note(f"The API is described at {url}/docs. OpenAI clients use {url}/v1. Ctrl-C stops.")

    async with (
        with_mcp_tools(loaded, None if workers else mcp),
        open_store(store, embedder=embedder) as opened,
    ):
        app = server.create_app(
            loaded,
            store=opened,
            model=choose_model(loaded, model),
            token=token,
            git=git,
            workers=workers,
            # A public address may have any host name, so there only the token protects it.
            allow_hosts=allow_host or ([] if is_loopback(host) else ["*"]),
            allow_origins=allow_origin or [],
            max_body=max_body,
            user_approves=user_approves or [],
            user_forgets=user_forgets,
            max_waiting=max_waiting,
            max_feeds=max_feeds,
            max_rate=max_rate,
            daily_tokens=daily_tokens,
        )
        await server.serve(app, host=host, port=port, ready=announce)
