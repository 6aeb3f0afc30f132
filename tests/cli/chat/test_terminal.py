"""`soulmem chat` as a process of its own, on a pseudo-terminal or between pipes."""

import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyte
import pytest

pty = pytest.importorskip("pty")
pytestmark = pytest.mark.slow

CHAT = [sys.executable, "-m", "soulmem", "chat", "tests.cli.souls:ada", "--store"]
ROOT = Path(__file__).parents[3]


class Terminal:
    """A terminal that cannot move its cursor. `expect` reads on through what was printed."""

    KIND = "dumb"

    def __init__(self, store):
        self._screen, child = pty.openpty()
        self.process = subprocess.Popen(
            [*CHAT, store],
            stdin=child,
            stdout=child,
            stderr=child,
            cwd=ROOT,
            env={**os.environ, "TERM": self.KIND},
            # A test run that was started in the background hands down an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(child)
        self._unread = b""

    def type(self, keys):
        os.write(self._screen, keys.encode(errors="surrogateescape"))

    def interrupt(self):
        time.sleep(0.6)  # Two presses in quick succession end the chat.
        self.process.send_signal(signal.SIGINT)

    def expect(self, *texts):
        for text in map(str.encode, texts):
            while text not in self._unread:
                assert select.select([self._screen], [], [], 60)[0], (text, self._unread)
                self._unread += os.read(self._screen, 4096)
            self._unread = self._unread.partition(text)[2]

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)


class Xterm(Terminal):
    """An emulated terminal of 80 columns and 24 rows."""

    KIND = "xterm"

    def __init__(self, store):
        super().__init__(store)
        self._display = pyte.Screen(80, 24)
        self._display.write_process_input = self.type  # It answers "where is the cursor?".
        self._stream = pyte.ByteStream(self._display)

    def shows(self, *last_rows):
        """Wait until these are the last rows on the screen. Blank rows are left out."""
        while True:
            rows = [" ".join(row.split()) for row in self._display.display if row.strip()]
            if rows[-len(last_rows) :] == list(last_rows):
                return
            assert select.select([self._screen], [], [], 60)[0], rows
            self._stream.feed(os.read(self._screen, 4096))


@pytest.fixture
def start(tmp_path):
    started = []

    def start(kind=Terminal):
        started.append(kind(tmp_path / "chat.db"))
        return started[-1]

    yield start
    for terminal in started:
        terminal.close()


def test_ctrl_c_stops_a_reply_and_the_chat_resumes_with_what_was_said(start):
    terminal = start()
    terminal.expect("You: ")
    terminal.type("hang\n")
    terminal.expect("Ada: Let me see")  # The turn never ends, so this was streamed.
    terminal.interrupt()
    terminal.expect("Stopped.", "You: ")
    terminal.interrupt()
    terminal.expect("/quit", "You: ")
    terminal.type("hi\n")
    terminal.expect("Ada: re: hi", "You: ")
    terminal.type("\x04")
    assert terminal.process.wait(60) == 0
    start().expect("You: hang", "Ada: Let me see", "You: hi", "Ada: re: hi", "You: ")


def test_ctrl_c_before_the_first_word_keeps_the_message(start):
    terminal = start()
    terminal.expect("You: ")
    terminal.type("ponder\n")
    terminal.expect("[hm]")
    terminal.interrupt()
    terminal.expect("Stopped.", "You: ")
    terminal.type("/history\n")
    terminal.expect("user: ponder", "interrupted")


def test_enter_sends_a_failed_message_again_and_edit_offers_its_text(start):
    terminal = start(Xterm)
    terminal.shows("You:")
    offer = "Your last message is not answered. Press Enter to send it again."
    terminal.type("crash\r")
    terminal.shows(offer, "You:")
    terminal.type("/edit\r")
    terminal.shows("You: /edit crash")
    terminal.type("ed\r")
    terminal.shows("Ada: re: crashed", "You:")
    terminal.type("flaky\r")
    terminal.shows(offer, "You:")
    terminal.type("\r")
    terminal.shows("Ada: re: flaky", "You:")


