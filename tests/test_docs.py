"""Runs the manual: each page's `python` blocks in order, in one namespace, in an empty folder.

A fragment that cannot run is fenced as `py`. Only the README may ask a real model.
"""

import ast
import asyncio
import inspect
import re
import sys
import types
from pathlib import Path

import pytest

from soulmem.models.transport.guard import SWITCH

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def name(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    """Each block, padded so that a traceback shows its line in the page."""
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(rf"^```{language}\n(.*?)^```$", text, re.M | re.S):
        yield "\n" * text.count("\n", 0, block.start(1)) + block[1]


def compiled(code, page):
    return compile(code, str(page), "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def with_code():
    for page in PAGES:
        if any(blocks(page, "python")) and page.name != "tutorial.md":  # It has its own test.
            marks = [pytest.mark.real_model] if page.name == "README.md" else []
            yield pytest.param(page, marks=marks, id=name(page))


@pytest.mark.parametrize("page", list(with_code()))
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for provider in "OPENAI", "ANTHROPIC":
        monkeypatch.setenv(f"{provider}_API_KEY", "not-a-key")
        monkeypatch.setenv(f"{provider}_BASE_URL", "http://127.0.0.1:9")
    if page.name != "README.md":
        monkeypatch.setenv(SWITCH, "1")
    monkeypatch.setitem(sys.modules, "manual", module := types.ModuleType("manual"))
    with asyncio.Runner() as runner:
        for code in blocks(page, "python"):
            if inspect.iscoroutine(result := eval(compiled(code, page), vars(module))):
                runner.run(result)
        for label, test in vars(module).items():
            if label.startswith("test_") and not inspect.signature(test).parameters:
                runner.run(test()) if inspect.iscoroutinefunction(test) else test()


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [name(p) for p in ROOT.glob("docs/*.md") if f"]({name(p)})" not in readme] == []
