"""`Sender`: what a client and a worker tell each other through a perception's row in the inbox."""

import sys
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Self

from soulmem.core.errors import SoulmemError, StepLimitError
from soulmem.core.frozen import clean_text
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.errors import describe
from soulmem.store import inbox
from soulmem.store.db.database import Tx
from soulmem.store.souls import SoulRow


@dataclass(frozen=True, slots=True)
class Sender:
    """The client that waits for a turn."""

    ticket: str
    streams: bool
    left: list[int] | None = None
    """Once it has called the turn off: the attempt it followed, and how many pieces it read."""
    error: list[str] | None = None
    """Once the turn has failed: the message, and then the error's class and its bases."""

    @classmethod
    def of(cls, entry: inbox.Entry | None) -> Self | None:
        """An entry's sender, unless it is a timer's or an embedded soul's."""
        return cls(**entry.sender) if entry and entry.sender else None

    def save(self, tx: Tx, soul: SoulRow, id: str) -> None:
        """Store this with an entry."""
        inbox.set_sender(tx, soul, id, asdict(self))

    def failure(self, memory: WorkingMemory) -> Exception:
        """The turn's error, as the nearest class that this process has loaded and can build."""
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


def tell_failure(id: str, tx: Tx, soul: SoulRow, error: BaseException) -> None:
    """Leave the error of an entry's turn for its sender."""
    if sender := Sender.of(inbox.get(tx, soul, id)):
        known = error if isinstance(error, Exception) else SoulmemError(describe(error))
        classes = [f"{kind.__module__}:{kind.__qualname__}" for kind in type(known).__mro__]
        replace(sender, error=[clean_text(str(known))[:10_000], *classes]).save(tx, soul, id)
