"""`Causes`: the inputs that are to be forgotten, and the revisions that came of them."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from soulmem.core.memory import Memory, Role
from soulmem.store import events
from soulmem.store.db.values import encode
from soulmem.store.forget.eraser import Eraser
from soulmem.store.forget.past import Document, Past, PastRevision
from soulmem.store.inbox import FORGOTTEN, Entry

_SAID_BY_A_CLIENT = ("message", "heard")


class Causes:
    """Follows an input to its turn, and on to the timers, calls and proposals that the turn made.

    `revisions` are those whose whole output goes. The other sets hold ids. `messages` are the
    events of the messages to forget.
    """

    def __init__(self, past: Past, eraser: Eraser, messages: Collection[int]) -> None:
        self._past, self._eraser = past, eraser
        self.inputs: set[str] = set()
        self.revisions: set[int] = set()
        self.timers: set[str] = set()
        self.calls: set[str] = set()
        self.proposals: set[str] = set()
        self._seen: set[str] = set()
        self._timer_goes: dict[str, bool] = {}
        for event in (past.events[id] for id in messages):
            if event.revision is not None:
                self._add_input_of(event, past.revisions[event.revision])
        for revision, document in past.documents():
            if self._is_caused(revision):
                self.revisions.add(revision.number)
            self._follow(revision, document)
        self.inputs |= {entry.id for entry in past.inbox.values() if self.covers(entry)}

    def covers(self, entry: Entry) -> bool:
        """Return True if an entry of the inbox is to be erased."""
        body = entry.body
        if entry.id in self.inputs:
            return True
        if body["kind"] in _SAID_BY_A_CLIENT:
            return self._eraser.holds([_text_of(body), body.get("action"), body.get("data")])
        if body["kind"] == "decision":
            data = body["data"]
            return data["call"] in self.calls or self._eraser.holds(data.get("reason"))
        return body["kind"] == "timer" and entry.id.rpartition(":")[2] in self.timers

    def _add_input_of(self, message: events.Event, revision: PastRevision) -> None:
        entries = [entry for id in revision.inputs if (entry := self._past.inbox.get(id))]
        entries = [entry for entry in entries if entry.body["kind"] != FORGOTTEN]
        if message.type == events.USER_ACTION:
            own = [e for e in entries if e.body.get("action") == message.data.get("action")]
        else:
            own = [entry for entry in entries if _text_of(entry.body) == message.text]
        self.inputs.update(entry.id for entry in own if entry.body["kind"] in _SAID_BY_A_CLIENT)

    def _is_caused(self, revision: PastRevision) -> bool:
        if revision.kind == "approve":
            return revision.detail["proposal"] in self.proposals
        if revision.kind == "subprocess":
            return self._follows_only_erased_turns(revision)
        return any(map(self.covers, filter(None, map(self._past.inbox.get, revision.inputs))))

    def _follows_only_erased_turns(self, subprocess: PastRevision) -> bool:
        """Return True if all the turns since a subprocess last ran are erased."""
        found, earlier = False, subprocess
        while self.revisions and earlier.parent >= 0:
            earlier = self._past.revisions[earlier.parent]
            if earlier.detail.get("process") == subprocess.detail["process"]:
                break
            if earlier.kind in ("turn", "heard"):
                if earlier.number not in self.revisions:
                    return False
                found = True
        return found

    def _follow(self, revision: PastRevision, document: Document) -> None:
        """Note which of a revision's new timers, calls and proposals are to be erased."""
        is_caused, report = revision.number in self.revisions, self._past.report
        for key, timer in document["timers"].items():
            if self._is_new(timer["id"]):
                goes = is_caused or self._eraser.holds([key, timer["data"]])
                # Going back gives each timer a new id, and so does a regenerate.
                if self._timer_goes.setdefault(encode([key, {**timer, "id": ""}]), goes):
                    self.timers.add(timer["id"])
                    due = datetime.fromisoformat(timer["due"])
                    report("timer", f"{timer['process']} at {due:%Y-%m-%d %H:%M %Z}")
        for call in document.get("calls", ()):
            if self._is_new(call["id"]) and (is_caused or self._eraser.holds(call["arguments"])):
                self.calls.add(call["id"])
                report("waiting call", call["name"])
        for proposal in document["memory"]["blocks"]["proposals"]:
            if self._is_new(proposal["id"]) and is_caused:
                self.proposals.add(proposal["id"])
                report("proposal", proposal["content"], label=proposal["label"])

    def _is_new(self, id: str) -> bool:
        is_new = id not in self._seen
        self._seen.add(id)
        return is_new


def _text_of(body: Mapping[str, Any]) -> str:
    content = body.get("content", "")
    return content if isinstance(content, str) else Memory(Role.USER, content).text
