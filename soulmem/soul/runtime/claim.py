"""Stores a perception in the inbox, and claims the right to run it."""

from dataclasses import dataclass, replace

from soulmem.soul.perception import Perception
from soulmem.soul.reply import Action, StoredReply
from soulmem.store import events
from soulmem.store.inbox import Entry
from soulmem.store.revisions.load import Version
from soulmem.store.soul_tx import SoulTx


@dataclass(frozen=True, slots=True)
class Claim:
    """The right of a ticket's holder to run the oldest pending entry on the revision `head`."""

    entry: Entry
    ticket: str
    head: Version
    repeat: bool
    """Whether `head` already holds the perception, from a failed turn that had spoken."""


def accept(tx: SoulTx, perception: Perception, owner: str | None) -> StoredReply | None:
    """Store a perception, unless its id is waiting. If it was answered, return that reply."""
    entry = tx.inbox.get(perception.id)
    if entry is not None and entry.status == "done":
        return stored_reply(tx, entry)
    if entry is None or entry.status == "failed":
        if perception.kind in ("message", "timer"):
            conversation = tx.join_conversation(perception.time, perception.conversation)
            perception = replace(perception, conversation=conversation)
        tx.inbox.put(perception.id, perception.to_dict(), owner)
    return None


def can_claim(tx: SoulTx, entry: Entry, ticket: str) -> bool:
    """Return True unless the entry belongs to another caller that is still alive."""
    return entry.owner == ticket or not tx.is_valid(entry.owner)


def claim(tx: SoulTx, entry: Entry, ticket: str) -> Claim:
    """Take an entry. Its previous owner can then no longer commit."""
    tx.inbox.claim(entry.id, ticket)
    repeat = entry.revision is not None and tx.history.has_heard(entry.id)
    return Claim(entry, ticket, tx.head, repeat)


def stored_reply(tx: SoulTx, entry: Entry) -> StoredReply:
    """Read the reply to a finished entry back from the log."""
    output = [
        event.text if event.type == events.AGENT_MESSAGE else Action(event.text, event.data)
        for event in (tx.history.events_of(entry.revision) if entry.revision else ())
        if event.type in (events.AGENT_MESSAGE, events.AGENT_ACTION)
    ]
    return StoredReply(entry.revision or tx.head.revision, tuple(output))
