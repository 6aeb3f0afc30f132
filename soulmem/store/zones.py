"""Time zones by name."""

from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

from soulmem.core.errors import UsageError


def zone_name(zone: str | ZoneInfo | None) -> str | None:
    """Return the name to store for a zone, if there is one. Raise `UsageError` if it is unknown."""
    if zone is None:
        return None
    try:
        return (zone if isinstance(zone, ZoneInfo) else ZoneInfo(zone.strip())).key
    except (AttributeError, LookupError, OSError, ValueError):
        raise UsageError(
            f'{zone!r:.80} is not a time zone. Use a name such as "Europe/Oslo" or "UTC".'
        ) from None


def zone_named(name: str | None) -> tzinfo:
    """Return the zone with a stored name. With no name, it is UTC."""
    return UTC if name is None else ZoneInfo(name)
