"""Runs a blueprint's functions on one perception: a mind in, a mind out, and nothing stored."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace

import anyio

from soulmem.core.errors import StepLimitError, UsageError
from soulmem.core.frozen import freeze_mapping
from soulmem.core.observe import observe
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.errors import TurnTimeoutError
from soulmem.soul.perception import Perception
from soulmem.soul.process import Process
from soulmem.soul.reply import Listener
from soulmem.soul.run.turn import Transition, Turn
from soulmem.soul.seat import Seat
from soulmem.store.mind import Mind

# The souls whose code is running, by task and uid. Another task, even one that this code starts,
# may well be able to wait for the turn's end.
_inside: ContextVar[tuple[tuple[int, str], ...]] = ContextVar("inside", default=())


def check_outside(seat: Seat) -> None:
    """Refuse to wait for a soul from within its own turn, which would never end."""
    if (anyio.get_current_task().id, seat.head.uid) in _inside.get():
        raise UsageError(
            f"A process of soul {seat.soul_id!r} cannot wait for that soul, which is waiting for "
            "it. Use turn.goto(..., now=True) or turn.schedule(..., after=0) to go on."
        )


@contextmanager
def _as_inside(seat: Seat) -> Iterator[None]:
    token = _inside.set((*_inside.get(), (anyio.get_current_task().id, seat.head.uid)))
    try:
        yield
    finally:
        _inside.reset(token)


class Thinking:
    """One run. Afterwards `mind` is the result, and `journal` what happened on the way."""

    def __init__(
        self,
        seat: Seat,
        mind: Mind,
        perception: Perception,
        listener: Listener | None = None,
        pending: Callable[[], Sequence[Perception]] = tuple,
    ) -> None:
        self.mind = replace(mind, memory=mind.memory.with_model(seat.model))
        self.integrated: WorkingMemory | None = None
        """The memory with the perception added, unless the integrator dropped it."""
        self.last_process: str | None = None
        self._seat = seat
        self._blueprint = seat.blueprint
        self._turn: Turn = Turn(seat, mind, perception, listener, pending)
        self.journal = self._turn._journal

    async def run(self, aside: Process | None = None, *, heard_before: bool = False) -> None:
        """Take a client's perception, or run a timer, job or subprocess `aside`."""
        limit = self._blueprint.timeout
        with (
            anyio.move_on_after(limit) as scope,
            observe(self.journal.trace),
            _as_inside(self._seat),
        ):
            goes_on = await (self._run_aside(aside) if aside else self._integrate(heard_before))
            for _ in range(self._blueprint.max_hops + 1):
                if goes_on:
                    goes_on = await self._run_process()
        if scope.cancelled_caught:
            raise TurnTimeoutError(
                f"The turn did not end within {limit:g} s. Raise Blueprint(timeout=), or do less."
            )
        if goes_on:
            raise StepLimitError(
                f"One perception made over {self._blueprint.max_hops} transitions with now=True, "
                f'the last to "{self.mind.process}". Break the cycle, or raise max_hops.',
                self.mind.memory,
            )
        data = freeze_mapping(self._turn.data, "turn.data")
        self.mind = replace(self.mind, data=data, timers=self._turn.timers)

    async def _integrate(self, heard_before: bool) -> bool:
        before = self.mind.memory
        if (integrator := self._blueprint._integrator) is None:
            self._follow(
                Transition(before.with_memory(self._turn.perception.to_memory()), None, None)
            )
        elif transition := await self._call(integrator, self._glimpse(), may_drop=True):
            self._follow(transition)
        else:
            return False
        memory = self.mind.memory.replace(before) if heard_before else self.mind.memory
        self.mind = replace(self.mind, memory=memory, turns=self.mind.turns + 1)
        self.integrated = memory
        return True

    async def _run_aside(self, process: Process) -> bool:
        self.last_process = process.name
        state = self._glimpse(process if process.state_type else None)
        transition = await self._call(process, state)
        return transition is not None and self._follow(transition)

    async def _run_process(self) -> bool:
        process = self._blueprint._current_process(self.mind.process)
        self.last_process = process.name
        self.mind = replace(self.mind, process=process.name)
        transition = await self._call(process, process.load_state(self.mind.state))
        if transition is not None and transition.process is None:
            state = self._turn.state if transition.state is None else transition.state
            count = self.mind.invocation_count + 1
            self.mind = replace(self.mind, state=process.dump_state(state), invocation_count=count)
        return transition is not None and self._follow(transition)

    def _glimpse(self, process: Process | None = None) -> object:
        """A copy of the soul's state, or the defaults of another process. Changes are not kept."""
        with suppress(UsageError):  # An integrator must be able to lead a soul out of a bad state.
            current = self._blueprint._current_process(self.mind.process)
            process = process or current
            return process.load_state(self.mind.state if process is current else None)
        return None

    async def _call(
        self, process: Process, state: object, *, may_drop: bool = False
    ) -> Transition | None:
        turn, mind = self._turn, self.mind
        turn.state, turn.invocation_count = state, mind.invocation_count
        turn.process = mind.process or self._blueprint._current_process(None).name
        turn.previous_process = mind.previous_process
        returned: object = process.function(mind.memory, turn)
        if inspect.isawaitable(returned):
            returned = await returned
        if returned is None and may_drop:
            return None
        transition = returned if isinstance(returned, Transition) else None
        memory = transition.memory if transition else returned
        if not isinstance(memory, WorkingMemory):
            raise UsageError(
                f'"{process.name}" returned {type(memory).__name__} in place of a memory. Return '
                "the WorkingMemory or turn.goto(process, memory). A step gives (memory, value)."
            )
        return transition or Transition(memory, None, None)

    def _follow(self, transition: Transition) -> bool:
        """Take a transition, and say whether its process is to run now."""
        self.mind = replace(self.mind, memory=transition.memory)
        if transition.process is not None:
            self.mind = replace(
                self.mind,
                process=transition.process,
                previous_process=self.mind.process,
                state=transition.state,
                invocation_count=0,
            )
        return transition.now