@pytest.mark.parametrize("end", ["\r", ""])
def test_a_paste_is_one_message_and_runs_no_command(start, end):
    terminal = start()
    terminal.expect("You: ")
    terminal.type(f"A poem:\r\r/quit\r  the end{end}")
    if not end:  # Its last line can still be edited.
        terminal.expect("the end")
        terminal.type("\r")
    terminal.expect("Ada: re: A poem:\r\n\r\n/quit\r\n  the end\r\n", "You: ")


def test_lines_typed_during_a_reply_are_taken_one_by_one(start):
    terminal = start()
    terminal.expect("You: ")
    terminal.type("hang\n")
    terminal.expect("Ada: Let me see")
    terminal.type("one\n/quit\n")
    terminal.interrupt()
    terminal.expect("Ada: re: one\r\n")
    assert terminal.process.wait(60) == 0


def test_a_timer_speaks_while_the_prompt_waits(start):
    terminal = start()
    terminal.expect("You: ")
    terminal.type("remind 0.5\n")
    terminal.expect("re: remind", "Ada: Time is up!", "You: ")
    terminal.type("/quit\n")
    assert terminal.process.wait(60) == 0


def test_a_timer_outlives_a_killed_chat(start):
    terminal = start()
    terminal.expect("You: ")
    terminal.type("remind 2\n")
    terminal.expect("re: remind", "You: ")
    terminal.process.kill()
    start().expect("Ada: Time is up!")


def test_a_message_can_be_edited_and_recalled_in_a_later_chat(start):
    terminal = start(Xterm)
    terminal.shows("You:")
    terminal.type("/helo\x1b[Dl\x01/\r")  # Left, "l", Ctrl-A, "/".
    terminal.shows("You: //hello", "Ada: re: /hello", "You:")
    terminal.type("\x04")
    assert terminal.process.wait(60) == 0
    terminal = start(Xterm)
    terminal.shows("Ada: re: /hello", "You:")
    terminal.type("\x1b[A")
    terminal.shows("You: //hello")


def test_a_marked_paste_waits_for_enter_and_alt_enter_adds_a_line(start):
    terminal = start(Xterm)
    terminal.shows("You:")
    terminal.type("\x1b[200~A poem:\r/quit\r\x1b[201~the\x1b\rend")
    terminal.shows("You: A poem:", "/quit", "the", "end")
    terminal.type("\r")
    terminal.shows("Ada: re: A poem:", "/quit", "the", "end", "You:")


def test_tab_completes_a_command_and_its_label(start):
    terminal = start(Xterm)
    terminal.shows("You:")
    terminal.type("/bl")
    terminal.shows("You: /bl", "/blocks Show the blocks, or one of them")
    terminal.type("\t p")
    terminal.shows("You: /blocks p", "persona")
    terminal.type("\t\r")
    terminal.shows("I am Ada.", "You:")


def test_speech_appears_above_a_half_typed_message(start, tmp_path):
    terminal = start(Xterm)
    terminal.shows("You:")
    terminal.type("I was say")
    terminal.shows("You: I was say")
    elsewhere = [*CHAT, tmp_path / "chat.db"]
    subprocess.run(elsewhere, cwd=ROOT, input=b"hi", capture_output=True, check=True)
    terminal.shows("Ada: re: hi", "You: I was say")
    terminal.type("ing\r")
    terminal.shows("Ada: re: hi", "You: I was saying", "Ada: re: I was saying", "You:")


def test_bytes_that_are_not_text_do_not_end_the_chat(start):
    terminal = start(Xterm)
    terminal.shows("You:")
    terminal.type("caf\udce9!\r")
    terminal.shows("Ada: re: caf\ufffd!", "You:")


def test_it_ends_quietly_when_its_reader_has_gone():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*CHAT, ":memory:"], cwd=ROOT, **pipes) as process:
        process.stdout.close()
        assert process.communicate(b"one\ntwo\n", 60)[1] == b""
    assert process.returncode == 1
