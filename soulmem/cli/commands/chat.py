"""`soulmem chat`."""

from pathlib import Path
from typing import Annotated

import anyio
from anyio.from_thread import start_blocking_portal
from typer import Exit, Option

from soulmem.cli import options
from soulmem.cli.blueprints import Target, choose_model, load_for_turns, prepare_model
from soulmem.cli.characters import add_lore, check_unused, find_character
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
        Path | None,
        Option(
            "--persona", metavar="FILE", help="Text for the persona block, or a character card."
        ),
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
    user: options.User = None,
    greeting: options.Greeting = None,
    lore: options.Lore = None,
) -> None:
    """Talk to a soul, continuing the last chat.

    Type /help for the commands. From a pipe, each line is a message or a command.
    """
    from soulmem.cli.chat.session import Session  # Other commands need not load the line editor.

    if blueprint and name:
        raise UsageError("--name is for the standard agent. A blueprint has a name of its own.")
    target: Target = None
    text = None
    if persona:
        target, text = anyio.run(read_persona, persona, blueprint, store, soul, user, greeting)
    elif name:
        check_unused(user, greeting)
    else:
        target = anyio.run(find_character, blueprint, store, soul, user, greeting)
    loaded = in_zone(load_for_turns(target, model, no_learn), zone)
    add_lore(loaded, lore)
    if blueprint and text:
        check_persona_fits(loaded, text)
    anyio.run(prepare_model, loaded, target, model)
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
