"""`Plan`: works out what forgetting changes in a read transaction, and makes those writes later."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from typing import Any, get_args

from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory
from soulmem.core.outbox import LogEntry
from soulmem.store import blocks, deletion, events
from soulmem.store.db.database import Tx
from soulmem.store.db.values import encode
from soulmem.store.forget import log
from soulmem.store.forget.causes import Causes
from soulmem.store.forget.eraser import Eraser
from soulmem.store.forget.minds import IsValid, Minds
from soulmem.store.forget.past import Past
from soulmem.store.forget.phrase import Phrase
from soulmem.store.forget.records import Records
from soulmem.store.forget.report import OUT_OF_REACH, POSTGRES_FILES, ForgetReport, Kind
from soulmem.store.forget.traces import Traces
from soulmem.store.inbox import FORGOTTEN, Entry, Inbox
from soulmem.store.mind import Mind, from_document
from soulmem.store.revisions.commit import Cause
from soulmem.store.revisions.load import FORGET, Version
from soulmem.store.soul_tx import SoulTx
from soulmem.store.souls import SoulRow

COVERED_TABLES = (
    "records", "revisions", "inbox", "failures", "blocks", "block_changes", "events",
    "event_tags", "postings", "vocabulary", "vectors", "requests", "request_parts",
)  # fmt: skip
"""The tables that a plan rewrites. A test checks that no other holds a conversation's text."""

_FEWEST_REFUSED = 5
_REFUSED_SHARE = 0.8
_SAID_BY_PEOPLE = (*log.HEARD, events.FACT, events.NOTE)


class TooBroadError(UsageError):
    """The text to forget is empty, or is in nearly every message."""


@dataclass(frozen=True, slots=True)
class Wish:
    """What to forget: a `text`, or the `events` with these ids.

    `by_user` says that an end user asks, who may not erase what the blueprint wrote in blocks.
    `decision` is the id of the approval that is carrying it out, which must go on afterwards.
    """

    text: str | None = None
    events: Collection[int] = ()
    force: bool = False
    by_user: bool = False
    decision: str | None = None


class Plan:
    """`unread` are the messages whose facts have to be drawn again."""

    def __init__(self, soul: SoulTx, wish: Wish, is_valid: IsValid) -> None:
        tx, row = soul.parts
        self._wish, self._seen = wish, _progress(tx, row)
        self._perceptions = row.perceptions
        self._eraser = eraser = Eraser(Phrase(wish.text or ""))
        past = Past(tx, row)
        found = _find(past, eraser, wish)
        messages = [id for id in found if past.events[id].type in log.HEARD]
        self._causes = causes = Causes(past, eraser, messages)
        erased = log.with_what_came_of_them(past, causes, found)
        records = Records(past, eraser, causes, erased)

        def logged(*, goes: bool, types: Sequence[str] = ()) -> list[str]:
            chosen = (e for e in past.events.values() if (e.id in erased) == goes)
            chosen = (event for event in chosen if not types or event.type in types)
            return [text for event in chosen for text in log.texts_of(past, event)]

        # The soul's own words may repeat a line of a block, so they are looked for only in copies.
        remaining = logged(goes=False)
        eraser.add(logged(goes=True, types=_SAID_BY_PEOPLE), remaining)
        minds = Minds(past, eraser, causes, records.summed_up, is_valid, wish.by_user)
        traces = Traces(past, eraser, causes, records, _drawing(past, erased))
        quoted = (logged(goes=True), records.texts(erased=True), traces.summaries())
        eraser.add(
            chain(minds.erased_texts, *quoted),
            dict.fromkeys(chain(remaining, minds.remaining_texts, records.texts(erased=False))),
        )
        eraser.in_copies = True
        self.unread = log.to_read_again(past, erased)
        log.rewrite(past, eraser, erased, records.rewrite())
        traces.rewrite()
        self._waiting = [e.id for e in past.inbox.values() if e.status == "pending"]
        self._plan_inbox(past)
        self._head = _new_head(past, soul.head, minds.newest, records)
        self._writes = past.writes
        self.has_work = bool(past.writes or causes.inputs)
        limits = (*OUT_OF_REACH, *([POSTGRES_FILES] if tx.dialect == "postgres" else []))
        by_kind = sorted(past.erased, key=lambda item: get_args(Kind).index(item.kind))
        self.report = ForgetReport(tuple(by_kind), tuple(past.kept), limits)

    @property
    def mind(self) -> Mind:
        """The soul's newest mind as it will be."""
        return self._head.mind

    def is_current(self, soul: SoulTx) -> bool:
        """Return True if the soul has not changed since, apart from new input in its inbox."""
        return _progress(*soul.parts) == self._seen

    def carry_out(self, soul: SoulTx, mind: Mind, marks: Sequence[LogEntry], now: datetime) -> int:
        """Make the writes, commit `mind` as the revision that records them, and return that."""
        tx, row = soul.parts
        for sql in sorted(self._writes):  # Each DELETE comes before the INSERT that replaces it.
            tx.run_many(sql, self._writes[sql])
        self._rewrite_waiting(soul.inbox)
        # A running turn now starts again, which must not count as one more crash.
        sql = "UPDATE inbox SET attempts = 1 WHERE soul = ? AND status = 'pending' AND attempts > 1"
        tx.run(sql, row.key)
        row.update(tx, snapshot=0)  # Later deltas must not count the places of erased records.
        memory = mind.memory.with_blocks(soul.with_shared(mind.memory.blocks))
        soul.head = replace(self._head, mind=replace(mind, memory=memory))
        entries = [LogEntry(events.FORGOT, source="user"), *marks]
        deletion.request_scrub(tx)
        return soul.commit(soul.head.mind, Cause(FORGET, now, "user", entries=entries)).revision

    def _plan_inbox(self, past: Past) -> None:
        for entry in past.inbox.values():
            is_unlogged = entry.id in self._causes.inputs and entry.revision is None
            if is_unlogged and isinstance(text := entry.body.get("content"), str):
                past.report("message", text)
            if entry.status != "pending" and (new := self._cleaned(entry)) != entry:
                sender = new.sender and encode(new.sender)
                past.update("inbox", {"id": entry.id}, body=encode(new.body), sender=sender)

    def _rewrite_waiting(self, inbox: Inbox) -> None:
        """Clean the entries that were waiting or have come since. An erased one will not run."""
        entries = (*map(inbox.get, self._waiting), *inbox.since(self._perceptions))
        for entry in filter(None, entries):
            if entry.id == self._wish.decision and entry.body["kind"] == "decision":
                data = entry.body["data"] | {"arguments": {}}
                inbox.rewrite(replace(entry, body=entry.body | {"data": data}))
                continue
            inbox.rewrite(new := self._cleaned(entry))
            if new.body["kind"] == FORGOTTEN and entry.status == "pending":
                inbox.settle(entry.id, "done")

    def _cleaned(self, entry: Entry) -> Entry:
        body, sender = entry.body, entry.sender
        if self._causes.covers(entry):
            return replace(entry, body={"kind": FORGOTTEN, "time": body["time"]}, sender=None)
        if body["kind"] == "timer":
            body = self._eraser.fields(body, "data")
        if self._eraser.holds(body.get("name")):
            body = {name: value for name, value in body.items() if name != "name"}
        if sender and (error := sender.get("error")):
            sender = sender | {"error": [self._eraser.text(error[0]), *error[1:]]}
        return replace(entry, body=body, sender=sender)


