"""Stores the traces of a revision's steps with references in place of text that is stored already.

`command_part` is a "record" in `request_parts`, and `reply_record` a number in `records`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from soulmem.core.memory import Memory
from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode
from soulmem.store.requests import parts
from soulmem.store.search.sql import among
from soulmem.store.souls import SoulRow

_SHORT = 40  # Characters. A reference to a shorter text would save nothing.


def shortened(
    tx: Tx, soul: SoulRow, steps: Sequence[Mapping[str, Any]], records: Mapping[int, Memory]
) -> list[dict[str, Any]]:
    """Return traces as they are to be stored. `records` are those that may hold their replies."""
    numbers = {r.content: number for number, r in records.items() if isinstance(r.content, str)}
    short = [dict(step) for step in steps]
    commanded = [step for step in short if len(step.get("command", "")) > _SHORT]
    commands = [{"role": "system", "content": step.pop("command")} for step in commanded]
    for step, number in zip(commanded, parts.store_records(tx, soul, commands), strict=True):
        step["command_part"] = number
    for step in short:
        if len(reply := step.get("reply", "")) > _SHORT and reply in numbers:
            step["reply_record"] = numbers[step.pop("reply")]
    return short


def fill_in(tx: Tx, soul: SoulRow, steps: Sequence[dict[str, Any]]) -> None:
    """Give traces that were read from the store their `command` and `reply` back."""
    commanded = [step for step in steps if "command_part" in step]
    commands = parts.read_records(tx, soul, {step["command_part"] for step in commanded})
    for step in commanded:
        step["command"] = commands[step["command_part"]]["content"]
    if replied := [step for step in steps if "reply_record" in step]:
        test, numbers = among(tx, [step["reply_record"] for step in replied])
        sql = f"SELECT number, body FROM records WHERE soul = ? AND number {test}"
        replies = {n: decode(body)["content"] for n, body in tx.run(sql, soul.key, numbers)}
        for step in replied:
            step["reply"] = replies[step["reply_record"]]
