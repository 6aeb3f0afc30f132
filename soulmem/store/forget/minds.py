"""`Minds`: rewrites each revision's blocks, proposals, timers, calls, data and state."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from soulmem.store.db.values import encode
from soulmem.store.forget.causes import Causes
from soulmem.store.forget.eraser import Eraser
from soulmem.store.forget.lines import Left, Lines, if_any_words
from soulmem.store.forget.past import GOING_BACK, Document, Past, PastRevision
from soulmem.store.revisions.delta import diff

IsValid = Callable[[str | None, Any], bool]
"""Says whether a process, given by its name, can load a state."""

_BY_THE_BLUEPRINT = ("created", "blueprint")
_NONE: Any = object()


class Minds:
    """Plans the writes as it is made. `newest` is then the document of the newest revision.

    With `spare_blueprint`, the lines that the blueprint wrote in blocks are left as they are.
    """

    def __init__(
        self,
        past: Past,
        eraser: Eraser,
        causes: Causes,
        summed_up: Mapping[int, set[str]],
        is_valid: IsValid,
        spare_blueprint: bool,
    ) -> None:
        self._past, self._eraser, self._causes = past, eraser, causes
        self._summed_up, self._is_valid = summed_up, is_valid
        self._spare_blueprint = spare_blueprint
        self._blocks: dict[int, dict[str, Lines]] = {-1: {}}
        self._left: dict[tuple[str, str], Left] = {}  # The latest for each label and line.
        self._proposals: dict[tuple[str, str], Document] = {}
        self._memo: dict[str, tuple[Any, Any]] = {}
        self._set_by_erased_turns: dict[str, Any] = {}
        self.erased_texts: set[str] = set()
        self.remaining_texts: set[str] = set()
        self.newest: Document = {}
        stored: Document = {}
        for revision, document in past.documents():
            new = self._document(revision, document, stored)
            if new is not document or self.newest is not stored:
                change = ["set", new] if revision.snapshot else diff(self.newest, new)
                if change != revision.change:
                    delta = encode([change, revision.ranges])
                    past.update("revisions", {"number": revision.number}, delta=delta)
            stored, self.newest = document, new
        past.kept.update(dict.fromkeys(self._what_stays(stored)))

    def _document(self, revision: PastRevision, document: Document, before: Document) -> Document:
        causes, core = self._causes, document["memory"]["blocks"]
        blocks = self._with_lines(revision, core["blocks"], before)
        proposals = [self._proposal(revision, p) for p in core["proposals"]]
        new_core = core | {"blocks": blocks, "proposals": list(filter(None, proposals))}
        timers = document["timers"].items()
        new = document | {
            "memory": document["memory"] | {"blocks": new_core},
            "timers": {k: self._timer(t) for k, t in timers if t["id"] not in causes.timers},
            "data": self._data(revision, document["data"]),
            "state": self._state(document["process"], document["state"]),
        }
        if calls := document.get("calls"):
            new["calls"] = [call for call in calls if call["id"] not in causes.calls]
        if pins := document.get("pins"):  # A pin has the checksum of its block's old text.
            same = {old["label"] for old, b in zip(core["blocks"], blocks, strict=True) if old is b}
            new["pins"] = pins | {"blocks": {k: v for k, v in pins["blocks"].items() if k in same}}
        return document if new == document else new

    def _with_lines(self, revision: PastRevision, blocks: list[Document], before: Document) -> Any:
        known = self._blocks[revision.parent]
        follows = before and revision.parent == revision.number - 1
        if follows and before["memory"]["blocks"]["blocks"] is blocks:
            self._blocks[revision.number] = known
            return self._memo["blocks"][1]
        now, new = {}, []
        for block in blocks:
            label, value = block["label"], block["value"]
            lines = known.get(label, Lines())
            if "\n".join(lines.stored) != value:
                lines = lines.changed_to(value, partial(self._look_at, revision, label))
                self._note(label, lines, is_shared=block["shared"])
            now[label], text = lines, lines.text
            if not self._spare_blueprint:  # The phrase may run over several lines.
                text = self._eraser.phrase.cut_from(text)
            new.append(block if text == value else block | {"value": text})
        self._blocks[revision.number], self._memo["blocks"] = now, (blocks, new)
        return new

    def _look_at(self, revision: PastRevision, label: str, line: str) -> Left | None:
        if revision.kind in (*GOING_BACK, "approve") and (label, line) in self._left:
            return self._left[label, line]
        summed_up = self._summed_up.get(revision.number, ())
        if revision.number in self._causes.revisions or any(said in line for said in summed_up):
            return None
        if self._spare_blueprint and revision.kind in _BY_THE_BLUEPRINT:
            return (line,)
        return if_any_words(line, self._eraser.text(line))

    def _note(self, label: str, lines: Lines, *, is_shared: bool) -> None:
        for line, left in zip(lines.stored, lines.left, strict=True):
            self._left[label, line] = left
            self.remaining_texts.update(left)
            if left != (line,) and line.strip():
                self.erased_texts.add(line)
                if not is_shared:
                    self._past.report("line", line, label=label)

    def _proposal(self, revision: PastRevision, proposal: Document) -> Document | None:
        """Clean a proposal as its block was cleaned, so that it can still be approved."""
        if proposal["id"] in self._causes.proposals:
            self.erased_texts.update(proposal[name] for name in ("reasoning", "content", "reason"))
            return None
        if (key := (proposal["id"], proposal["status"])) not in self._proposals:
            label, new = proposal["label"], self._eraser.fields(proposal, "reasoning", "reason")
            lines = self._blocks[revision.number].get(label, Lines())
            known = dict(zip(lines.stored, lines.left, strict=True))

            def left_of(line: str) -> Left:
                left = known.get(line, self._left.get((label, line)))
                return if_any_words(line, self._eraser.text(line)) if left is None else left

            for name in ("before", "content"):
                left = [left_of(line) for line in proposal[name].split("\n")]
                new[name] = "\n".join(line for each in left for line in each)
            new["field"] = self._eraser.phrase.cut_from(proposal["field"])
            self.remaining_texts.update([new["content"], new["reasoning"]])
            if new["content"] != proposal["content"] and proposal["strategy"] == "append":
                self._past.report("proposal", proposal["content"], label=label)
            self._proposals[key] = new
        return self._proposals[key]

    def _timer(self, timer: Document) -> Document:
        return self._eraser.fields(timer, "data")

    def _data(self, revision: PastRevision, data: Document) -> Any:
        old, old_left = self._memo.get("data", ({}, {}))
        self._memo["data"] = data, (left := self._cleaned(data, old, old_left))
        for key, value in data.items() if data is not old else ():
            if value is old.get(key, _NONE):
                continue
            if left.get(key, _NONE) is not value:
                self._past.report("data", "", label=key)
            elif revision.number in self._causes.revisions and value != old.get(key):
                self._set_by_erased_turns[key] = value
        return left

    def _cleaned(self, value: Any, old: Any, old_left: Any) -> Any:
        """Clean data, given what is left of its last version. Only what changed is looked at."""
        if value is old:
            return old_left
        if not all(isinstance(each, dict) for each in (value, old, old_left)):
            return self._eraser.data(value)
        kept = {
            key: self._cleaned(item, old.get(key, _NONE), old_left.get(key))
            for key, item in value.items()
            if key in old_left or self._eraser.text(key) is key
        }
        is_same = len(kept) == len(value) and all(kept[k] is v for k, v in value.items())
        return value if is_same else kept

    def _state(self, process: str | None, state: Any) -> Any:
        """Clean each field of a state, unless its process could then no longer load it."""
        old, left = self._memo.get("state", (_NONE, None))
        if state is not old:
            fields = state if isinstance(state, dict) else {"": state}
            left = state
            for name, value in fields.items():
                if (new := self._eraser.data(value)) is value:
                    continue
                for option in (new, "") if isinstance(new, str) else (new,):
                    if self._is_valid(process, tried := left | {name: option} if name else option):
                        left = tried
                        self._past.report("state", "", label=name)
                        break
                else:
                    self._past.kept[
                        f'The field "{name}" in the state of the process "{process}" holds the '
                        "text, and is not known to be valid without it."
                    ] = None
            self._memo["state"] = state, left
        return left

    def _what_stays(self, stored: Document) -> Iterator[str]:
        holds, core = self._eraser.holds, self.newest["memory"]["blocks"]
        for old, block in zip(stored["memory"]["blocks"]["blocks"], core["blocks"], strict=True):
            label = block["label"]
            if block["shared"] and old is not block:
                yield f'The shared block "{label}" stays as it is. Edit it, then forget again.'
            elif holds(block["value"]):
                yield f'The blueprint wrote the text in the block "{label}".'
            if holds([label, block["description"]]):
                yield f'The label or the description of the block "{label}" holds the text.'
        if holds([self.newest["memory"]["soul_name"], core["template"]]):
            yield "The soul's name, or the template of its blocks, holds the text."
        for key, value in self._set_by_erased_turns.items():
            if isinstance(value, str | list | dict) and value and stored["data"].get(key) == value:
                yield f"An erased turn set turn.data[{key!r}]. It stays, as it lacks the text."