def _progress(tx: Tx, soul: SoulRow) -> tuple[Any, ...]:
    failed = tx.run("SELECT max(number) FROM failures WHERE soul = ?", soul.key)[0][0]
    indexing = tx.run("SELECT id, start FROM long_events WHERE soul = ? ORDER BY id", soul.key)
    return soul.uid, soul.revision, soul.events, failed, indexing


def _find(past: Past, eraser: Eraser, wish: Wish) -> set[int]:
    """Return the ids of the events that the wish names, or that hold its text."""
    for id in wish.events:
        if id not in past.events or (wish.by_user and not _is_shown(past.events[id])):
            raise UsageError(f"Soul {past.soul.id!r} has no event {id}. Use an id from its log.")
    found = {id for id in wish.events if past.events[id].type != events.ERASED}
    if wish.text is None:
        return found
    if not wish.force and not eraser.phrase.has_words:
        raise TooBroadError("There are no words to forget. Give some, or force it.")
    if not wish.text.strip():
        return {event.id for event in past.events.values() if event.type in events.SAID}
    matching = log.holding_the_phrase(past, eraser)
    for type in () if wish.force else events.MESSAGES:
        said = {event.id for event in past.events.values() if event.type == type}
        if (count := len(said & matching)) >= max(
            _FEWEST_REFUSED, _REFUSED_SHARE * (len(said) + 1)
        ):
            raise TooBroadError(
                f"That text is in {count:,} of {len(said):,} messages, so nothing was erased. "
                "Give more words, or force it, or delete the soul."
            )
    return found | matching


def _is_shown(event: events.Event) -> bool:
    return event.type in (*events.SAID, events.FACT, events.TOPIC, events.NOTE, events.ERASED)


def _drawing(past: Past, erased: set[int]) -> set[int]:
    """Return the revisions that drew an erased fact, or read an erased message for facts."""
    said = [id for id in erased if past.events[id].type in events.MESSAGES]
    return {
        event.revision
        for event in past.events.values()
        if event.revision is not None
        if (event.id in erased and events.fact_sources(event))
        or (
            event.type == events.SUMMARY
            and any(event.data.get("first", 0) <= id <= event.data.get("last", 0) for id in said)
        )
    }


def _new_head(past: Past, head: Version, document: dict[str, Any], records: Records) -> Version:
    """Return the newest revision as it will be, and plan to write the copies of its blocks."""
    kept = {
        number: Memory.from_dict(records.new[number]) if number in records.new else record
        for number, record in zip(head.numbers, head.mind.memory, strict=True)
        if number not in records.erased
    }
    mind = from_document(document, list(kept.values()), type(head.mind.memory.blocks))
    owned = blocks.as_owned(mind.memory.blocks, past.soul)
    for label, block in owned.items():
        if not block.shared and block != head.mind.memory.blocks[label]:
            past.update("blocks", {"id": block.id}, body=encode(block.to_dict()))
    mind = replace(mind, memory=mind.memory.with_blocks(owned))
    return Version(head.uid, head.revision, mind, document, tuple(kept))
