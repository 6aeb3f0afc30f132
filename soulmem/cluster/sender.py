"""`Sender`: what a client and a worker tell each other through a perception's row in the inbox."""

import sys
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Self

from soulmem.core.errors import SoulmemError, StepLimitError
from soulmem.core.frozen import clean_text
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.errors import describe
from soulmem.store.inbox import Entry
from soulmem.store.soul_tx import SoulTx


@dataclass(frozen=True, slots=True)
class Sender:
    """The client that is waiting for a turn."""

    ticket: str
    streams: bool
    left: list[int] | None = None
    """Set when it cancels the turn: the attempt that it followed, and how many pieces it read."""
    error: list[str] | None = None
    """Set when the turn fails: the error's message, followed by its class and base classes."""
    read: list[int] | None = None
    """Like `left`, but set when it interrupts the turn, and goes on waiting for the reply."""
    timeout: float | None = None
    timed_out: bool = False
    """Whether it left because of its `timeout`."""
    trace: dict[str, str] | None = None
    """The client's place in its trace, which the turn's spans join."""

    @classmethod
    def of(cls, entry: Entry | None) -> Self | None:
        """Return an entry's sender. The entry of a timer or of an embedded soul has none."""
        return cls(**entry.sender) if entry and entry.sender else None

    def save(self, tx: SoulTx, id: str) -> None:
        """Store this with an entry."""
        tx.inbox.set_sender(id, {field.name: getattr(self, field.name) for field in fields(self)})

    def failure(self, memory: WorkingMemory) -> Exception:
        """Rebuild the turn's error as the closest class that this process has loaded."""
        message, *classes = self.error or ["It failed in a process that is not a worker.", ""]
        error: Exception = SoulmemError(f"{classes[0].partition(':')[2] or 'Error'}: {message}")
        for module, _, name in (path.partition(":") for path in classes):
            kind = getattr(sys.modules.get(module), name, None)
            if isinstance(kind, type) and issubclass(kind, Exception) and kind is not Exception:
                with suppress(Exception):
                    built = (
                        StepLimitError(message, memory) if kind is StepLimitError else kind(message)
                    )
                    if built.args == (message,):
                        error = built
                        break
        error.add_note("The turn ran on a worker, whose log has the traceback.")
        return error


def save_failure(id: str, tx: SoulTx, error: BaseException) -> None:
    """Store the error of an entry's turn, for its sender to raise."""
    if sender := Sender.of(tx.inbox.get(id)):
        known = error if isinstance(error, Exception) else SoulmemError(describe(error))
        classes = [f"{kind.__module__}:{kind.__qualname__}" for kind in type(known).__mro__]
        replace(sender, error=[clean_text(str(known))[:10_000], *classes]).save(tx, id)
