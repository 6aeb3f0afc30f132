"""`Link`: a process's connections to one database, which all its stores on that URL share.

As a result, a server that opens each user's soul by URL needs no extra connections.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from soulmem.store.db.postgres.notices import Notices
from soulmem.store.db.postgres.pool import Pool
from soulmem.store.db.postgres.server import Server

_POOL_SIZE = 8


@dataclass(slots=True)
class Link:
    """A connection pool, and one more connection that listens for notifications."""

    server: Server
    pool: Pool
    notices: Notices
    stores: int = 0


_links: dict[tuple[int, str], Link] = {}
_linking = threading.Lock()


@contextmanager
def link_to(url: str) -> Iterator[Link]:
    """Yield the link to a database. It is closed when the last store that uses it closes."""
    key = (os.getpid(), url)  # A forked process must not use its parent's sockets.
    with _linking:
        if key not in _links:
            server = Server(url)
            _links[key] = Link(server, Pool(server, _POOL_SIZE), Notices(server))
        link = _links[key]
        link.stores += 1
    try:
        yield link
    finally:
        with _linking:
            link.stores -= 1
            if last := not link.stores:
                del _links[key]
        if last:
            link.notices.close()
            link.pool.close()
