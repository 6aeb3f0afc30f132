"""`Session`: the soul's side of `soulmem chat`. Its methods run on the event loop."""

import traceback
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import anyio
import typer

from soulmem.cli.chat.keyboard import Keyboard
from soulmem.cli.chat.slash import SlashCommands
from soulmem.cli.chat.transcript import Transcript
from soulmem.cli.files.persona import give_name, give_persona
from soulmem.cli.options import DEFAULT_SOUL
from soulmem.cli.output.terminal import complain, counted, note
from soulmem.cli.output.views import words_of
from soulmem.core.errors import SoulmemError, UsageError
from soulmem.core.model import Model
from soulmem.soul import Blueprint, Soul
from soulmem.store import Store, events
from soulmem.store.background import Background

_RECAP = 4


class Session:
    """One chat. `failed` is set by any error."""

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
        """Open the soul, say where the chat stands, and print its news for as long as it lasts."""
        id = await self._pick_soul(store)
        log = store.event_log(id)
        recap = await log.list(types=events.SAID, limit=_RECAP, newest=True)
        # Read before opening, which runs the timers and turns that the last chat left.
        past = await log.list(limit=1, newest=True)
        async with (
            self._blueprint.open(id, store=store, model=model, git=git) as self._soul,
            aclosing(Background()) as background,
        ):
            if self._name:
                await give_name(self._soul, self._name)
            if self._persona:
                await give_persona(self._soul, self._persona)
            name = self._soul.memory.soul_name
            self.transcript.begin(name, past)
            if self.keyboard.is_person:
                where = store._engine.database.location
                note(f"{name}, soul {id!r} ({where}). Type /help for the commands.")
                for event in recap:
                    heard = event.type in (events.USER_MESSAGE, events.USER_ACTION)
                    note(f"{'You' if heard else event.source}: {words_of(event)}")
                if waiting := await self._soul.proposals():
                    note(f"{counted(len(waiting), 'proposal')} waiting: see /proposals.")
            background.start(lambda: self.transcript.follow(self._soul))
            yield

    async def handle(self, line: str) -> None:
        """Send a message or run a command. An error is printed, and the chat goes on."""
        async with self.transcript.turn:
            try:
                if line.startswith("/") and not line.startswith("//"):
                    await SlashCommands(self._soul, self.transcript).run(line)
                elif line:
                    await self.transcript.show_reply(self._soul.stream(line.removeprefix("/")))
            except anyio.get_cancelled_exc_class():
                note("Stopped.")
                raise
            except typer.Exit:  # Nobody reads the output any more.
                raise
            except SoulmemError as error:
                self.failed = True
                complain(error)
            except Exception as error:  # From the blueprint's code, whose author needs the place.
                self.failed = True
                note("".join(traceback.format_exception(error, limit=-3)).rstrip(), "red")

    async def settle(self) -> None:
        """Finish the last line's output. A script also waits for subprocesses and due timers."""
        if not self.keyboard.is_person:
            await self._soul.idle()
        async with self.transcript.turn:
            await self.transcript.show_news(self._soul)

    async def _pick_soul(self, store: Store) -> str:
        """The wanted soul. Where the default one is another blueprint's, this one gets its own."""
        ours = self._blueprint.stored_as
        for id in [self._soul_id] if self._soul_id else [DEFAULT_SOUL, ours.lower()]:
            if (found := await store.describe_soul(id)) is None or found.blueprint in ("", ours):
                return id
            owner = found.blueprint
        raise UsageError(
            f"Soul {id!r} belongs to the blueprint {owner!r}. Name that blueprint, or pick another "
            f"soul with --soul. If you renamed it, give it stored_as={owner!r}."
        )
