"""`soulmem worker`."""

import signal
from typing import Annotated

import anyio
from typer import Option

from soulmem.cli import options
from soulmem.cli.blueprints import choose_model, load_for_turns, prepare_model
from soulmem.cli.characters import add_lore, find_character
from soulmem.cli.long_running import collect_garbage_less_often
from soulmem.cli.mcp import with_mcp_tools
from soulmem.cli.output.terminal import note
from soulmem.cli.zones import in_zone
from soulmem.cluster import open_worker


async def worker(
    blueprint: options.Blueprint = None,
    store: options.Store = options.DEFAULT_STORE,
    model: options.Model = None,
    git: options.Git = None,
    embedder: options.Embedder = None,
    concurrency: Annotated[
        int, Option(metavar="N", help="How many souls each worker runs at once.")
    ] = 100,
    takeover: Annotated[
        float,
        Option(metavar="SECONDS", help="How long without a heartbeat until others take over."),
    ] = 15,
    grace: Annotated[
        float, Option(metavar="SECONDS", help="How long to wait for running turns when stopping.")
    ] = 20,
    no_learn: options.NoLearn = False,
    mcp: options.Mcp = None,
    zone: options.Zone = None,
    user: options.User = None,
    greeting: options.Greeting = None,
    lore: options.Lore = None,
) -> None:
    """Run turns, timers and jobs from a Postgres store.

    Start as many as you like, on any machines. SIGTERM or Ctrl-C lets the running turns end.
    """
    target = await find_character(blueprint, store, None, user, greeting)
    loaded = in_zone(load_for_turns(target, model, no_learn), zone)
    add_lore(loaded, lore)
    await prepare_model(loaded, target, model)
    async with (
        with_mcp_tools(loaded, mcp),
        open_worker(
            loaded,
            store=store,
            model=choose_model(loaded, model),
            git=git,
            embedder=embedder,
            concurrency=concurrency,
            takeover=takeover,
            grace=grace,
        ) as name,
    ):
        collect_garbage_less_often()
        await _wait_for_signal(f"Worker {name} is ready for {loaded.name}'s turns.")
        note(f"Stopping within {grace:g} s. Another signal ends it at once, which loses nothing.")


async def _wait_for_signal(announcement: str) -> None:
    """Print the announcement once signals are handled, and wait for the first of them."""
    # An event loop's own signal handlers do not work on Windows, where Ctrl-Break is SIGBREAK.
    numbers = {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGBREAK", signal.SIGTERM)}
    received: list[int] = []
    for number in numbers:
        signal.signal(number, lambda caught, _: received.append(caught))
    note(announcement)
    while not received:
        await anyio.sleep(0.1)
    for number in numbers:
        signal.signal(number, signal.SIG_DFL)
