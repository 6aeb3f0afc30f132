"""Registers the commands, and turns a `SoulmemError` into a message and an exit code."""

import functools
import inspect
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, Any

import anyio
import typer

from soulmem.cli.commands.chat import chat
from soulmem.cli.commands.delete import delete
from soulmem.cli.commands.export import export
from soulmem.cli.commands.forget import forget
from soulmem.cli.commands.history import history
from soulmem.cli.commands.import_ import import_
from soulmem.cli.commands.jobs import jobs
from soulmem.cli.commands.proposals import proposals
from soulmem.cli.commands.replay import replay
from soulmem.cli.commands.search import search
from soulmem.cli.commands.serve import serve
from soulmem.cli.commands.usage import usage
from soulmem.cli.commands.why import why
from soulmem.cli.commands.worker import worker
from soulmem.cli.long_running import loop_options
from soulmem.cli.output import terminal
from soulmem.core.errors import SoulmemError

_BUSY = (serve, worker)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    """Run the command that `sys.argv` names."""
    terminal.prepare()
    app(prog_name="soulmem")


def _show_version(asked: bool) -> None:
    if asked:
        terminal.show(f"soulmem {version('soulmem')}")
        raise typer.Exit


@app.callback()
def _soulmem(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Talk to souls, serve them, and manage their store."""


def _register(command: Callable[..., Any]) -> None:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        call = functools.partial(command, **arguments)
        try:
            if inspect.iscoroutinefunction(command):
                anyio.run(call, backend_options=loop_options() if command in _BUSY else None)
            else:
                call()
        except (SoulmemError, ExceptionGroup) as raised:
            error: Exception = raised
            while isinstance(error, ExceptionGroup) and len(error.exceptions) == 1:
                error = error.exceptions[0]
            if not isinstance(error, SoulmemError):
                raise
            terminal.show_error(error)
            raise typer.Exit(1) from None

    app.command(command.__name__.rstrip("_"))(run)


for _command in (
    chat,
    serve,
    worker,
    import_,
    export,
    history,
    search,
    why,
    forget,
    proposals,
    replay,
    jobs,
    usage,
    delete,
):
    _register(_command)
