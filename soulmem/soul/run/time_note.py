"""Words the local date and time, and how long the user was away, for a turn's requests."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo

from soulmem.core.memory import Memory, Role

# The unit in which to give a gap of at least twice its length. A gap under 30 minutes is no news.
_UNITS = {"years": timedelta(days=365), "months": timedelta(days=30), "days": timedelta(days=1)}
_UNITS |= {"hours": timedelta(hours=1), "minutes": timedelta(minutes=1)}
_SHORTEST_GAP = timedelta(minutes=30)


def time_note(now: datetime, zone: tzinfo, earlier: Sequence[Memory]) -> str:
    """Return the note. `earlier` is the memory from before this turn's message was added."""
    local = now.astimezone(zone)
    note = f"It is {local:%A}, {local.day} {local:%B %Y, %H:%M %Z}."
    said = (r for r in reversed(earlier) if r.role is Role.USER and r.region is None)
    last = next(said, None)
    if last and (gap := now - last.timestamp) >= _SHORTEST_GAP:
        name, unit = next((name, unit) for name, unit in _UNITS.items() if gap >= 2 * unit)
        note += f" The user last wrote {round(gap / unit)} {name} ago."
    return f"<time>{note}</time>"
