"""Puts a report into words, for the terminal and the page alike."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from soulmem.core.model import Usage
from soulmem.replay.outcome import Outcome
from soulmem.replay.report import ReplayedTurn, ReplayReport


def cause(turn: ReplayedTurn) -> str:
    """Say what set a turn off, if that was not a message."""
    perception = turn.perceptions[0]
    if perception.kind == "timer":
        return f'The timer "{perception.action}" fired.'
    if perception.kind == "decision":
        verb = "approved" if perception.action == "approve" else "rejected"
        return f"A person {verb} {_call(perception.data['name'], perception.data['arguments'])}."
    return ""


def status(turn: ReplayedTurn) -> str:
    """Sum a turn up in a word."""
    return "failed" if turn.error else "changed" if turn.changed else "same"


def verdict(turn: ReplayedTurn) -> str:
    """Give the judge's verdict on two replies that differ, or its error."""
    if turn.judge_error:
        return f"The judge failed: {turn.judge_error}"
    if turn.verdict is None or turn.before == turn.after:
        return ""
    return (
        "The judge calls it a tie."
        if turn.verdict == "tie"
        else f"The judge prefers {turn.verdict}."
    )


def reply(outcome: Outcome) -> str:
    """Return the reply, or a note that there is none, and say if it was stopped."""
    return (outcome.reply or "(nothing said)") + (" (interrupted)" if outcome.interrupted else "")


def details(turn: ReplayedTurn) -> Iterator[tuple[str, str, str]]:
    """Yield a name and both sides for each part that differs, apart from the reply."""
    shown = {*turn.differences, *(["error"] if turn.error else [])}
    for name, write in _PARTS.items():
        # All parts of a failed run are missing for that one reason.
        if name in shown and (name == "error" or not turn.error):
            yield name, write(turn.stored) or "none", write(turn.replayed) or "none"
    if turn.unavailable:
        yield "unavailable", "", "\n".join(_call(c.name, c.arguments) for c in turn.unavailable)


def totals(report: ReplayReport) -> Iterator[tuple[str, str]]:
    """Yield a name and a sentence for each total."""
    turns, counts = report.turns, Counter(map(status, report.turns))
    parts = ", ".join(f"{counts[name]:,} {name}" for name in ("changed", "same", "failed"))
    yield "Turns", f"{len(turns):,}: {parts}"
    yield "Tokens before", _usage(report.usage_before)
    yield "Tokens after", _usage(report.usage_after)
    if unavailable := Counter(call.name for turn in turns for call in turn.unavailable):
        yield "Unavailable calls", ", ".join(f"{n:,} of {name}" for name, n in unavailable.items())
    if report.judge is not None:
        won = Counter(turn.verdict for turn in turns)
        score = f"after {won['after']:,}, before {won['before']:,}, tie {won['tie']:,}"
        score += f", not judged {won[None]:,}" if won[None] else ""
        yield "Judge", f'"{report.judge}": {score}'
        yield "Judge's tokens", _usage(report.judge_usage)


def _call(name: str, arguments: Mapping[str, Any]) -> str:
    written = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items())
    return f"{name}({', '.join(written)})"


def _usage(usage: Usage) -> str:
    calls = f"{usage.calls:,} call{'' if usage.calls == 1 else 's'}"
    return f"{usage.input_tokens:,} in, {usage.output_tokens:,} out, {calls}"


def _blocks(outcome: Outcome) -> str:
    edits = [f"{label}: {line}" for label, lines in outcome.blocks.items() for line in lines]
    return "\n".join([*edits, *(f"proposed for {proposal}" for proposal in outcome.proposals)])


def _process(outcome: Outcome) -> str:
    ran, following = outcome.process or "none", outcome.next_process
    return ran if following in (None, ran) else f"{ran}, then {following}"


_PARTS: dict[str, Callable[[Outcome], str | None]] = {
    "error": lambda outcome: outcome.error,
    "actions": lambda outcome: "\n".join(_call(a.name, a.data) for a in outcome.actions),
    "blocks": _blocks,
    "process": _process,
    "calls": lambda outcome: "\n".join(_call(c.name, c.arguments) for c in outcome.calls),
    "tokens": lambda outcome: _usage(outcome.usage),
}
