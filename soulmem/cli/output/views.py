"""Prints blocks, proposals, calls, revisions and failed turns."""

import difflib
import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from soulmem.cli.output.terminal import show, show_table, when
from soulmem.core.block import Block
from soulmem.core.proposal import Proposal
from soulmem.soul import PendingCall
from soulmem.store import Event, FailedTurn, Revision, events

_POLICIES = {"direct": "", "approval": ", edits need approval", "never": ", read-only"}
_DIFF_STYLES = {"+": "green", "-": "red"}
_MAX_TEXT = 160
_CALL_VERBS = {
    events.CALL_WAITING: "asked to run",
    events.CALL_APPROVED: "approved",
    events.CALL_REJECTED: "rejected",
}


def show_blocks(blocks: Iterable[Block]) -> None:
    """Print each block's label, size, policy and text."""
    for block in blocks:
        traits = _POLICIES[block.edits] + (", shared" if block.shared else "")
        show(block.label, "bold", end=" ")
        show(f"({len(block.value):,} of {block.limit:,} characters{traits})", "dim")
        if block.value:
            show(textwrap.indent(block.value, "  "))


def show_waiting(
    proposals: Sequence[Proposal] = (),
    calls: Sequence[PendingCall] = (),
    unknown: Sequence[PendingCall] = (),
) -> None:
    """Print each proposal with its diff, and each call with all of its arguments."""
    for proposal in proposals:
        show(f"Proposal {proposal.id}, for {proposal.target}", "bold")
        show_diff(proposal.reasoning, proposal.before, proposal.after)
    for call in (*calls, *unknown):
        state = "was cut off, and may have taken effect" if call in unknown else "needs approval"
        show(f"{call.name} {state} ({call.id})", "bold")
        for name, value in call.arguments.items():
            # As JSON, a value cannot pass for further lines. An odd name is quoted too.
            key = name if name.isidentifier() else json.dumps(name)
            show(f"  {key}: {json.dumps(value, ensure_ascii=False)}")
    if not (proposals or calls or unknown):
        show("No proposal is waiting.")


def show_diff(reasoning: str, before: str, after: str) -> None:
    """Print the reason for a change, and its diff."""
    if reasoning:
        show(textwrap.indent(reasoning, "  "), "italic")
    old, new = (text.split("\n") if text else [] for text in (before, after))
    for line in list(difflib.unified_diff(old, new, lineterm=""))[3:]:
        show(f"  {line}", _DIFF_STYLES.get(line[:1], "dim"))


def show_revisions(revisions: Sequence[Revision]) -> None:
    """Print a row for each revision, with long texts cut short."""
    rows = [
        (
            r.number,
            when(r.time),
            r.kind + ("" if r.live else " (undone)"),
            "\n".join(_summary_lines(r)),
        )
        for r in revisions
    ]
    show_table(["Revision", "Time", "Kind", "What happened"], rows)


def show_failures(failures: Sequence[FailedTurn]) -> None:
    """Print each failed turn's input, steps and error."""
    for failure in failures:
        show(f"{when(failure.time)}, {failure.kind}: {_one_line(failure.heard)}", "bold")
        for step in failure.steps:
            calls = [f"calls {call.name}" for call in step.tool_calls]
            outcome = " ".join(filter(None, [step.reply, *calls, step.error and "(failed)"]))
            show(f"  {step.name}: {_one_line(outcome)}", "dim")
        show(textwrap.indent(failure.error, "  "), "red")
    if not failures:
        show("No turn has failed.")


def event_text(event: Event) -> str:
    """Return a message's text, or an action's name in brackets."""
    return f"[{event.text}]" if event.type == events.AGENT_ACTION else event.text


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line[:_MAX_TEXT] + "..." * (len(line) > _MAX_TEXT)


def _summary_lines(revision: Revision) -> Iterator[str]:
    for event in revision.events:
        if event.type in events.SAID:
            yield f"{event.source}: {_one_line(event_text(event))}"
        elif event.type == events.BLOCK_CHANGED:
            yield f"{event.source} changed {event.data.get('label')}"
        elif event.type.startswith(events.PROPOSAL):
            what = event.type.removeprefix(events.PROPOSAL)
            yield f"proposal {event.data.get('proposal')} {what}"
        elif verb := _CALL_VERBS.get(event.type):
            status = f": {event.data['status']}" if "status" in event.data else ""
            yield f"{event.source} {verb} {event.text} ({event.data.get('call')}){status}"
        elif event.type == events.REWOUND:
            yield f"back to revision {event.data.get('to')}"
    if revision.interrupted:
        yield "interrupted"
    if revision.error:
        yield f"failed: {revision.error[:_MAX_TEXT]}"
