"""Where records go among a working memory's regions."""

from collections.abc import Sequence

from soulmem.core.memory import DEFAULT_REGION, Memory

Records = tuple[Memory, ...]


def region_of(record: Memory) -> str:
    """A record's region, which is "default" if it has none."""
    return DEFAULT_REGION if record.region is None else record.region


def add(records: Records, record: Memory) -> Records:
    """Put a record at the end of its region."""
    if record.region is None:
        return (*records, record)
    places = [i for i, other in enumerate(records) if other.region == record.region]
    at = places[-1] + 1 if places else _place_for_new_region(records)
    return (*records[:at], record, *records[at:])


def swap(records: Records, name: str, new: Records) -> Records:
    """Put `new` where a region starts, and drop what the region held."""
    places = (i for i, record in enumerate(records) if region_of(record) == name)
    at = next(places, _place_for_new_region(records))
    return (*records[:at], *new, *(r for r in records[at:] if region_of(r) != name))


def ordered(records: Records, names: Sequence[str]) -> Records:
    """The named regions in that order, and then all other records as they stood."""
    rank = {name: place for place, name in enumerate(dict.fromkeys(names))}
    return tuple(sorted(records, key=lambda record: rank.get(region_of(record), len(rank))))


def _place_for_new_region(records: Records) -> int:
    return next((i for i, record in enumerate(records) if record.region is None), len(records))
