"""`soulmem proposals`."""

from typing import Annotated

from typer import Option

from soulmem.cli import options
from soulmem.cli.blueprints import choose_model, load_blueprint
from soulmem.cli.characters import find_character
from soulmem.cli.mcp import with_mcp_tools
from soulmem.cli.output.terminal import show, show_json
from soulmem.cli.output.views import show_waiting
from soulmem.cli.stores import find_soul, open_existing
from soulmem.cli.zones import in_zone
from soulmem.core.errors import UsageError
from soulmem.soul import Soul
from soulmem.soul.run.tools import is_call_id
from soulmem.soul.runtime.decisions import unknown_calls, waiting_calls
from soulmem.store import edits
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx
from soulmem.tools import ToolEnded


async def proposals(
    blueprint: options.Blueprint = None,
    store: options.Store = options.DEFAULT_STORE,
    soul: options.Soul = None,
    approve: Annotated[
        str | None, Option("--approve", metavar="ID", help="Apply this proposal, or run this call.")
    ] = None,
    reject: Annotated[
        str | None, Option("--reject", metavar="ID", help="Reject this proposal or call.")
    ] = None,
    reason: Annotated[
        str, Option("--reason", metavar="TEXT", help="Why it is rejected. The model is told.")
    ] = "",
    author: Annotated[
        str, Option("--author", metavar="NAME", help="Who decided, for the history.")
    ] = "user",
    git: options.Git = None,
    as_json: options.Json = False,
    again: Annotated[
        bool, Option("--again", help="Run a call that may already have taken effect.")
    ] = False,
    model: options.Model = None,
    mcp: options.Mcp = None,
    workers: Annotated[
        bool, Option("--workers", help="Have soulmem worker run the call and the reply.")
    ] = False,
    zone: options.Zone = None,
) -> None:
    """List or decide on the edits and calls that wait.

    Deciding on a call runs a turn, so it needs the soul's blueprint and a model.
    """
    if approve is not None and reject is not None:
        raise UsageError("Give either --approve or --reject, not both.")
    if reason and reject is None:
        raise UsageError("--reason goes with --reject ID.")
    if again and not is_call_id(approve):
        raise UsageError("--again goes with --approve and the id of a call.")
    decided = reject if approve is None else approve

    def settle(tx: SoulTx) -> None:
        if approve is not None:
            edits.approve(tx, approve, author, opened.clock.now())
        else:
            edits.reject(tx, reject or "", reason, author, opened.clock.now())

    async with open_existing(store) as opened:
        stored = SoulStore(opened, await find_soul(opened, soul), git=git)
        if decided is None:
            await _list(stored, as_json)
        elif is_call_id(decided):
            target = await find_character(blueprint, store, stored.id)
            loaded = in_zone(load_blueprint(target), zone)
            if (owner := await stored.read(lambda tx: tx.blueprint)) != loaded.stored_as:
                raise UsageError(
                    f"Deciding on a call runs a turn of the blueprint {owner!r}. Name it: "
                    "soulmem proposals MODULE:BLUEPRINT ..."
                )
            chosen = choose_model(loaded, model)
            async with (
                with_mcp_tools(loaded, None if workers else mcp),
                loaded.open(stored.id, store=opened, model=chosen, git=git, workers=workers) as one,
            ):
                why = None if approve else reason
                await _decide_call(one, decided, author, why, again, as_json)
        else:
            await stored.commit(settle)
            proposal = stored.head.mind.memory.blocks.settled[-1]
            if as_json:
                show_json(proposal.to_dict() | {"after": proposal.after})
            else:
                show(f"Approved {approve}." if approve else f"Rejected {reject}.")


async def _list(soul: SoulStore, as_json: bool) -> None:
    waiting, unknown = await soul.read(lambda tx: (waiting_calls(tx), unknown_calls(tx)))
    proposed = soul.head.mind.memory.blocks.proposals
    if not as_json:
        show_waiting(proposed, waiting, unknown)
        return
    for proposal in proposed:
        show_json(proposal.to_dict() | {"after": proposal.after})
    for status, calls in (("waiting", waiting), ("unknown", unknown)):
        for call in calls:
            show_json(call.to_dict() | {"status": status})


async def _decide_call(
    soul: Soul, id: str, author: str, reason: str | None, again: bool, as_json: bool
) -> None:
    """Reject a call with a `reason`, or approve it if that is None, and print the outcome."""
    if reason is None:
        stream = soul.stream_approve(id, author=author, again=again)
    else:
        stream = soul.stream_reject(id, reason, author=author)
    outcome = {"id": id, "status": "approved" if reason is None else "rejected"}
    async with stream:
        try:
            async for item in stream.items(tools=True):
                if isinstance(item, ToolEnded) and reason is None and "result" not in outcome:
                    outcome |= {"status": item.status, "result": item.result}
            outcome["reply"] = (await stream.result()).text
        finally:  # A call that has run is reported even if the reply fails.
            if "result" in outcome or "reply" in outcome:
                _show_outcome(outcome, soul.memory.soul_name, as_json)


def _show_outcome(outcome: dict[str, str], soul_name: str, as_json: bool) -> None:
    if as_json:
        show_json(outcome)
        return
    show(f"{'Rejected' if outcome['status'] == 'rejected' else 'Approved'} {outcome['id']}.")
    if "result" in outcome:
        show(f"  {outcome['status']}: {outcome['result']}")
    if outcome.get("reply"):
        show(f"{soul_name}: {outcome['reply']}")
