"""`Turn`: what a process can read and do, apart from its memory."""

import itertools
import threading
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from typing import Any, Generic, NoReturn, overload

import anyio.from_thread
from anyio.lowlevel import checkpoint_if_cancelled
from typing_extensions import TypeVar

from soulmem.core.errors import UsageError
from soulmem.core.frozen import EMPTY, clean_text, new_id, thaw, utc
from soulmem.core.memory import Memory
from soulmem.core.outbox import LogEntry
from soulmem.core.setting import current_setting, use_setting
from soulmem.core.step.stream import Stream
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.config import SoulConfig
from soulmem.soul.perception import Perception
from soulmem.soul.process import ProcessFunction
from soulmem.soul.reply import BREAK, Action, Listener, Output, Piece
from soulmem.soul.run.draft import DraftBuilder
from soulmem.soul.run.interruption import Interruption
from soulmem.soul.run.time_note import time_note
from soulmem.store.confirmed_calls import CallRun
from soulmem.store.knowledge import KnowledgeBase
from soulmem.store.log import EventLog
from soulmem.store.mind import Mind, Timer
from soulmem.store.zones import zone_named
from soulmem.tools.context import ToolContext
from soulmem.tools.tool import Tools
from soulmem.tools.toolbox import StandIn

S = TypeVar("S", default=Any)
D = TypeVar("D", default=Any)
T = TypeVar("T")
V = TypeVar("V")


async def _never_run(call_id: str) -> None:
    return None


async def _needs_a_store(argument: object) -> NoReturn:
    raise UsageError("This turn runs without a store, so it cannot read or erase the past.")


@dataclass(frozen=True, slots=True)
class TurnIO:
    """What connects a run to the outside. `pending` returns the messages waiting behind it."""

    soul_id: str
    events: EventLog | None = None
    listener: Listener | None = None
    pending: Callable[[], Sequence[Perception]] = tuple
    soul_uid: str = ""
    find_run: Callable[[str], Awaitable[CallRun | None]] = _never_run
    """Looks a call up among those that were approved and started."""
    opening: Output = ()
    """What an approved call said and emitted, for the turn that follows it to deliver first."""
    interruption: Interruption = field(default_factory=Interruption)
    stand_in: StandIn | None = None
    """Answers calls in place of their tools. Only a replay has one."""

    read_records: Callable[[Collection[int]], Awaitable[list[Memory]]] = _needs_a_store
    forget: Callable[[str], Awaitable[object]] = _needs_a_store


@dataclass(frozen=True, slots=True)
class Transition:
    """Where a soul goes next. Make one with `turn.goto` or `turn.stay`."""

    memory: WorkingMemory
    process: str | None
    state: Any
    now: bool = False


