"""Builds the note that each run of a job leaves in a soul's log."""

from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.perception import Perception
from soulmem.store import events


def success_note(perception: Perception, before: WorkingMemory, after: WorkingMemory) -> LogEntry:
    """Return the note for a run that succeeded. It lists the blocks that the job changed."""
    old, new, outcome = before.blocks, after.blocks, "done."
    if edited := [label for label in {**old, **new} if old.get(label) != new.get(label)]:
        outcome += f" It changed: {', '.join(edited)}."
    if proposed := [p.target for p in new.proposals if p not in old.proposals]:
        outcome += f" It proposed changes to: {', '.join(proposed)}."
    return _note(perception, outcome, status="done")


def failure_note(perception: Perception, error: str) -> LogEntry:
    """Return the note for a run that failed."""
    return _note(perception, f"failed. {error}", status="failed", error=error)


def run_tag(perception: Perception) -> str:
    """Return the tag that the notes of this run have."""
    return f"run:{perception.action}:{perception.data.get('run', perception.id)}"


def _note(perception: Perception, outcome: str, **data: str) -> LogEntry:
    name = perception.action
    return LogEntry(
        events.AUDIT,
        # If a daily note said "job" or "ran", searching for those words would be useless.
        f'Audit of "{name}": {outcome}',
        source="job",
        tags=["audit", f"job:{name}", run_tag(perception)],
        data={"job": name, **perception.data, **data},
    )
