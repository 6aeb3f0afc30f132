"""Reads text files as people save them."""

import json
import os
import re
import sys
from pathlib import Path

from soulmem.core.errors import UsageError

MEGABYTE = 2**20


def read_text(path: Path, limit: int) -> str:
    """A file, or standard input for "-", in UTF-8, 16 or 32, with "\\n" between its lines."""
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with path.open("rb") as file:
                too_big = os.fstat(file.fileno()).st_size > limit
                data = None if too_big else file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if data is None or len(data) > limit:
        raise UsageError(f"{path} is over the limit of {limit // MEGABYTE} MB for such a file.")
    encoding = json.detect_encoding(data)
    try:
        text = _plain_lines(data.decode(encoding))
    except UnicodeDecodeError as error:
        before = _plain_lines(error.object[: error.start].decode(error.encoding, "replace"))
        raise UsageError(
            f"{place(path, before, len(before))}: byte 0x{error.object[error.start]:02x} is not "
            f"{error.encoding.upper()} text. Save the file as UTF-8."
        ) from error
    if "\0" in text:
        raise UsageError(
            f"{place(path, text, text.index(chr(0)))}: there is a NUL, so this is not a text "
            "file. Save it as plain text in UTF-8."
        )
    if not text.strip():
        raise UsageError(f"{path} is empty.")
    return text


def place(path: Path, text: str, position: int) -> str:
    """The file and the line of a position in its text, to begin a message with."""
    line = text.count("\n", 0, position) + 1
    return f"{path}, line {line}"


def _plain_lines(text: str) -> str:
    return re.sub("\r\n?", "\n", text)
