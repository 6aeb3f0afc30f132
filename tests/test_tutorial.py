"""Follows the tutorial as its reader does: saves each listing, and runs each command."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

TEXT = (Path(__file__).parents[1] / "docs/tutorial.md").read_text(encoding="utf-8")
PROGRAMS = {"python": [], "pytest": ["-m", "pytest"], "soulmem": ["-m", "soulmem"]}


@pytest.mark.real_model
def test_every_command_works_and_prints_what_the_page_shows(tmp_path):
    for listing, name in re.findall(r"^```\w+\n(# (\S+)\n.*?)^```$", TEXT, re.M | re.S):
        (tmp_path / name).write_text(listing)
    env = {name: value for name, value in os.environ.items() if not name.startswith("SOULMEM_")}
    options = {"cwd": tmp_path, "env": env, "text": True, "stdout": subprocess.PIPE}
    *commands, (serve, _) = re.findall(r"^```console\n\$ (.*?)\n(.*?)^```$", TEXT, re.M | re.S)

    def arguments(command):
        program, *rest = shlex.split(command)
        return [sys.executable, *PROGRAMS[program], *rest]

    for command, shown in commands:
        printed = subprocess.run(arguments(command), input="56\n", check=True, **options).stdout
        assert printed.strip() and shown in printed, command

    with subprocess.Popen(arguments(f"{serve} --port 0"), **options) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert "<title>" in httpx2.get(url, trust_env=False).text
            turns = httpx2.get(f"{url}/souls/sam/history/1", trust_env=False).json()
            assert [step["name"] for step in turns["steps"]] == ["mark_answer", "external_dialog"]
        finally:
            server.terminate()
