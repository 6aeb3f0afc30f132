"""One run of `soulmem chat`.

The soul runs on an event loop in a second thread. The main thread waits for input, so Ctrl-C is
an ordinary `KeyboardInterrupt` there.
"""

import time
import traceback
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from pathlib import Path

import anyio
import typer
from anyio.from_thread import BlockingPortal

from soulmem.cli.chat.keyboard import Keyboard
from soulmem.cli.chat.slash import SlashCommands, SlashCompleter
from soulmem.cli.chat.transcript import Transcript
from soulmem.cli.files.persona import set_name, set_persona
from soulmem.cli.options import DEFAULT_SOUL
from soulmem.cli.output.terminal import counted, note, show_error
from soulmem.cli.output.views import event_text
from soulmem.core.errors import SoulmemError, UsageError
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

    def __init__(
        self,
        blueprint: Blueprint,
        soul_id: str | None,
        name: str | None,
        persona: str | None,
        thoughts: bool,
    ) -> None:
        self.keyboard = Keyboard()
        self.transcript = Transcript(self.keyboard, thoughts)
        self.failed = False
        self._blueprint, self._soul_id = blueprint, soul_id
        self._name, self._persona = name, persona

    @asynccontextmanager
    async def open(self, store: Store, model: Model | str, git: Path | None) -> AsyncIterator[None]:
        """Open the soul, and print what it says by itself until the block ends."""
        id = await self._pick_soul(store)
        # Read before opening the soul, which runs the timers and turns that the last chat left.
        past = await store.event_log(id).list(limit=1, newest=True)
        last_seen = past[0].id if past else 0
        async with (
            self._blueprint.open(id, store=store, model=model, git=git) as self._soul,
            aclosing(Background()) as background,
        ):
            if self._name:
                await set_name(self._soul, self._name)
            if self._persona:
                await set_persona(self._soul, self._persona)
            self.transcript.begin(self._soul.memory.soul_name, last_seen)
            if self.keyboard.is_terminal:
                await self._welcome(last_seen)
            background.start(lambda: self.transcript.follow(self._soul))
            yield

    def run(self, portal: BlockingPortal) -> None:
        """Read and handle input until it ends. Call this on the main thread."""
        interrupted = 0.0
        while True:
            task = None
            try:
                portal.call(self._catch_up)
                line = self.keyboard.read()
                if line is None or line.lower() in ("/quit", "/exit"):
                    return
                task = portal.start_task_soon(self._handle, line)
                task.result()
            except KeyboardInterrupt:
                if time.monotonic() - interrupted < _DOUBLE_PRESS_SECONDS:
                    raise
                interrupted = time.monotonic()
                if task is not None:
                    task.cancel()
                else:
                    note("To leave, type /quit or press Ctrl-D.")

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
        sent = await earlier(types=[events.USER_MESSAGE], limit=_HISTORY_MESSAGES)
        history = ["/" * event.text.startswith("/") + event.text for event in sent]
        self.keyboard.start_editor(SlashCompleter(soul), history)

    async def _handle(self, line: str) -> None:
        """Send a message or run a command. An error is printed, and the chat goes on."""
        async with self.transcript.lock:
            try:
                if line.startswith("/") and not line.startswith("//"):
                    await SlashCommands(self._soul, self.transcript).run(line)
                elif line:
                    await self.transcript.show_reply(self._soul.stream(line.removeprefix("/")))
            except anyio.get_cancelled_exc_class():
                note("Stopped.")
                raise
            except typer.Exit:  # Standard output was closed.
                raise
            except SoulmemError as error:
                self.failed = True
                show_error(error)
            except Exception as error:  # A bug in the blueprint, whose author needs a traceback.
                self.failed = True
                note("".join(traceback.format_exception(error, limit=-3)).rstrip(), "red")

    async def _catch_up(self) -> None:
        """Print new events. From a pipe, first wait for subprocesses and for due timers."""
        if not self.keyboard.is_terminal:
            await self._soul.idle()
        async with self.transcript.lock:
            await self.transcript.show_new_events(self._soul)

    async def _pick_soul(self, store: Store) -> str:
        """Return the id to use. If another blueprint has the default id, use this one's name."""
        ours = self._blueprint.stored_as
        for id in [self._soul_id] if self._soul_id else [DEFAULT_SOUL, ours.lower()]:
            if (found := await store.describe_soul(id)) is None or found.blueprint in ("", ours):
                return id
            owner = found.blueprint
        raise UsageError(
            f"Soul {id!r} belongs to the blueprint {owner!r}. Name that blueprint, or pick another "
            f"soul with --soul. If you renamed it, give it stored_as={owner!r}."
        )
