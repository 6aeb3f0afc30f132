"""Prepares the process of a command that runs many turns at once."""

import gc
from importlib.util import find_spec

_NEW_OBJECTS = 200_000


def collect_garbage_less_often() -> None:
    """With Python's defaults, a busy server spends a fifth of its time scanning live objects."""
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS)


def loop_options() -> dict[str, bool]:
    """Return anyio's options for the fastest event loop. uvloop does not exist for Windows."""
    return {"use_uvloop": find_spec("uvloop") is not None}
