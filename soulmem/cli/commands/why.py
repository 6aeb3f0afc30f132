"""`soulmem why`."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument

from soulmem.cli import options
from soulmem.cli.output.forgetting import show_beliefs
from soulmem.cli.output.terminal import show_json
from soulmem.cli.stores import find_soul, open_existing
from soulmem.recall.beliefs import beliefs
from soulmem.store.soul_store import SoulStore


async def why(
    query: Annotated[
        list[str] | None, Argument(metavar="QUERY", help="Any text. Omit it to list everything.")
    ] = None,
    store: options.Store = options.DEFAULT_STORE,
    soul: options.Soul = None,
    as_json: options.Json = False,
) -> None:
    """Show what a soul thinks, and where it came from."""
    async with open_existing(store) as opened:
        stored = SoulStore(opened, await find_soul(opened, soul))
        found = await stored.read(lambda tx: beliefs(tx, " ".join(query or [])))
    if not as_json:
        show_beliefs(found)
    for belief in found if as_json else ():
        show_json(asdict(belief))
