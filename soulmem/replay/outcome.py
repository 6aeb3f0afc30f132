"""`Outcome`: what one run of a turn did, in the same form for the stored run and for its replay."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from soulmem.core.content import ToolCall
from soulmem.core.model import Usage
from soulmem.core.outbox import LogEntry
from soulmem.replay.stored import Moment, Stored
from soulmem.soul.errors import describe
from soulmem.soul.reply import BREAK, Action
from soulmem.soul.run.draft import Draft
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.mind import Mind


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a turn said, did and spent.

    `blocks` has, for each block that it changed, the removed and added lines as "- old" and
    "+ new". `proposals` are written as "target: content". `process` is the last one that ran, and
    `next_process` the one that the soul is then in.
    """

    reply: str
    actions: tuple[Action, ...]
    blocks: Mapping[str, tuple[str, ...]]
    proposals: tuple[str, ...]
    process: str | None
    next_process: str | None
    calls: tuple[ToolCall, ...]
    usage: Usage
    error: str | None
    interrupted: bool = False


def stored_outcome(stored: Stored, at: Moment) -> Outcome:
    """Describe a turn as it was committed."""
    revision = stored.revision
    return Outcome(
        revision.said,
        tuple(Action(e.text, e.data) for e in revision.events if e.type == events.AGENT_ACTION),
        dict(_block_changes(at.before, at.after)),
        _proposals(at.before, at.after),
        revision.process,
        at.after.process,
        _calls(revision.events),
        revision.usage,
        None if stored.was_stopped else revision.error,
        stored.was_stopped,
    )


def draft_outcome(draft: Draft) -> Outcome:
    """Describe a turn that was run again. As in a commit, a failure keeps no change."""
    after = draft.start if draft.error else draft.mind
    return Outcome(
        BREAK.join(item for item in draft.output if isinstance(item, str)),
        tuple(item for item in draft.output if isinstance(item, Action)),
        dict(_block_changes(draft.start, after)),
        _proposals(draft.start, after),
        draft.process,
        after.process,
        _calls(draft.entries),
        draft.usage,
        describe(draft.error) if draft.error else None,
    )


def differences(stored: Outcome, replayed: Outcome) -> tuple[str, ...]:
    """Name the parts in which two outcomes differ.

    Of a stored turn that was stopped or failed, only the start of the reply is known.
    """
    same = {"error": stored.error == replayed.error}
    if stored.interrupted or stored.error:
        same["reply"] = bool(replayed.error) or replayed.reply.startswith(stored.reply)
    else:
        same |= {
            "reply": stored.reply == replayed.reply,
            "actions": stored.actions == replayed.actions,
            "blocks": (stored.blocks, stored.proposals) == (replayed.blocks, replayed.proposals),
            "process": len({(each.process, each.next_process) for each in (stored, replayed)}) == 1,
            "calls": _without_ids(stored.calls) == _without_ids(replayed.calls),
            "tokens": stored.usage == replayed.usage,
        }
    return tuple(name for name, is_same in same.items() if not is_same)


def _without_ids(calls: Sequence[ToolCall]) -> list[object]:
    return [(call.name, call.arguments) for call in calls]


def _calls(logged: Sequence[Event | LogEntry]) -> tuple[ToolCall, ...]:
    called = (entry for entry in logged if entry.type == events.TOOL_CALL)
    return tuple(ToolCall(entry.text, entry.data.get("arguments", {})) for entry in called)


def _block_changes(before: Mind, after: Mind) -> Iterator[tuple[str, tuple[str, ...]]]:
    old, new = before.memory.blocks, after.memory.blocks
    for label in {**old, **new}:
        was, now = (side[label].value.splitlines() if label in side else [] for side in (old, new))
        diff = list(difflib.unified_diff(was, now, n=0, lineterm=""))[2:]
        if lines := tuple(f"{line[0]} {line[1:]}" for line in diff if line[0] in "+-"):
            yield label, lines


def _proposals(before: Mind, after: Mind) -> tuple[str, ...]:
    known = {proposal.id for proposal in before.memory.blocks.proposals}
    made = (proposal for proposal in after.memory.blocks.proposals if proposal.id not in known)
    return tuple(f"{proposal.target}: {proposal.content}" for proposal in made)
