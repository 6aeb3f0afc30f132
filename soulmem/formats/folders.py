"""`load_folder`: reads a folder of text, for a knowledge base."""

import os
from pathlib import Path

from soulmem.core.errors import UsageError
from soulmem.formats.files.file import MEGABYTE, open_file, to_text

_SUFFIXES = (".md", ".markdown", ".txt", ".rst")
_LARGEST = MEGABYTE


def load_folder(path: str | os.PathLike[str]) -> dict[str, str]:
    """Return the text of each Markdown, reST or .txt file in a folder, by its relative path.

    Subfolders are read too. Hidden files and folders, and blank files, are left out. A file may
    have up to 1 MB.
    """
    folder, texts = Path(path).expanduser(), {}
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder)
        is_hidden = any(part.startswith(".") for part in name.parts)
        if file.suffix.lower() in _SUFFIXES and file.is_file() and not is_hidden:
            with open_file(file) as opened:
                texts[name.as_posix()] = to_text(opened.name, opened.read(_LARGEST), or_blank=True)
    if not texts:
        raise UsageError(f"{folder} is no folder with {', '.join(_SUFFIXES)} files. Name another.")
    return {name: text for name, text in texts.items() if text.strip()}
