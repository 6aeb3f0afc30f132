"""Shows the library's log records as remarks."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from soulmem.cli.output.terminal import note
from soulmem.core.errors import SoulmemError


class _LogHandler(logging.Handler):
    around: Callable[[], AbstractContextManager[object]] = nullcontext
    """Entered for each record, so that a prompt can make way."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        ours = isinstance(error, SoulmemError)  # It explains itself, so it needs no traceback.
        text = f"{record.getMessage()} {error}" if ours else self.format(record)
        with self.around():
            note(text, "yellow" if record.levelno >= logging.WARNING else "dim")


log_handler = _LogHandler()


def show_logs() -> None:
    """Print the records of the `soulmem` logger here, and nowhere else."""
    logger = logging.getLogger("soulmem")
    logger.addHandler(log_handler)
    logger.propagate = False
