"""`Keyboard`: the chat's input, from a person at a terminal or from a pipe."""

import importlib
import io
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType

from rich.cells import cell_len

from soulmem.cli.output.terminal import out, show

_PROMPT = "You: "
_PASTE_SECONDS = 0.02  # Nobody types on so soon after Enter.


class Keyboard:
    """Reads messages, and lets another thread print while one is being typed."""

    def __init__(self) -> None:
        self.is_person = sys.stdin.isatty()
        self._prompt = ""  # The one that is waiting, if any.
        self._editor: ModuleType | None = None
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding=None if self.is_person else "utf-8", errors="replace")
        if self.is_person and out.is_terminal:
            with suppress(ImportError):  # Importing it gives `input` editing and a history.
                self._editor = importlib.import_module("readline")

    def read(self) -> str | None:
        """The next line, or all that were pasted together, stripped. None at the end."""
        try:
            return (self._ask() if self.is_person else input()).removeprefix("\ufeff").strip()
        except EOFError:
            if self.is_person:
                show()
            return None

    @contextmanager
    def above_prompt(self) -> Iterator[None]:
        """Take a waiting prompt away while something is printed, then put it back as it was."""
        if not (prompt := self._prompt):
            yield
            return
        typed = self._editor.get_line_buffer() if self._editor else ""
        rows = cell_len(prompt + typed) // out.width
        print("\r" + "\x1b[A" * rows + "\x1b[J" if self._editor else "\n", end="", flush=True)
        yield
        show(prompt + typed, end="")

    def _ask(self) -> str:
        # A paste is told by its speed, because libedit's readline has no bracketed paste. Lines
        # that were typed during a reply come as fast, but are there before the prompt is.
        typed_ahead = _has_input(0)
        lines = [self._input(_PROMPT)]
        while not typed_ahead and _has_input(_PASTE_SECONDS):
            lines.append(self._input(" " * len(_PROMPT)))
        return "\n".join(lines)

    def _input(self, prompt: str) -> str:
        self._prompt = prompt
        try:
            return input(prompt)
        finally:
            self._prompt = ""


def _has_input(seconds: float) -> bool:
    # On Windows, `select` takes only sockets.
    return sys.platform != "win32" and bool(select.select([sys.stdin], [], [], seconds)[0])
