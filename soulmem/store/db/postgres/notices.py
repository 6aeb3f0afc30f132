"""A permanent connection that receives notifications, and shows that this process is alive.

Each open store holds an advisory lock on it, which the server releases when the connection ends.
"""

import secrets
import selectors
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import cast

import psycopg

from soulmem.store.db.database import Statements
from soulmem.store.db.postgres.server import Connection, Server
from soulmem.store.db.postgres.transaction import Transaction

CHANGES = "soulmem"
"""The channel on which each write announces its soul's id."""
MOST_TEXT = 7800
"""The bytes of text that fit in one message."""

_MOST_REMEMBERED = 10_000
_RETRY_SECONDS = 0.25
_PING_SECONDS = 10


class Member:
    """One open store. Its `name` is the process's name, a hyphen, and its advisory lock's key."""

    def __init__(self, server: Server) -> None:
        self.key = secrets.randbits(62)
        self.name = f"{server.name}-{self.key}"
        self._changed: set[str] | None = set()
        self._changing = threading.Lock()

    def note(self, soul_id: str | None) -> None:
        """Record that a soul has changed. None means that any soul may have."""
        with self._changing:
            if soul_id is None or self._changed is None or len(self._changed) > _MOST_REMEMBERED:
                self._changed = None
            else:
                self._changed.add(soul_id)

    def take_changes(self) -> set[str] | None:
        """Return the souls that changed since the last call. None means that any may have."""
        with self._changing:
            changed, self._changed = self._changed, set()
        return changed


class Notices:
    """Listens in its own thread, because a listener that stops reading blocks the server."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._members: set[Member] = set()
        self._expected: dict[str, Callable[[str], object]] = {}
        self._connection: Connection | None = None
        self._using = threading.Lock()  # Guards the connection and the members.
        self._stopping = threading.Event()
        self._waker, self._wakeup = socket.socketpair()
        self._thread = threading.Thread(target=self._run, name="soulmem-notices", daemon=True)

    @contextmanager
    def member(self) -> Iterator[Member]:
        """Register a store until the block ends. It holds a lock and collects the changed souls."""
        member = Member(self._server)
        with self._using:
            if self._thread.ident is None:
                self._connection = self._connect()
                self._thread.start()
            if self._connection is not None and not self._members:
                self._server.check_session(self._connection)
            self._members.add(member)
            self._execute(f"SELECT pg_advisory_lock_shared({member.key})")
        try:
            yield member
        finally:
            with self._using:
                self._members.remove(member)
                self._execute(f"SELECT pg_advisory_unlock_shared({member.key})")

    @contextmanager
    def expect(self, topic: str, callback: Callable[[str], object]) -> Iterator[None]:
        """Call `callback`, from any thread, with each text sent to this process on a topic."""
        self._expected[topic] = callback
        try:
            yield
        finally:
            del self._expected[topic]

    def close(self) -> None:
        """Stop listening."""
        self._stopping.set()
        self._waker.close()
        if self._thread.ident is None:
            self._wakeup.close()
        else:
            self._thread.join(1)  # If it is waiting for a silent server, it ends on its own later.

    def _connect(self) -> Connection:
        connection = self._server.connect(f"LISTEN {CHANGES}; LISTEN {_channel(self._server.name)}")
        connection.add_notify_handler(lambda notice: self._receive(notice.channel, notice.payload))
        return connection

    def _execute(self, sql: str) -> None:
        if self._connection is not None:
            with suppress(psycopg.Error):  # The thread reconnects, and takes the locks again.
                self._connection.execute(sql, prepare=False)

    def _run(self) -> None:
        with self._wakeup:
            while True:
                with suppress(psycopg.Error, OSError):
                    self._listen(self._connection or self._reconnect())
                with self._using:
                    if self._connection is not None:
                        self._connection.close()
                    self._connection = None
                if self._stopping.wait(_RETRY_SECONDS):
                    return

    def _reconnect(self) -> Connection:
        connection = self._connect()
        with self._using:
            self._connection = connection
            for member in self._members:
                self._execute(f"SELECT pg_advisory_lock_shared({member.key})")
                member.note(None)  # The notifications sent in the meantime are lost.
        return connection

    def _listen(self, connection: Connection) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(connection.fileno(), selectors.EVENT_READ)
            selector.register(self._wakeup, selectors.EVENT_READ)
            while not self._stopping.is_set():
                heard = selector.select(_PING_SECONDS)
                with self._using:
                    if not heard:
                        connection.execute("SELECT")
                    connection.pgconn.consume_input()
                    while notice := connection.pgconn.notifies():
                        self._receive(notice.relname.decode(), notice.extra.decode())

    def _receive(self, channel: str, payload: str) -> None:
        if channel == CHANGES:
            for member in self._members:
                member.note(payload)
        else:
            topic, _, text = payload.partition(" ")
            if callback := self._expected.get(topic):
                callback(text)


def is_present(tx: Statements, name: str) -> bool:
    """Return True if the member with that name still holds its lock."""
    key = name.partition("-")[2]
    sql = (
        "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 "
        "AND classid::bigint = ? AND objid::bigint = ?"
    )
    return key.isdecimal() and bool(tx.run(sql, *divmod(int(key), 2**32)))


def disconnect(tx: Statements, name: str) -> None:
    """End every connection of a member's process, and with them its transactions and locks."""
    tx.run(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE datname = current_database() AND application_name LIKE ?",
        f"% {name.partition('-')[0]}",
    )


def send(tx: Statements, messages: Iterable[tuple[str, str, str]]) -> None:
    """Send each (member, topic, text) after the commit. A disconnected member misses its own."""
    for message in messages:
        cast(Transaction, tx).notify(*addressed(*message))


def addressed(member: str, topic: str, text: str) -> tuple[str, str]:
    """Return the channel and the payload of a message."""
    return _channel(member), f"{topic} {text}"


def _channel(name: str) -> str:
    return f"{CHANGES}_{int(name.partition('-')[0], 16):x}"  # It goes into SQL, so allow only hex.
