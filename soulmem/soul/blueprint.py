"""`Blueprint`: a kind of soul, written as plain functions."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, Generic, get_args, overload
from zoneinfo import ZoneInfo

from pydantic import BaseModel
from typing_extensions import TypeVar

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text, utc
from soulmem.core.memory import MemoryLike
from soulmem.core.model import Model, check_model
from soulmem.core.support.checks import check_choice, check_count, check_seconds
from soulmem.core.working_memory import WorkingMemory
from soulmem.lore.book import Lore, as_books
from soulmem.recall import HonchoInsights
from soulmem.soul.agent import daily_summaries, pass_on_to_honcho, standard_agent
from soulmem.soul.config import Instructions, OnNewInput, SoulConfig
from soulmem.soul.deps import check_deps, deps_for_each_turn, deps_for_open_soul
from soulmem.soul.job import Job
from soulmem.soul.jobs.runner import JobReport, JobRunner
from soulmem.soul.learning import LEARNING
from soulmem.soul.process import Process, ProcessFunction
from soulmem.soul.registry import Registry, register
from soulmem.soul.run.turn import Transition, Turn
from soulmem.soul.runtime.blueprint_sync import open_soul
from soulmem.soul.runtime.embedded import Embedded, Runtime
from soulmem.soul.runtime.queue import Queue
from soulmem.soul.soul import Soul
from soulmem.store.clock import Clock, SystemClock
from soulmem.store.definitions import StoredDefinition
from soulmem.store.search.embedders import EmbedderLike
from soulmem.store.soul_store import SoulStore
from soulmem.store.store import Location, Store, as_open, check_embedder
from soulmem.store.zones import zone_name
from soulmem.tools.tool import Tools

_Result = WorkingMemory | Transition
_Returned = Awaitable[_Result] | _Result
_Integrated = Awaitable[_Result | None] | _Result | None

F = TypeVar("F", bound=Callable[[WorkingMemory, Turn[Any]], _Returned])
G = TypeVar("G", bound=Callable[[WorkingMemory, Turn[Any]], _Integrated])
R = TypeVar("R", bound=_Returned)
S = TypeVar("S", bound=BaseModel)
D = TypeVar("D", default=Any)
E = TypeVar("E", Process, Job)

_STANDARD_AGENT = Process("standard_agent", standard_agent)
_DAILY_SUMMARIES = Job("daily_summaries", daily_summaries, "5 0 * * *")


class Blueprint(Generic[D]):
    """What all souls of one kind start with, and the functions that they run.

    With no process, its souls run the standard agent, which is given `tools` and compacts its
    memory beyond `context_tokens`. With `honcho`, messages are passed on to it after each turn.
    A turn may take `timeout` seconds and `max_hops` transitions with `now=True`. Stored souls refer
    to their blueprint by `stored_as`, which defaults to the name.

    `instructions`, which are text or a function of the turn, go with every request and are never
    stored. With a `zone`, such as "Europe/Oslo", every process is told the local time.

    With `learn`, facts are extracted after every few turns, at the cost of a model call, and the
    standard agent always sees the most important ones.

    `on_new_input` is for messages that arrive during a turn: they "queue" for a turn each, "merge"
    into one turn, or "interrupt" it. With `show_data`, the model reads each message's `data`.

    `deps` is a function of the soul's id, whose result processes and tools read as `turn.deps`.

    `lore` is one or more lorebooks, whose entries join a request while their keys are mentioned.
    `greeting` is a new soul's first speech, which costs no model call.
    """

    # Defaults for a blueprint that was pickled before these settings existed.
    instructions: Instructions = ""
    zone: str | None = None
    on_new_input: OnNewInput = "queue"
    show_data = False
    deps: Callable[[str], Awaitable[D] | D] | None = None
    lore: Lore = ()
    greeting = ""

    # Only a blueprint that was read from a file has these.
    past: tuple[WorkingMemory, ...] = ()
    """The chats that a new soul starts with."""
    definition: StoredDefinition | None = None
    """What each soul keeps of the file, so that it can be opened without it."""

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
        instructions: Instructions = "",
        zone: str | ZoneInfo | None = None,
        on_new_input: OnNewInput = "queue",
        show_data: bool = False,
        deps: Callable[[str], Awaitable[D]] | Callable[[str], D] | None = None,
        learn: bool = False,
        lore: Lore = None,
        greeting: str | None = None,
    ) -> None:
        start = WorkingMemory(name, memories, blocks=blocks, model=model)
        if not isinstance(honcho, HonchoInsights | None):
            raise UsageError("honcho must be a HonchoInsights. Write HonchoInsights(client).")
        if not (isinstance(instructions, str) or callable(instructions)):
            raise UsageError("instructions must be text, or a function that takes the turn.")
        check_deps(deps)
        self.deps = deps
        self.name = start.soul_name
        self.blocks = start.blocks
        self.memories = start.memories
        self.tools = list(tools) if isinstance(tools, Iterator) else tools
        self.model = model
        self.context_tokens = check_count("context_tokens", context_tokens, optional=True)
        self.honcho = honcho
        self.timeout = check_seconds("timeout", timeout, optional=True)
        self.max_hops = check_count("max_hops", max_hops, least=0)
        self.stored_as = stored_as or self.name
        self.instructions = instructions
        self.zone = zone_name(zone)
        self.on_new_input = check_choice("on_new_input", on_new_input, get_args(OnNewInput))
        self.show_data = check_choice("show_data", show_data, (True, False))
        self.lore = as_books(lore)
        self.greeting = "" if greeting is None else clean_text(greeting, "greeting").strip()
        self._registry = Registry(self.name, _STANDARD_AGENT, _DAILY_SUMMARIES)
        if honcho is not None:
            self.subprocess(pass_on_to_honcho)
        self.learn = learn

    @property
    def learn(self) -> bool:
        """Whether its souls extract facts as a conversation goes on."""
        return self._registry.subprocesses.get(LEARNING.name) == LEARNING

    @learn.setter
    def learn(self, on: bool) -> None:
        if check_choice("learn", on, (True, False)):
            register(self._registry.subprocesses, LEARNING)
        elif self.learn:
            del self._registry.subprocesses[LEARNING.name]

    @overload
    def process(self, function: F, /) -> F: ...
    @overload
    def process(self, /, *, name: str | None = None, state: None = None) -> Callable[[F], F]: ...
    @overload
    def process(
        self, /, *, name: str | None = None, state: type[S]
    ) -> Callable[
        [Callable[[WorkingMemory, Turn[S]], R]], Callable[[WorkingMemory, Turn[S]], R]
    ]: ...
    def process(
        self,
        function: ProcessFunction | None = None,
        /,
        *,
        name: str | None = None,
        state: type[BaseModel] | None = None,
    ) -> Any:
        """Register a process. Souls start in the first one, and store it by `name`."""
        return _register(self._registry.processes, Process, function, name, state_type=state)

    @overload
    def subprocess(self, function: F, /) -> F: ...
    @overload
    def subprocess(self, /, *, every: int = 1, name: str | None = None) -> Callable[[F], F]: ...
    def subprocess(
        self, function: ProcessFunction | None = None, /, *, every: int = 1, name: str | None = None
    ) -> Any:
        """Register a function to run after the reply, once in `every` turns."""
        return _register(self._registry.subprocesses, Process, function, name, every=every)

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
        return _register(self._registry.jobs, Job, function, name, cron=cron)

    @property
    def jobs(self) -> Mapping[str, Job]:
        """Its jobs, by name. With the standard agent, they include "daily_summaries"."""
        return self._registry.all_jobs()

    def integrator(self, function: G, /) -> G:
        """Replace the function that adds a perception to memory.

        It returns the memory, `turn.goto(...)` to pick the process, or None to drop the perception.
        """
        self._registry.integrator = Process(getattr(function, "__name__", "integrator"), function)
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
        deps: D | None = None,
    ) -> AsyncIterator[Soul]:
        """Open a soul, creating it if it is new. `store` is a path, a URL or an open store.

        With no store, the soul lives in memory. Its timers and subprocesses run while it is open.
        `git` is a folder that mirrors its blocks. With `workers`, `soulmem worker` runs its turns.
        With an `embedder`, search also matches by meaning. `deps` replaces the blueprint's.
        """
        check_model(model)
        check_embedder(store, embedder)
        async with AsyncExitStack() as stack:
            store = await stack.enter_async_context(as_open(store, clock, embedder))
            config = configure(self, model, clock or store.clock, git)
            config = replace(config, deps=deps_for_open_soul(config.deps, deps, workers=workers))
            make_runtime = _on_workers(self, store) if workers else Embedded
            opened = await open_soul(config, store, soul_id)
            runtime = make_runtime(config, opened)
            soul = Soul(config, opened, runtime)
            stack.push_async_callback(soul._aclose)
            await runtime.start()
            yield soul
            await runtime.finish()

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

        One soul's failure is reported, and does not stop the others. Calling this again resumes
        an interrupted run. With `at`, this is the run scheduled for that time, which each soul
        gets only once. `progress` is called with the report at the start and after each soul.
        """
        job, at = self._registry.find_job(name), at and utc(at, "at")
        async with as_open(store) as opened:
            runner = self._job_runner(opened, model, git, workers, concurrency)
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
        """Run each job whenever its `cron` is due by the store's clock, until cancelled.

        Any number of processes may do this at once. Missed times are made up by a single run.
        """
        async with as_open(store) as opened:
            await self._job_runner(opened, model, git, workers, concurrency).run_schedule()

    def _job_runner(
        self,
        store: Store,
        model: Model | str | None,
        git: Location,
        workers: bool,
        concurrency: int,
    ) -> JobRunner:
        config = configure(self, model, store.clock, git)
        return JobRunner(config, store, concurrency, _on_workers(self, store) if workers else Queue)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_registry" not in state:  # Version 0.1 pickled the registry's parts one by one.
            parts = [
                state.pop(f"_{n}") for n in ("processes", "subprocesses", "jobs", "integrator")
            ]
            state["_registry"] = Registry(state["name"], _STANDARD_AGENT, _DAILY_SUMMARIES, *parts)
        vars(self).update(state)

    def __repr__(self) -> str:
        return f"<Blueprint {self.name}>"


