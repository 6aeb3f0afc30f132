"""`Records`: decides which records go, which summaries covered them, and rewrites the rest."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from soulmem.core.memory import Memory
from soulmem.steps.compact import HEADING, UNSUMMARIZED
from soulmem.store import events
from soulmem.store.db.values import encode
from soulmem.store.events import Event
from soulmem.store.forget.causes import Causes
from soulmem.store.forget.eraser import Eraser
from soulmem.store.forget.log import HEARD
from soulmem.store.forget.past import Document, Past, PastRevision
from soulmem.store.requests.parts import numbers_in, ranges_of
from soulmem.store.revisions.delta import patch_numbers
from soulmem.store.revisions.load import ERASED_STEP

SUMMING_UP = ("summarize", "conversation_notes")
"""The steps whose reply covers the whole memory."""

_RESULT_IN_EVENT = 500
_START = 60  # The characters by which a record is matched to an event. It may have been shortened.


class Records:
    """`erased` are the numbers of the records that go whole.

    `summed_up` has the lines with which a revision's steps summed up erased records. `summarizing`
    are the revisions whose compaction covered some, and `folding` those in which it read them.
    """

    def __init__(self, past: Past, eraser: Eraser, causes: Causes, logged: Collection[int]) -> None:
        self._past, self._eraser, self._causes = past, eraser, causes
        self.erased: set[int] = set()
        self.summed_up: dict[int, set[str]] = {}
        self.summarizing: set[int] = set()
        self.folding: set[int] = set()
        self.new: dict[int, Document] = {}
        """The records that change, by number."""
        self._summaries: set[int] = set()
        self._by_id: dict[str, int] = {}
        self._region_lines: dict[tuple[str, str], bool] = {}
        self._region_texts: set[str] = set()
        self._gone: dict[int | None, list[Event]] = defaultdict(list)
        self._heard: dict[int | None, list[Event]] = defaultdict(list)
        for event in past.events.values():
            if event.id in logged or event.type in HEARD:
                (self._gone if event.id in logged else self._heard)[event.revision].append(event)
        said = (e for gone in self._gone.values() for e in gone if e.type in events.MESSAGES)
        self._imported = {(e.time.isoformat(), e.text[:_START]) for e in said}
        numbers: list[int] = []
        newest = 0
        for revision in past.revisions:
            before, numbers = numbers, patch_numbers(numbers, revision.ranges)
            ranges = (r for r in revision.ranges if r[0] == "add")
            added = [n for _, start, stop in ranges for n in range(max(start, newest + 1), stop)]
            newest = max([newest, *added])
            self._look_at(revision, before, numbers, added)

    def texts(self, *, erased: bool) -> Iterator[str]:
        """Yield the text of the erased records, or of those that remain and are no copies."""
        for number, record in self._past.records.items():
            goes = number in self.erased or number in self._summaries
            if goes == erased and not _is_copy(record):
                yield _text(self.new.get(number, record) if not goes else record)

    def rewrite(self) -> dict[str, str]:
        """Plan the writes. Return the changed tool results as their events hold them."""
        results = {}
        for number, old in self._past.records.items():
            if number in self.erased:
                new = {"role": "system", "content": "", "step": ERASED_STEP}
                new |= {"id": old["id"], "timestamp": old["timestamp"]}
            elif old.get("step") == ERASED_STEP:
                continue
            else:
                new = cleaned(self._eraser, self.new.get(number, old))
            if new != old:
                self.new[number] = new
                self._past.update("records", {"number": number}, body=encode(new))
                if number not in self.erased and number not in self._summaries:
                    self._report(old)
                if old["role"] == "tool" and number not in self.erased:
                    results[_text(old)[:_RESULT_IN_EVENT]] = _text(new)[:_RESULT_IN_EVENT]
        return results

    def _look_at(
        self, revision: PastRevision, before: list[int], after: list[int], added: list[int]
    ) -> None:
        records, number = self._past.records, revision.number
        steps = [step for step in revision.detail.get("steps", ()) if step["name"] in SUMMING_UP]
        if steps and not (self.erased | self._summaries).isdisjoint(before):
            replies = (reply_of(self._past, step) for step in steps)
            self.summed_up[number] = {line for text in replies for line in _lines(text)}
        in_erased_exchange = False
        for n in added:
            record = records[n]
            earlier, self._by_id[record["id"]] = self._by_id.get(record["id"]), n
            if record.get("step") == ERASED_STEP or _is_summary(record):
                continue
            if earlier is not None:
                self._look_at_new_version(revision, n, earlier)
            elif record.get("region"):
                self._look_at_region(revision, n)
            elif self._goes(revision, record) or (in_erased_exchange and _is_answer(record)):
                self.erased.add(n)
                in_erased_exchange |= record["role"] == "user" and not revision.inputs
            elif record["role"] == "user":
                in_erased_exchange = False
            elif record["role"] == "assistant" and self._is_erased_speech(revision, record):
                self.new[n] = {**record, "content": ""}  # Its calls must stay with their results.
        for n in added:
            if _is_summary(records[n]):
                self._look_at_summary(revision, n, before, after, added)

    def _goes(self, revision: PastRevision, record: Document) -> bool:
        text = _text(record)
        if revision.number in self._causes.revisions:
            # A turn may have answered other messages together with the erased one.
            others = self._heard[revision.number] if record["role"] == "user" else ()
            redactions = self._past.redactions
            kept = (redactions[e.id]["text"] if e.id in redactions else e.text for e in others)
            is_other = any(text == said or text.endswith(f" {said}") for said in kept)
            return not is_other or self._eraser.phrase.is_in(text)
        if record["role"] in ("system", "tool") or record.get("tool_calls"):
            return record.get("step") in SUMMING_UP and revision.number in self.summed_up
        if not revision.inputs and (record["timestamp"], text[:_START]) in self._imported:
            return True
        return self._is_erased_speech(revision, record)

    def _is_erased_speech(self, revision: PastRevision, record: Document) -> bool:
        text = _text(record)
        gone = self._gone[revision.number] if revision.inputs or revision.detail else ()
        spoken = [e.text for e in gone if e.type in (events.AGENT_MESSAGE, events.AGENT_THOUGHT)]
        spoken += self.summed_up.get(revision.number, ())
        is_ours = record["role"] == "assistant" and any(said and said in text for said in spoken)
        return is_ours or self._eraser.phrase.is_in(text)

    def _look_at_new_version(self, revision: PastRevision, number: int, earlier: int) -> None:
        """A process has changed a record that was stored already."""
        records = self._past.records
        has_grown = len(_text(records[number])) > len(_text(records[earlier]))
        if earlier in self.erased:
            self.erased.add(number)
        elif revision.number in self._causes.revisions and has_grown:
            self.new[number] = self.new.get(earlier, records[earlier])
        elif earlier in self.new and not has_grown:
            self.new[number] = {**records[number], "content": self.new[earlier]["content"]}

    def _look_at_region(self, revision: PastRevision, number: int) -> None:
        """Drop the lines that an erased turn put in a region. Later turns may carry them on."""
        record = self._past.records[number]
        text, is_caused = _text(record), revision.number in self._causes.revisions
        if text in self._region_texts and not is_caused:
            return  # The process sets this text anew in each turn.
        summed_up, lines = self.summed_up.get(revision.number, ()), []
        for line in text.split("\n"):
            is_new = is_caused or any(erased in line for erased in summed_up)
            if not self._region_lines.setdefault((record["region"], line), is_new):
                lines.append(line)
        if (rest := "\n".join(lines)) != text:
            self._region_texts.add(text)
            if rest.strip():
                self.new[number] = {**record, "content": rest}
            else:
                self.erased.add(number)
                self._report(record)

    def _look_at_summary(
        self,
        revision: PastRevision,
        number: int,
        before: list[int],
        after: list[int],
        added: Sequence[int],
    ) -> None:
        """Put the last summary that covered nothing erased in the place of one that did.

        Its metadata lists the records that are then still to be summarized.
        """
        records = self._past.records
        record, kept = records[number], set(after)
        dropped = [n for n in before if n not in kept and not records[n].get("region")]
        previous = next((n for n in dropped if _is_summary(records[n])), None)
        covered = [n for n in dropped if not _is_summary(records[n])]
        waiting = _unsummarized(record)
        if previous is not None and _unsummarized(records[previous]) != waiting:
            covered += {*numbers_in(_unsummarized(records[previous]))} - {*numbers_in(waiting)}
        # A turn may summarize its own message, which is then never stored as a record.
        reads = revision.number in self._causes.revisions and revision.kind != "subprocess"
        reads &= not any(records[n]["role"] == "user" and n in self.erased for n in added)
        holds = self._eraser.holds
        reads |= any(
            n in self.erased or n in self.new or holds(_words(records[n])) for n in covered
        )
        is_known = bool(covered) or previous is not None
        if not (reads or previous in self._summaries or (is_known and holds(_text(record)))):
            return
        self._summaries.add(number)
        self.summarizing.add(revision.number)
        self.folding.update([revision.number] if reads else [])
        self._past.report("summary", _text(record).removeprefix(HEADING))
        base = {"content": HEADING} if previous is None else records[previous]
        base = self.new.get(previous or 0, base)
        ranges = _merged([*_unsummarized(base), *waiting, *ranges_of(sorted(covered))])
        metadata = {UNSUMMARIZED: ranges} if ranges else {}
        self.new[number] = {**record, "content": base["content"], "metadata": metadata}

    def _report(self, record: Document) -> None:
        is_call = record["role"] == "tool" or record.get("tool_calls")
        text = _text(record) or encode([call["function"] for call in record.get("tool_calls", ())])
        self._past.report("tool call" if is_call else "record", text, label=record.get("region"))


def cleaned(eraser: Eraser, record: Document) -> Document:
    """Return a record, or a request's copy of one, without what is forgotten."""
    new, content = dict(record), record.get("content")
    if isinstance(content, str) and _is_summary(record) and content.startswith(HEADING):
        new["content"] = HEADING + eraser.text(content.removeprefix(HEADING))
    elif isinstance(content, str):
        new["content"] = eraser.text(content)
    elif content is not None:
        new["content"] = [eraser.fields(part, "text") for part in content]
    if "tool_calls" in record:
        new["tool_calls"] = eraser.calls(record["tool_calls"])
    if record["role"] == "user" and eraser.holds(record.get("name")):
        del new["name"]
    new = eraser.fields(new, "reasoning", *([] if _is_summary(record) else ["metadata"]))
    if "provider_data" in record and (new != record or eraser.holds(record["provider_data"])):
        del new["provider_data"]  # It may hold the old text, and its signature fits no other.
    return new


def reply_of(past: Past, step: Document) -> str:
    """Return the reply in a step's stored trace."""
    if "reply_record" in step:
        return _text(past.records[step["reply_record"]])
    return str(step.get("reply", ""))


def _text(record: Document) -> str:
    content = record["content"]
    return content if isinstance(content, str) else Memory.from_dict(record).text


def _words(record: Document) -> list[Any]:
    return [
        _text(record),
        *(call["function"]["arguments"] for call in record.get("tool_calls", ())),
    ]


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if any(map(str.isalnum, line))]


def _is_summary(record: Document) -> bool:
    return record.get("step") == "compact" and record["role"] == "system"


def _is_answer(record: Document) -> bool:
    return record["role"] in ("assistant", "tool")


def _is_copy(record: Document) -> bool:
    return record["role"] == "tool" or record.get("step") == "recall_relevant"


def _unsummarized(summary: Document) -> list[list[int]]:
    return list(summary.get("metadata", {}).get(UNSUMMARIZED, ()))


def _merged(ranges: list[list[int]]) -> list[list[int]]:
    merged: list[list[int]] = []
    for start, stop in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], stop)
        else:
            merged.append([start, stop])
    return merged
