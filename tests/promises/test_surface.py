"""A program written against a release keeps working in every later one."""

import re
from pathlib import Path

import pytest

from tests.promises import surface


@pytest.fixture(scope="module")
def current():
    return surface.current()


def test_nothing_that_was_released_is_gone(current):
    assert surface.broken(surface.promised(), current) == []


def test_snapshot_holds_all_that_is_public(current):
    missing = sorted(set(current) - set(surface.promised()))
    assert missing == [], "Run `python -m tests.promises.surface` if these are meant to last."


def test_manual_and_examples_import_only_what_is_promised():
    root = Path(__file__).parents[2]
    files = [*root.glob("*.md"), *root.glob("docs/*.md"), *root.glob("examples/*.py")]
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    modules = set(re.findall(r"^ *from soulmem([\w.]*) import", text, re.M))
    assert modules - set(surface.PACKAGES) == set()


@pytest.mark.parametrize(
    ("new", "fits"),
    [
        ("f(a, b=..., c=..., *, key=..., more=...)", True),
        ("f(a=..., b=..., key=...)", True),
        ("g(a, b=..., *, key=...)", False),
        ("f awaited(a, b=..., *, key=...)", False),
        ("f(a, *, key=...)", False),
        ("f(a, b, *, key=...)", False),
        ("f(a, c=..., b=..., *, key=...)", False),
        ("f(a, *, b=..., key=...)", False),
        ("f(a, b=..., *, key=..., needed)", False),
    ],
)
def test_snapshot_tells_an_addition_from_a_break(new, fits):
    assert (not surface.broken(["f(a, b=..., *, key=...)"], [new])) is fits
