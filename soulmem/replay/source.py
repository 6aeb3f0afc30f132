"""Opens what a replay reads: a store, or an export, which is loaded into a store in memory."""

import json
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from soulmem.core.errors import UsageError
from soulmem.store.search.embedders import EmbedderLike
from soulmem.store.store import Location, Store, as_open, check_embedder, open_store

Source = Store | Location | Mapping[str, Any]

_LEAST_PAGE = 512  # A SQLite file is a whole number of pages.


@asynccontextmanager
async def open_source(source: Source, embedder: EmbedderLike | None) -> AsyncIterator[Store]:
    """Open a store or an export. Unlike `open_store`, this creates no file."""
    if source is None:
        raise UsageError("A replay needs stored turns. Pass store= a store or an export file.")
    if isinstance(source, Mapping):
        export: Any = source
    elif isinstance(source, Store) or (export := _read_export(source)) is None:
        check_embedder(source, embedder)
        async with as_open(source, embedder=embedder) as store:
            yield store
        return
    async with open_store(None, embedder) as store:
        await store.event_log(await store.import_soul(export)).embedded()
        yield store


async def soul_in(store: Store, wanted: str | None) -> str:
    """Return `wanted` if the store has it. For None, return the only soul, or else "default"."""
    ids = await store.souls(limit=6)
    id = wanted if wanted is not None else ids[0] if len(ids) == 1 else "default"
    if await store.describe_soul(id) is None:
        known = ", ".join(map(repr, ids[:5])) + (" and more" if ids[5:] else "")
        raise UsageError(f"There is no soul {id!r} to replay. The store has: {known or 'none'}.")
    return id


def _read_export(location: object) -> Any:
    """Return a file's JSON, or None if this is for `open_store` to open or to refuse."""
    name = location.removeprefix("sqlite:///") if isinstance(location, str) else location
    if not isinstance(name, str | os.PathLike) or "://" in str(name):
        return None
    path = Path(name).expanduser()
    try:
        # A store must not be opened to look: closing it would drop this process's locks on it.
        size = path.stat().st_size
        if path.suffix.lower() != ".json" and size and size % _LEAST_PAGE == 0:
            return None
        return json.loads(path.read_bytes()) or {}
    except OSError as error:
        raise UsageError(f"There is no store or export at {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{path} is neither a store nor a whole export ({error}). "
            "Make one with `soulmem export`."
        ) from error
