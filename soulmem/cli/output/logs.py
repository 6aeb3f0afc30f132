"""Prints the library's log records on standard error."""

import logging

from soulmem.cli.output.terminal import note
from soulmem.core.errors import SoulmemError


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        ours = isinstance(error, SoulmemError)  # It explains itself, so it needs no traceback.
        text = f"{record.getMessage()} {error}" if ours else self.format(record)
        note(text, "yellow" if record.levelno >= logging.WARNING else "dim")


def show_logs() -> None:
    """Print the records of the `soulmem` logger, and keep them from the root logger."""
    logger = logging.getLogger("soulmem")
    logger.addHandler(_LogHandler())
    logger.propagate = False
