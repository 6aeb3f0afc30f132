"""`to_html`: writes a report as one page, which has no script and loads nothing."""

import re
from difflib import SequenceMatcher
from importlib.resources import files

from soulmem.replay import wording
from soulmem.replay.report import ReplayedTurn, ReplayReport

_ALIKE = 0.5  # In replies that share less than this, nearly every word would be marked.
_MOST_WORDS = 2000  # Comparing takes time with the square of the length.

_Pieces = list[tuple[str, bool]]


def to_html(report: ReplayReport) -> str:
    """Return a self-contained HTML page that shows each turn beside its replay."""
    import jinja2

    source = files("soulmem.replay").joinpath("page.html").read_text("utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
    return template.render(report=report, wording=wording, marked=_marked)


def _marked(turn: ReplayedTurn) -> tuple[_Pieces, _Pieces]:
    """Cut both replies into pieces, each with whether the other reply lacks it."""
    before, after = wording.reply(turn.stored), wording.reply(turn.replayed)
    old, new = (re.findall(r"\S+\s*|\s+", text) for text in (before, after))
    matcher = SequenceMatcher(None, [*map(str.strip, old)], [*map(str.strip, new)], autojunk=False)
    if "reply" not in turn.differences or len(old + new) > _MOST_WORDS or matcher.ratio() < _ALIKE:
        return [(before, False)], [(after, False)]
    spans = matcher.get_opcodes()
    return (
        [("".join(old[start:end]), kind != "equal") for kind, start, end, _, _ in spans],
        [("".join(new[start:end]), kind != "equal") for kind, _, _, start, end in spans],
    )
