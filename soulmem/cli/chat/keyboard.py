"""Reads the chat's input: with a line editor at a terminal, and line by line from a pipe."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import Completer
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output
from prompt_toolkit.patch_stdout import patch_stdout
from prompt_toolkit.utils import is_dumb_terminal

from soulmem.cli.output.terminal import show

_PROMPT = "You: "
_is_command = Condition(lambda: get_app().current_buffer.text.startswith("/"))
_keys = KeyBindings()


@_keys.add("enter", filter=~is_searching, eager=True)
@_keys.add("c-j")
@_keys.add("escape", "enter")
def _send_or_add_line(event: KeyPressEvent) -> None:
    # Where a terminal does not mark pastes, a pasted line break is an Enter with keys behind it.
    # Lines that were typed during a reply end in "\n" instead, and are sent one by one.
    more = any(key.key != Keys.CPRResponse for key in event.key_processor.input_queue)
    if len(event.key_sequence) > 1 or (more and event.data == "\r"):
        event.current_buffer.insert_text("\n")
    else:
        event.current_buffer.validate_and_handle()


class Keyboard:
    """Reads messages on one thread, while another may print."""

    def __init__(self) -> None:
        self.is_terminal = sys.stdin.isatty()
        self._can_redraw = sys.stdout.isatty() and not is_dumb_terminal()
        self._editor: PromptSession[str] | None = None
        self._waiting = False
        self._suggestion = ""
        if isinstance(sys.stdin, io.TextIOWrapper) and not self.is_terminal:
            sys.stdin.reconfigure(encoding="utf-8", errors="replace")

    def start_editor(self, completer: Completer, history: Iterable[str]) -> None:
        """Read with a line editor from here on. `history` has earlier messages, oldest first."""
        self._editor = PromptSession(
            _PROMPT,
            completer=completer,
            history=InMemoryHistory(list(history)),
            key_bindings=_keys,
            prompt_continuation=" " * len(_PROMPT),
            enable_suspend=True,
            complete_while_typing=_is_command,
            output=None if sys.stdout.isatty() else create_output(always_prefer_tty=True),
        )

    def suggest(self, text: str) -> None:
        """Begin the next prompt with this text, for the user to change."""
        self._suggestion = text

    def read(self) -> str | None:
        """Return the next message without the space around it, or None at the end of the input."""
        try:
            line = self._prompt(self._editor) if self._editor else input()
        except EOFError:
            return None
        return line.removeprefix("\ufeff").strip()

    @contextmanager
    def above_prompt(self) -> Iterator[None]:
        """Print between two copies of a waiting prompt, on a terminal that cannot redraw it."""
        editor = self._editor if self._waiting and not self._can_redraw else None
        if editor:
            show()
        yield
        if editor:
            show(_PROMPT + editor.default_buffer.text, end="")

    def _prompt(self, editor: PromptSession[str]) -> str:
        self._waiting, typed, self._suggestion = True, self._suggestion, ""
        redrawing = patch_stdout(raw=True) if self._can_redraw else nullcontext()
        try:
            # Raw mode starts before the prompt shows, so that no early key is misread.
            with editor.input.raw_mode(), redrawing:
                return editor.prompt(default=typed)
        finally:
            self._waiting = False
