"""`soulmem usage`."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from soulmem.cli import options
from soulmem.cli.output.terminal import counted, note, show_json, show_table
from soulmem.cli.stores import find_soul, open_existing
from soulmem.store import Cost
from soulmem.store.ledger.reports import By, cached_share
from soulmem.store.zones import zone_name, zone_named

_HEADINGS = ("Calls", "Input", "Cached", "Output", "Seconds", "USD")


async def usage(
    store: options.Store = options.DEFAULT_STORE,
    soul: options.Soul = None,
    by: Annotated[By, Option("--by", help="What each row adds up.")] = "model",
    since: options.Since = None,
    until: options.Until = None,
    zone: Annotated[
        str, Option("--zone", metavar="NAME", help="The time zone of days, such as Europe/Oslo.")
    ] = "UTC",
    as_json: options.Json = False,
) -> None:
    """Show what the model calls spent."""
    local = zone_named(zone_name(zone))
    start = options.parse_time(since, "--since", local)
    end = options.parse_time(until, "--until", local)
    async with open_existing(store) as opened:
        id = await find_soul(opened, soul) if soul else None
        costs = await opened.cost(id, by=by, zone=local, since=start, until=end)
    if as_json:
        for key, cost in costs.items():
            fields = asdict(cost)
            show_json({by: key, **fields.pop("usage"), **fields, "usd": float(cost.usd)})
        return
    if not costs:
        note("No model call was found.")
        return
    total = sum(costs.values(), Cost())
    unnamed = "(deleted)" if by == "soul" else "(unnamed)"
    rows = [_row(key or unnamed, cost) for key, cost in costs.items()]
    heading = f"Day ({local})" if by == "day" else by.capitalize()
    show_table([heading, *_HEADINGS], [*rows, _row("Total", total)], numbers=_HEADINGS)
    if total.unpriced_calls:
        note(f"USD leaves out {counted(total.unpriced_calls, 'call')} with no known price.")


def _row(name: str, cost: Cost) -> list[str]:
    spent = cost.usage
    return [
        name,
        f"{spent.calls:,}",
        f"{spent.input_tokens:,}",
        f"{cached_share(spent):.0%}",
        f"{spent.output_tokens:,}",
        f"{cost.seconds:,.1f}",
        f"{cost.usd:,.4f}" if cost.unpriced_calls < spent.calls else "-",
    ]
