"""The progress bar that is shown while a local model downloads."""

from contextlib import ExitStack
from typing import Any


class DownloadBar(ExitStack):
    """A progress bar on stderr. It appears at the first call of `show`, and ends at `close`."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._progress: Any = None

    def show(self, done: int, total: int) -> None:
        """Show that `done` of `total` bytes have arrived."""
        if self._progress is None:
            from rich.console import Console
            from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

            console = Console(stderr=True)
            console.print(f"Downloading {self._name}", markup=False, highlight=False)
            columns = BarColumn(), DownloadColumn(), TimeRemainingColumn()
            bar = Progress(*columns, console=console, redirect_stdout=False, redirect_stderr=False)
            self._progress = self.enter_context(bar)
            self._task = bar.add_task("")
        self._progress.update(self._task, completed=done, total=total)
