"""`soulmem replay`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from soulmem import replay as library
from soulmem.cli import options
from soulmem.cli.blueprints import choose_model, load_for_turns, prepare_model
from soulmem.cli.mcp import with_mcp_tools
from soulmem.cli.output import terminal
from soulmem.cli.output.replays import show_replay, show_replay_json
from soulmem.cli.stores import find_soul, store_file
from soulmem.cli.zones import in_zone
from soulmem.core import model as models
from soulmem.core.errors import UsageError
from soulmem.replay.source import open_source

Source = Annotated[
    str,
    Option(
        "--store",
        envvar="SOULMEM_STORE",
        metavar="PATH_OR_URL",
        help="A SQLite file, a postgresql:// URL, or a file that `soulmem export` wrote.",
    ),
]
Last = Annotated[
    int | None, Option(min=1, metavar="N", help="Replay the newest N turns. The default is all.")
]
Judge = Annotated[
    str | None,
    Option(metavar="CRITERION", help='Have a model compare the replies, as by "It is shorter".'),
]
JudgeModel = Annotated[
    str | None, Option(metavar="NAME", help="The judge's model. The default is the replay's.")
]
Follow = Annotated[
    bool, Option("--follow", help="Have each turn go on from the replay's own mind.")
]
SafeTools = Annotated[
    list[str] | None,
    Option("--safe-tool", metavar="NAME", help="Let this tool really run. It can be repeated."),
]
Concurrency = Annotated[int, Option(min=1, metavar="N", help="How many turns to run at once.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Also write the report as one page.")]


async def replay(
    blueprint: options.Blueprint = None,
    store: Source = options.DEFAULT_STORE,
    soul: options.Soul = None,
    model: options.Model = None,
    last: Last = None,
    judge: Judge = None,
    judge_model: JudgeModel = None,
    follow: Follow = False,
    safe_tools: SafeTools = None,
    concurrency: Concurrency = 4,
    html: Html = None,
    as_json: options.Json = False,
    embedder: options.Embedder = None,
    no_learn: options.NoLearn = False,
    mcp: options.Mcp = None,
    zone: options.Zone = None,
) -> None:
    """Run a soul's stored turns again, and compare the replies.

    Nothing is stored, and your tools are not run. The exit status is 1 if any turn failed.
    """
    loaded = in_zone(load_for_turns(blueprint, model, no_learn), zone)
    if judge_model and judge is None:
        raise UsageError('--judge-model needs a criterion, such as --judge "It is shorter".')
    if html:
        _check_page(html, store)
    async with open_source(store, embedder) as opened, with_mcp_tools(loaded, mcp):
        id = await find_soul(opened, soul)
        info = await opened.describe_soul(id)
        if blueprint is None and info and info.blueprint not in ("", loaded.stored_as):
            raise UsageError(
                f"Soul {id!r} belongs to the blueprint {info.blueprint!r}. "
                "Name it, or a changed copy, as in `soulmem replay tutor:ada`."
            )
        await prepare_model(loaded, blueprint, model)
        with terminal.progress_bar("Replaying") as progress:
            report = await library.replay(
                loaded,
                id,
                store=opened,
                model=choose_model(loaded, model),
                last=last,
                judge=judge,
                judge_model=models.choose_model(judge_model) if judge_model else None,
                follow=follow,
                safe_tools=safe_tools or (),
                concurrency=concurrency,
                progress=progress,
            )
    try:
        (show_replay_json if as_json else show_replay)(report)
    finally:  # The page is written even if the reader of a pipe has left.
        if html:
            _write_page(html, library.to_html(report))
    if report.failed:
        raise Exit(1)


def _check_page(path: Path, store: str) -> None:
    """Refuse a bad path before any model is paid."""
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"Cannot write {path}. Give --html a file in a folder that exists.")
    if (file := store_file(store)) and file.exists() and path.exists() and path.samefile(file):
        raise UsageError(f"{path} is the store. Give --html another file.")


def _write_page(path: Path, page: str) -> None:
    try:
        path.write_text(page, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
    terminal.note(f"Wrote {path}.")
