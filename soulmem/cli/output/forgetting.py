"""Prints the answers of `why` and `forget`."""

from collections import Counter
from collections.abc import Sequence

from soulmem.cli.output.terminal import show, show_table, when
from soulmem.recall import Belief
from soulmem.recall.text import clip
from soulmem.store import ForgetReport

_LONGEST_TEXT = 200
_MOST_OF_A_KIND = 10


def show_beliefs(beliefs: Sequence[Belief]) -> None:
    """Print each belief, and under it the messages that it came from or who wrote it."""
    for belief in beliefs:
        place = belief.label or (f"#{belief.event}" if belief.event else "")
        show(f"{belief.kind} {place}".rstrip() + f": {belief.text}")
        for source in belief.sources:
            said = f"{source.source}: {_short(source.text)}"
            show(f"  from #{source.id}, {when(source.time)}, {said}", "dim")
        if not belief.sources:
            show(f"  written by {belief.author}, {when(belief.time)}", "dim")
    if not beliefs:
        show("No line of a block, fact, note or summary matches.")


def show_report(report: ForgetReport) -> None:
    """Print what goes, what stays, and what is out of reach."""
    rows, counts = [], Counter[str]()
    for item in report.erased:
        counts[item.kind] += 1
        if counts[item.kind] <= _MOST_OF_A_KIND:
            place = item.label or (f"#{item.event}" if item.event else "")
            rows.append([item.kind, place, _short(item.text)])
    more = ((kind, count - _MOST_OF_A_KIND) for kind, count in counts.items())
    rows += [[kind, "", f"and {count:,} more"] for kind, count in more if count > 0]
    if rows:
        show_table(["Goes", "Where", "Text"], rows)
    else:
        show("Nothing that can be erased matches.")
    limits = report.out_of_reach if rows else ()
    for heading, sentences in (("Stays:", report.kept), ("Out of reach:", limits)):
        if sentences:
            show(f"\n{heading}")
            show("\n".join(f"  {sentence}" for sentence in sentences), "dim")


def _short(text: str) -> str:
    return clip(" ".join(text.split()), _LONGEST_TEXT)
