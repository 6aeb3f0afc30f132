"""`soulmem history`."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from soulmem.cli import options
from soulmem.cli.output.terminal import note, show, show_json, when
from soulmem.cli.output.views import show_diff, show_failures, show_revisions
from soulmem.cli.stores import find_soul, open_existing
from soulmem.core.errors import UsageError
from soulmem.store import BlockChange
from soulmem.store.soul_store import SoulStore


async def history(
    store: options.Store = options.DEFAULT_STORE,
    soul: options.Soul = None,
    block: Annotated[
        str | None,
        Option("--block", metavar="LABEL", help="Show this block's changes instead, as diffs."),
    ] = None,
    limit: Annotated[
        int, Option("--limit", min=0, metavar="N", help="Show the newest N. 0 shows all.")
    ] = 50,
    as_json: options.Json = False,
    failures: Annotated[
        bool, Option("--failures", help="Show the turns that failed instead, with their steps.")
    ] = False,
) -> None:
    """Show a soul's revisions, oldest first."""
    if failures and block is not None:
        raise UsageError("Give either --failures or --block, not both.")
    async with open_existing(store) as opened:
        id = await find_soul(opened, soul)
        if failures:
            failed = (await SoulStore(opened, id).read(lambda tx: tx.failures.list()))[-limit:]
            if as_json:
                for failure in failed:
                    show_json(asdict(failure))
            else:
                show_failures(failed)
            return
        if block is not None:
            changes = await opened.block_history(id, block, limit=limit or None)
            if not changes:
                labels = ", ".join((await opened.mind(id)).memory.blocks) or "none"
                raise UsageError(f"Soul {id!r} has no block {block!r}. Its blocks: {labels}.")
            for change in changes:
                _show_change(change, as_json)
            return
        revisions = await opened.history(id, limit=limit or None)
    if as_json:
        for revision in revisions:
            show_json(asdict(revision) | {"heard": revision.heard, "said": revision.said})
    else:
        show_revisions(revisions)
    if revisions and revisions[0].number:
        note("Earlier revisions are left out. --limit 0 shows all.")


def _show_change(change: BlockChange, as_json: bool) -> None:
    if as_json:
        show_json(asdict(change))
        return
    show(f"Revision {change.revision}, {when(change.time)}, by {change.author}", "bold")
    show_diff(change.reasoning, change.before or "", change.after or "")
