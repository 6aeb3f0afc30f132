"""`Job`: a function that runs on every soul of a blueprint, and when it is due."""

import inspect
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cronsim import CronSim, CronSimError

from soulmem.core.errors import UsageError
from soulmem.core.frozen import utc
from soulmem.soul.process import Process, ProcessFunction

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}

needs_new_messages: list[ProcessFunction] = []
"""The job functions whose scheduled runs skip a soul if all its messages have been summarized."""


@dataclass(frozen=True, slots=True)
class Job:
    """One of `blueprint.jobs`. With no `cron` it runs only by hand."""

    name: str
    function: ProcessFunction
    cron: str | None = None

    def __post_init__(self) -> None:
        Process(self.name, self.function)  # Checks the function's signature.
        try:
            if self.cron is not None and self.next_time(datetime.now(UTC)) is None:
                raise CronSimError("That time never comes")
        except CronSimError as error:
            raise UsageError(
                f'The job "{self.name}" cannot run on cron={self.cron!r:.80}: {error}. Give the '
                'minute, hour, day, month and weekday, as in "30 3 * * *" for 03:30 UTC every day.'
            ) from error

    @property
    def description(self) -> str:
        """The first line of the function's docstring."""
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    def next_time(self, after: datetime) -> datetime | None:
        """Return the first time that it is due after this one, or None if it has no schedule."""
        return self._first_time(utc(after, "after"), reverse=False)

    def last_time(self, until: datetime) -> datetime | None:
        """Return the last time that it was due, up to and including this one."""
        return self._first_time(utc(until, "until") + timedelta(seconds=1), reverse=True)

    def _first_time(self, start: datetime, *, reverse: bool) -> datetime | None:
        if self.cron is None:
            return None
        expression = _SHORTHANDS.get(str(self.cron), str(self.cron))
        return next(CronSim(expression, start.replace(microsecond=0), reverse=reverse), None)
