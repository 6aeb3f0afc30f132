"""One connection that stays open: it hears what other processes announce, and shows presence.

Presence is an advisory lock, which the server releases the moment that the connection ends.
"""

import secrets
import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress

import psycopg

from soulmem.store.postgres.server import Connection, Server

CHANGES = "soulmem"
"""The channel on which each write announces its soul's id."""

_MOST_REMEMBERED = 10_000
_RETRY_SECONDS = 0.25
_PING_SECONDS = 10


class Notices:
    """Listens in a thread of its own, as a listener that does not read holds the server up."""

    def __init__(self, server: Server) -> None:
        self.name = str(secrets.randbits(62))
        self.on_message: Callable[[str], object] = lambda payload: None
        """Is called, in that thread, with what is sent to `channel_of(name)`."""
        self._server = server
        self._changed: set[str] | None = set()
        self._changing = threading.Lock()
        self._stopping = threading.Event()
        connection = self._connect()
        self._bell, self._ear = socket.socketpair()
        self._thread = threading.Thread(
            target=self._run, args=[connection], name="soulmem-notices", daemon=True
        )
        self._thread.start()

    def take_changes(self) -> set[str] | None:
        """The souls that were announced since the last call. None means any."""
        with self._changing:
            changed, self._changed = self._changed, set()
        return changed

    def close(self) -> None:
        """Stop listening, and end this process's presence."""
        self._stopping.set()
        self._bell.close()
        self._thread.join(1)  # One that is waiting for a silent server ends by itself.

    def _connect(self) -> Connection:
        connection = self._server.connect()
        connection.add_notify_handler(lambda notice: self._hear(notice.channel, notice.payload))
        try:
            connection.execute(
                f"SELECT pg_advisory_lock_shared({self.name}); "
                f"LISTEN {CHANGES}; LISTEN {channel_of(self.name)}"
            )
        except BaseException:
            connection.close()
            raise
        return connection

    def _run(self, first: Connection) -> None:
        with self._ear:
            with suppress(psycopg.Error):
                self._listen(first)
            while not self._stopping.wait(_RETRY_SECONDS):
                with suppress(psycopg.Error):
                    connection = self._connect()
                    with self._changing:
                        self._changed = None  # Whatever was announced meanwhile is lost.
                    self._listen(connection)

    def _listen(self, connection: Connection) -> None:
        with closing(connection), selectors.DefaultSelector() as selector:
            selector.register(connection.fileno(), selectors.EVENT_READ)
            selector.register(self._ear, selectors.EVENT_READ)
            while not self._stopping.is_set():
                if not selector.select(_PING_SECONDS):
                    connection.execute("SELECT")
                connection.pgconn.consume_input()
                while notice := connection.pgconn.notifies():
                    self._hear(notice.relname.decode(), notice.extra.decode())

    def _hear(self, channel: str, payload: str) -> None:
        if channel != CHANGES:
            self.on_message(payload)
            return
        with self._changing:
            if self._changed is not None and len(self._changed) < _MOST_REMEMBERED:
                self._changed.add(payload)
            else:
                self._changed = None


def channel_of(name: str) -> str:
    """The channel that only the process of this name hears."""
    return f"{CHANGES}_{name}"
