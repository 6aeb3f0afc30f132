"""Fills in the macros of character cards and lorebooks, such as `{{char}}`. Nothing is run."""

import re
from dataclasses import dataclass
from random import Random

DEFAULT_USER = "User"

_TOKEN = re.compile(r"(\{\{(?!\{)|\}\}|<(?:bot|char|user)>)", re.IGNORECASE)
_CALL = re.compile(r"\s*(//|\w+)\s*(?:::?)?(.*)", re.DOTALL)
_DICE = re.compile(r"(?:(\d{0,2})d)?([1-9]\d{0,8})([+-]\d{1,9})?", re.IGNORECASE)
_DEEPEST = 8


@dataclass(frozen=True, slots=True)
class Macros:
    """The values of the macros. `{{random}}` and `{{roll}}` depend on `seed`, unlike `{{pick}}`.

    With `for_keys`, the text of `{{hidden_key}}` is kept, for a lorebook to search.
    """

    char: str
    user: str
    original: str = ""
    seed: str = ""
    for_keys: bool = False

    def fill(self, text: str) -> str:
        """Return the text with its macros replaced. An unknown macro stays as it is written.

        The text is read once, so a name that looks like a macro is not replaced again.
        """
        unclosed: list[list[str]] = [[]]
        for place, token in enumerate(_TOKEN.split(text)):
            if token == "{{" and len(unclosed) <= _DEEPEST:
                unclosed.append([])
            elif token == "}}" and len(unclosed) > 1:
                inside = "".join(unclosed.pop())
                value = self._value(inside, place)
                unclosed[-1].append("{{" + inside + "}}" if value is None else value)
            elif place % 2 and token.startswith("<"):
                unclosed[-1].append(self.user if token.lower() == "<user>" else self.char)
            else:
                unclosed[-1].append(token)
        return "{{".join(map("".join, unclosed))

    def _value(self, inside: str, place: int) -> str | None:
        if not (call := _CALL.fullmatch(inside)):
            return None
        match call[1].lower(), call[2]:
            case "char" | "bot", "":
                return self.char
            case "user", "":
                return self.user
            case "original", "":
                return self.original
            case "newline", "":
                return "\n"
            case "//" | "comment" | "trim" | "noop", _:
                return ""
            case "hidden_key", key:
                return f" {key} " if self.for_keys else ""
            case "reverse", text:
                return text[::-1]
            case "pick", options:
                return Random(f"{place} {options}").choice(_split(options))
            case "random", options:
                return Random(f"{place} {options} {self.seed}").choice(_split(options))
            case "roll", dice if found := _DICE.fullmatch(dice.strip()):
                random = Random(f"{place} {self.seed}")
                rolls = (random.randint(1, int(found[2])) for _ in range(int(found[1] or 1)))
                return str(sum(rolls) + int(found[3] or 0))
        return None


def _split(options: str) -> list[str]:
    parts = options.split("::") if "::" in options else re.split(r"(?<!\\),", options)
    return [part.replace("\\,", ",").strip() for part in parts]