class Turn(ToolContext[D], Generic[S, D]):
    """The handling of one perception. What is done through it is kept only if the turn commits.

    It is not part of the memory, so do not use it in a fork that may be discarded. Its type
    parameters are those of `state` and `deps`. A tool gets it through a parameter of this type.
    """

    perception: Perception
    """The input that this turn handles. Where messages were merged, it is the newest."""
    perceptions: tuple[Perception, ...]
    """All the input that this turn handles, oldest first. Only a merge makes it more than one."""
    state: S
    """The process's state. Change it in place, or return `turn.stay(memory, state=...)`."""
    data: dict[str, Any]
    """The soul's own JSON data, which all of its processes share."""
    process: str
    """The name of the process that the soul is in."""
    previous_process: str | None
    invocation_count: int
    """How many times the current process has run since the soul entered it."""
    config: SoulConfig
    """Internal. The blueprint's settings, with the model and clock of the open soul."""

    def __init__(
        self,
        config: SoulConfig,
        mind: Mind,
        perception: Perception,
        io: TurnIO,
        draft: DraftBuilder,
    ) -> None:
        self.config, self.perception, self.data = config, perception, thaw(mind.data)
        self._io, self._listener, self._draft = io, io.listener, draft
        self._timers = {timer.key: timer for timer in mind.timers}
        self._zone, self._earlier = mind.zone or config.zone, mind.memory.memories
        self.perceptions = (perception,)
        self._message_numbers = itertools.count()
        self._is_interruptible = False
        """Whether an interruption would cancel the running function, which saves a scope."""
        self._thread = threading.get_ident()

    @property
    def soul_id(self) -> str:
        """The id that the soul was opened with."""
        return self._io.soul_id

    @property
    def now(self) -> datetime:
        """The time by the soul's clock, which a test can replace."""
        return self.config.clock.now()

    @property
    def is_replay(self) -> bool:
        """Whether a stored turn is being run again, so that nothing outside should be changed."""
        return self._io.stand_in is not None

    @property
    def zone(self) -> tzinfo:
        """The soul's time zone, or else the blueprint's, or else UTC."""
        return zone_named(self._zone)

    @property
    def pending(self) -> tuple[Perception, ...]:
        """The messages that are waiting behind this one, as of now."""
        own = {perception.id for perception in self.perceptions}
        return tuple(waiting for waiting in self._io.pending() if waiting.id not in own)

    @property
    def events(self) -> EventLog:
        """The soul's event log, without this turn's events. Add to it with `log`."""
        if self._io.events is None:
            raise UsageError("This turn runs without a store, so it has no event log.")
        return self._io.events.for_turn(self._draft.log).in_zone(self.zone)

    @property
    def tools(self) -> Tools:
        """The blueprint's tools, to pass to `use_tools`."""
        return self.config.tools

    @property
    def knowledge(self) -> KnowledgeBase:
        """The knowledge base that the blueprint's souls share. A change to it is stored at once."""
        return KnowledgeBase(self.events, self.config.stored_as)

    @property
    def timers(self) -> tuple[Timer, ...]:
        """The timers that are set, soonest first."""
        return tuple(sorted(self._timers.values(), key=lambda timer: timer.due))

    @overload
    async def say(self, speech: Stream[V]) -> tuple[WorkingMemory, V]: ...
    @overload
    async def say(self, speech: str) -> None: ...
    async def say(self, speech: Stream[V] | str) -> tuple[WorkingMemory, V] | None:
        """Deliver a step's stream and return its result, or deliver fixed text.

        Fixed text is not added to the memory: use `memory.with_monologue(text)` for that.
        """
        if isinstance(speech, str):
            if text := clean_text(speech):
                await self._deliver(text, await self._begin_message())
                self._draft.said(text)
            return None
        if not isinstance(speech, Stream):
            raise UsageError(
                f"turn.say takes text or a stream, not {type(speech).__name__}. "
                "Write `await turn.say(external_dialog.stream(memory, ...))`."
            )
        message = None
        try:
            async with speech:
                # Without a listener no text is shown, so the step may still retry.
                if self._listener is not None:
                    async for text in speech:
                        message = await self._begin_message() if message is None else message
                        await self._deliver(text, message)
                result = await speech.result()
        except BaseException:
            self._keep_partial(message)
            raise
        self._draft.keep_records(result[0])
        if speech.text:
            self._draft.said(speech.text, truncated=any(r.incomplete for r in result[0][-1:]))
        return result

    def emit(self, action: str, data: Mapping[str, Any] = EMPTY) -> None:
        """Send the client something other than speech, such as `emit("mood", {"face": "glad"})`."""
        emitted = Action(action, data)
        self._draft.emitted(emitted)
        if self._listener is None:
            return
        if threading.get_ident() == self._thread:
            self._listener.emit(emitted)
        else:  # A sync tool runs in a thread, and a listener belongs to the event loop.
            anyio.from_thread.run_sync(self._listener.emit, emitted)

    def log(
        self,
        type: str,
        text: str = "",
        *,
        tags: Sequence[str] = (),
        data: Mapping[str, Any] = EMPTY,
    ) -> None:
        """Add an event to the log, with this turn's commit."""
        source = self._draft.soul_name
        self._draft.log(LogEntry(type, text, source=source, tags=tags, data=data))

    def schedule(
        self,
        process: ProcessFunction | str,
        *,
        after: timedelta | float | None = None,
        at: datetime | None = None,
        key: str | None = None,
        data: Mapping[str, Any] = EMPTY,
    ) -> str:
        """Run a process once, `after` a delay (or seconds) or `at` a time. Returns the timer's key.

        A timer with the same key is replaced. The process finds `data` on its perception.
        """
        if (after is None) == (at is None) or not isinstance(after, timedelta | int | float | None):
            raise UsageError("Give schedule either after=timedelta(...) or at=datetime(...).")
        try:
            span = after if isinstance(after, timedelta) else timedelta(seconds=after or 0)
            due = self.now + span
        except (OverflowError, ValueError) as error:
            raise UsageError(f"after={after!r} leads to no date. Give a shorter delay.") from error
        due = due if at is None else utc(at, "at")
        key = new_id(4) if key is None else clean_text(key, "A timer's key")
        name = self.config.registry.find_process(process).name
        self._timers[key] = Timer(key, name, due, data, new_id())
        return key

    def cancel(self, key: str) -> bool:
        """Remove a timer. Returns True if there was one with this key."""
        return self._timers.pop(key, None) is not None

    def goto(
        self,
        process: "Callable[[WorkingMemory, Turn[T]], object] | str",
        memory: WorkingMemory,
        *,
        state: T | None = None,
        now: bool = False,
    ) -> Transition:
        """Return this to switch process: from the next perception on, or `now` for this one."""
        target = self.config.registry.find_process(process)
        return Transition(memory, target.name, target.dump_state(state), now)

    def stay(self, memory: WorkingMemory, *, state: S | None = None) -> Transition:
        """Return this to stay in the current process, optionally with a new state."""
        return Transition(memory, None, state)

    async def _begin_message(self) -> int:
        if message := next(self._message_numbers):
            await self._deliver(BREAK, None)
        return message

    def _keep_partial(self, message: int | None) -> None:
        """Keep the part of a message that the client got, in case the process catches the error."""
        pieces = self._listener.delivered if self._listener and message is not None else ()
        if text := "".join(piece.text for piece in pieces if piece.message == message):
            self._draft.said(text, incomplete=True)

    async def _deliver(self, text: str, message: int | None) -> None:
        # An integrator runs to its end even if the turn is interrupted, but it is not heard.
        if self._listener is not None:
            interruption = self._io.interruption
            with nullcontext() if self._is_interruptible else interruption.scope():
                if interruption.requested:
                    await checkpoint_if_cancelled()
                await self._listener.say(Piece(text, message))


def telling_time(turn: Turn) -> AbstractContextManager[None]:
    """Add the local time, and how long the user was away, to the requests inside the block."""
    note = time_note(turn.now, turn.zone, turn._earlier)
    return use_setting(replace(current_setting(), time_note=note))
