"""Finds out how each logged message came about, which a client needs to show it or to edit it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from soulmem.soul.perception import Perception
from soulmem.soul.run.entries import heard_entry
from soulmem.store import Event, Store, events
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import RevisionRow, SoulTx


@dataclass(frozen=True, slots=True)
class Origin:
    """`message_id` is the id that `Soul.edit` takes. It is None unless `send` brought the event.

    `heard` is True if `hear` brought it, and `interrupted` if the turn that logged it was stopped.
    """

    message_id: str | None = None
    heard: bool = False
    interrupted: bool = False


async def origins(store: Store, soul_id: str, logged: Sequence[Event]) -> list[Origin]:
    """Return the origin of each event. An imported or appended one has an empty `Origin`."""

    def read(tx: SoulTx) -> dict[int, Origin]:
        numbers = {event.revision for event in logged if event.revision is not None}
        return dict(pair for n in numbers for pair in _in_revision(tx, tx.history.get(n)))

    found = await SoulStore(store, soul_id).if_exists(read) or {}
    return [found.get(event.id, Origin()) for event in logged]


def _in_revision(tx: SoulTx, row: RevisionRow) -> Iterator[tuple[int, Origin]]:
    interrupted = "interrupted" in row.detail
    entries = filter(None, map(tx.inbox.get, row.inputs))
    inputs = (Perception.from_dict(entry.id, entry.body) for entry in entries)
    for event in tx.history.events_of(row.number):
        sent = None
        if event.type in (events.USER_MESSAGE, events.USER_ACTION):
            # The inputs were logged in order, except for those that an integrator dropped.
            sent = next((p for p in inputs if _is_logged_as(p, event)), None)
        if sent is not None and sent.kind == "message":
            yield event.id, Origin(sent.replaces or sent.id, interrupted=interrupted)
        else:
            yield event.id, Origin(heard=sent is not None, interrupted=interrupted)


def _is_logged_as(perception: Perception, event: Event) -> bool:
    entry = heard_entry(perception)
    return (entry.text, entry.source) == (event.text, event.source)
