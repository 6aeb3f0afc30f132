"""Reads what a replay starts from: the stored inputs, and the minds before and after each."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile

from soulmem.core.errors import UsageError
from soulmem.soul.errors import describe
from soulmem.soul.perception import Perception
from soulmem.soul.runtime.plan import stored_inputs
from soulmem.store import edits, events
from soulmem.store.blocks import changed
from soulmem.store.confirmed_calls import CallRun
from soulmem.store.events import RedactedEntry
from soulmem.store.history import Revision
from soulmem.store.mind import Mind
from soulmem.store.soul_tx import RevisionRow, SoulTx

_INPUTS = ("message", "heard", "timer", "decision")  # One that was forgotten has another kind.
_CANCELLED = describe(BaseException())


@dataclass(frozen=True, slots=True)
class Stored:
    """A live revision. It has `inputs` if it ran on perceptions that are still kept.

    `waiting` are the messages that were sent before it had ended.
    """

    row: RevisionRow
    revision: Revision
    inputs: tuple[Perception, ...]
    waiting: tuple[Perception, ...] = ()

    @property
    def was_stopped(self) -> bool:
        """Whether it was interrupted or cancelled, so that it holds only the start of a reply."""
        return self.revision.interrupted or self.revision.error == _CANCELLED

    @property
    def is_turn(self) -> bool:
        """Whether it is run again and compared. One that was stopped before it spoke is not."""
        has_reply = bool(self.revision.said) or not self.was_stopped
        return self.row.kind in ("turn", "timer") and bool(self.inputs) and has_reply


@dataclass(frozen=True, slots=True)
class Moment:
    """The soul when a revision's work `started`, and when it was committed."""

    started: datetime
    last_event: int
    start: Mind
    """What the work ran on."""
    parent: Mind
    """The mind of the revision before, which lacks what other souls wrote in shared blocks."""
    before: Mind
    """`start`, with the edits that people made while the work ran."""
    after: Mind
    heard: str
    """The messages as a model may read them, after any redaction by the integrator."""


def last_turns(tx: SoulTx, last: int | None) -> list[Stored]:
    """Return the `last` live turns and the revisions between them, oldest first."""
    found: list[Stored] = []
    later: list[Perception] = []  # The messages of later revisions, newest first.
    turns = 0
    for row in tx.history.live():
        if turns == last:
            break
        revision, inputs = tx.history.revision(row.number), _inputs(tx, row)
        stored = Stored(row, revision, inputs, _sent_before(revision.time, reversed(later)))
        later += [perception for perception in reversed(inputs) if perception.kind == "message"]
        if turns := turns + stored.is_turn:
            found.append(stored)
    while found and not found[-1].is_turn:
        found.pop()
    return found[::-1]


def moment_of(tx: SoulTx, stored: Stored) -> Moment:
    """Load the minds around a revision, and find when its work started."""
    number, previous = stored.row.number, tx.history.revision(stored.row.parent)
    edited: list[Revision] = []
    while stored.inputs and previous.kind in (*edits.KINDS, edits.ZONE):
        edited.append(previous)
        previous = tx.history.revision(previous.number - 1)
    # Work starts when its input is there and the work before it is done. An edit does not wait.
    sent = [perception.time for perception in stored.inputs]
    started = min(max([previous.time, *sent]), stored.revision.time)
    first = min([number, *(edit.number for edit in edited if edit.time > started)])

    parent, after = tx.version(stored.row.parent).mind, tx.version(number).mind
    before = _with_others_edits(parent, after, stored.revision)
    start = before
    if first < number:
        start = _with_others_edits(tx.version(first - 1).mind, after, stored.revision)
    heard = "\n\n".join(
        entry.redaction["text"] if isinstance(entry, RedactedEntry) else entry.text
        for _, entry in tx.history.heard_in(number)
    )
    last_event = tx.history.last_event_before(first, started)
    return Moment(started, last_event, start, parent, before, after, heard)


def run_before(tx: SoulTx, call_id: str, revision: int) -> CallRun | None:
    """Return the run of an approved call, if it came before this revision."""
    if (run := tx.calls.get(call_id)) is None or (decision := tx.inbox.get(run.decision)) is None:
        return None
    was_decided = decision.body.get("data", {}).get("seen", revision) < revision
    return run if was_decided and (decision.revision or 0) <= revision else None


def _inputs(tx: SoulTx, row: RevisionRow) -> tuple[Perception, ...]:
    if row.kind not in ("turn", "timer", "heard"):
        return ()
    try:
        inputs = tuple(stored_inputs(tx, row))
    except UsageError:
        return ()
    return inputs if all(perception.kind in _INPUTS for perception in inputs) else ()


def _sent_before(time: datetime, messages: Iterable[Perception]) -> tuple[Perception, ...]:
    return tuple(takewhile(lambda message: message.time < time, messages))


def _with_others_edits(mind: Mind, after: Mind, revision: Revision) -> Mind:
    """Give a mind the text of the shared blocks that other souls changed before this revision."""
    own = {e.data.get("label") for e in revision.events if e.type == events.BLOCK_CHANGED}
    blocks = mind.memory.blocks
    for label, block in after.memory.blocks.items():
        if block.shared and label in blocks and label not in own:
            blocks = blocks.with_block(changed(blocks[label], value=block.value))
    return replace(mind, memory=mind.memory.with_blocks(blocks))
