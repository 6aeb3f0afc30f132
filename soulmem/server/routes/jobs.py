"""Routes that list a blueprint's background jobs, and run one on request."""

import asyncio
from datetime import UTC, datetime

from fastapi import APIRouter
from pydantic import Field

from soulmem.server.access import Developer, PathParam
from soulmem.server.bodies import Input, Output, Page
from soulmem.server.errors import ApiError

router = APIRouter(prefix="/jobs", tags=["Jobs"])


class Job(Output):
    name: str
    description: str
    cron: str | None = Field(description="Null if it runs only by hand.")
    due: datetime | None = Field(description="When it runs next.")


class JobRun(Input):
    souls: list[str] | None = Field(
        default=None, description="By default, all.", examples=[["sam"]]
    )


class JobReport(Output):
    job: str
    run: str
    total: int
    done: list[str]
    skipped: list[str] = Field(description="Souls that were done before an interruption.")
    failed: dict[str, str] = Field(description="Each failure's error, by soul.")


@router.get("")
async def list_jobs(caller: Developer) -> Page[Job]:
    """List the blueprint's jobs."""
    now, jobs = datetime.now(UTC), caller.host.blueprint.jobs.values()
    items = [
        Job(name=job.name, description=job.description, cron=job.cron, due=job.next_time(now))
        for job in jobs
    ]
    return Page(items=items)


@router.post("/{name}/run")
async def run_job(caller: Developer, name: PathParam, body: JobRun | None = None) -> JobReport:
    """Run a job as one turn of each soul. It continues if the client disconnects."""
    host = caller.host
    if name not in host.blueprint.jobs:
        known = ", ".join(host.blueprint.jobs) or "none"
        raise ApiError(404, "job_not_found", f"There is no job {name!r:.100}. The jobs: {known}.")
    souls = body.souls if body else None
    for soul_id in souls or ():
        await host.get(soul_id)

    def check_not_stopping(report: object) -> None:
        if host.stopping:
            message = "The server is stopping. Run the job again, to resume it."
            raise ApiError(503, "stopping", message)

    run = host.blueprint.run_job(
        name,
        store=host.store,
        model=host.model,
        souls=souls,
        progress=check_not_stopping,
        git=host.git,
        workers=host.workers,
    )
    return JobReport.model_validate(await asyncio.shield(host.start(run)))
