"""Puts a specimen's database where a test can open it."""

import re
import shutil
import subprocess

from tests.support.needs import need

# pg_dump writes these lines for its own session. They hold no data, and older versions refuse them.
NEWER_THAN_SUPPORTED = re.compile(rb"^(SET transaction_timeout|\\(un)?restrict) .*$", re.M)


def restore(folder, location):
    if location.startswith("postgres"):
        psql = [need(shutil.which("psql"), "psql"), "--quiet", "--set=ON_ERROR_STOP=1"]
        dump = NEWER_THAN_SUPPORTED.sub(b"", (folder / "postgres.sql").read_bytes())
        subprocess.run([*psql, location], input=dump, check=True)
    else:
        shutil.copy(folder / "sqlite.db", location)
    return location
