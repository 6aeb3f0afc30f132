"""Opens an existing store, and finds the soul that a command should work on."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from soulmem.cli.options import DEFAULT_SOUL
from soulmem.core.errors import UsageError
from soulmem.formats import Character
from soulmem.soul import Blueprint
from soulmem.store import Store, open_store

_MAX_LISTED = 20


def store_file(location: str) -> Path | None:
    """Return the path in a --store value, or None if it is a server's URL."""
    path = location.removeprefix("sqlite:///")
    return None if "://" in path else Path(path).expanduser()


def has_store(location: str) -> bool:
    """Return True if a --store value is a server's URL, or a file that exists."""
    return not (file := store_file(location)) or (file.is_file() and file.stat().st_size > 0)


def open_existing(location: str, embedder: str | None = None) -> AbstractAsyncContextManager[Store]:
    """Like `open_store`, but raise `UsageError` instead of creating a missing file."""
    if not has_store(location):
        file = store_file(location)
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


async def pick_soul(store: Store, blueprint: Blueprint, wanted: str | None) -> str:
    """Return the id to open. If another blueprint has the default id, use this one's name."""
    ours = blueprint.stored_as
    name = blueprint.name if isinstance(blueprint, Character) else ours
    for id in [wanted] if wanted else [DEFAULT_SOUL, name.lower()]:
        if (found := await store.describe_soul(id)) is None or found.blueprint in ("", ours):
            return id
        owner = found.blueprint
    renamed = f" If you renamed it, give it stored_as={owner!r}."
    raise UsageError(
        f"Soul {id!r} belongs to the blueprint {owner!r}. Name that blueprint, or pick another "
        f"soul with --soul.{'' if isinstance(blueprint, Character) else renamed}"
    )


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
