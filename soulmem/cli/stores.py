"""Opens an existing store, and finds the soul that a command should work on."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from soulmem.cli.options import DEFAULT_SOUL
from soulmem.core.errors import UsageError
from soulmem.store import Store, open_store

_MAX_LISTED = 20


def store_file(location: str) -> Path | None:
    """Return the path in a --store value, or None if it is a server's URL."""
    path = location.removeprefix("sqlite:///")
    return None if "://" in path else Path(path).expanduser()


def open_existing(location: str, embedder: str | None = None) -> AbstractAsyncContextManager[Store]:
    """Like `open_store`, but raise `UsageError` instead of creating a missing file."""
    if (file := store_file(location)) and not (file.is_file() and file.stat().st_size):
        raise UsageError(
            f"There is no store at {file}. Name one with --store, or start one with soulmem chat."
        )
    return open_store(location, embedder=embedder)


async def find_soul(store: Store, wanted: str | None) -> str:
    """Return `wanted` if it is stored. Without it, return the default soul or the only soul."""
    if await is_stored(store, id := wanted or DEFAULT_SOUL):
        return id
    if not wanted and len(ids := await store.souls(limit=2)) == 1:
        return ids[0]
    raise await no_such_soul(store, wanted)


async def is_stored(store: Store, soul_id: str) -> bool:
    """Return True if the store has a soul with this id."""
    try:
        return await store.describe_soul(soul_id) is not None
    except UsageError:  # No soul can have such an id.
        return False


async def no_such_soul(store: Store, wanted: str | None) -> UsageError:
    """Return the error for a wrong or missing --soul. It lists the store's souls."""
    if not (ids := await store.souls(limit=_MAX_LISTED + 1)):
        return UsageError(f"There is no soul{f' {wanted!r}' if wanted else ''} in this store.")
    problem = (
        f"There is no soul {wanted!r} in this store." if wanted else "There are several souls."
    )
    more = " and more" if len(ids) > _MAX_LISTED else ""
    return UsageError(f"{problem} Pass --soul with one of: {', '.join(ids[:_MAX_LISTED])}{more}.")
