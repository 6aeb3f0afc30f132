"""`soulmem forget`."""

from dataclasses import asdict
from typing import Annotated

import anyio
from typer import Argument, Option, confirm

from soulmem.cli import options
from soulmem.cli.blueprints import load_blueprint
from soulmem.cli.output.forgetting import show_report
from soulmem.cli.output.terminal import show, show_json
from soulmem.cli.stores import find_soul, open_existing
from soulmem.core.errors import UsageError
from soulmem.recall import forgetting
from soulmem.soul.blueprint import configure
from soulmem.store import ForgetReport
from soulmem.store.soul_store import SoulStore


def forget(
    text: Annotated[
        list[str] | None, Argument(metavar="TEXT", help="The words to forget, in their order.")
    ] = None,
    store: options.Store = options.DEFAULT_STORE,
    soul: options.Soul = None,
    events: Annotated[
        list[int] | None,
        Option("--event", metavar="ID", help="A message, fact or note, by the id that why shows."),
    ] = None,
    blueprint: Annotated[
        str | None,
        Option(
            "--blueprint",
            metavar="MODULE:BLUEPRINT",
            help="The soul's blueprint. Without it, the state of its processes is left as it is.",
        ),
    ] = None,
    git: options.Git = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would go.")] = False,
    force: Annotated[
        bool, Option("--force", help="Go on even if nearly every message holds the text.")
    ] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
    as_json: options.Json = False,
) -> None:
    """Erase some text, and all that came of it, for good."""
    if not text and not events:
        raise UsageError("Say what to forget: soulmem forget SOME WORDS, or --event ID.")
    if as_json and not (yes or dry_run):
        raise UsageError("--json cannot ask for confirmation. Add --dry-run or --yes.")
    wish = forgetting.wish_for(" ".join(text) if text else None, events, force=force)
    loaded = load_blueprint(blueprint) if blueprint else None

    async def run(dry_run: bool) -> ForgetReport:
        async with open_existing(store) as opened:
            stored = SoulStore(opened, await find_soul(opened, soul), git=git)
            owner = await stored.read(lambda tx: tx.blueprint)
            if loaded and owner not in ("", loaded.stored_as):
                raise UsageError(
                    f"Soul {stored.id!r} belongs to the blueprint {owner!r}. Name that."
                )
            registry = configure(loaded).registry if loaded else None
            is_valid = registry.accepts_state if registry else lambda process, state: False
            return await forgetting.forget(stored, wish, is_valid, dry_run=dry_run)

    report = anyio.run(run, dry_run or not yes)
    if as_json:
        return show_json(asdict(report))
    show_report(report)
    if report.erased and not (yes or dry_run):
        confirm("Erase this for good?", abort=True, err=True)
        report = anyio.run(run, False)
    if report.revision is not None:
        show(f"Forgotten, as revision {report.revision}.")
    return None
