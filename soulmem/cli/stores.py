"""Opens the store and picks the soul for a command that works on what is already there."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from soulmem.cli.options import DEFAULT_SOUL
from soulmem.core.errors import UsageError
from soulmem.store import Store, open_store

_MOST_LISTED = 20


def open_existing(location: str, embedder: str | None = None) -> AbstractAsyncContextManager[Store]:
    """`open_store`, but a file that is not there is an error and is not created."""
    path = location.removeprefix("sqlite:///")
    if "://" not in path and not Path(path).expanduser().exists():
        raise UsageError(
            f"There is no store at {path}. Name one with --store, or start one with soulmem chat."
        )
    return open_store(location, embedder=embedder) if embedder else open_store(location)


async def find_soul(store: Store, wanted: str | None) -> str:
    """The id of a stored soul: the wanted one, or else the default one, or else the only one."""
    ids = await store.souls()
    if (wanted or DEFAULT_SOUL) in ids:
        return wanted or DEFAULT_SOUL
    if not wanted and len(ids) == 1:
        return ids[0]
    problem = f"There is no soul {wanted!r} in this store." if wanted else "Say which soul."
    if not ids:
        raise UsageError(f"{problem if wanted else ''} The store has no souls yet.".strip())
    more = f" and {len(ids) - _MOST_LISTED:,} more" if len(ids) > _MOST_LISTED else ""
    raise UsageError(f"{problem} Pass --soul with one of: {', '.join(ids[:_MOST_LISTED])}{more}.")
