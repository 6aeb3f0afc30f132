"""One run of `soulmem chat`.

The soul runs on an event loop in a second thread. The main thread waits for input, so Ctrl-C is
an ordinary `KeyboardInterrupt` there.
"""

import time
import traceback
from collections.abc import AsyncIterator
from concurrent.futures import CancelledError, Future
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import anyio
import typer
from anyio.from_thread import BlockingPortal

from soulmem.cli.chat.keyboard import Keyboard
from soulmem.cli.chat.sent import lost_message
from soulmem.cli.chat.slash import SlashCommands, SlashCompleter
from soulmem.cli.chat.transcript import Transcript
from soulmem.cli.files.persona import set_name, set_persona
from soulmem.cli.output.terminal import counted, note, show_error
from soulmem.cli.output.views import event_text
from soulmem.cli.stores import pick_soul
from soulmem.core.errors import SoulmemError, StoreError
from soulmem.core.model import Model
from soulmem.soul import Blueprint, Soul
from soulmem.store import Store, events
from soulmem.store.background import Background

_RECAP_EVENTS = 4
_HISTORY_MESSAGES = 100
_DOUBLE_PRESS_SECONDS = 0.5


class Session:
    """Passes input to a soul and prints its answers. `failed` is True after any error."""

    _soul: Soul
    _commands: SlashCommands

    def __init__(
        self,
        blueprint: Blueprint,
        soul_id: str | None,
        name: str | None,
        persona: str | None,
        thoughts: bool,
        zone: str | None,
    ) -> None:
        self.keyboard = Keyboard()
        self.transcript = Transcript(self.keyboard, thoughts)
        self.failed = False
        self._blueprint, self._soul_id = blueprint, soul_id
        self._name, self._persona, self._zone = name, persona, zone

    @asynccontextmanager
    async def open(self, store: Store, model: Model | str, git: Path | None) -> AsyncIterator[None]:
        """Open the soul, and print what it says by itself until the block ends."""
        id = await pick_soul(store, self._blueprint, self._soul_id)
        # Read before opening the soul, which runs the timers and turns that the last chat left.
        past = await store.event_log(id).list(limit=1, newest=True)
        last_seen = past[0].id if past else 0
        async with (
            self._blueprint.open(id, store=store, model=model, git=git) as self._soul,
            aclosing(Background()) as background,
        ):
            if self._blueprint.past and not past:  # What a new soul has just been given is no news.
                last_seen = await self._soul.events.count()
            if self._name:
                await set_name(self._soul, self._name)
            if self._persona:
                await set_persona(self._soul, self._persona)
            if self._zone:
                await self._soul.set_zone(self._zone)
            self.transcript.begin(self._soul.memory.soul_name, last_seen)
            self._commands = SlashCommands(self._soul, self.transcript, self.keyboard)
            if self.keyboard.is_terminal:
                await self._welcome(last_seen)
            background.start(lambda: self.transcript.follow(self._soul))
            yield

    def run(self, portal: BlockingPortal) -> None:
        """Read and handle input until it ends. Call this on the main thread."""
        task: Future[None] | None = None
        last_press, is_stopping = 0.0, False
        while True:
            try:
                if task is None:
                    portal.call(self._catch_up)
                    line = self.keyboard.read()
                    if line is None or line.lower() in ("/quit", "/exit"):
                        return
                    task, is_stopping = portal.start_task_soon(self._handle, line), False
                with suppress(CancelledError):
                    task.result()
                task = None
            except KeyboardInterrupt:
                if time.monotonic() - last_press < _DOUBLE_PRESS_SECONDS:
                    raise
                last_press = time.monotonic()
                if task is None:
                    note("To leave, type /quit or press Ctrl-D.")
                elif self.transcript.is_replying and not is_stopping:
                    is_stopping = True
                    portal.start_task_soon(self._interrupt, task)
                else:
                    task.cancel()

    async def _interrupt(self, task: Future[None]) -> None:
        """Interrupt the turn, which keeps what it has done. If it has not begun, cancel it."""
        if not await self._soul.interrupt() and self.transcript.is_replying:
            task.cancel()

    async def _welcome(self, last_seen: int) -> None:
        """Show where the last chat stopped, and give the line editor the earlier messages."""
        soul, name = self._soul, self._soul.memory.soul_name
        note(f"{name}, soul {soul.id!r} ({soul.store.location}). Type /help for the commands.")
        earlier = partial(soul.events.list, before=last_seen + 1, newest=True)
        for event in await earlier(types=events.SAID, limit=_RECAP_EVENTS):
            from_user = event.type in (events.USER_MESSAGE, events.USER_ACTION)
            note(f"{'You' if from_user else event.source}: {event_text(event)}")
        if waiting := await soul.proposals():
            note(f"{counted(len(waiting), 'proposal')} waiting: see /proposals.")
        if calls := soul.mind.calls:
            note(f"{counted(len(calls), 'tool call')} waiting: see /proposals.")
        if lost := await lost_message(soul):
            note(f"You: {lost.text}")
        await self._commands.offer_retry()
        sent = await earlier(types=[events.USER_MESSAGE], limit=_HISTORY_MESSAGES)
        history = ["/" * event.text.startswith("/") + event.text for event in sent]
        self.keyboard.start_editor(SlashCompleter(soul), history)

    async def _handle(self, line: str) -> None:
        """Handle a line, and then offer to send again what has failed."""
        commands = self._commands
        if not line and commands.is_retry_offered and self.keyboard.is_terminal:
            line = "/retry"
        async with self.transcript.lock:
            succeeded = await self._run_line(line)
            self.failed |= not succeeded
            if commands.is_retry_offered or not succeeded:
                with suppress(StoreError):  # The line has met the same error, and printed it.
                    await commands.offer_retry()

    async def _run_line(self, line: str) -> bool:
        """Send a message or run a command. Print any error, and return True if there was none."""
        try:
            if line.startswith("/") and not line.startswith("//"):
                await self._commands.run(line)
            elif line:
                await self.transcript.show_reply(self._soul.stream(line.removeprefix("/")))
        except anyio.get_cancelled_exc_class():
            note("Stopped.")
            raise
        except typer.Exit:  # Standard output was closed.
            raise
        except SoulmemError as error:
            show_error(error)
        except Exception as error:  # A bug in the blueprint, whose author needs a traceback.
            note("".join(traceback.format_exception(error, limit=-3)).rstrip(), "red")
        else:
            return True
        return False

    async def _catch_up(self) -> None:
        """Print new events. From a pipe, first wait for subprocesses and for due timers."""
        if not self.keyboard.is_terminal:
            await self._soul.idle()
        async with self.transcript.lock:
            await self.transcript.show_new_events(self._soul)
