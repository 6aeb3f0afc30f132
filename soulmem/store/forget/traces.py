"""`Traces`: rewrites the steps, stored requests and failures, and the reasons for block changes."""

from collections.abc import Iterable, Iterator
from typing import Any

from soulmem.store.db.values import decode, encode
from soulmem.store.forget.causes import Causes
from soulmem.store.forget.eraser import Eraser
from soulmem.store.forget.past import Document, Past
from soulmem.store.forget.records import SUMMING_UP, Records, cleaned, reply_of
from soulmem.store.requests import parts

_MEASURES = ("name", "usage", "seconds")
_SUMMARIZING = ("compact", "draw_facts")


class Traces:
    """`drawing` are the revisions in which a model read erased messages for facts."""

    def __init__(
        self, past: Past, eraser: Eraser, causes: Causes, records: Records, drawing: set[int]
    ) -> None:
        self._past, self._eraser, self._causes = past, eraser, causes
        self._records, self._drawing = records, drawing
        self._parts: dict[int, Any] = {
            number: decode(body) for number, body in past.rows("request_parts", "number, body")
        }
        self._used: set[int] = set()
        self._released: set[int] = set()
        self._erased_ids = {past.records[number]["id"] for number in records.erased}

    def summaries(self) -> Iterator[str]:
        """Yield the replies that summed up erased records, including those that were not kept."""
        for number in (*self._records.summarizing, *self._records.summed_up):
            for step in self._past.revisions[number].detail.get("steps", ()):
                if step["name"] in ("compact", *SUMMING_UP):
                    yield reply_of(self._past, step)

    def rewrite(self) -> None:
        """Plan the writes."""
        self._rewrite_details()
        self._rewrite_requests()
        self._rewrite_parts()
        self._rewrite_failures()
        self._rewrite_block_changes()

    def _rewrite_details(self) -> None:
        for revision in self._past.revisions:
            number, detail = revision.number, revision.detail
            new = self._eraser.fields(detail, "error")
            if number in self._causes.revisions and "error" in detail:
                new["error"] = "The error was forgotten."
            if "steps" in detail:
                new["steps"] = [self._step(number, step) for step in detail["steps"]]
            if new != detail:
                self._past.update("revisions", {"number": number}, detail=encode(new))

    def _step(self, revision: int, step: Document) -> Document:
        name, records = step["name"], self._records
        new = self._cleaned_step(step)
        is_erased = revision in self._causes.revisions
        is_erased |= name == "compact" and revision in records.summarizing
        is_erased |= name == "draw_facts" and revision in self._drawing
        is_erased |= name in SUMMING_UP and revision in records.summed_up
        is_erased |= step.get("reply_record") in records.erased
        if "command_part" in step:
            (self._released if is_erased else self._used).add(step["command_part"])
        return _only_measures(step) if is_erased else new

    def _cleaned_step(self, step: Document) -> Document:
        new = self._eraser.fields(step, "command", "reply", "value", "error")
        if "calls" in step:
            new["calls"] = self._eraser.calls(step["calls"])
        has_read_it = step["name"] in _SUMMARIZING and new.get("command") != step.get("command")
        if has_read_it or self._eraser.phrase.is_in(step.get("reply", "")):
            return _only_measures(step) | {k: new[k] for k in ("command_part",) if k in new}
        return new

    def _rewrite_requests(self) -> None:
        for revision, body in self._past.rows("requests", "revision, body"):
            old = decode(body)
            new = [self._request(revision, items) for items in old]
            if new != old:
                self._past.update("requests", {"revision": revision}, body=encode(new))
                self._released.update(_parts_in(item for items in old for item in items))
            self._used.update(_parts_in(item for items in new for item in items))

    def _request(self, revision: int, items: list[Any]) -> list[Any]:
        records = self._records
        if revision in self._causes.revisions:
            return []
        is_alone = all(item[0] == "sent" for item in items)  # As a summary's request is.
        if is_alone and revision in records.folding:
            return []
        if is_alone and (revision in records.summarizing or revision in self._drawing):
            # A reply that was refused and asked for again is in no trace.
            return [item for item in items if self._parts[item[1]][1]["role"] != "assistant"]
        return self._without_erased_records(items)

    def _without_erased_records(self, items: list[Any]) -> list[Any]:
        return [item for item in items if item[0] != "sent" or item[2] not in self._erased_ids]

    def _rewrite_parts(self) -> None:
        """Empty the parts that only erased requests had, and clean the others."""
        new = dict(self._parts)
        for number, part in self._parts.items():
            if part[0] == "group":
                new[number] = ["group", self._without_erased_records(part[1])]
                self._released.update(_parts_in(part[1]))
                self._used.update(_parts_in(new[number][1]) if number in self._used else ())
        for numbers in (self._used, self._released):
            for part in [self._parts[number] for number in numbers]:
                numbers.update(parts.numbers_in(part[2]) if len(part) > 2 else ())
        for number, (kind, content, *ranges) in self._parts.items():
            is_unused = number in self._released and number not in self._used
            if kind == "line":
                new[number] = [kind, "" if is_unused else self._eraser.text(content)]
            elif kind == "record" and is_unused:
                new[number] = [kind, {"role": "system", "content": ""}]
            elif kind == "record":
                new[number] = [kind, cleaned(self._eraser, content), *ranges]
            if new[number] != self._parts[number]:
                body = encode(new[number])
                key: dict[str, object] = {"number": number}
                self._past.update("request_parts", key, body=body, digest=parts.digest_of(body))

    def _rewrite_failures(self) -> None:
        first = min(self._records.summarizing | self._causes.revisions, default=None)
        for number, revision, text in self._past.rows("failures", "number, revision, detail"):
            detail = decode(text)
            if detail["perception_id"] in self._causes.inputs:
                self._past.delete("failures", number=number)
                continue
            new = self._eraser.fields(detail, "heard", "error")
            # A failure keeps only the start of each text, which does not show what a summary read.
            unknown = (
                (*_SUMMARIZING, *SUMMING_UP) if first is not None and revision >= first else ()
            )
            new["steps"] = [
                _only_measures(step) if step["name"] in unknown else self._cleaned_step(step)
                for step in detail["steps"]
            ]
            if new != detail:
                self._past.update("failures", {"number": number}, detail=encode(new))

    def _rewrite_block_changes(self) -> None:
        columns, eraser = "revision, label, author, reasoning", self._eraser
        for revision, label, author, why in self._past.rows("block_changes", columns):
            is_a_persons = self._past.revisions[revision].kind in ("edit", "approve")
            by = "user" if is_a_persons and eraser.holds(author) else author
            reasoning = "" if revision in self._causes.revisions else eraser.text(why)
            if (by, reasoning) != (author, why):
                key = {"revision": revision, "label": label}
                self._past.update("block_changes", key, author=by, reasoning=reasoning)


def _only_measures(step: Document) -> Document:
    return {name: step[name] for name in _MEASURES}


def _parts_in(items: Iterable[Any]) -> Iterator[int]:
    return (item[1] for item in items if item[0] != "stored")
