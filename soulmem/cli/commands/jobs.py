"""`soulmem jobs`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from typer import Argument, Exit, Option

from soulmem.cli import options
from soulmem.cli.blueprints import choose_model, load_blueprint
from soulmem.cli.characters import find_character
from soulmem.cli.mcp import with_mcp_tools
from soulmem.cli.output import terminal
from soulmem.cli.stores import open_existing
from soulmem.cli.zones import in_zone
from soulmem.core.errors import SoulmemError, UsageError
from soulmem.soul import Blueprint, Job, JobReport
from soulmem.soul.blueprint import configure

Names = Annotated[
    list[str] | None,
    Argument(metavar="JOB", help="The jobs to run. The default is all.", show_default=False),
]
Souls = Annotated[
    list[str] | None, Option("--soul", metavar="ID", help="Only this soul. It can be repeated.")
]
Concurrency = Annotated[int, Option(min=1, metavar="N", help="How many souls to run at once.")]
Workers = Annotated[bool, Option("--workers", help="Have `soulmem worker` run the turns.")]
Listing = Annotated[bool, Option("--list", help="Show the jobs and their schedules, and run none.")]


async def jobs(
    blueprint: options.Blueprint = None,
    names: Names = None,
    store: options.Store = options.DEFAULT_STORE,
    model: options.Model = None,
    souls: Souls = None,
    concurrency: Concurrency = 4,
    workers: Workers = False,
    git: options.Git = None,
    listing: Listing = False,
    as_json: options.Json = False,
    mcp: options.Mcp = None,
    zone: options.Zone = None,
) -> None:
    """Run background jobs on a blueprint's souls.

    An interrupted run resumes where it stopped. The exit status is 1 if any soul failed.
    """
    if blueprint and blueprint in load_blueprint(None).jobs:  # As in `jobs daily_summaries`.
        names = [blueprint, *(names or [])]
        blueprint = None
    target = await find_character(blueprint, store, souls[0] if souls else None)
    loaded = in_zone(load_blueprint(target), zone)
    registry = configure(loaded).registry
    chosen = [registry.find_job(name) for name in dict.fromkeys(names or loaded.jobs)]
    if not chosen:
        raise UsageError(f"{loaded.name} has no jobs. Add one with @blueprint.job.")
    if listing:
        _show_jobs(chosen, as_json)
        return
    failed = False
    async with open_existing(store) as opened, with_mcp_tools(loaded, None if workers else mcp):
        for job in chosen:
            with _progress_bar(job) as progress:
                report = await loaded.run_job(
                    job.name,
                    store=opened,
                    model=choose_model(loaded, model),
                    souls=souls or None,
                    concurrency=concurrency,
                    progress=progress,
                    git=git,
                    workers=workers,
                )
            _show_report(report, loaded, as_json)
            failed = failed or bool(report.failed)
    if failed:
        raise Exit(1)


def _show_jobs(chosen: list[Job], as_json: bool) -> None:
    now = datetime.now(UTC)
    if as_json:
        for job in chosen:
            row = {"name": job.name, "cron": job.cron, "next_time": job.next_time(now)}
            terminal.show_json(row | {"description": job.description})
        return
    terminal.show_table(
        ["Job", "Cron (UTC)", "Next", "What it does"],
        [
            (job.name, job.cron or "by hand", terminal.when(job.next_time(now)), job.description)
            for job in chosen
        ],
    )


@contextmanager
def _progress_bar(job: Job) -> Iterator[Callable[[JobReport], None]]:
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=terminal.err,
        redirect_stdout=terminal.out.is_terminal,
    )
    task = bar.add_task(terminal.safe(job.name), total=None)
    logger = logging.getLogger("soulmem")
    logger.addFilter(_is_not_in_report)
    try:
        with bar:
            yield lambda report: bar.update(task, total=report.total, completed=report.finished)
    finally:
        logger.removeFilter(_is_not_in_report)


def _is_not_in_report(record: logging.LogRecord) -> bool:
    """Drop log records of soulmem's own errors, which the report shows. Keep bugs' tracebacks."""
    error = record.exc_info[1] if record.exc_info else None
    return not (hasattr(record, "job") and isinstance(error, SoulmemError))


def _show_report(report: JobReport, blueprint: Blueprint, as_json: bool) -> None:
    if as_json:
        terminal.show_json(asdict(report))
    elif not report.total:
        terminal.show(f"{report.job}: {blueprint.name} has no souls in this store.")
    else:
        counts = [f"{len(report.done):,} done", f"{len(report.failed):,} failed"]
        counts += [f"{len(report.skipped):,} done earlier"] if report.skipped else []
        terminal.show(f"{report.job}: {', '.join(counts)}.")
        for soul_id, error in sorted(report.failed.items()):
            terminal.show(f"  {soul_id}: {error}", "red")
