"""`soulmem chat` as a process of its own, on a pseudo-terminal or between pipes."""

import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pty = pytest.importorskip("pty")
pytestmark = pytest.mark.slow

CHAT = [sys.executable, "-m", "soulmem", "chat", "tests.cli.souls:ada", "--store"]
ROOT = Path(__file__).parents[2]


class Terminal:
    def __init__(self, store):
        self._screen, child = pty.openpty()
        self.process = subprocess.Popen(
            [*CHAT, store],
            stdin=child,
            stdout=child,
            stderr=child,
            cwd=ROOT,
            env={**os.environ, "TERM": "dumb"},
            # A test run that was started in the background hands down an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(child)
        self._unread = b""

    def type(self, keys):
        os.write(self._screen, keys.encode())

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


@pytest.fixture
def start(tmp_path):
    started = []
    yield lambda: started.append(Terminal(tmp_path / "chat.db")) or started[-1]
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


def test_it_ends_quietly_when_its_reader_has_gone():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*CHAT, ":memory:"], cwd=ROOT, **pipes) as process:
        process.stdout.close()
        assert process.communicate(b"one\ntwo\n", 60)[1] == b""
    assert process.returncode == 1
