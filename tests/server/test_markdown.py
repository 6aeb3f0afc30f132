"""Speech as a tree of Markdown, parsed and over HTTP."""

import json

import pytest

from soulmem.server.markdown import GrowingTree, parse
from soulmem.soul import Blueprint
from soulmem.testing import FakeModel
from tests.server.serving import frames, items, serving


def node(tag, *children, **attributes):
    return {"tag": tag, "children": list(children), **attributes}


def test_lists_code_and_tables_become_nodes():
    assert parse("3. **a**\nb\n\n```py x\n1 < 2\n```\n|n|\n|-:|") == [
        node("ol", node("li", node("strong", "a"), "\n", "b"), start=3),
        node("pre", "1 < 2", language="py"),
        node("table", node("thead", node("tr", node("th", "n", align="right")))),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> &amp;",
        "[a](javascript:alert(1))",
        "[a](JaVaScRiPt:alert(1))",
        "<javascript:alert(1)>",
        "![a](data:image/png;base64,AAAA)",
        "[a](/souls/sam/export)",
        "[Mira]: https://example.com",
        "*" * 60_000,
    ],
    ids=lambda text: text[:30],
)
def test_html_odd_links_and_very_long_text_stay_text(text):
    assert parse(text) == [node("p", text)]


def test_an_image_becomes_a_link():
    url = "https://example.com/cat.png"
    assert parse(f"![A cat]({url})") == [node("p", node("a", "A cat", href=url))]


@pytest.mark.parametrize("text", ["*" * 1000 + "deep" + "*" * 1000, "> " * 90 + "deep"], ids=len)
def test_deep_nesting_is_flattened_and_keeps_its_text(text):
    dumped = json.dumps(parse(text))
    assert "deep" in dumped
    assert dumped.count("children") <= 30


def test_a_change_leaves_out_the_nodes_that_stay():
    tree = GrowingTree()
    tree.text = "One\n\nTwo *and"
    tree.change()
    tree.text += "*"
    assert tree.change() == {"keep": 1, "nodes": [node("p", "Two ", node("em", "and"))]}


async def test_streamed_changes_add_up_to_the_stored_tree():
    text, tree = "Hi!\n\n- one\n- two", []
    async with serving(Blueprint("Ada"), model=FakeModel([text])) as api:
        body = {"content": "*hi*", "stream": True, "markdown": True}
        async with api.stream("POST", "/souls/sam/messages", json=body) as response:
            async for frame in frames(response):
                if frame["event"] == "markdown":
                    tree[frame["data"]["keep"] :] = frame["data"]["nodes"]
        stored = await items(api, "/souls/sam/messages", markdown=True)
    assert [message["markdown"] for message in stored] == [tree, None] == [parse(text), None]
