"""Parses a soul's speech as Markdown, into a tree that a page can show without parsing HTML.

A node is text, or an object with a `tag`, its `children`, and perhaps `href`, `start`, `align` or
`language`. HTML stays text, and an image becomes a link, so showing a tree fetches nothing.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

Node = str | dict[str, Any]

_LONGEST = 50_000  # Characters. A longer text stays plain, which bounds the time to parse it.
_DEEPEST = 30
_SCHEMES = ("http://", "https://", "mailto:")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(_SCHEMES)


# With references on, a line such as "[Mira]: https://example.com" would vanish.
_PARSER = _Parser("js-default", {"html": False}).disable(["entity", "reference"])


def parse(text: str) -> list[Node]:
    """Return the top-level nodes of a text. Each is an object."""
    if len(text) > _LONGEST:
        return [{"tag": "p", "children": [text]}]
    top: list[Node] = []
    path = [top]  # The children of each node that is open.
    for token in _flattened(_PARSER.parse(text)):
        if token.nesting < 0:
            path.pop()
        elif token.nesting == 0:
            path[-1].append(_leaf(token))
        elif len(path) > _DEEPEST:
            path.append(path[-1])
        else:
            children: list[Node] = []
            path[-1].append({"tag": token.tag, "children": children, **_attributes(token)})
            path.append(children)
    return top


class GrowingTree:
    """The tree of a text that arrives in pieces. Add each piece to `text`."""

    def __init__(self) -> None:
        self.text = ""
        self._nodes: list[Node] = []

    def change(self) -> dict[str, Any]:
        """Return how many top-level nodes to `keep` of the last tree, and the `nodes` to add."""
        old, self._nodes = self._nodes, parse(self.text)
        same = [a == b for a, b in zip(old, self._nodes, strict=False)]
        keep = [*same, False].index(False)
        return {"keep": keep, "nodes": self._nodes[keep:]}


def _flattened(tokens: Iterable[Token]) -> Iterator[Token]:
    for token in tokens:
        if token.type == "inline":
            yield from (child for child in token.children or () if not _is_empty(child))
        elif not token.hidden:  # The paragraphs of a tight list are hidden.
            yield token


def _is_empty(token: Token) -> bool:
    return token.type == "text" and not token.content


def _leaf(token: Token) -> Node:
    match token.type:
        case "softbreak" | "hardbreak":
            return "\n"
        case "hr":
            return {"tag": "hr"}
        case "code_inline":
            return {"tag": "code", "children": [token.content]}
        case "fence" | "code_block":
            code, language = token.content.removesuffix("\n"), token.info.strip().partition(" ")[0]
            return {"tag": "pre", "children": [code], "language": language}
        case "image":
            href = token.attrs["src"]
            return {"tag": "a", "children": [token.content or href], "href": href}
    return token.content


def _attributes(token: Token) -> dict[str, Any]:
    kept: dict[str, Any] = {
        name: token.attrs[name] for name in ("href", "start") if name in token.attrs
    }
    align = str(token.attrs.get("style", "")).removeprefix("text-align:")
    return kept | {"align": align} if align else kept
