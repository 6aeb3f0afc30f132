"""A store behind a real PgBouncer."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from soulmem import StoreError
from soulmem.soul import Blueprint
from soulmem.testing import FakeModel
from tests.support.needs import need
from tests.support.postgres import free_port, query


@contextmanager
def pooler(server, url, mode):
    program, port = need(shutil.which("pgbouncer"), "PgBouncer"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        settings = Path(folder) / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        with subprocess.Popen([program, "--quiet", settings], user=user, cwd="/") as run:
            pooled = url.replace(f":{server.port}/", f":{port}/")
            try:
                for _ in range(200):
                    with suppress(Exception):
                        query(pooled, "SELECT 1")
                        break
                    time.sleep(0.05)
                yield pooled
            finally:
                run.kill()


async def test_session_mode_works(postgres_server, postgres_url):
    with pooler(postgres_server, postgres_url, "session") as url:
        async with Blueprint("Ada").open(store=url, model=FakeModel(["Hello."])) as soul:
            assert (await soul.send("Hi")).text == "Hello."


async def test_transaction_mode_is_refused_with_the_fix(postgres_server, postgres_url):
    with (
        pooler(postgres_server, postgres_url, "transaction") as url,
        pytest.raises(StoreError, match="use session mode"),
    ):
        async with Blueprint("Ada").open(store=url):
            pass
