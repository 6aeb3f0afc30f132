"""`observe`: a report of each finished step, for logs, traces and tests."""

import inspect
import logging
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory
from soulmem.core.model import Model, Reply, Request, Usage


@dataclass(frozen=True, slots=True)
class StepTrace:
    """One finished step. `request` and `reply` are its last; `usage` covers its retries too."""

    name: str
    command: Memory | None
    request: Request
    reply: Reply | None
    value: Any
    usage: Usage
    seconds: float
    error: BaseException | None


Observer = Callable[[StepTrace], object]

_observers: ContextVar[tuple[Observer, ...]] = ContextVar("soulmem_observers", default=())
_turn_observer: ContextVar[tuple[Observer, ...]] = ContextVar("soulmem_turn_observer", default=())

# Traces and the ledger wrap the generators of running steps and model calls, through these.
_Items = AsyncGenerator[Any, None]
CallWrapper = Callable[[Model, Request, _Items], _Items]
step_wrappers: list[Callable[[str, _Items], _Items]] = []
call_wrappers: list[CallWrapper] = []
turn_call_wrappers: ContextVar[tuple[CallWrapper, ...]] = ContextVar("soulmem_calls", default=())


@contextmanager
def observe(callback: Observer) -> Iterator[None]:
    """Call `callback` with a `StepTrace` for each step that starts inside the block."""
    if not callable(callback) or inspect.iscoroutinefunction(callback):
        raise UsageError("observe takes a plain function, such as print or traces.append.")
    token = _observers.set((*_observers.get(), callback))
    try:
        yield
    finally:
        _observers.reset(token)


@contextmanager
def observe_turn(callback: Observer) -> Iterator[None]:
    """Like `observe`, but steps inside a nested `observe_turn` block are not reported.

    A turn collects its traces this way, so they hold no step of another soul that it calls.
    """
    token = _turn_observer.set((callback,))
    try:
        yield
    finally:
        _turn_observer.reset(token)


def current_observers() -> tuple[Observer, ...]:
    """Return the callbacks of the enclosing `observe` blocks, and that of the innermost turn."""
    return _observers.get() + _turn_observer.get()


def report(observers: tuple[Observer, ...], trace: StepTrace) -> None:
    """Hand a trace to each observer. One that fails is logged, and the step stands."""
    for observer in observers:
        try:
            observer(trace)
        except Exception:
            logging.getLogger("soulmem").exception("An observer of step %r failed.", trace.name)
