"""What all the commands share, and their page in the docs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from soulmem import LocalModel, ModelError
from soulmem.cli.app import app
from soulmem.cli.chat.slash import HELP

PAGE = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^## `soulmem (\w+).*?\n(.*?)(?=^## |\Z)", PAGE, re.M | re.S))
COMMANDS = get_command(app).commands

ECHO = """
from soulmem.soul import Blueprint
from tests.support.souls import echo
bo = Blueprint("Bo")
bo.process(echo)
"""


@pytest.mark.parametrize("name", sorted({*COMMANDS, *SECTIONS}))
def test_the_docs_list_just_the_flags_of_each_command(name):
    real = {flag for option in COMMANDS[name].params for flag in option.opts if flag[:2] == "--"}
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", SECTIONS[name])) == real


def test_the_docs_list_just_the_variables_that_are_read():
    real = {option.envvar for command in COMMANDS.values() for option in command.params} - {None}
    assert set(re.findall(r"SOULMEM_[A-Z_]+", PAGE)) == real


def test_the_docs_list_the_chats_commands():
    assert dict(re.findall(r"^\| `(/.*?)` \| (.*?) \|$", PAGE, re.M)) == HELP


@pytest.mark.slow
def test_help_needs_no_extra_and_loads_no_sdk():
    heavy = "openai instructor mistralrs dulwich filelock fastapi uvicorn psycopg dbos numpy"
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({heavy.split()})); import soulmem.__main__"
    )
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"^  ([a-z]+)  ", done.stdout, re.M) == list(COMMANDS)
    assert "..." not in done.stdout.partition("Commands:")[2]


@pytest.mark.parametrize("target", ["kin.bo:bo", "kin.bo", "kin/bo.py", "kin/bo.py:bo"])
def test_a_blueprint_is_found_from_the_current_folder(cli, target):
    Path("kin").mkdir()
    Path("kin/bo.py").write_text(ECHO)
    assert cli("chat", target, input="hi").stdout == "Bo: re: hi\n"
    sys.modules.pop("kin", None)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("nowhere:bo", 'There is no module "nowhere"'),
        ("no.where:bo", 'There is no module "no.where"'),
        (".bo:bo", 'There is no module ".bo"'),
        ("./gone.py", 'There is no module "./gone.py"'),
        ("bo:ada", 'bo has no blueprint "ada". Use bo:bo.'),
        ("bo:echo", "is a function, not a Blueprint"),
        ("json", "json has no blueprint"),
        ("tests.cli.souls", "has several blueprints"),
    ],
)
def test_a_blueprint_that_is_not_there_is_a_clear_error(cli, target, message):
    Path("bo.py").write_text(ECHO)
    result = cli("chat", target, input="")
    assert (result.exit_code, message in result.stderr) == (1, True)


def test_an_error_inside_the_users_module_keeps_its_traceback(cli):
    Path("bo.py").write_text("import not_installed_here")
    with pytest.raises(ModuleNotFoundError, match="not_installed_here"):
        cli("chat", "bo:bo", input="")


@pytest.mark.parametrize("command", ["chat", "serve", "worker"])
@pytest.mark.parametrize("flags", [["--model", "local/big/one"], ["big:bo"]])
def test_a_local_model_is_loaded_before_the_store_is_opened(cli, monkeypatch, command, flags):
    async def load(self):
        raise ModelError(f"No room for {self.name}.")

    monkeypatch.setattr(LocalModel, "load", load)
    Path("big.py").write_text(ECHO.replace('"Bo"', '"Bo", model="local/big/one"'))
    result = cli(command, *flags, input="")
    assert (result.exit_code, result.stderr) == (1, "Error: No room for big/one.\n")
    assert not Path("soulmem.db").exists()


def test_a_file_that_is_no_store_is_refused_and_left_alone(cli):
    Path("notes.txt").write_text("My notes, which are long enough to look like something." * 9)
    result = cli("chat", "tests.cli.souls:ada", "--store", "notes.txt", input="hi")
    assert (result.exit_code, result.stderr[:7]) == (1, "Error: ")
    assert Path("notes.txt").read_text().startswith("My notes")
