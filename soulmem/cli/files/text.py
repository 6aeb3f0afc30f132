"""Reads text files in any Unicode encoding and with any line endings."""

import json
import os
import re
import sys
from pathlib import Path

from soulmem.core.errors import UsageError

MEGABYTE = 2**20


def read_text(path: Path, limit: int) -> str:
    """Return the text of a file, or of standard input for "-". Line endings become "\\n"."""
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
        text = _normalize_newlines(data.decode(encoding))
    except UnicodeDecodeError as error:
        before = _normalize_newlines(error.object[: error.start].decode(error.encoding, "replace"))
        raise UsageError(
            f"{locate(path, before, len(before))}: byte 0x{error.object[error.start]:02x} is not "
            f"{error.encoding.upper()} text. Save the file as UTF-8."
        ) from error
    if "\0" in text:
        raise UsageError(
            f"{locate(path, text, text.index(chr(0)))}: there is a NUL, so this is not a text "
            "file. Save it as plain text in UTF-8."
        )
    if not text.strip():
        raise UsageError(f"{path} is empty.")
    return text


def locate(path: Path, text: str, position: int) -> str:
    """Return "FILE, line N" for an offset in the file's text."""
    line = text.count("\n", 0, position) + 1
    return f"{path}, line {line}"


def _normalize_newlines(text: str) -> str:
    return re.sub("\r\n?", "\n", text)
