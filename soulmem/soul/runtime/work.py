"""`next_work`: the rule for what a soul does next. Embedded souls, workers and clients share it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from soulmem.core.frozen import freeze_mapping
from soulmem.recall.forgetting import REMAKE
from soulmem.soul.config import SoulConfig
from soulmem.steps.compact import unsummarized
from soulmem.store.mind import Mind, Timer

STARVED_AFTER = 3
"""A subprocess that was put off this often goes on running beside new input."""
REPLY_WAITS_AFTER = 12
"""A reply waits for a subprocess once in this many times that it was put off."""

_FIRST_WAIT_SECONDS = 5
_MOST_DOUBLINGS = 10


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
class RunStarved:
    """Run this subprocess beside the soul's other work, because it was put off too often.

    The waits are the most seconds that the next reply, or closing the soul, waits for it. They
    double each time, so a slow subprocess finishes in the end, and a stuck one costs little.
    """

    name: str
    reply_wait: float
    close_wait: float


@dataclass(frozen=True, slots=True)
class WaitUntil:
    """Nothing is due before this time."""

    time: datetime


Work = FireTimer | RunPerception | RunSubprocess | RunStarved


def next_work(
    config: SoulConfig,
    mind: Mind,
    waiting: Sequence[str],
    now: datetime,
    *,
    subprocess_running: bool = False,
) -> Work | WaitUntil | None:
    """Return what is due, given the ids of the `waiting` perceptions. None means nothing at all."""
    due = [] if subprocess_running else _due_subprocesses(config, mind)
    if starved := [name for name in due if mind.put_off.get(name, 0) >= STARVED_AFTER]:
        name = max(starved, key=mind.put_off.__getitem__)
        rounds, rest = divmod(mind.put_off[name], REPLY_WAITS_AFTER)
        reply_wait = 0 if rest else _doubled(rounds - 1)
        return RunStarved(name, reply_wait, _doubled(mind.put_off[name] - STARVED_AFTER + 1))
    timer = min(mind.timers, key=lambda timer: timer.due, default=None)
    if timer and timer.due <= now:  # It is queued first, so that steady input cannot hold it back.
        return FireTimer(timer)
    if waiting:
        return RunPerception(waiting[0])
    if due:
        return RunSubprocess(due[0], timer.due if timer else None)
    return WaitUntil(timer.due) if timer else None


def times_put_off(config: SoulConfig, mind: Mind, ran: str | None) -> Mapping[str, int]:
    """Return `Mind.put_off` for the revision after this mind. `ran` names a subprocess that ran.

    Any other work puts off each subprocess that was due.
    """
    counts = {
        name: count
        for name in _due_subprocesses(config, mind)
        if name != ran and (count := mind.put_off.get(name, 0) + (ran is None))
    }
    return freeze_mapping(counts, "put_off")


def _due_subprocesses(config: SoulConfig, mind: Mind) -> list[str]:
    # A summary that forgetting left unfinished gets one try after each turn.
    must_remake = mind.reflected.get(REMAKE) != mind.turns and unsummarized(mind.memory)
    return ([REMAKE] if must_remake else []) + [
        name
        for name, process in config.registry.subprocesses.items()
        if mind.turns // process.every > mind.reflected.get(name, 0) // process.every
    ]


def _doubled(times: int) -> float:
    return _FIRST_WAIT_SECONDS * 2.0 ** min(times, _MOST_DOUBLINGS)
