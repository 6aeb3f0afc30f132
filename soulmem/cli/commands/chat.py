"""`soulmem chat`.

The soul runs on an event loop in a second thread. This one waits for the keyboard, so that line
editing works and Ctrl-C is a plain `KeyboardInterrupt`.
"""

import time
from concurrent.futures import Future
from pathlib import Path
from typing import Annotated

import typer
from anyio.from_thread import BlockingPortal, start_blocking_portal

from soulmem.cli.blueprints import check_model, choose_model, load_blueprint
from soulmem.cli.chat.session import Session
from soulmem.cli.files.persona import check_fit, read_persona
from soulmem.cli.options import (
    DEFAULT_STORE,
    BlueprintArgument,
    EmbedderOption,
    GitOption,
    ModelOption,
    SoulOption,
    StoreOption,
)
from soulmem.cli.output.logs import log_handler
from soulmem.cli.output.terminal import note, show
from soulmem.core.errors import UsageError
from soulmem.core.observe import observe
from soulmem.store import open_store

_DOUBLE_PRESS_SECONDS = 0.5


def chat(
    blueprint: BlueprintArgument = None,
    store: StoreOption = DEFAULT_STORE,
    model: ModelOption = None,
    soul: SoulOption = None,
    persona: Annotated[
        Path | None,
        typer.Option("--persona", metavar="FILE", help="A text file that says who the soul is."),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="A name for the standard agent.")
    ] = None,
    thoughts: Annotated[
        bool, typer.Option("--thoughts", help="Show thoughts and tool calls too.")
    ] = False,
    git: GitOption = None,
    embedder: EmbedderOption = None,
) -> None:
    """Talk to a soul, from where you left off.

    Type /help for the commands. From a pipe, each line is a message or a command.
    """
    if blueprint and name:
        raise UsageError("--name is for the standard agent. A blueprint has a name of its own.")
    loaded = load_blueprint(blueprint)
    text = read_persona(persona) if persona else None
    if blueprint and text:
        check_fit(loaded, text)
    check_model(blueprint, model)
    session = Session(loaded, soul, name, text, thoughts)
    log_handler.around = session.keyboard.above_prompt
    with (
        observe(session.transcript.show_step),
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(open_store(store, embedder=embedder)) as opened,
        portal.wrap_async_context_manager(session.open(opened, choose_model(loaded, model), git)),
    ):
        _converse(portal, session)
    if session.failed and not session.keyboard.is_person:
        raise typer.Exit(1)


def _converse(portal: BlockingPortal, session: Session) -> None:
    interrupted = 0.0
    while True:
        task: Future[None] | None = None
        try:
            portal.call(session.settle)
            line = session.keyboard.read()
            if line is None or line.lower() in ("/quit", "/exit"):
                return
            task = portal.start_task_soon(session.handle, line)
            task.result()
        except KeyboardInterrupt:
            if time.monotonic() - interrupted < _DOUBLE_PRESS_SECONDS:
                raise
            interrupted = time.monotonic()
            if task is not None:
                task.cancel()
            else:
                show()
                note("To leave, type /quit or press Ctrl-D.")
