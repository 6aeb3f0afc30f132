"""Keeps connections between transactions.

psycopg_pool connects in the background, so a caller waits out a timeout without learning why, and
after an outage waits for the backoff too. Here the caller connects: it gets the server's own
reason at once, and the first call after an outage works.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg.pq import TransactionStatus

from soulmem.store.postgres.server import QUICK_SECONDS, SLOW_SECONDS, Connection, Server


class Pool:
    """Connects on demand. The engine bounds how many transactions run at once."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._idle: deque[Connection] = deque()
        self._closed = False

    @contextmanager
    def connection(self, opening: str) -> Iterator[Connection]:
        """A connection that has just run `opening`, which must be harmless to run twice."""
        connection = self._reuse(opening) or _started(self._server.connect(), opening)
        try:
            yield connection
        finally:
            with suppress(psycopg.Error):
                connection.rollback()
            if connection.info.transaction_status == TransactionStatus.IDLE:
                self._idle.append(connection)
            else:
                connection.close()
            if self._closed:
                self._empty()

    def close(self) -> None:
        """Close every connection, those in use as they come back."""
        self._closed = True
        self._empty()

    def _reuse(self, opening: str) -> Connection | None:
        try:
            return _started(self._idle.pop(), opening)
        except IndexError:
            return None
        except psycopg.Error:
            self._empty()  # What broke one, such as a restart, has broken the others.
            return None

    def _empty(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


def _started(connection: Connection, opening: str) -> Connection:
    try:
        connection.patience = QUICK_SECONDS
        connection.execute(opening, prepare=False)
    except BaseException:
        connection.close()
        raise
    connection.patience = SLOW_SECONDS
    return connection
