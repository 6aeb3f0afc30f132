"""The `confirmed_calls` table: which approved tool calls were run.

It records the world and not the mind, so a rewind leaves it alone and a fork does not copy it.
It holds ids only: a call's arguments and result are in the soul's history.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from soulmem.core.frozen import clean_text
from soulmem.core.support.checks import check_choice
from soulmem.store.db.database import Tx
from soulmem.store.mind import PendingCall
from soulmem.store.souls import SoulRow

Status = Literal["started", "finished", "unknown"]
"""A call is "unknown" if it was cut off. After a crash it stays "started" until that is noticed."""


@dataclass(frozen=True, slots=True)
class CallRun:
    """The last run of a call. `decision` is the id of the inbox entry that approved it."""

    status: Status
    decision: str


@dataclass(frozen=True, slots=True)
class CallLedger:
    """One soul's confirmed calls inside a transaction."""

    _tx: Tx
    _soul: SoulRow

    def get(self, id: str) -> CallRun | None:
        """Return a call's last run, or None if it was never started."""
        sql = "SELECT status, decision FROM confirmed_calls WHERE soul = ? AND id = ?"
        return next((CallRun(*row) for row in self._tx.run(sql, self._soul.key, id)), None)

    def put(self, id: str, run: CallRun) -> None:
        """Record a call's run, in place of any earlier one."""
        self._tx.run(
            "INSERT INTO confirmed_calls (soul, id, status, decision) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (soul, id) DO UPDATE "
            "SET status = excluded.status, decision = excluded.decision",
            *(self._soul.key, id, run.status, run.decision),
        )

    def dump(self) -> list[dict[str, str]]:
        """Return every run as JSON data."""
        sql = "SELECT id, status, decision FROM confirmed_calls WHERE soul = ?"
        rows = sorted(map(tuple, self._tx.run(sql, self._soul.key)))
        return [dict(zip(("id", "status", "decision"), row, strict=True)) for row in rows]

    def restore(self, runs: Iterable[Mapping[str, Any]]) -> None:
        """Add the runs that `dump` returned."""
        for run in runs:
            status = check_choice("A call's status", run["status"], get_args(Status))
            self.put(clean_text(run["id"]), CallRun(status, clean_text(run["decision"])))

    def unfinished(self, calls: Sequence[PendingCall]) -> tuple[PendingCall, ...]:
        """Leave out the calls that are known to have run."""
        runs = ((call, self.get(call.id)) for call in calls)
        return tuple(call for call, run in runs if run is None or run.status != "finished")
