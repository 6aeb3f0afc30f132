"""The arguments that several commands share."""

from datetime import datetime, tzinfo
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from soulmem.core.errors import UsageError

DEFAULT_STORE = "soulmem.db"
DEFAULT_SOUL = "default"

Blueprint = Annotated[
    str | None,
    Argument(
        metavar="MODULE:BLUEPRINT",
        help="A blueprint, imported from the current folder, or a character's file such as "
        "mira.png. The default is the soul's own character, or else the standard agent.",
        show_default=False,
    ),
]
Store = Annotated[
    str,
    Option(
        "--store",
        envvar="SOULMEM_STORE",
        metavar="PATH_OR_URL",
        help="A SQLite file or a postgresql:// URL.",
    ),
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        envvar="SOULMEM_MODEL",
        metavar="NAME",
        help="Such as openai/gpt-6-luna. The default is the blueprint's model, or else local.",
    ),
]
Soul = Annotated[
    str | None, Option("--soul", envvar="SOULMEM_SOUL", metavar="ID", help="The soul's id.")
]
Git = Annotated[
    Path | None,
    Option(
        "--git",
        envvar="SOULMEM_GIT",
        metavar="FOLDER",
        help="Mirror the blocks to this folder, with a git repository for each soul.",
    ),
]
Embedder = Annotated[
    str | None,
    Option(
        "--embedder",
        envvar="SOULMEM_EMBEDDER",
        metavar="NAME",
        help="Search by meaning as well as by words, with this embedder, such as local.",
    ),
]
NoLearn = Annotated[
    bool, Option("--no-learn", help="Extract no facts during a conversation, to save model calls.")
]
Mcp = Annotated[
    Path | None,
    Option(
        "--mcp",
        envvar="SOULMEM_MCP",
        metavar="FILE",
        help="Add the tools of the MCP servers in this mcpServers JSON file.",
    ),
]
Zone = Annotated[
    str | None,
    Option(
        "--zone",
        envvar="SOULMEM_ZONE",
        metavar="NAME",
        help="A time zone, such as Europe/Oslo. If none is set, this machine's.",
    ),
]
User = Annotated[
    str | None, Option("--user", metavar="NAME", help="What a character card calls you.")
]
Greeting = Annotated[
    int | None,
    Option("--greeting", min=0, metavar="N", help="Which of a card's greetings to use, from 0."),
]
Lore = Annotated[
    list[Path] | None,
    Option("--lore", metavar="FILE", help="Add a lorebook for this run. It can be repeated."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object per line.")]
Since = Annotated[str | None, Option(metavar="TIME", help="From this date or time, in ISO 8601.")]
Until = Annotated[str | None, Option(metavar="TIME", help="Before this date or time.")]


def parse_time(text: str | None, flag: str, zone: tzinfo | None = None) -> datetime | None:
    """Read the value of --since or --until. A time with no zone is in `zone`, or else local."""
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or zone).astimezone()
    except (ValueError, OverflowError) as error:
        raise UsageError(
            f"{flag} takes a time such as 2030-01-31 or 2030-01-31T14:00, not {text!r:.80}."
        ) from error
