"""The note that each run of a job leaves in a soul's archive."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from inspect import isawaitable

from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.job import Job
from soulmem.soul.perception import Perception
from soulmem.soul.process import Process
from soulmem.soul.run.turn import Transition, Turn
from soulmem.store import events
from soulmem.store.db.database import Tx
from soulmem.store.search import listing
from soulmem.store.search.filters import Selection
from soulmem.store.souls import SoulRow


def audited(job: Job) -> Process:
    """A job as its turn runs it. The note of a success commits with that turn."""

    async def run(memory: WorkingMemory, turn: Turn) -> object:
        returned: object = job.function(memory, turn)
        returned = await returned if isawaitable(returned) else returned
        after = returned.memory if isinstance(returned, Transition) else returned
        if not isinstance(after, WorkingMemory):
            return returned  # The turn refuses it, and says why.
        outcome = " ".join(["done.", *_changes(memory, after)])
        after = after.with_log_entry(_note(turn.perception, outcome, status="done"))
        return replace(returned, memory=after) if isinstance(returned, Transition) else after

    return Process(job.name, run)


def note_failure(tx: Tx, soul: SoulRow, perception: Perception, error: str, now: datetime) -> str:
    """Note that a run failed, unless that is noted already. Returns the error that is on record."""
    of_run = Selection.of({"types": events.AUDIT, "tags": _run_tag(perception)})
    if noted := listing.select(tx, soul, of_run, 1, False):
        return str(noted[0].data.get("error", error))
    note = _note(perception, f"failed. {error}", status="failed", error=error)
    events.append(tx, soul, [note], now, soul.conversation)
    return error


def _changes(before: WorkingMemory, after: WorkingMemory) -> Iterator[str]:
    old, new = before.blocks, after.blocks
    if edited := [label for label in {**old, **new} if old.get(label) != new.get(label)]:
        yield f"It changed: {', '.join(edited)}."
    if proposed := [p.target for p in new.proposals if p not in old.proposals]:
        yield f"It proposed changes to: {', '.join(proposed)}."


def _note(perception: Perception, outcome: str, **data: str) -> LogEntry:
    name = perception.action
    return LogEntry(
        events.AUDIT,
        # A daily note that said "job" or "ran" would make those words worthless to a search.
        f'Audit of "{name}": {outcome}',
        source="job",
        tags=["audit", f"job:{name}", _run_tag(perception)],
        data={"job": name, **perception.data, **data},
    )


def _run_tag(perception: Perception) -> str:
    return f"run:{perception.action}:{perception.data.get('run', perception.id)}"
