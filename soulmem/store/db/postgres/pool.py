"""A pool that keeps connections between transactions.

psycopg_pool connects in the background, so a caller waits out a timeout without learning why, and
after an outage waits for the backoff too. Here the caller connects: it gets the server's own
reason at once, and the first call after an outage works.
"""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg.pq import TransactionStatus

from soulmem.store.db.postgres.server import QUICK_SECONDS, SLOW_SECONDS, Connection, Server


class Pool:
    """Opens connections on demand, up to `size` at once."""

    def __init__(self, server: Server, size: int) -> None:
        self._server = server
        self._slots = threading.Semaphore(size)
        self._idle: deque[Connection] = deque()
        self._closed = False

    @contextmanager
    def connection(self, opening: str) -> Iterator[Connection]:
        """Yield a connection that has run the SQL `opening`, which must be safe to run twice."""
        with self._slots:
            connection = self._reuse(opening) or self._server.connect(opening)
            connection.silence_limit = SLOW_SECONDS
            try:
                yield connection
            finally:
                self._take_back(connection)

    def close(self) -> None:
        """Close every connection, including those in use once they are returned."""
        self._closed = True
        self._empty()

    def _reuse(self, opening: str) -> Connection | None:
        try:
            connection = self._idle.pop()
        except IndexError:
            return None
        try:
            connection.silence_limit = QUICK_SECONDS
            connection.execute(opening, prepare=False)
        except psycopg.Error:
            connection.close()
            self._empty()  # What broke one, such as a restart, has broken the others.
            return None
        return connection

    def _take_back(self, connection: Connection) -> None:
        with suppress(psycopg.Error):
            connection.rollback()
        if connection.info.transaction_status == TransactionStatus.IDLE:
            self._idle.append(connection)
        else:
            connection.close()
        if self._closed:
            self._empty()

    def _empty(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()
