"""`Blueprint`: a kind of soul, written as plain functions."""

import os
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar, overload

from pydantic import BaseModel

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import UsageError
from soulmem.core.memory import MemoryLike
from soulmem.core.model import Model, check_model
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.agent import standard_agent
from soulmem.soul.process import Process, ProcessFunction
from soulmem.soul.runtime import Embedded, Runtime
from soulmem.soul.seat import Seat
from soulmem.soul.soul import Soul
from soulmem.store.clock import Clock
from soulmem.store.store import Location, Store, open_store
from soulmem.tools.tool import Tools

F = TypeVar("F", bound=ProcessFunction)

_STANDARD_AGENT = Process("standard_agent", standard_agent)


class Blueprint:
    """What all souls of one kind start with, and the functions that they think with.

    With no process, its souls run the standard agent, which is given `tools`. A turn may take
    `timeout` seconds and `max_hops` transitions with `now=True`. Stored souls know their blueprint
    by `stored_as`, which is the name unless you give it.
    """

    def __init__(
        self,
        name: str,
        *,
        blocks: CoreMemory | None = None,
        memories: Iterable[MemoryLike] = (),
        tools: Tools = (),
        model: Model | str | None = None,
        timeout: float | None = 600,
        max_hops: int = 10,
        stored_as: str | None = None,
    ) -> None:
        start = WorkingMemory(name, memories, blocks=blocks, model=model)
        self.name = start.soul_name
        self.blocks = start.blocks
        self.memories = start.memories
        self.tools = tools
        self.model = model
        self.timeout = timeout
        self.max_hops = max_hops
        self.stored_as = stored_as or self.name
        self._processes: dict[str, Process] = {}
        self._subprocesses: dict[str, Process] = {}
        self._jobs: dict[str, Process] = {}
        self._integrator: Process | None = None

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
        return _register(self._processes, function, name, state_type=state)

    @overload
    def subprocess(self, function: F, /) -> F: ...
    @overload
    def subprocess(self, /, *, every: int = 1, name: str | None = None) -> Callable[[F], F]: ...
    def subprocess(
        self, function: ProcessFunction | None = None, /, *, every: int = 1, name: str | None = None
    ) -> Any:
        """Register a function to run after the reply, once in `every` turns."""
        return _register(self._subprocesses, function, name, every=every)

    @overload
    def job(self, function: F, /) -> F: ...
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
        return _register(self._jobs, function, name, cron=cron)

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
        clock: Clock | None = None,
    ) -> AsyncIterator[Soul]:
        """Open a soul, creating it if it is new. `store` is a path, a URL or an open store.

        With no store, the soul lives in memory. Its timers and subprocesses run while it is open.
        `git` is a folder that mirrors its blocks. With `workers`, `soulmem worker` runs its turns.
        """
        check_model(model)
        async with AsyncExitStack() as stack:
            if not isinstance(store, Store):
                store = await stack.enter_async_context(open_store(store, clock=clock))
            seat = Seat(self, store, soul_id, model, clock, git)
            runtime = _on_workers(seat) if workers else Embedded(seat)
            await seat.open()
            soul = Soul(seat, runtime)
            stack.push_async_callback(soul._aclose)
            await runtime.start()
            yield soul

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

    def _find_job(self, name: str) -> Process:
        if name not in self._jobs:
            known = ", ".join(self._jobs) or "none; add one with @blueprint.job"
            raise UsageError(f'{self.name} has no job "{name}". Its jobs: {known}.')
        return self._jobs[name]

    def __repr__(self) -> str:
        return f"<Blueprint {self.name}>"


def _on_workers(seat: Seat) -> Runtime:
    from soulmem.cluster.remote import Remote

    return Remote(seat)


def _register(
    registry: dict[str, Process], function: ProcessFunction | None, name: str | None, **options: Any
) -> Any:
    def register(function: F) -> F:
        process = Process(
            name or getattr(function, "__name__", repr(function)), function, **options
        )
        if process.name in registry:
            raise UsageError(f'"{process.name}" is registered twice. Give one another name=.')
        registry[process.name] = process
        return function

    return register if function is None else register(function)
