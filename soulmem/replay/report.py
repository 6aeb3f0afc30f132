"""What a replay returns: each turn beside its replay, and the totals."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from soulmem.core.content import ToolCall
from soulmem.core.model import Usage
from soulmem.replay.outcome import Outcome, differences
from soulmem.soul.perception import Perception

Verdict = Literal["before", "after", "tie"]


@dataclass(frozen=True, slots=True)
class ReplayedTurn:
    """One turn as it was `stored` in a revision, and as it was `replayed`.

    `unavailable` are the calls that were not run and had no stored result. `verdict` is the reply
    that the judge preferred. It is None without a judge or two whole replies, or if the judge
    failed with `judge_error`.
    """

    revision: int
    time: datetime
    perceptions: tuple[Perception, ...] = field(repr=False)
    stored: Outcome
    replayed: Outcome
    unavailable: tuple[ToolCall, ...] = ()
    verdict: Verdict | None = None
    judge_error: str | None = None

    @property
    def heard(self) -> str:
        """The text of the messages. It is empty for a timer, or for a decision on a call."""
        messages = (p for p in self.perceptions if p.kind in ("message", "heard"))
        return "\n\n".join(message.to_memory().text for message in messages)

    @property
    def before(self) -> str:
        """What the soul said then."""
        return self.stored.reply

    @property
    def after(self) -> str:
        """What it said in the replay."""
        return self.replayed.reply

    @property
    def error(self) -> str | None:
        """Why the replay of this turn failed, if it did."""
        return self.replayed.error

    @property
    def differences(self) -> tuple[str, ...]:
        """Which of "error", "reply", "actions", "blocks", "process", "calls", "tokens" differ."""
        return differences(self.stored, self.replayed)

    @property
    def changed(self) -> bool:
        """Whether anything but the tokens differs."""
        return bool(set(self.differences) - {"tokens"})


@dataclass(frozen=True, slots=True)
class ReplayReport:
    """A replay's turns, oldest first. `judge` is the criterion, which cost `judge_usage`."""

    soul_name: str
    soul_id: str
    turns: tuple[ReplayedTurn, ...]
    follow: bool = False
    judge: str | None = None
    judge_usage: Usage = field(default_factory=Usage)

    @property
    def changed(self) -> tuple[ReplayedTurn, ...]:
        """The turns in which anything but the tokens differs."""
        return tuple(turn for turn in self.turns if turn.changed)

    @property
    def failed(self) -> tuple[ReplayedTurn, ...]:
        """The turns whose replay ended with an error."""
        return tuple(turn for turn in self.turns if turn.error)

    @property
    def usage_before(self) -> Usage:
        """What the stored turns spent."""
        return sum((turn.stored.usage for turn in self.turns), Usage())

    @property
    def usage_after(self) -> Usage:
        """What their replays spent."""
        return sum((turn.replayed.usage for turn in self.turns), Usage())
