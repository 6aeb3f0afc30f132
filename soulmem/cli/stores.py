"""Opens the store and picks the soul for a command that works on what is already there."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from soulmem.cli.options import DEFAULT_SOUL
from soulmem.core.errors import UsageError
from soulmem.store import Store, open_store

_MOST_LISTED = 20


def store_file(location: str) -> Path | None:
    """The file that a --store names, unless it names a server."""
    path = location.removeprefix("sqlite:///")
    return None if "://" in path else Path(path).expanduser()


def open_existing(location: str, embedder: str | None = None) -> AbstractAsyncContextManager[Store]:
    """`open_store`, but a file that is not there is an error and is not created."""
    if (file := store_file(location)) and not (file.is_file() and file.stat().st_size):
        raise UsageError(
            f"There is no store at {file}. Name one with --store, or start one with soulmem chat."
        )
    return open_store(location, embedder=embedder)


async def find_soul(store: Store, wanted: str | None) -> str:
    """The id of a stored soul: the wanted one, or else the default one, or else the only one."""
    if await is_stored(store, id := wanted or DEFAULT_SOUL):
        return id
    if not wanted and len(ids := await store.souls(limit=2)) == 1:
        return ids[0]
    raise await no_such_soul(store, wanted)


async def is_stored(store: Store, soul_id: str) -> bool:
    """Whether there is a soul of this id."""
    try:
        return await store.describe_soul(soul_id) is not None
    except UsageError:  # No soul can have such an id.
        return False


async def no_such_soul(store: Store, wanted: str | None) -> UsageError:
    """The error for a --soul that is wrong or missing. It lists those that there are."""
    if not (ids := await store.souls(limit=_MOST_LISTED + 1)):
        return UsageError(f"There is no soul{f' {wanted!r}' if wanted else ''} in this store.")
    problem = (
        f"There is no soul {wanted!r} in this store." if wanted else "There are several souls."
    )
    more = " and more" if len(ids) > _MOST_LISTED else ""
    return UsageError(f"{problem} Pass --soul with one of: {', '.join(ids[:_MOST_LISTED])}{more}.")
