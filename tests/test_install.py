"""soulmem as users get it: installed by pip, with no extras, and run far from this checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distributions
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from tests.support.needs import need
from tests.support.wire_formats import MESSAGES, Text
from tests.support.wire_server import WireServer, streamed

# The tests share one environment, so one worker runs them all.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("install")]

ROOT = Path(__file__).parents[1]

BLUEPRINT = """
from soulmem import ChatMemory
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog

ada = Blueprint("Ada", blocks=ChatMemory(persona="I am Ada."), model="openai/wire")

@ada.process
async def talk(memory, turn):
    memory, _ = await turn.say(external_dialog.stream(memory))
    return memory
"""

ITS_TEST = """
import asyncio
from ada import ada

def test_ada_answers(fake_model):
    async def talk():
        async with ada.open() as soul:
            return (await soul.send("Hi")).text

    fake_model.add("Hello!")
    assert asyncio.run(talk()) == "Hello!"
"""

NEEDS = {
    "local": "soulmem chat",
    "embeddings": "soulmem chat ada --embedder local",
    "honcho": "python -c 'from soulmem.recall import HonchoInsights; HonchoInsights()'",
    "otel": "python -c 'import soulmem.telemetry; soulmem.telemetry.instrument()'",
    "postgres": "soulmem chat ada --store postgresql:///souls?host=/no/such/folder",
}


class User:
    """Someone in a folder with `ada.py`, and with a virtual environment activated."""

    def __init__(self, environment, folder, base_url=""):
        self._folder = folder
        self._programs = sysconfig.get_path("scripts", "venv", {"base": str(environment)})
        self._variables = {
            **{k: v for k, v in os.environ.items() if not re.match("PYTHON|PYTEST|SOULMEM_", k)},
            "PATH": self._programs + os.pathsep + os.environ["PATH"],
            "PIP_NO_COMPILE": "0",  # pip reads this one backwards. Compiling doubles an install.
            "OPENAI_BASE_URL": base_url,
            "OPENAI_API_KEY": "unused",
            "ANTHROPIC_BASE_URL": base_url,
            "ANTHROPIC_API_KEY": "unused",
        }

    def start(self, command):
        program, *arguments = shlex.split(command)
        return subprocess.Popen(
            [shutil.which(program, path=self._programs), *arguments],
            cwd=self._folder,
            env=self._variables,
            text=True,
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
        )

    def run(self, command, input="", status=0):
        """The output of a command that ends with `status`: its errors, unless that is 0."""
        process = self.start(command)
        try:
            out, err = process.communicate(input)
        finally:
            process.kill()
        assert process.returncode == status, out + err
        return err if status else out

    def advice(self, command):
        """The install command that a failing command gives."""
        error = self.run(command, status=1)
        assert "Traceback" not in error or command.startswith("python")
        found = re.search(r'Install it with: (pip install "[^"]+")', error)
        assert found, error
        return found[1]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the working tree's files, committed or not."""
    git = need(shutil.which("git"), "git")
    folder = tmp_path_factory.mktemp("repository")
    junk = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "soulmem", folder / "soulmem", ignore=junk)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    # Neither a hook's GIT_DIR nor the user's settings may reach it.
    variables = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
    variables["GIT_CONFIG_GLOBAL"] = os.devnull
    for command in ("init", "add .", "-c user.name=A -c user.email=a@example.com commit -m All"):
        subprocess.run([git, *command.split()], cwd=folder, env=variables, check=True)
    return folder


@pytest.fixture(scope="module")
def environment(repository, tmp_path_factory):
    """A virtual environment into which pip has installed soulmem from a git URL."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    User(folder, folder).run(f"pip install git+{repository.as_uri()} pytest")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def user(environment, tmp_path):
    (tmp_path / "ada.py").write_text(BLUEPRINT)
    with WireServer(streamed("Hello, ", "Sam!")) as model:
        yield User(environment, tmp_path, model.base_url)


def test_the_core_needs_no_extra(user, environment, tmp_path):
    layers = ", ".join(f"soulmem.{name}" for name in ("recall", "store", "cluster", "testing"))
    package = Path(user.run(f"python -c 'import {layers}; print(soulmem.__path__[0])'").strip())
    assert package.is_relative_to(environment)
    assert (package / "py.typed").exists()
    (tmp_path / "test_ada.py").write_text(ITS_TEST)
    assert "1 passed" in user.run("pytest --no-real-models")


def test_a_chat_is_answered_and_kept(user):
    assert user.run("soulmem chat ada", "I grow roses.") == "Ada: Hello, Sam!\n"
    assert "I grow roses." in user.run("soulmem search rose")


@pytest.mark.parametrize("extra", NEEDS)
def test_a_missing_extra_gives_its_install_command(user, extra):
    assert user.advice(NEEDS[extra]) == f'pip install "soulmem[{extra}]"'


def test_claude_answers_once_its_advice_is_followed(user, environment, tmp_path):
    command = "soulmem chat ada --model anthropic/claude-wire"
    advice = user.advice(command)
    assert advice == 'pip install "soulmem[anthropic]"'
    user.run(advice)
    with WireServer(MESSAGES.streamed(Text("Hello, ", "Kim!"))) as model:
        assert User(environment, tmp_path, model.url).run(command, "Hi") == "Ada: Hello, Kim!\n"


def test_the_mirror_works_once_its_advice_is_followed(user, tmp_path):
    user.run(user.advice("soulmem chat ada --git mirror"))
    user.run("soulmem chat ada --git mirror")
    assert (tmp_path / "mirror/default/persona.md").read_text() == "I am Ada.\n"


def test_the_server_works_once_its_advice_is_followed(user, repository):
    static = repository / "soulmem/server/static"
    user.run(user.advice("soulmem serve ada --port 0"))
    with user.start("soulmem serve ada --port 0") as server:
        try:
            line = server.stdout.readline()
            assert line, server.stderr.read()
            url = line.split()[-1]
            assert fetch(url) == (static / "index.html").read_bytes()
            for file in filter(Path.is_file, static.rglob("*")):
                name = file.relative_to(static).as_posix()
                assert fetch(f"{url}/static/{name}") == file.read_bytes()
            reply = fetch(f"{url}/souls/sam/messages", b'{"content": "Hi"}')
            assert json.loads(reply)["text"] == "Hello, Sam!"
        finally:
            server.terminate()


def test_a_released_wheel_installs_what_the_git_url_does(user, repository, environment, tmp_path):
    """So all that the other tests show also holds for a wheel that is built from an sdist."""
    subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, repository], check=True)
    [wheel] = tmp_path.glob("*.whl")
    from_git = installed_files(environment)
    assert "soulmem/server/static/index.html" in from_git
    user.run(f"pip install --force-reinstall --no-deps {wheel.as_uri()}")
    assert installed_files(environment) == from_git
    assert user.run("soulmem chat ada", "Hi") == "Ada: Hello, Sam!\n"


def installed_files(environment):
    """Map each of soulmem's files to its hash, apart from pip's notes on where it came from."""
    folder = sysconfig.get_path("purelib", "venv", {"base": str(environment)})
    [found] = distributions(name="soulmem", path=[folder])
    files = [file for file in found.files if file.hash and file.name != "direct_url.json"]
    return {file.as_posix(): file.hash.value for file in files}


def fetch(url, body=None):
    request = Request(url, body, {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
        return response.read()
