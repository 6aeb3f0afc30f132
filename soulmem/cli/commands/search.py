"""`soulmem search`."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from soulmem.cli import options
from soulmem.cli.output import terminal
from soulmem.cli.stores import find_soul, open_existing
from soulmem.cli.zones import choose_zone
from soulmem.recall.text import excerpt
from soulmem.store import Hit
from soulmem.store.search.query import keywords
from soulmem.store.soul_store import SoulStore
from soulmem.store.zones import zone_named

_LONGEST_TEXT = 300

Words = Annotated[
    list[str] | None,
    Argument(metavar="QUERY", help="Any text. Omit it to list the newest events."),
]
Limit = Annotated[int, Option(min=1, metavar="N", help="The most hits to show.")]
Types = Annotated[
    list[str] | None,
    Option("--type", metavar="TYPE", help="Only this type of event and its subtypes."),
]
Tags = Annotated[
    list[str] | None, Option("--tag", metavar="TAG", help="Only events with this tag.")
]


async def search(
    query: Words = None,
    store: options.Store = options.DEFAULT_STORE,
    soul: options.Soul = None,
    limit: Limit = 10,
    types: Types = None,
    tags: Tags = None,
    since: options.Since = None,
    until: options.Until = None,
    embedder: options.Embedder = None,
    as_json: options.Json = False,
    zone: options.Zone = None,
) -> None:
    """Search what a soul remembers, best hits first.

    --type and --tag can be repeated. A time with no zone is local.
    """
    text, given = " ".join(query or []), zone_named(choose_zone(zone)) if zone else None
    start = options.parse_time(since, "--since", given)
    end = options.parse_time(until, "--until", given)
    async with open_existing(store, embedder) as opened:
        stored = SoulStore(opened, await find_soul(opened, soul))
        own = await stored.if_exists(lambda tx: None if tx.is_new else tx.head.mind.zone)
        log = opened.event_log(stored.id).in_zone(zone_named(choose_zone(zone, own)))
        if embedder:
            await log.embedded()
        hits = await log.search(
            text, limit=limit, types=types or None, tags=tags or None, since=start, until=end
        )
    if as_json:
        for hit in hits:
            terminal.show_json({"score": hit.score, **asdict(hit.event)})
    elif hits:
        wanted = keywords(text)
        terminal.show_table(["Score", "When", "From", "Text"], [_row(hit, wanted) for hit in hits])
    else:
        terminal.note("Nothing was found.")


def _row(hit: Hit, wanted: set[str]) -> list[str]:
    event = hit.event
    is_speech = event.type.endswith(".message")
    source = event.source if is_speech and event.source else event.type
    text = excerpt(" ".join(event.text.split()), _LONGEST_TEXT, wanted)
    return [f"{hit.score:.2f}", terminal.when(event.time), source, text]
