"""Writes a speaker's name so that it cannot end a label early or start another line."""

import json
import re

_LONGEST = 100
_PLAIN = re.compile(r'[^:：﹕꞉∶"]*')


def written_name(name: str) -> str:
    """Return a name on one line and of bounded length. One with a colon or a quote is quoted."""
    name = " ".join(name[:_LONGEST].split())
    return name if _PLAIN.fullmatch(name) else json.dumps(name, ensure_ascii=False)
