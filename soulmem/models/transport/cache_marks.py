"""Chooses where a provider should end the prefixes that it caches."""

from collections.abc import Collection, Sequence

from soulmem.core.memory import Memory, Role
from soulmem.core.step.prompt import is_passing
from soulmem.models.transport.order import leading_count

_SHORTEST_CACHED = 2000  # Characters. No provider caches a prompt of under 512 tokens.


def marked_records(
    records: Sequence[Memory], *, tools: bool, roles: Collection[Role] = tuple(Role)
) -> set[str]:
    """Return the ids of up to four records to mark. Only records with one of `roles` can be.

    They end the system prompt, the history that the last turn cached, the history before this
    turn, and this turn so far. Passing records and the command come after the third mark, so the
    next turn finds that prefix unchanged.
    """
    if not tools and sum(len(record.text) for record in records[-100:]) < _SHORTEST_CACHED:
        return set()
    leading = leading_count(records)

    def last_before(end: int, wanted: Collection[Role]) -> int:
        places = range(end - 1, leading - 1, -1)
        return next((n for n in places if records[n].role in wanted), -1)

    spoken = [role for role in roles if role is not Role.SYSTEM]
    passing = (n for n, record in enumerate(records) if is_passing(record))
    this_turn = next(passing, last_before(len(records), [Role.USER]))
    last_turn = last_before(this_turn, [Role.USER])
    places = {leading - 1, last_before(last_turn, spoken), last_before(this_turn, spoken)}
    if len(records) > 1:  # A request of one message, such as for a summary, is never continued.
        places.add(last_before(len(records), spoken))
    return {records[place].id for place in places if place >= 0}
