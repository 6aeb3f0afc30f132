"""`soulmem delete`."""

from pathlib import Path
from typing import Annotated

import anyio
import typer

from soulmem.cli import options
from soulmem.cli.output.terminal import show
from soulmem.cli.stores import is_stored, no_such_soul, open_existing
from soulmem.store import GitMirror


def delete(
    soul: Annotated[str, typer.Option("--soul", metavar="ID", help="The soul's id.")],
    store: options.Store = options.DEFAULT_STORE,
    git: options.Git = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
) -> None:
    """Permanently delete a soul, and with --git its repository."""
    if not yes:  # Ask before the event loop starts, because it would delay Ctrl-C.
        typer.confirm(f"Delete soul {soul!r} and all of its history?", abort=True, err=True)
    anyio.run(_delete, soul, store, git)


async def _delete(soul: str, location: str, git: Path | None) -> None:
    async with open_existing(location) as store:
        mirror = GitMirror(git, store, soul) if git else None
        if stored := await is_stored(store, soul):
            await store.delete(soul, kind="soul")
            show(f"Deleted soul {soul!r}.")
        if mirror and await mirror.remove():
            show(f"Deleted its repository, {mirror.path}.")
        elif not stored:
            raise await no_such_soul(store, soul)
