"""Keeps long work on one thread from slowing the turns on the process's other threads."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SWITCH_SECONDS = 0.0002
_intervals: list[float] = []
_intervals_lock = threading.Lock()


@contextmanager
def sharing_the_interpreter() -> Iterator[None]:
    """Have Python switch between threads more often while the block runs.

    A turn gives up the interpreter at each SQL statement. Beside a thread that only computes, it
    would wait the default of 5 ms to get it back, about a hundred times over.
    """
    with _intervals_lock:
        _intervals.append(sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        with _intervals_lock:
            sys.setswitchinterval(_intervals.pop())
