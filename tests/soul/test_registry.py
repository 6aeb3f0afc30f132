import pytest

from soulmem import UsageError
from soulmem.soul import Blueprint
from tests.support.souls import echo

CELL = """
@ada.{kind}
async def {name}(memory, turn):
    await turn.say({words!r})
    return memory
"""


def run_cell(notebook, kind, name, words, blank_lines=0):
    source = "\n" * blank_lines + CELL.format(kind=kind, name=name, words=words)
    exec(compile(source, "<cell>", "exec"), notebook)


async def test_a_cell_that_is_run_again_replaces_its_functions_even_in_an_open_soul():
    notebook = {"__name__": "__main__", "ada": (ada := Blueprint("Ada"))}
    cells = [("process", "chat"), ("process", "other"), ("subprocess", "note"), ("job", "tidy")]
    for cell in cells:
        run_cell(notebook, *cell, "Old.")
    async with ada.open() as soul:
        for cell in reversed(cells):
            run_cell(notebook, *cell, f"New {cell[1]}.", blank_lines=2)
        assert (await soul.send("Hi")).text == "New chat."
        await soul.idle()
        assert (await soul.history())[-1].said == "New note."
    assert ada.jobs["tidy"].function is notebook["tidy"]


def closure():
    async def chat(memory, turn):
        return memory

    return chat


async def other(memory, turn):
    return memory


first_other = other


async def other(memory, turn):
    return memory


@pytest.mark.parametrize(
    "functions",
    [
        (echo, other),
        (first_other, other),
        (closure(), closure()),
        (lambda memory, turn: memory, lambda memory, turn: memory[:0]),
    ],
)
def test_two_different_functions_cannot_share_a_name(functions):
    register = Blueprint("Ada").process(name="chat")
    register(functions[0])
    with pytest.raises(UsageError, match='"chat" is registered twice'):
        register(functions[1])
