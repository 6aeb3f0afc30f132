"""Makes up a string of a given format, pattern and length."""

import importlib
import re
import string
from collections.abc import Iterable, Mapping
from random import Random
from typing import Any

# The standard library's regex parser. It has no public name and no type stubs.
_parse = importlib.import_module("re._parser").parse

_CHARACTERS = string.ascii_letters + string.digits + " " + string.punctuation + "\n\t"
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}

# `n` is a number from 1 to 250. Later forms are for types that reject the first.
_FORMATS = {
    "base64": ["dGV4dA=="],
    "base64url": ["dGV4dA=="],
    "date": ["2{n:03}-01-01", "1{n:03}-01-01"],
    "date-time": ["2{n:03}-01-01T12:00:00Z", "2{n:03}-01-01T12:00:00"],
    "duration": ["PT{n}H", "PT{n}S", "P{n}D"],
    "email": ["person{n}@example.com"],
    "fraction": ["1/{n}"],
    "ipv4": ["192.0.2.{n}"],
    "ipv4interface": ["192.0.2.{n}/24"],
    "ipv4network": ["192.0.2.{n}/32"],
    "ipv6": ["2001:db8::{n}"],
    "ipv6interface": ["2001:db8::{n}/64"],
    "ipv6network": ["2001:db8::{n}/128"],
    "ipvanyaddress": ["192.0.2.{n}"],
    "ipvanyinterface": ["192.0.2.{n}/24"],
    "ipvanynetwork": ["192.0.2.{n}/32"],
    "name-email": ["Person <person{n}@example.com>"],
    "time": ["12:00:00", "00:00:00", "23:59:59"],
    "uri": ["https://example.com/{n}", "wss://example.com/{n}"],
    "uuid": ["00000000-0000-4000-8000-{n:012}"],
    **{f"uuid{v}": [f"00000000-0000-{v}000-8000-{{n:012}}"] for v in range(1, 9)},
    "zoneinfo": ["UTC"],
}


def invent_string(node: Mapping[str, Any], name: str, n: int) -> str:
    """Return the `n`th string for a JSON Schema node. Plain text is built from the field's name."""
    if spellings := _FORMATS.get(node.get("format", "")):
        return spellings[n % len(spellings)].format(n=n % 250 + 1)
    least, most = node.get("minLength", 0), node.get("maxLength")
    if "pattern" not in node:
        # Some strings hold a number without saying so, so some retries use digits.
        text = (str(n) if n % 10 == 9 else f"{name} {n + 1}").rjust(least, "x")
        return text if most is None else text[max(0, len(text) - most) :].replace(" ", "x")
    try:
        pattern = _parse(node["pattern"])
    except re.error:  # pydantic's engine knows more syntax. Validation will say that this fails.
        return name
    text, random = "", Random(n)
    for attempt in range(200):
        text = _matching(pattern, random, spare=random.randint(0, least + 3) if attempt else 3)
        if least <= len(text) <= (len(text) if most is None else most):
            return text
    return text.ljust(least, "x")


def _matching(pattern: Iterable[Any], random: Random, spare: int) -> str:
    """Return a match for a parsed pattern, with each repeat `spare` times over its minimum."""
    pieces = []
    for operation, argument in pattern:
        match str(operation), argument:
            case "LITERAL", code:
                pieces.append(chr(code))
            case "ANY", _:
                pieces.append(random.choice(string.ascii_lowercase))
            case "NOT_LITERAL", code:
                pieces.append("y" if chr(code) == "x" else "x")
            case "IN", members:
                pieces.append(_member(members, random))
            case "BRANCH", (_, branches):
                pieces.append(_matching(random.choice(branches), random, spare))
            case "SUBPATTERN", (*_, inner):
                pieces.append(_matching(inner, random, spare))
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT", (least, most, inner):
                times = range(min(least + spare, most))
                pieces += (_matching(inner, random, min(spare, 2)) for _ in times)
    return "".join(pieces)


def _member(members: list[Any], random: Random) -> str:
    """Return one character of a class such as `[a-z_]` or `[^\\d]`."""
    written = ""
    for operation, argument in members:
        match str(operation), argument:
            case "NEGATE", _:
                written += "^"
            case "LITERAL", code:
                written += re.escape(chr(code))
            case "RANGE", (first, last):
                written += f"{re.escape(chr(first))}-{re.escape(chr(last))}"
            case "CATEGORY", category:
                escape = _CATEGORIES[str(category).rpartition("_")[2]]
                written += escape.upper() if "_NOT_" in str(category) else escape
    allowed: list[str] = re.findall(f"[{written}]", _CHARACTERS + written)
    return random.choice(allowed or ["é"])
