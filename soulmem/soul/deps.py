"""Makes the value that processes and tools read as `turn.deps`."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from soulmem.core.errors import UsageError

GetDeps = Callable[[str], Awaitable[Any]]


def check_deps(make: object) -> None:
    """Raise `UsageError` unless this can be a blueprint's `deps`."""
    if make is not None and not callable(make):
        raise UsageError(
            "Blueprint(deps=) takes a function of the soul's id, so that workers can make their "
            "own. Write deps=lambda soul_id: services, or pass the object to open(deps=)."
        )


def deps_for_each_turn(make: Callable[[str], Any] | None) -> GetDeps:
    """Return a function that calls `make` each time, for a configuration that many souls share."""

    async def get(soul_id: str) -> Any:
        made = make(soul_id) if make else None
        return await made if inspect.iscoroutine(made) else made

    return get


def deps_for_open_soul(get: GetDeps, given: object, *, workers: bool) -> GetDeps:
    """Return a function that gives `given`, or else what its first call got from `get`."""
    if given is not None and workers:
        raise UsageError(
            "An object cannot be sent to workers, so open(deps=) does not go with workers=True. "
            "Give the blueprint a function: Blueprint(deps=lambda soul_id: Services())."
        )
    kept = [] if given is None else [given]

    async def get_once(soul_id: str) -> Any:
        if not kept:
            kept.append(await get(soul_id))
        return kept[0]

    return get_once
