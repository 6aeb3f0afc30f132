"""Decides which events go, and rewrites the log with its indexes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from soulmem.store import events
from soulmem.store.db.values import encode
from soulmem.store.events import Event
from soulmem.store.forget.causes import Causes
from soulmem.store.forget.eraser import Eraser
from soulmem.store.forget.index import rewrite_index
from soulmem.store.forget.past import Past
from soulmem.store.forget.report import Kind
from soulmem.store.search import tags

HEARD = (events.USER_MESSAGE, events.USER_ACTION)

_TOOLS = "conversation.tool."
_FACTS = (events.FACT, events.TOPIC)
# These hold only ids, labels and counts.
_WITHOUT_TEXT = (events.SUMMARY, events.BLOCK_CHANGED, events.REWOUND, events.FORGOT, events.ERASED)
_WRITTEN_BY_US = (_TOOLS, events.PROPOSAL, events.AUDIT, events.FAILED, events.SET_ASIDE)
_KINDS: dict[str, Kind] = {
    events.USER_MESSAGE: "message",
    events.USER_ACTION: "message",
    events.AGENT_MESSAGE: "reply",
    events.AGENT_ACTION: "reply",
    events.AGENT_THOUGHT: "thought",
    events.FACT: "fact",
    events.TOPIC: "fact",
    events.NOTE: "note",
}


def holding_the_phrase(past: Past, eraser: Eraser) -> set[int]:
    """Return the ids of the events that hold the phrase. Those that we word lose only the words."""

    def holds(event: Event) -> bool:
        if event.type.startswith((*_WITHOUT_TEXT, *_WRITTEN_BY_US)):
            return False
        if events.fact_sources(event):  # The rest of its data and tags is ours.
            return eraser.holds([event.text, _name(event.data.get("about"))])
        redacted = past.redactions.get(event.id, {"text": ""})["text"]
        return eraser.holds([event.text, redacted, event.tags, event.data])

    return {event.id for event in past.events.values() if holds(event)}


def with_what_came_of_them(past: Past, causes: Causes, found: Collection[int]) -> set[int]:
    """Return the ids of all the events to erase, given those that were `found`."""
    erased: set[int] = set()
    answering: set[str] = set()  # The imported conversations whose last message is erased.
    for event in past.events.values():
        is_imported = event.revision is not None and not past.revisions[event.revision].inputs
        if event.type in HEARD:
            goes = event.id in found
            (answering.add if goes and is_imported else answering.discard)(event.conversation)
        elif event.type.startswith(_WITHOUT_TEXT):
            goes = False
        elif sources := events.fact_sources(event):
            goes = event.id in found or not erased.isdisjoint(sources)
        elif event.type.startswith(events.PROPOSAL):
            goes = event.data.get("proposal") in causes.proposals
        else:
            goes = event.id in found or event.revision in causes.revisions
            goes |= event.type.startswith(_TOOLS) and event.data.get("call") in causes.calls
            goes |= is_imported and event.type in events.SAID and event.conversation in answering
        if goes:
            erased.add(event.id)
            if not event.type.startswith(events.PROPOSAL):
                kind = "tool call" if event.type.startswith(_TOOLS) else _KINDS.get(event.type)
                past.report(kind or "event", event.text or event.type, event=event.id)
    return erased


def texts_of(past: Past, event: Event) -> Iterator[str]:
    """Yield each wording of an event that may be quoted elsewhere."""
    if not event.type.startswith(_WRITTEN_BY_US):
        yield event.text
        if redaction := past.redactions.get(event.id):
            yield redaction["text"]
        if event.type in _FACTS:
            yield str(event.data.get("text", ""))


def to_read_again(past: Past, erased: Collection[int]) -> list[int]:
    """Return the remaining messages that a fact came from, which goes because of another one."""
    lost = (events.fact_sources(past.events[id]) for id in erased)
    ids = {id for sources in lost if any(id in erased for id in sources) for id in sources}
    rest = (past.events.get(id) for id in sorted(ids) if id not in erased)
    return [event.id for event in rest if event and event.type == events.USER_MESSAGE]


def rewrite(
    past: Past, eraser: Eraser, erased: Collection[int], results: Mapping[str, str]
) -> None:
    """Plan the writes. `results` has the new text of each tool result that changed, by the old."""
    changed: dict[int, Event] = {}
    for event in past.events.values():
        if event.id in erased or (event.type == events.AUDIT and _quotes(eraser, event)):
            new = replace(event, type=events.ERASED, text="", source="", tags=(), data={})
            past.redactions.pop(event.id, None)
            past.update("events", {"id": event.id}, live=0)
            sql = "DELETE FROM vectors WHERE embedder IN (SELECT key FROM embedders)"
            past.writes[f"{sql} AND soul = ? AND id = ?"].append((past.soul.key, event.id))
            for tag in events.tags_of(event):
                past.delete("event_tags", tag=tags.digest(tag), id=event.id)
        elif (new := _cleaned(past, eraser, event, results)) is event:
            continue
        redaction = past.redactions.get(event.id)
        data = encode([new.data, redaction] if redaction else new.data)
        columns = {"type": new.type, "text": new.text, "source": new.source, "data": data}
        past.update("events", {"id": event.id}, tags=encode(new.tags), **columns)
        if (new.type, new.source) != (event.type, event.source):
            changed[event.id] = new
    rewrite_index(past, changed)


def _cleaned(past: Past, eraser: Eraser, event: Event, results: Mapping[str, str]) -> Event:
    if event.type.startswith(_WITHOUT_TEXT):
        return event
    data, source = event.data, event.source
    if event.type.startswith(_WRITTEN_BY_US):
        if (result := data.get("result", "")) in results:  # It is the first part of its record.
            data = {**data, "result": results[result]}
        data = eraser.fields(data, "arguments", "result", "reason", "error")
    is_a_person = event.type in (*HEARD, events.CALL_APPROVED, events.CALL_REJECTED)
    is_named = is_a_person or event.revision is None or event.type.startswith(events.PROPOSAL)
    if is_named and eraser.holds(_name(source)):
        past.report("name", source)
        source = "user"
        if redaction := past.redactions.get(event.id):
            redaction["source"] = source
    is_same = (data, source) == (event.data, event.source)
    return event if is_same else replace(event, data=data, source=source)


def _quotes(eraser: Eraser, audit: Event) -> bool:
    error = audit.data.get("error")
    return eraser.data(error) is not error


def _name(source: object) -> object:
    return None if source == "user" else source
