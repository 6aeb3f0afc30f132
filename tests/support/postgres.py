"""A real, throwaway Postgres server on a free loopback port."""

import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

PASSWORD = "s3cret-pw"
FAST = {"fsync": "off", "full_page_writes": "off", "wal_level": "minimal", "max_wal_senders": 0}


def installed():
    return shutil.which("initdb") and shutil.which("pg_ctl")


def free_port():
    """Return a free port below those that the system hands out by itself.

    One of those could go to another test's socket before the server starts, or while it restarts.
    """
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", 20_000 + secrets.randbelow(12_000)))
            return probe.getsockname()[1]


class PostgresServer:
    """Use it with `with`. The user `postgres` is trusted, and any other needs its password."""

    def __init__(self, **settings):
        self._settings = {"max_connections": 200, "shared_buffers": "64MB", **settings}
        self._numbers = itertools.count()

    def __enter__(self):
        # Postgres refuses to run as root, and `nobody` cannot enter pytest's own folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="soulmem-postgres-"))
        try:
            if self._user:
                shutil.chown(self.folder, self._user)
            self._create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info):
        if (self.folder / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--timeout=120", "--log", self.folder / "log")

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash."""
        self._run("pg_ctl", "stop", "--wait", "--timeout=120", "--mode", mode)

    def url(self, name="postgres"):
        return f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def database(self, options=""):
        """The URL of a new, empty database."""
        name = f"souls_{next(self._numbers)}"
        query(self.url(), f"CREATE DATABASE {name} {options}")
        try:
            yield self.url(name)
        finally:
            query(self.url(), f"DROP DATABASE {name} WITH (FORCE)")

    def _create(self):
        # A language's collation, as most servers have, so that no test rests on the order of bytes.
        initdb = ["initdb", "--username=postgres", "--no-sync", "--encoding=UTF8", "--locale=C"]
        try:
            self._run(*initdb, "--locale-provider=icu", "--icu-locale=en")
        except RuntimeError:  # It takes Postgres 15, built with ICU.
            self._run(*initdb)
        self.port = free_port()
        settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        settings |= {"port": self.port, **self._settings}
        with (self.folder / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        (self.folder / "pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )

    def _run(self, program, *arguments):
        command = [shutil.which(program), "--pgdata", self.folder, *arguments]
        done = subprocess.run(command, user=self._user, cwd="/", capture_output=True, text=True)
        if done.returncode:
            log = self.folder / "log"
            raise RuntimeError(done.stderr + (log.read_text()[-2000:] if log.exists() else ""))


def query(url, sql, *params):
    """Run one statement, and return its rows if it has any."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql, params or None)
        return cursor.fetchall() if cursor.description else []
