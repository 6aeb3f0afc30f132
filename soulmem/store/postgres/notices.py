"""One connection that stays open: it hears what other processes announce, and shows presence.

Presence is an advisory lock, which the server releases the moment that the connection ends.
"""

import selectors
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

import psycopg

from soulmem.store.database import Tx
from soulmem.store.postgres.server import Connection, Server

CHANGES = "soulmem"
"""The channel on which each write announces its soul's id."""
MOST_TEXT = 7800
"""The bytes of text that fit in one message."""

_MOST_REMEMBERED = 10_000
_RETRY_SECONDS = 0.25
_PING_SECONDS = 10


class Notices:
    """Listens in a thread of its own, as a listener that does not read holds the server up."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._expected: dict[str, Callable[[str], object]] = {}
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

    @contextmanager
    def expect(self, topic: str, callback: Callable[[str], object]) -> Iterator[None]:
        """Have that thread call back with each text that is sent to this process on a topic."""
        self._expected[topic] = callback
        try:
            yield
        finally:
            del self._expected[topic]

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
                f"SELECT pg_advisory_lock_shared({self._server.name}); "
                f"LISTEN {CHANGES}; LISTEN {CHANGES}_{self._server.name}"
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
            topic, _, text = payload.partition(" ")
            if callback := self._expected.get(topic):
                callback(text)
            return
        with self._changing:
            if self._changed is not None and len(self._changed) < _MOST_REMEMBERED:
                self._changed.add(payload)
            else:
                self._changed = None


def send(tx: Tx, messages: Sequence[tuple[str, str, str]]) -> None:
    """At the commit, send each process name, topic and text. One who is not listening misses it."""
    channels = [f"{CHANGES}_{name}" for name, _, _ in messages]
    payloads = [f"{topic} {text}" for _, topic, text in messages]
    sql = "SELECT pg_notify(c, p) FROM unnest(?::text[], ?::text[]) AS sent (c, p)"
    tx.run(sql, channels, payloads)
