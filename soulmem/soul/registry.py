"""`Registry`: a blueprint's processes, subprocesses, jobs and integrator, by name."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from soulmem.core.errors import UsageError
from soulmem.soul.job import Job
from soulmem.soul.process import Process, ProcessFunction

E = TypeVar("E", Process, Job)


@dataclass(slots=True)
class Registry:
    """`owner` is the blueprint's name. Without processes, it runs `default_process`."""

    owner: str
    default_process: Process
    default_job: Job
    processes: dict[str, Process] = field(default_factory=dict)
    subprocesses: dict[str, Process] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    integrator: Process | None = None

    def all_jobs(self) -> Mapping[str, Job]:
        """Return the registered jobs, and the default job if the default process is in use."""
        functions = [process.function for process in self.processes.values()]
        if functions and self.default_process.function not in functions:
            return dict(self.jobs)
        return {self.default_job.name: self.default_job} | self.jobs

    def current_process(self, stored: str | None) -> Process:
        """Return the process for a stored `Mind.process`. None gives the first one."""
        if stored not in self.processes and stored in (None, self.default_process.name):
            return next(iter(self.processes.values()), self.default_process)
        return self.find_process(stored or "")

    def find_process(self, wanted: ProcessFunction | str) -> Process:
        """Return the process with this name or function, or raise `UsageError`."""
        if process := _find(self.processes, wanted):
            return process
        name = getattr(wanted, "__name__", wanted)
        raise UsageError(
            f'{self.owner} has no process "{name}". Register it with @blueprint.process, or if it '
            f'was renamed, with @blueprint.process(name="{name}").'
        )

    def accepts_state(self, process: str | None, state: object) -> bool:
        """Return True if the process with this stored name can load a state."""
        try:
            self.current_process(process).load_state(state)
        except UsageError:
            return False
        return True

    def find_job(self, wanted: ProcessFunction | str) -> Job:
        """Return the job with this name or function, or raise `UsageError`."""
        if job := _find(self.all_jobs(), wanted):
            return job
        known = ", ".join(self.all_jobs()) or "none; add one with @blueprint.job"
        name = getattr(wanted, "__name__", wanted)
        raise UsageError(f'{self.owner} has no job "{name}". Its jobs: {known}.')


def register(entries: dict[str, E], entry: E) -> None:
    """Add an entry. It may take the place of another only if it is that function defined again."""
    old = entries.get(entry.name)
    if old is not None and not _redefines(entry.function, old.function):
        raise UsageError(f'"{entry.name}" is registered twice. Give one of them another name=.')
    entries[entry.name] = entry


def _find(entries: Mapping[str, E], wanted: ProcessFunction | str) -> E | None:
    return next((e for e in entries.values() if wanted in (e.name, e.function)), None)


def _redefines(new: ProcessFunction, old: ProcessFunction) -> bool:
    """Return True if `new` comes from running the definition of `old` again, as in a notebook."""
    if new is old:
        return True
    new, old = inspect.unwrap(new), inspect.unwrap(old)
    if not (inspect.isfunction(new) and inspect.isfunction(old)) or "<" in new.__qualname__:
        return False  # Lambdas and closures share a name without being the same function.
    here, there = new.__code__, old.__code__
    twice_in_one_file = (
        here.co_filename == there.co_filename
        and here.co_firstlineno != there.co_firstlineno
        and Path(here.co_filename).is_file()
    )
    same_name = (new.__module__, new.__qualname__) == (old.__module__, old.__qualname__)
    return same_name and not twice_in_one_file
