"""`ForgetReport`: what `forget` erases, what it has to leave, and what it cannot reach."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "message", "reply", "thought", "tool call", "fact", "note", "event", "line", "proposal",
    "waiting call", "timer", "summary", "record", "data", "state", "name",
]  # fmt: skip

OUT_OF_REACH = (
    "Forks of this soul, and the exports and backups that were made before now.",
    "Git remotes and clones of the mirror, and copies of it that were set aside.",
    "Shared blocks, which belong to other souls too.",
    "Whatever was sent to Honcho.",
    "The logs of the model's provider, of tools, and of your own tracing.",
    "Later words of the soul that only paraphrase what was erased.",
)
POSTGRES_FILES = "Postgres's own files, until they are vacuumed and its write-ahead log is reused."


@dataclass(frozen=True, slots=True)
class Erased:
    """One thing that goes, whole or in part. `text` is what it said before.

    `event` is its id in the log, if it has one. `label` names its block, region or key.
    """

    kind: Kind
    text: str
    event: int | None = None
    label: str | None = None


@dataclass(frozen=True, slots=True)
class ForgetReport:
    """It holds the erased text, and is not stored.

    `kept` says, a sentence each, what had to stay in the soul. `revision` is the one that records
    the forgetting. It is None after a dry run, or if nothing matched.
    """

    erased: tuple[Erased, ...]
    kept: tuple[str, ...]
    out_of_reach: tuple[str, ...]
    revision: int | None = None
