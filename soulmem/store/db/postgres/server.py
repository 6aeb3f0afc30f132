"""Connects to a Postgres server, and turns its failures into errors that hold no password."""

import logging
import secrets
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from soulmem.core.errors import StoreError, UsageError

T = TypeVar("T")

SCHEMA = "soulmem"
QUICK_SECONDS = 10
"""How long a trivial statement may take before the server counts as unreachable."""
SLOW_SECONDS = 120
"""How long any other statement may take."""

# With these, each side notices within about 20 s that the other's machine has gone.
_CLIENT_DEFAULTS = {
    "connect_timeout": str(QUICK_SECONDS),
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
}
_SESSION = f"""
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3;
    SET idle_in_transaction_session_timeout = '60s';
    SET jit = off;
    SELECT set_config(
        'search_path',
        concat_ws(', ', '{SCHEMA}', nullif(current_setting('search_path'), '')),
        false
    )
"""

# psycopg warns when a batch fails on a lost connection. We raise that error anyway.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class UnavailableError(StoreError):
    """The database is temporarily unavailable. The same call may work later."""


class Connection(psycopg.Connection[tuple[Any, ...]]):
    """A connection that fails if the server stays silent for `silence_limit` seconds."""

    silence_limit: float = QUICK_SECONDS

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._bounded(gen), *args, **kwargs)

    def _bounded(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        heard = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.silence_limit:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no answer in {self.silence_limit:g} s")
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result


class Server:
    """The database that a URL names. `location` is that URL without its password.

    `name` is random, and ends the application_name of each connection made here.
    """

    def __init__(self, url: str) -> None:
        self.name = secrets.token_hex(6)
        given = _CLIENT_DEFAULTS | _parse(url)
        application = f"{given.get('application_name', 'soulmem'):.40} {self.name}"
        self.parameters = given | {"client_encoding": "UTF8", "application_name": application}
        user = f"{given['user']}@" if "user" in given else ""
        port = f":{given['port']}" if "port" in given else ""
        self.location = (
            f"postgresql://{user}{given.get('host', '')}{port}/{given.get('dbname', '')}"
        )

    def connect(self, opening: str) -> Connection:
        """Open a connection in autocommit mode with `$1` parameters, and run the SQL `opening`."""
        parameters: dict[str, Any] = self.parameters
        connection = Connection.connect(
            autocommit=True, cursor_factory=psycopg.RawCursor, **parameters
        )
        try:
            connection.execute(_SESSION)
            connection.execute(opening, prepare=False)
        except BaseException:
            connection.close()
            raise
        return connection

    def check_session(self, connection: Connection) -> None:
        """Raise `StoreError` if a pooler gives this connection's session to other clients."""
        session = _session_of(connection)
        if session == connection.info.backend_pid:  # A pooler makes up the id that it announces.
            return
        with closing(self.connect("SELECT")) as other:
            if _session_of(other) == session or _session_of(connection) != session:
                raise StoreError(
                    f"{self.location} is a pooler in transaction mode, which breaks the locks and "
                    "notifications that a store needs. Connect directly, or use session mode."
                )

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turn the driver's errors into `StoreError`."""
        try:
            yield
        except psycopg.Error as error:
            cause = error.diag.message_primary or str(error).strip().partition("\n")[0]
            cause = cause.rpartition(" failed: ")[2].removeprefix("FATAL:").strip().rstrip(".")
            kind = UnavailableError if _is_temporary(error) else StoreError
            raise kind(f"{self.location}: {cause}. {_advice(error, cause)}") from error


def _session_of(connection: Connection) -> int:
    ((pid,),) = connection.execute("SELECT pg_backend_pid()", prepare=False).fetchall()
    return int(pid)


def _is_temporary(error: psycopg.Error) -> bool:
    # Lost connections, deadlocks, lack of resources, shutdowns, and a demoted primary.
    codes = ("08", "40", "53", "55P03", "57", "25P03", "25006")
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)
    return error.sqlstate.startswith(codes)


def _advice(error: psycopg.Error, cause: str) -> str:
    match error:
        case errors.DiskFull():
            return "The server's disk is full, and nothing was changed. Free some space."
        case errors.InsufficientPrivilege():
            return (
                f'The user must own the schema "{SCHEMA}", and for workers "{SCHEMA}_dbos" too, '
                "or be allowed to create them."
            )
        case errors.ReadOnlySqlTransaction():
            return "This is a read-only server or user. Name the primary."
        case errors.DeadlockDetected() | errors.LockNotAvailable() | errors.QueryCanceled():
            return "Nothing was changed. Try again."
        case errors.ProgramLimitExceeded():
            return "Nothing was changed. Use a shorter id or label."
    # A failure to connect has no error code, so its text has to be matched.
    if cause.startswith("database") and cause.endswith("does not exist"):
        return "Create it with `createdb`, or check its name in the URL."
    if any(word in cause for word in ("password", "role ", "pg_hba")):
        return "Check the user and the password in the URL."
    if "too many" in cause or "connection slots" in cause:
        return "Raise the server's max_connections, or run fewer processes."
    if _is_temporary(error):
        return "Check that Postgres is running and can be reached from here, then try again."
    return "Nothing was changed."


def _parse(url: str) -> dict[str, str]:
    try:
        found = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, ValueError):
        found = None  # The driver's message would quote the URL.
    # A bare @ or / in a password moves the rest of it into the host, the port or the name.
    after_host = url.partition("://")[2].partition("/")[2].partition("?")[0]
    if (
        found is None
        or "@" in found.get("host", "") + after_host
        or not set(found.get("port", "")) <= set("0123456789,")
    ):
        raise UsageError(
            "The store's URL is not valid. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
            "with any @ / % or space in the password percent-encoded (%40 %2F %25 %20)."
        )
    return found
