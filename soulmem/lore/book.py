"""`Lorebook` and `LoreEntry`."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text, set_fields
from soulmem.core.support.checks import check_choice, check_count, check_number

Logic = Literal["any", "not all", "none", "all"]
Position = Literal["before", "after", "examples", "depth"]


@dataclass(frozen=True, slots=True)
class LoreEntry:
    """Text that joins the prompt while one of its `keys` is in the recent messages.

    A key is a word or phrase, or a pattern written as `/pattern/flags`. If there are
    `secondary_keys`, `logic` says how many of them must be there too. A `constant` entry needs no
    key. A lower `order` stands earlier. Over the budget, a lower `priority` is dropped first, and
    without one the order counts.

    `position` is "before" or "after" the soul's blocks, or `depth` messages from the end. An entry
    at "examples" is sent only while the conversation leaves room for it.
    """

    content: str
    keys: Sequence[str] = ()
    _: KW_ONLY
    secondary_keys: Sequence[str] = ()
    logic: Logic = "any"
    constant: bool = False
    order: float = 100
    priority: float | None = None
    position: Position = "after"
    depth: int = 4
    case_sensitive: bool = False
    whole_words: bool = True
    scan_depth: int | None = None
    """How many of the latest messages are searched, if not the book's number."""
    exclude_recursion: bool = False
    """No other entry triggers this one."""
    prevent_recursion: bool = False
    """This entry triggers no other."""
    probability: float = 100
    """The percentage of turns on which it joins the prompt, of those that trigger it."""
    ignore_budget: bool = False

    def __post_init__(self) -> None:
        check_choice("logic", self.logic, get_args(Logic))
        check_choice("position", self.position, get_args(Position))
        check_count("depth", self.depth, least=0)
        check_count("scan_depth", self.scan_depth, least=0, optional=True)
        check_number("probability", self.probability)
        if not all(isinstance(rank, int | float) for rank in (self.order, self.priority or 0)):
            raise UsageError("An entry's order and priority must be numbers.")
        set_fields(
            self,
            content=clean_text(self.content, "An entry's content"),
            keys=_keys(self.keys),
            secondary_keys=_keys(self.secondary_keys),
        )


@dataclass(frozen=True, slots=True)
class Lorebook:
    """Entries, and the rules for choosing among them.

    The latest `scan_depth` messages are searched for keys. With `recursive`, so is the text of the
    entries that they trigger. `token_budget` is the most that the entries may take. `char` and
    `user` are what the macros `{{char}}` and `{{user}}` become, if not the speakers' own names.
    """

    entries: Sequence[LoreEntry]
    _: KW_ONLY
    scan_depth: int = 2
    token_budget: int | None = None
    recursive: bool = False
    char: str = ""
    user: str = ""

    def __post_init__(self) -> None:
        check_count("scan_depth", self.scan_depth, least=0)
        check_count("token_budget", self.token_budget, optional=True)
        entries = tuple(self.entries) if isinstance(self.entries, Iterable) else (self.entries,)
        if not all(isinstance(entry, LoreEntry) for entry in entries):
            raise UsageError('A lorebook holds entries: Lorebook([LoreEntry(text, ["key"])]).')
        char, user = clean_text(self.char, "char"), clean_text(self.user, "user")
        set_fields(self, entries=entries, char=char, user=user)

    def __repr__(self) -> str:
        return f"<Lorebook of {len(self.entries):,} entries>"


Lore = Lorebook | Sequence[Lorebook] | None


def as_books(lore: Lore) -> tuple[Lorebook, ...]:
    """Return one lorebook, several or none as a tuple. Raise `UsageError` for anything else."""
    given = lore if isinstance(lore, list | tuple) else () if lore is None else (lore,)
    books = tuple(book for book in given if isinstance(book, Lorebook))
    if len(books) < len(given):
        raise UsageError('lore must be a Lorebook or a list of them. Use load_lorebook("FILE").')
    return books


def _keys(keys: Iterable[str]) -> tuple[str, ...]:
    given = [keys] if isinstance(keys, str) else keys
    return tuple(filter(None, (clean_text(key, "A key").strip() for key in given)))
