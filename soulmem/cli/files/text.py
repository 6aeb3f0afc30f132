"""Opens the files that commands are given."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path

from soulmem.formats.files.file import File, open_file, to_text


def open_input(path: Path) -> AbstractContextManager[File]:
    """Open a file, or standard input for "-"."""
    return open_file(sys.stdin.buffer, "-") if str(path) == "-" else open_file(path)


def read_text(path: Path, limit: int) -> str:
    """Return the text of a file, or of standard input for "-". Line endings become "\\n"."""
    with open_input(path) as file:
        return to_text(file.name, file.read(limit))
