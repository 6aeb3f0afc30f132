"""`next_work`: the rule for what a soul does next. Embedded souls, workers and clients share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from soulmem.soul.config import SoulConfig
from soulmem.store.mind import Mind, Timer


@dataclass(frozen=True, slots=True)
class FireTimer:
    """Add this timer's perception to the inbox, behind those that are waiting."""

    timer: Timer


@dataclass(frozen=True, slots=True)
class RunPerception:
    """Run the perception with this id, which is the oldest in the inbox."""

    id: str


@dataclass(frozen=True, slots=True)
class RunSubprocess:
    """Run this subprocess. It must give way to new input, and to the timer that is due `until`."""

    name: str
    until: datetime | None


@dataclass(frozen=True, slots=True)
class WaitUntil:
    """Nothing is due before this time."""

    time: datetime


Work = FireTimer | RunPerception | RunSubprocess


def next_work(
    config: SoulConfig, mind: Mind, waiting: Sequence[str], now: datetime
) -> Work | WaitUntil | None:
    """Return what is due, given the ids of the `waiting` perceptions. None means nothing at all."""
    timer = min(mind.timers, key=lambda timer: timer.due, default=None)
    if timer and timer.due <= now:  # It is queued first, so that steady input cannot hold it back.
        return FireTimer(timer)
    if waiting:
        return RunPerception(waiting[0])
    for name, process in config.registry.subprocesses.items():
        if mind.turns // process.every > mind.reflected.get(name, 0) // process.every:
            return RunSubprocess(name, timer.due if timer else None)
    return WaitUntil(timer.due) if timer else None
