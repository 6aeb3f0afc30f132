"""`soulmem proposals`."""

from typing import Annotated

from typer import Option

from soulmem.cli import options
from soulmem.cli.output.terminal import show, show_json
from soulmem.cli.output.views import show_proposals
from soulmem.cli.stores import find_soul, open_existing
from soulmem.core.errors import UsageError
from soulmem.store import edits
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx


async def proposals(
    store: options.Store = options.DEFAULT_STORE,
    soul: options.Soul = None,
    approve: Annotated[
        str | None, Option("--approve", metavar="ID", help="Apply this proposal.")
    ] = None,
    reject: Annotated[
        str | None, Option("--reject", metavar="ID", help="Reject this proposal.")
    ] = None,
    reason: Annotated[
        str, Option("--reason", metavar="TEXT", help="Why it is rejected. The model is told.")
    ] = "",
    author: Annotated[
        str, Option("--author", metavar="NAME", help="Who decided, for the history.")
    ] = "user",
    git: options.Git = None,
    as_json: options.Json = False,
) -> None:
    """List the edits that wait for approval, or decide on one."""
    if approve is not None and reject is not None:
        raise UsageError("Give either --approve or --reject, not both.")
    if reason and reject is None:
        raise UsageError("--reason goes with --reject ID.")

    def settle(tx: SoulTx) -> None:
        if approve is not None:
            edits.approve(tx, approve, author, opened.clock.now())
        else:
            edits.reject(tx, reject or "", reason, author, opened.clock.now())

    async with open_existing(store) as opened:
        id = await find_soul(opened, soul)
        if settling := approve is not None or reject is not None:
            await SoulStore(opened, id, git=git).commit(settle)
        blocks = (await opened.mind(id)).memory.blocks
    shown = [p for p in blocks.settled if p.id in (approve, reject)] or blocks.proposals
    if as_json:
        for proposal in shown:
            show_json(proposal.to_dict() | {"after": proposal.after})
    elif settling:
        show(f"Approved {approve}." if approve else f"Rejected {reject}.")
    else:
        show_proposals(shown)
