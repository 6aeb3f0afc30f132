"""`soulmem delete`."""

from pathlib import Path
from typing import Annotated

import anyio
import typer

from soulmem.cli.options import DEFAULT_STORE, GitOption, StoreOption
from soulmem.cli.output.terminal import show
from soulmem.cli.stores import is_stored, no_such_soul, open_existing
from soulmem.store import GitMirror


def delete(
    soul: Annotated[str, typer.Option("--soul", metavar="ID", help="Which soul.")],
    store: StoreOption = DEFAULT_STORE,
    git: GitOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Remove a soul for good, and with --git its repository."""
    if not yes:  # Asked outside the event loop, which would hold back Ctrl-C.
        typer.confirm(f"Delete soul {soul!r} and all of its history?", abort=True, err=True)
    anyio.run(_delete, soul, store, git)


async def _delete(soul: str, location: str, git: Path | None) -> None:
    async with open_existing(location) as store:
        mirror = GitMirror(git, store, soul) if git else None
        if stored := await is_stored(store, soul):
            await store.delete(soul)
            show(f"Deleted soul {soul!r}.")
        if mirror and await mirror.remove():
            show(f"Deleted its repository, {mirror.path}.")
        elif not stored:
            raise await no_such_soul(store, soul)
