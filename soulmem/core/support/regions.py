"""Places and orders the records of a working memory by their regions."""

from collections.abc import Sequence

from soulmem.core.memory import DEFAULT_REGION, Memory

Records = tuple[Memory, ...]


def region_of(record: Memory) -> str:
    """Return a record's region, or "default" if it has none."""
    return DEFAULT_REGION if record.region is None else record.region


def add(records: Records, record: Memory) -> Records:
    """Return the records with one more at the end of its region."""
    if record.region is None:
        return (*records, record)
    places = [i for i, other in enumerate(records) if other.region == record.region]
    at = places[-1] + 1 if places else _place_for_new_region(records)
    return (*records[:at], record, *records[at:])


def replace_region(records: Records, name: str, new: Records) -> Records:
    """Return the records with a region's replaced by `new`, where that region began."""
    places = (i for i, record in enumerate(records) if region_of(record) == name)
    at = next(places, _place_for_new_region(records))
    return (*records[:at], *new, *(r for r in records[at:] if region_of(r) != name))


def ordered(records: Records, names: Sequence[str]) -> Records:
    """Return the named regions in that order, followed by all other records in theirs."""
    rank = {name: place for place, name in enumerate(dict.fromkeys(names))}
    return tuple(sorted(records, key=lambda record: rank.get(region_of(record), len(rank))))


def _place_for_new_region(records: Records) -> int:
    return next((i for i, record in enumerate(records) if record.region is None), len(records))
