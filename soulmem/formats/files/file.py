"""`File`: a user's file, read within a limit. Text may be in any Unicode encoding."""

import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from soulmem.core.errors import UsageError

MEGABYTE = 2**20
MAX_BYTES = 256 * MEGABYTE


@dataclass(frozen=True, slots=True)
class File:
    """An open file that can be read again and again. Errors call it by `name`."""

    name: str
    stream: IO[bytes]

    def start(self, count: int = 16) -> bytes:
        """Return the file's first bytes."""
        self.stream.seek(0)
        return self.stream.read(count)

    def read(self, limit: int) -> bytes:
        """Return the whole file. One that is over the limit is refused unread."""
        check_size(self.name, size := self.stream.seek(0, os.SEEK_END), limit)
        return self.start(size)


FileLike = str | os.PathLike[str] | IO[bytes] | File


@contextmanager
def open_file(given: FileLike, name: str | None = None) -> Iterator[File]:
    """Open a path, or use a binary file that is open. An `OSError` becomes a `UsageError`."""
    if isinstance(given, File):
        yield given
        return
    if not isinstance(given, str | os.PathLike) and (
        isinstance(given, io.TextIOBase) or not hasattr(given, "seekable")
    ):
        raise UsageError(f'Pass a path, or a file opened with "rb", not {type(given).__name__}.')
    with ExitStack() as stack:
        try:
            if isinstance(given, str | os.PathLike):
                name = os.fspath(given)
                if re.search("[\0\n]", name):  # It may be a file's content, so it is not quoted.
                    raise UsageError("This is not a path. Pass content as io.BytesIO(data).")
                given = stack.enter_context(Path(name).expanduser().open("rb"))
            stream = given if given.seekable() else io.BytesIO(given.read(MAX_BYTES + 1))
            yield File(name or "The file", stream)
        except OSError as error:
            raise UsageError(f"Cannot read {name or 'the file'}: {error.strerror}.") from error


def check_size(name: str, size: int, limit: int) -> None:
    """Raise `UsageError` if a size in bytes is over the limit."""
    if size > limit:
        raise UsageError(f"{name} is over the limit of {limit // MEGABYTE:,} MB for such a file.")


def to_text(name: str, data: bytes, *, or_blank: bool = False) -> str:
    """Decode a file's bytes. Line endings become "\\n"."""
    encoding = json.detect_encoding(data)
    try:
        text = unix_newlines(data.decode(encoding))
    except UnicodeDecodeError as error:
        before = unix_newlines(error.object[: error.start].decode(error.encoding, "replace"))
        raise UsageError(
            f"{locate(name, before, len(before))}: byte 0x{error.object[error.start]:02x} is not "
            f"{error.encoding.upper()} text. Save the file as UTF-8."
        ) from None
    if "\0" in text:
        raise UsageError(
            f"{locate(name, text, text.index(chr(0)))}: there is a NUL, so this is not a text "
            "file. Save it as plain text in UTF-8."
        )
    if not (or_blank or text.strip()):
        raise UsageError(f"{name} is empty.")
    return text


def locate(name: str, text: str, position: int) -> str:
    """Return "FILE, line N" for an offset in the file's text."""
    line = text.count("\n", 0, position) + 1
    return f"{name}, line {line}"


def unix_newlines(text: str) -> str:
    """Return the text with each line ending as "\\n"."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
