"""Prints a replay's report."""

import textwrap
from dataclasses import asdict, replace
from typing import Any

from rich.table import Table
from rich.text import Text

from soulmem.cli.output.terminal import safe, show, show_json, show_rendered, when
from soulmem.core.content import ToolCall
from soulmem.core.frozen import thaw
from soulmem.replay import Outcome, ReplayedTurn, ReplayReport, wording

_STATUS_STYLES = {"same": "dim", "changed": "yellow", "failed": "red"}
_ROW_STYLES = {"reply": "", "error": "red", "unavailable": "red", "tokens": "dim"}


def show_replay(report: ReplayReport) -> None:
    """Print each turn beside its replay, and then the totals."""
    if not report.turns:
        show(f"Soul {report.soul_id!r} has no turn to replay.")
        return
    for turn in report.turns:
        _show_turn(turn)
        show()
    for name, total in wording.totals(report):
        show(f"{name:<18}", "bold", end="")
        show(total)


def show_replay_json(report: ReplayReport) -> None:
    """Print a line of JSON for each turn."""
    plain = ("revision", "time", "heard", "before", "after", "changed", "differences", "error")
    for turn in report.turns:
        show_json(
            {name: getattr(turn, name) for name in (*plain, "verdict", "judge_error")}
            | {"kind": turn.perceptions[0].kind, "unavailable": [*map(_call, turn.unavailable)]}
            | {"stored": _outcome(turn.stored), "replayed": _outcome(turn.replayed)}
        )


def _show_turn(turn: ReplayedTurn) -> None:
    status = wording.status(turn)
    show(f"Revision {turn.revision}, {when(turn.time)}: ", "bold", end="")
    show(status, _STATUS_STYLES[status])
    show(wording.cause(turn) or textwrap.indent(turn.heard, "> ", lambda line: True), "cyan")
    table = Table(box=None, pad_edge=False, expand=True, header_style="dim")
    rows = [("reply", wording.reply(turn.stored), wording.reply(turn.replayed))]
    rows += wording.details(turn)
    table.add_column(width=len("unavailable" if turn.unavailable else "process"), style="dim")
    for side in ("before", "after"):
        style = "bold green" if turn.verdict == side else ""
        table.add_column(Text(side.title(), style), ratio=1, overflow="fold")
    for name, *sides in rows:
        table.add_row(name, *(Text(safe(side), _ROW_STYLES.get(name, "magenta")) for side in sides))
    show_rendered(table)
    if verdict := wording.verdict(turn):
        show(verdict, "red" if turn.judge_error else "green")


def _call(call: ToolCall) -> dict[str, Any]:
    return {"name": call.name, "arguments": thaw(call.arguments)}


def _outcome(outcome: Outcome) -> dict[str, Any]:
    return asdict(replace(outcome, calls=())) | {"calls": [*map(_call, outcome.calls)]}
