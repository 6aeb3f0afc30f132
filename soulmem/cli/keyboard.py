"""`Keyboard`: the chat's input, from a person at a terminal or from a pipe."""

import importlib
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType

from rich.cells import cell_len

from soulmem.cli.terminal import out, show

_PROMPT = "You: "


class Keyboard:
    """Reads lines, and lets another thread print while one is being typed."""

    def __init__(self) -> None:
        self.is_person = sys.stdin.isatty()
        self._waiting = False
        self._editor: ModuleType | None = None
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding=None if self.is_person else "utf-8", errors="replace")
        if self.is_person and out.is_terminal:
            with suppress(ImportError):  # Importing it gives `input` editing and a history.
                self._editor = importlib.import_module("readline")

    def read(self) -> str | None:
        """The next line without the space around it, or None at the end."""
        try:
            self._waiting = self.is_person
            return input(_PROMPT if self.is_person else "").removeprefix("\ufeff").strip()
        except EOFError:
            if self.is_person:
                show()
            return None
        finally:
            self._waiting = False

    @contextmanager
    def above_prompt(self) -> Iterator[None]:
        """Take a waiting prompt away while something is printed, then put it back as it was."""
        if not self._waiting:
            yield
            return
        typed = self._editor.get_line_buffer() if self._editor else ""
        rows = cell_len(_PROMPT + typed) // out.width
        print("\r" + "\x1b[A" * rows + "\x1b[J" if self._editor else "\n", end="", flush=True)
        yield
        show(_PROMPT + typed, end="")