def configure(
    blueprint: Blueprint,
    model: Model | str | None = None,
    clock: Clock | None = None,
    git: str | os.PathLike[str] | None = None,
) -> SoulConfig:
    """Freeze a blueprint's settings. The `model` given here takes the place of its own."""
    check_model(model)
    return SoulConfig(
        name=blueprint.name,
        stored_as=blueprint.stored_as,
        blocks=blueprint.blocks,
        memories=blueprint.memories,
        tools=blueprint.tools,
        context_tokens=blueprint.context_tokens,
        honcho=blueprint.honcho,
        timeout=blueprint.timeout,
        max_hops=blueprint.max_hops,
        instructions=blueprint.instructions,
        zone=blueprint.zone,
        learn=blueprint.learn,
        on_new_input=blueprint.on_new_input,
        show_data=blueprint.show_data,
        deps=deps_for_each_turn(blueprint.deps),
        lore=as_books(blueprint.lore),
        greeting=blueprint.greeting,
        past=blueprint.past,
        definition=blueprint.definition,
        registry=blueprint._registry,
        model=blueprint.model if model is None else model,
        clock=clock or SystemClock(),
        git=git,
    )


def _on_workers(blueprint: Blueprint, store: Store) -> Callable[[SoulConfig, SoulStore], Runtime]:
    # These need the `postgres` extra, so they are imported only when they are used.
    from soulmem.cluster.client.remote import Remote
    from soulmem.cluster.fleet import Fleet

    return partial(Remote, Fleet(store, blueprint.stored_as))


def _register(
    entries: dict[str, E],
    kind: Callable[..., E],
    function: ProcessFunction | None,
    name: str | None,
    **options: Any,
) -> Any:
    """Register a function, or without one, return a decorator that does."""
    if function is not None and not callable(function):
        keywords = " or ".join(f"{option.removesuffix('_type')}=" for option in [*options, "name"])
        raise UsageError(f"{function!r:.80} is not a function. Pass it by keyword: {keywords}.")

    def decorate(function: ProcessFunction) -> ProcessFunction:
        key = name or getattr(function, "__name__", repr(function))
        register(entries, kind(key, function, **options))
        return function

    return decorate if function is None else decorate(function)
