"""Stores a perception in the inbox, and claims the right to run it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from soulmem.soul.errors import NoSuchTurnError, OutdatedError
from soulmem.soul.perception import Perception
from soulmem.soul.reply import Action, Output, StoredReply
from soulmem.soul.runtime.interrupt import was_interrupted
from soulmem.store import events
from soulmem.store.background import logger
from soulmem.store.inbox import FORGOTTEN, Entry
from soulmem.store.revisions.load import Version
from soulmem.store.soul_tx import SoulTx

_CONTENT = ("kind", "content", "action", "data", "name", "replaces")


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
        return stored_reply(tx, entry, perception)
    if entry is None or entry.status == "failed":
        perception = _completed(tx, perception)
        if perception.kind in ("message", "heard", "timer", "decision"):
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


def stored_reply(tx: SoulTx, entry: Entry, sent: Perception) -> StoredReply:
    """Read the reply to a finished entry back from the log, for the caller that `sent` its id."""
    return StoredReply(
        entry.revision or tx.head.revision,
        logged_output(tx.history.events_of(entry.revision) if entry.revision else ()),
        was_interrupted(tx, entry),
        _is_reused(tx, entry, sent),
    )


def logged_output(logged: Iterable[events.Event]) -> Output:
    """Return the messages and the actions among a turn's events."""
    return tuple(
        event.text if event.type == events.AGENT_MESSAGE else Action(event.text, event.data)
        for event in logged
        if event.type in (events.AGENT_MESSAGE, events.AGENT_ACTION)
    )


def _is_reused(tx: SoulTx, entry: Entry, sent: Perception) -> bool:
    """Report an id that was sent again with other content.

    Between two calls of `send` that is a warning, because the first reply is promised to come
    back. Where `hear` or `edit` is involved, it raises `ConflictError`.
    """
    if sent.kind not in ("message", "heard") or entry.body["kind"] == FORGOTTEN:
        return False
    old, new = entry.body, _completed(tx, sent).to_dict()
    if all(old.get(field) == new.get(field) for field in _CONTENT):
        return False
    problem = (
        f"Soul {tx.id!r} already has another message with the id {sent.id!r}, so this one was not "
        "taken in. Give each message an id of its own, and change one with edit()."
    )
    if any(body["kind"] == "heard" or "replaces" in body for body in (old, new)):
        raise OutdatedError(problem)
    logger.warning("%s", problem)
    return True


def _completed(tx: SoulTx, perception: Perception) -> Perception:
    """Give an edit what it keeps of the message that it replaces, and that message's first id."""
    if perception.replaces is None:
        return perception
    entry = tx.inbox.get(perception.replaces)
    if entry is None or entry.body["kind"] != "message":
        raise NoSuchTurnError(
            f"Soul {tx.id!r} was sent no message with the id {perception.replaces!r}. "
            "Pass the id that was given to send()."
        )
    first = entry.body.get("replaces", entry.id)
    own = perception.to_dict() | {"replaces": first, "if_revision": perception.if_revision}
    return Perception.from_dict(perception.id, entry.body | own)
