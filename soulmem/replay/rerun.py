"""`Replayer`: runs one stored revision's work again, cut off from all that it could change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from soulmem.core.content import ToolCall
from soulmem.replay.calls import StoredResults, answered_calls
from soulmem.replay.judge import Judge
from soulmem.replay.outcome import draft_outcome, stored_outcome
from soulmem.replay.report import ReplayedTurn
from soulmem.replay.stored import Moment, Stored, moment_of, run_before
from soulmem.soul.config import SoulConfig
from soulmem.soul.perception import Perception
from soulmem.soul.run.draft import Draft
from soulmem.soul.run.processes import run_processes
from soulmem.soul.run.turn import TurnIO
from soulmem.soul.runtime.blueprint_sync import apply_blueprint
from soulmem.store.mind import Mind
from soulmem.store.past_log import PastLog
from soulmem.store.soul_store import SoulStore


@dataclass(frozen=True, slots=True)
class Rerun:
    """The draft of a run, and its calls that had no stored result."""

    draft: Draft
    unavailable: tuple[ToolCall, ...]


@dataclass(frozen=True, slots=True)
class Replayer:
    """Reads one soul, and never writes to it."""

    config: SoulConfig
    soul: SoulStore
    safe_tools: Collection[str]
    judge: Judge | None

    async def moment(self, stored: Stored) -> Moment:
        """Load the soul as it was around a revision."""
        return await self.soul.read(lambda tx: moment_of(tx, stored))

    async def run(
        self,
        stored: Stored,
        at: Moment,
        mind: Mind,
        inputs: Sequence[Perception],
        hidden_events: Collection[int] = (),
    ) -> Rerun:
        """Run perceptions on a mind, with the time, log and tool results of a stored revision."""
        soul, clock, number = self.soul, _StoppedClock(at.started), stored.row.number
        answered = await answered_calls(soul.store, soul.id, stored.revision, at)
        results = StoredResults(answered, self.safe_tools)
        io = TurnIO(
            soul.id,
            PastLog(soul.store.event_log(soul.id), at.last_event, clock, hidden_events),
            pending=lambda: stored.waiting,
            soul_uid=soul.head.uid,
            find_run=lambda id: soul.read(lambda tx: run_before(tx, id, number)),
            stand_in=results.answer,
        )
        draft = await run_processes(
            replace(self.config, clock=clock),
            apply_blueprint(self.config, mind),
            inputs[0],
            io,
            repeat=stored.row.detail.get("again", False),
            merged=tuple(inputs[1:]),
        )
        if draft.error is not None and not isinstance(draft.error, Exception):
            raise draft.error  # The replay was cancelled.
        return Rerun(draft, tuple(results.unavailable))

    async def compare(self, stored: Stored, at: Moment, rerun: Rerun) -> ReplayedTurn:
        """Put a run beside the stored turn, and ask the judge if there is one."""
        outcomes = stored_outcome(stored, at), draft_outcome(rerun.draft)
        turn = ReplayedTurn(
            stored.row.number, at.started, stored.inputs, *outcomes, rerun.unavailable
        )
        return await self.judge.judged(turn, at.heard) if self.judge else turn


class _StoppedClock:
    """Shows one time. Waiting for a later one moves it there at once."""

    def __init__(self, time: datetime) -> None:
        self._time = time

    def now(self) -> datetime:
        return self._time

    async def sleep_until(self, when: datetime) -> None:
        self._time = max(self._time, when)
