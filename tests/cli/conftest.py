import os
import sys

import pytest
from typer.testing import CliRunner

from soulmem.cli.app import app


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run `soulmem ARGS` in this process, in an empty folder. For tests that are not async."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in [name for name in os.environ if name.startswith("SOULMEM_")]:
        monkeypatch.delenv(name)

    def run(*args, input=None):
        return CliRunner().invoke(app, list(map(str, args)), input=input, catch_exceptions=False)

    yield run
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__") if module else "").startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def chat(cli):
    """Pipe lines to `soulmem chat` with the blueprint `ada` of souls.py."""

    def run(*lines, options=()):
        return cli("chat", "tests.cli.souls:ada", *options, input="\n".join(lines))

    return run
