"""`run_processes`: runs a blueprint's functions on one perception, without a store."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import Context
from dataclasses import replace

import anyio
from anyio.lowlevel import checkpoint_if_cancelled

from soulmem.core.errors import StepLimitError, UsageError
from soulmem.core.frozen import clean_text, freeze_mapping
from soulmem.core.observe import observe_turn
from soulmem.core.outbox import LogEntry
from soulmem.core.setting import Setting, current_setting, use_setting
from soulmem.core.working_memory import (
    WorkingMemory,
    dropped_records,
    track_dropped,
    without_outbox,
)
from soulmem.lore.layout import Layout
from soulmem.soul.config import SoulConfig
from soulmem.soul.errors import TurnTimeoutError
from soulmem.soul.perception import Perception, timer_of
from soulmem.soul.process import Process
from soulmem.soul.reply import Action
from soulmem.soul.run.audit import success_note
from soulmem.soul.run.draft import Draft, DraftBuilder
from soulmem.soul.run.entries import find_redaction, heard_entry
from soulmem.soul.run.forgetting import REMAKING
from soulmem.soul.run.interruption import Unreturned
from soulmem.soul.run.tools import TurnHost, with_waiting
from soulmem.soul.run.turn import Transition, Turn, TurnIO, telling_time
from soulmem.store.mind import Mind
from soulmem.tools.host import hosting


async def run_processes(
    config: SoulConfig,
    mind: Mind,
    perception: Perception,
    io: TurnIO,
    *,
    repeat: bool = False,
    merged: tuple[Perception, ...] = (),
    only: Process | None = None,
) -> Draft:
    """Run the integrator and the process for a message, or else a timer, job or subprocess.

    This never raises. A failure is the draft's `error`, and so is a cancellation, which the
    caller must raise again. With `repeat`, the mind already holds the message. The `merged`
    messages are integrated after it, and the process runs once for them all. With `only`, that
    function is run in the place of the blueprint's.
    """
    run = _Run(config, mind, perception, io, repeat, merged)
    try:
        with (
            _time_limit(config.timeout) as scope,
            observe_turn(run.builder.trace),
            use_setting(Setting(stamp=run.builder.stamp)),
            hosting(run.host),
        ):
            await run.complete(only)
        if scope.cancelled_caught:
            raise TurnTimeoutError(
                f"The turn did not end within {config.timeout:g} s. "
                "Raise Blueprint(timeout=), or do less in one turn."
            )
        return run.draft(None)
    except BaseException as error:
        return run.draft(error)


def mark_done(mind: Mind, perception: Perception) -> Mind:
    """Return a mind in which this perception's timer or subprocess is no longer due."""
    if perception.kind == "subprocess":
        reflected = {**mind.reflected, perception.action or "": mind.turns}
        return replace(mind, reflected=freeze_mapping(reflected, "reflected"))
    if timer := timer_of(perception, mind):
        return replace(mind, timers=tuple(other for other in mind.timers if other is not timer))
    return mind


@contextmanager
def _time_limit(seconds: float | None) -> Iterator[anyio.CancelScope]:
    """Cancel the block after `seconds`, as `anyio.move_on_after` does.

    asyncio keeps a cancelled timer until its time comes, along with the context variables under
    which it was set. A turn's variables lead to the whole mind, so this timer is set under none.
    """
    with anyio.CancelScope() as scope:
        if seconds is not None:
            Context().run(setattr, scope, "deadline", anyio.current_time() + seconds)
        yield scope


async def _result(returned: object) -> object:
    return await returned if inspect.isawaitable(returned) else returned


