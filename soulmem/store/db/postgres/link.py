"""`Link`: a process's connections to one database, which all its stores on that URL share.

So a server that opens each user's soul by URL needs no more connections than one that does not.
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
    """A pool, and one more connection that listens."""

    server: Server
    pool: Pool
    notices: Notices
    stores: int = 0


_links: dict[tuple[int, str], Link] = {}
_linking = threading.Lock()


@contextmanager
def link_to(url: str) -> Iterator[Link]:
    """The link to a database. It closes when its last store has left."""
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
