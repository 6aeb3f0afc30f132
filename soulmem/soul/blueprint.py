"""`Blueprint`: a kind of soul, written as plain functions."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime
from typing import Any, TypeVar, overload

from pydantic import BaseModel

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import UsageError
from soulmem.core.frozen import utc
from soulmem.core.memory import MemoryLike
from soulmem.core.model import Model, check_model
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall import HonchoInsights
from soulmem.soul.agent import daily_summaries, pass_on_to_honcho, standard_agent
from soulmem.soul.job import Job
from soulmem.soul.jobs.runner import JobReport, JobRunner
from soulmem.soul.process import Process, ProcessFunction
from soulmem.soul.run.audit import audited
from soulmem.soul.runtime.embedded import Embedded, Runtime
from soulmem.soul.seat import Seat
from soulmem.soul.soul import Soul
from soulmem.store.clock import Clock
from soulmem.store.search.embedders import EmbedderLike
from soulmem.store.store import Location, Store, as_open, check_embedder
from soulmem.tools.tool import Tools

F = TypeVar("F", bound=ProcessFunction)
T = TypeVar("T")

_STANDARD_AGENT = Process("standard_agent", standard_agent)
_DAILY_SUMMARIES = Job("daily_summaries", daily_summaries, "5 0 * * *")


class Blueprint:
    """What all souls of one kind start with, and the functions that they think with.

    With no process, its souls run the standard agent, which is given `tools` and compacts its
    memory beyond `context_tokens`. With `honcho`, messages are passed on to it after each turn.
    A turn may take `timeout` seconds and `max_hops` transitions with `now=True`. Stored souls know
    their blueprint by `stored_as`, which is the name unless you give it.
    """

    def __init__(
        self,
        name: str,
        *,
        blocks: CoreMemory | None = None,
        memories: Iterable[MemoryLike] = (),
        tools: Tools = (),
        model: Model | str | None = None,
        context_tokens: int | None = None,
        honcho: HonchoInsights | None = None,
        timeout: float | None = 600,
        max_hops: int = 10,
        stored_as: str | None = None,
    ) -> None:
        start = WorkingMemory(name, memories, blocks=blocks, model=model)
        if context_tokens is not None and (type(context_tokens) is not int or context_tokens < 1):
            raise UsageError(f"context_tokens must be 1 or more, not {context_tokens!r:.80}.")
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise UsageError(f"timeout must be seconds above 0, or None, not {timeout!r:.80}.")
        if type(max_hops) is not int or max_hops < 0:
            raise UsageError(f"max_hops must be a whole number, 0 or more, not {max_hops!r:.80}.")
        if not isinstance(honcho, HonchoInsights | None):
            raise UsageError("honcho must be a HonchoInsights. Write HonchoInsights(client).")
        self.name = start.soul_name
        self.blocks = start.blocks
        self.memories = start.memories
        self.tools = list(tools) if isinstance(tools, Iterator) else tools
        self.model = model
        self.context_tokens = context_tokens
        self.honcho = honcho
        self.timeout = timeout
        self.max_hops = max_hops
        self.stored_as = stored_as or self.name
        self._processes: dict[str, Process] = {}
        self._subprocesses: dict[str, Process] = {}
        self._jobs: dict[str, Job] = {}
        self._integrator: Process | None = None
        if honcho is not None:
            self.subprocess(pass_on_to_honcho)

    @overload
    def process(self, function: F, /) -> F: ...
    @overload
    def process(
        self, /, *, name: str | None = None, state: type[BaseModel] | None = None
    ) -> Callable[[F], F]: ...
    def process(
        self,
        function: ProcessFunction | None = None,
        /,
        *,
        name: str | None = None,
        state: type[BaseModel] | None = None,
    ) -> Any:
        """Register a process. The first one starts. Give a `name` to keep it across a rename."""
        return _register(self._processes, Process, function, name, state_type=state)

    @overload
    def subprocess(self, function: F, /) -> F: ...
    @overload
    def subprocess(self, /, *, every: int = 1, name: str | None = None) -> Callable[[F], F]: ...
    def subprocess(
        self, function: ProcessFunction | None = None, /, *, every: int = 1, name: str | None = None
    ) -> Any:
        """Register a function to run after the reply, once in `every` turns."""
        return _register(self._subprocesses, Process, function, name, every=every)

    @overload
    def job(self, function: F, /, *, cron: str | None = None, name: str | None = None) -> F: ...
    @overload
    def job(self, /, *, cron: str | None = None, name: str | None = None) -> Callable[[F], F]: ...
    def job(
        self,
        function: ProcessFunction | None = None,
        /,
        *,
        cron: str | None = None,
        name: str | None = None,
    ) -> Any:
        """Register a function to run on every soul: on a `cron` schedule in UTC, or by hand."""
        return _register(self._jobs, Job, function, name, cron=cron)

    @property
    def jobs(self) -> Mapping[str, Job]:
        """Its jobs, by name. The standard agent has "daily_summaries" without being given it."""
        standard = not self._processes or any(
            process.function is standard_agent for process in self._processes.values()
        )
        return ({_DAILY_SUMMARIES.name: _DAILY_SUMMARIES} if standard else {}) | self._jobs

    def integrator(self, function: F, /) -> F:
        """Replace the function that adds a perception to memory.

        It returns the memory, `turn.goto(...)` to pick the process, or None to drop the perception.
        """
        self._integrator = Process(getattr(function, "__name__", "integrator"), function)
        return function

    @asynccontextmanager
    async def open(
        self,
        soul_id: str = "default",
        *,
        store: Store | Location = None,
        model: Model | str | None = None,
        git: str | os.PathLike[str] | None = None,
        workers: bool = False,
        embedder: EmbedderLike | None = None,
        clock: Clock | None = None,
    ) -> AsyncIterator[Soul]:
        """Open a soul, creating it if it is new. `store` is a path, a URL or an open store.

        With no store, the soul lives in memory. Its timers and subprocesses run while it is open.
        `git` is a folder that mirrors its blocks. With `workers`, `soulmem worker` runs its turns.
        With an `embedder`, search also goes by meaning.
        """
        check_model(model)
        check_embedder(store, embedder)
        async with AsyncExitStack() as stack:
            store = await stack.enter_async_context(as_open(store, clock, embedder))
            seat = Seat(self, store, soul_id, model, clock, git)
            runtime = _on_workers(seat) if workers else Embedded(seat)
            await seat.open()
            soul = Soul(seat, runtime)
            stack.push_async_callback(soul._aclose)
            await runtime.start()
            yield soul

    async def run_job(
        self,
        name: ProcessFunction | str,
        *,
        store: Store | Location,
        model: Model | str | None = None,
        souls: Iterable[str] | None = None,
        concurrency: int = 4,
        progress: Callable[[JobReport], object] | None = None,
        at: datetime | None = None,
        git: str | os.PathLike[str] | None = None,
        workers: bool = False,
    ) -> JobReport:
        """Run a job as one turn of each stored soul, or of these `souls`, `concurrency` at a time.

        A soul's failure is reported and stops no other. After an interruption, calling this again
        goes on where it stopped. With `at`, it is the run that is scheduled for that time, which
        each soul has only once. `progress` gets the report so far, at first and after each soul.
        """
        job, at = self._job(name), at and utc(at, "at")
        async with as_open(store) as opened:
            runner = JobRunner(self, opened, model, git, workers, concurrency)
            return await runner.run(job, only=souls, at=at, progress=progress)

    async def run_schedule(
        self,
        *,
        store: Store | Location,
        model: Model | str | None = None,
        concurrency: int = 4,
        git: str | os.PathLike[str] | None = None,
        workers: bool = False,
    ) -> None:
        """Run each job whenever its `cron` comes round by the store's clock, until cancelled.

        Any number of processes may do this at once. Times that were missed make one run.
        """
        async with as_open(store) as opened:
            await JobRunner(self, opened, model, git, workers, concurrency).keep_schedule()

    def _find_process(self, wanted: ProcessFunction | str) -> Process:
        for process in self._processes.values():
            if wanted in (process.name, process.function):
                return process
        name = getattr(wanted, "__name__", wanted)
        raise UsageError(
            f'{self.name} has no process "{name}". Register it with @blueprint.process, or if it '
            f'was renamed, with @blueprint.process(name="{name}").'
        )

    def _current_process(self, stored: str | None) -> Process:
        if stored not in self._processes and stored in (None, _STANDARD_AGENT.name):
            return next(iter(self._processes.values()), _STANDARD_AGENT)
        return self._find_process(stored or "")

    def _job(self, wanted: ProcessFunction | str) -> Job:
        for job in self.jobs.values():
            if wanted in (job.name, job.function):
                return job
        known = ", ".join(self.jobs) or "none; add one with @blueprint.job"
        name = getattr(wanted, "__name__", wanted)
        raise UsageError(f'{self.name} has no job "{name}". Its jobs: {known}.')

    def _find_job(self, name: str) -> Process:
        return audited(self._job(name))

    def __repr__(self) -> str:
        return f"<Blueprint {self.name}>"


def _on_workers(seat: Seat) -> Runtime:
    from soulmem.cluster.client.remote import Remote

    return Remote(seat)


def _register(
    registry: dict[str, T],
    kind: Callable[..., T],
    function: ProcessFunction | None,
    name: str | None,
    **options: Any,
) -> Any:
    if function is not None and not callable(function):
        keywords = " or ".join(f"{option.removesuffix('_type')}=" for option in [*options, "name"])
        raise UsageError(f"{function!r:.80} is not a function. Pass it by keyword: {keywords}.")

    def register(function: F) -> F:
        key = name or getattr(function, "__name__", repr(function))
        entry = kind(key, function, **options)
        if key in registry:
            raise UsageError(f'"{key}" is registered twice. Give one another name=.')
        registry[key] = entry
        return function

    return register if function is None else register(function)
