"""Reads and writes a block's fields, its `## heading` sections. The field "" is the whole block."""

import re
import unicodedata

from soulmem.core.errors import BlockError

HEADING = re.compile(r"^\ufeff?##[ \t]+(\S[^\n]*)", re.MULTILINE)


def field_name(field: str) -> str:
    """Return a field's name without a leading `##` or extra white space."""
    return re.sub(r"\A(?:#+ |##+)+", "", " ".join(field.split()))


def same_field(one: str, other: str) -> bool:
    """Return True if two names are equal, ignoring case, spacing and _ for a space."""
    return _key(one) == _key(other)


def read_field(value: str, field: str) -> str:
    """Return the text of a field, or "" if the block has no such heading."""
    if not field:
        return value
    span = _span(value, field)
    return re.sub(r"\A(?:\r?\n)+", "", value[span[0] : span[1]]).rstrip() if span else ""


def write_field(value: str, field: str, text: str) -> str:
    """Return the block's value with one field replaced. A new field is added at the end."""
    if not field:
        return text
    if heading := HEADING.search(text):
        raise BlockError(
            f'The text for "{field}" starts another field, "{heading[1].strip()}". '
            "Use ### for a subheading, or change each field on its own."
        )
    span = _span(value, field)
    if span is None:
        section = f"## {field}\n{text}".rstrip()
        return f"{value.rstrip()}\n\n{section}" if value.strip() else section
    head, tail = value[: span[0]], value[span[1] :]
    section = f"{head}\n{text}".rstrip()
    return f"{section}\n\n{tail}" if tail else section


def append_line(text: str, addition: str) -> str:
    """Return `text` with `addition` on a line of its own."""
    joined = text and addition and not text.endswith("\n")
    return f"{text}\n{addition}" if joined else text + addition


def new_lines(text: str, addition: str) -> str:
    """Return the lines of `addition` that `text` lacks. With a heading, it is all or nothing."""
    known, lines = set(_statements(text)), addition.splitlines(keepends=True)
    if any(line.startswith("#") for line in lines):
        return "" if f"\n{addition.strip()}\n" in f"\n{text}\n" else addition
    kept = [line for line in lines if not known or not known.issuperset(_statements(line) or [""])]
    return addition if kept == lines else "".join(kept).strip()


def _statements(text: str) -> list[str]:
    """Return a text's lines and sentences, without case, bullets, spacing or final stops."""
    parts = re.split(r"\n|[.!]+(?:\s|$)|。", unicodedata.normalize("NFC", text.casefold()))
    return [said for part in parts if (said := re.sub(r"^[-*•] ", "", " ".join(part.split())))]


def _key(field: str) -> list[str]:
    words = unicodedata.normalize("NFC", field_name(field).casefold()).replace("_", " ").split()
    return [word for word in words if word.strip("#")]


def _span(value: str, field: str) -> tuple[int, int] | None:
    headings = list(HEADING.finditer(value))
    ends = [heading.start() for heading in headings[1:]] + [len(value)]
    wanted = _key(field)
    for heading, end in zip(headings, ends, strict=False):
        if _key(heading[1]) == wanted:
            return heading.end(), end
    return None