class _Run:
    """One call of `run_processes`. `_mind` advances as each function returns."""

    def __init__(
        self,
        config: SoulConfig,
        mind: Mind,
        perception: Perception,
        io: TurnIO,
        repeat: bool,
        merged: tuple[Perception, ...],
    ) -> None:
        self.builder = DraftBuilder(mind.memory, config.clock.now)
        self._config, self._registry = config, config.registry
        self._start, self._perception, self._io, self._repeat = mind, perception, io, repeat
        memory = track_dropped(mind.memory.with_model(config.model))
        self._mind = replace(mark_done(mind, perception), memory=memory)
        self._turn: Turn = Turn(config, self._mind, perception, io, self.builder)
        self._turn.perceptions = self._perceptions = (perception, *merged)
        self.host = TurnHost(self._turn, io, mind.calls, self._keep_call)
        self._unreturned, self._interrupted = Unreturned(self._mind, 0), False
        self._integrated: WorkingMemory | None = None
        self._heard: tuple[LogEntry, ...] = ()
        self._process: str | None = None

    async def complete(self, only: Process | None) -> None:
        self._turn.deps = await self._config.deps(self._io.soul_id)
        # An integrator is never interrupted, because only it can say how a message is remembered.
        is_message = self._perception.kind in ("message", "heard")
        if not is_message or await self._integrate():
            self._turn._is_interruptible = True
            with self._io.interruption.scope() as scope:
                await self._run_processes(only)
            self._interrupted = scope.cancelled_caught
        if self._interrupted:
            if self._io.listener is not None:
                self.builder.cut_speech(self._io.listener.messages())
            self._mind = self._unreturned.mind(self.builder.speech)
            self.builder.keep_records(self._mind.memory)
        else:
            data = freeze_mapping(self._turn.data, "turn.data")
            self._mind = replace(self._mind, data=data, timers=self._turn.timers)
        calls = with_waiting(self._mind.calls, self._mind.memory.outbox, self._turn.now)
        self._mind = replace(self._mind, calls=calls)

    async def _run_processes(self, only: Process | None) -> None:
        self._start_function()
        await checkpoint_if_cancelled()
        if self._perception.kind == "decision":
            await self._deliver_opening()
        goes_on = self._perception.kind in ("message", "decision")
        goes_on = goes_on or await self._run_background_process(only)
        for _ in range(self._config.max_hops + 1):
            goes_on = goes_on and await self._run_current_process()
        if goes_on:
            raise StepLimitError(
                f"One perception made over {self._config.max_hops} transitions with now=True, "
                f'the last to "{self._mind.process}". Break the cycle, or raise max_hops.',
                self._mind.memory,
            )

    def _start_function(self) -> None:
        """Make the present mind the one that an interruption falls back to."""
        self._unreturned = Unreturned(self._mind, len(self.builder.speech))
        if self._process or self._registry.integrator:  # Otherwise nothing has used the turn yet.
            self._unreturned.keep_data(self._turn.data, self._turn.timers)

    def _keep_call(self, memory: WorkingMemory) -> None:
        self._unreturned.keep_calls(memory, len(self.builder.speech))
        self._unreturned.keep_data(self._turn.data, self._turn.timers)

    def draft(self, error: BaseException | None) -> Draft:
        memory, listener = self._mind.memory, self._io.listener
        return Draft(
            self._perception,
            self._start,
            replace(self._mind, memory=track_dropped(without_outbox(memory), on=False)),
            self._repeat,
            self._integrated,
            self._heard,
            tuple(self.builder.output),
            () if error else (*self.builder.entries(), *memory.outbox),
            tuple(self.builder.steps),
            self._process,
            error,
            listener.messages() if error and listener else (),
            self._perceptions[1:],
            interrupted=self._interrupted,
        )

    # The methods that return a bool say whether the current process is to run next.

    async def _integrate(self) -> bool:
        before, to_answer = self._mind.memory, []
        for perception in self._perceptions:
            if (entry := await self._add_to_memory(perception)) is None:
                continue
            if perception is not self._perception:
                self.builder.log(entry)
            elif self._repeat:
                self._integrated = self._mind.memory.replace(before)
                self._mind = replace(self._mind, memory=self._integrated)
            else:
                self._integrated, self._heard = self._mind.memory, (entry,)
            to_answer += [perception] if perception.kind == "message" else []
        if to_answer:
            self._turn.perception = to_answer[-1]
            self._mind = replace(self._mind, turns=self._mind.turns + len(to_answer))
        return bool(to_answer)

    async def _add_to_memory(self, perception: Perception) -> LogEntry | None:
        """Run the integrator. Return the entry to log, or None if it dropped the perception."""
        before, self._turn.perception = self._mind.memory, perception
        if (integrator := self._registry.integrator) is None:
            record = perception.to_memory(show_data=self._config.show_data)
            self._follow(Transition(before.with_memory(record), None, None))
            return heard_entry(perception)
        if (returned := await self._call(integrator, self._state_copy())) is None:
            return None
        self._follow(self._transition(integrator, returned))
        return heard_entry(perception, find_redaction(perception, before, self._mind.memory))

    async def _deliver_opening(self) -> None:
        for item in self._io.opening:
            if isinstance(item, Action):
                self._turn.emit(item.name, item.data)
            else:
                await self._turn.say(item)

    async def _run_background_process(self, only: Process | None) -> bool:
        perception, name = self._perception, self._perception.action or ""
        if only is not None:
            process = only
        elif perception.kind == "subprocess":
            process = REMAKING if name == REMAKING.name else self._registry.subprocesses[name]
        elif perception.kind == "job":
            process = Process(name, self._registry.find_job(name).function)
        elif timer := timer_of(perception, self._start):
            process = self._registry.find_process(timer.process)
        else:
            return False  # A turn that was ahead in the inbox cancelled or replaced the timer.
        self._process = process.name
        state = self._state_copy(process if process.state_type else None)
        transition = self._transition(process, await self._call(process, state))
        if perception.kind == "job":
            note = success_note(perception, self._mind.memory, transition.memory)
            transition = replace(transition, memory=transition.memory.with_log_entry(note))
        return self._follow(transition)

    async def _run_current_process(self) -> bool:
        process = self._registry.current_process(self._mind.process)
        self._process = process.name
        self._mind = replace(self._mind, process=process.name)
        returned = await self._call(process, process.load_state(self._mind.state))
        transition = self._transition(process, returned)
        if transition.process is None:
            state = self._turn.state if transition.state is None else transition.state
            count = self._mind.invocation_count + 1
            self._mind = replace(
                self._mind, state=process.dump_state(state), invocation_count=count
            )
        return self._follow(transition)

    def _state_copy(self, process: Process | None = None) -> object:
        """Return a copy of the current process's state, or the default state of another process."""
        with suppress(UsageError):  # An integrator must be able to lead a soul out of a bad state.
            current = self._registry.current_process(self._mind.process)
            process = process or current
            return process.load_state(self._mind.state if process is current else None)
        return None

    async def _call(self, process: Process, state: object) -> object:
        turn, mind = self._turn, self._mind
        turn.state, turn.invocation_count = state, mind.invocation_count
        turn.process = mind.process or self._registry.current_process(None).name
        turn.previous_process = mind.previous_process
        given = self._config.instructions
        text = given if isinstance(given, str) else await _result(given(turn)) or ""
        setting = replace(current_setting(), instructions=clean_text(text, "instructions").strip())
        if books := self._config.lore:
            layout = await Layout.of(books, mind.memory, self._config.context_tokens)
            setting = replace(setting, with_lore=layout.for_request)
        with (
            use_setting(setting),
            telling_time(turn) if mind.zone or self._config.zone else nullcontext(),
        ):
            return await _result(process.function(mind.memory, turn))

    def _transition(self, process: Process, returned: object) -> Transition:
        """Check what a function returned, and express it as a transition."""
        memory = returned.memory if isinstance(returned, Transition) else returned
        if not isinstance(memory, WorkingMemory):
            raise UsageError(
                f'"{process.name}" returned {type(memory).__name__} in place of a memory. Return '
                "the WorkingMemory or turn.goto(process, memory). A step gives (memory, value)."
            )
        if dropped_records(memory) is None:  # It was not derived from the memory that we passed.
            given = self._mind.memory
            memory = memory.with_blocks(memory.blocks or given.blocks)
            memory = track_dropped(memory.with_model(memory.model or given.model))
        self.builder.keep_records(memory)
        if isinstance(returned, Transition):
            return replace(returned, memory=memory)
        return Transition(memory, None, None)

    def _follow(self, transition: Transition) -> bool:
        self._mind = replace(self._mind, memory=transition.memory)
        if transition.process is not None:
            self._mind = replace(
                self._mind,
                process=transition.process,
                previous_process=self._mind.process,
                state=transition.state,
                invocation_count=0,
            )
        if transition.now:
            self._start_function()
        return transition.now
