"""`soulmem chat`."""

from pathlib import Path
from typing import Annotated

import anyio
from anyio.from_thread import start_blocking_portal
from typer import Exit, Option

from soulmem.cli import options
from soulmem.cli.blueprints import choose_model, load_for_turns, prepare_model
from soulmem.cli.files.persona import check_persona_fits, read_persona
from soulmem.cli.mcp import with_mcp_tools
from soulmem.cli.zones import in_zone
from soulmem.core.errors import UsageError
from soulmem.core.observe import observe
from soulmem.store import open_store


def chat(
    blueprint: options.Blueprint = None,
    store: options.Store = options.DEFAULT_STORE,
    model: options.Model = None,
    soul: options.Soul = None,
    persona: Annotated[
        Path | None, Option("--persona", metavar="FILE", help="A text file for the persona block.")
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="A name for the standard agent.")
    ] = None,
    thoughts: Annotated[
        bool, Option("--thoughts", help="Show thoughts and tool calls too.")
    ] = False,
    git: options.Git = None,
    embedder: options.Embedder = None,
    no_learn: options.NoLearn = False,
    mcp: options.Mcp = None,
    zone: options.Zone = None,
) -> None:
    """Talk to a soul, continuing the last chat.

    Type /help for the commands. From a pipe, each line is a message or a command.
    """
    from soulmem.cli.chat.session import Session  # Other commands need not load the line editor.

    if blueprint and name:
        raise UsageError("--name is for the standard agent. A blueprint has a name of its own.")
    loaded = in_zone(load_for_turns(blueprint, model, no_learn), zone)
    text = read_persona(persona) if persona else None
    if blueprint and text:
        check_persona_fits(loaded, text)
    anyio.run(prepare_model, loaded, blueprint, model)
    session = Session(loaded, soul, name, text, thoughts, zone)
    with (
        observe(session.transcript.show_step),
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(with_mcp_tools(loaded, mcp)),
        portal.wrap_async_context_manager(open_store(store, embedder=embedder)) as opened,
        portal.wrap_async_context_manager(session.open(opened, choose_model(loaded, model), git)),
    ):
        session.run(portal)
    if session.failed and not session.keyboard.is_terminal:
        raise Exit(1)
