"""`RefusalGuard`: sets aside the earlier records for which a provider keeps refusing requests.

An image whose URL has expired, or a message that a content filter rejects, is in every later
request, so every later turn would fail. The guard finds such records by asking again without them.
"""

import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import replace

from soulmem.core.content import TextPart
from soulmem.core.errors import SoulmemError
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Model, Reply, Request
from soulmem.core.observe import turn_call_wrappers
from soulmem.core.step.ask import receive
from soulmem.core.step.prompt import is_passing
from soulmem.core.working_memory import WorkingMemory
from soulmem.models.transport.retries import Items, whole
from soulmem.soul.errors import describe
from soulmem.soul.run.draft import Draft
from soulmem.store import events
from soulmem.store.events import RedactedEntry

_NO_MEDIA = "[An image or a recording was here. It can no longer be read.]"
_NO_TEXT = "[A message was here. It can no longer be read.]"
_MOST_TRIES = 20

# These match errors as `describe` writes them, which is how the earlier ones are stored.
_REJECTED = re.compile(
    r"(ProviderError|RefusalError|UsageError): (?!.*\(status (408|409|429|50[234])\))"
    r".*(\(status 4(00|15|22)\)|image|audio|media)",
    re.IGNORECASE | re.DOTALL,
)
_DECLINED = re.compile("RefusalError: ")

_StandIns = Mapping[str, Memory]
"""What is sent in the place of some records, by their ids."""


class RefusalGuard:
    """Watches the model calls of one run, which starts from `memory`.

    `earlier_errors` returns the errors of the turns that failed since the last one that did not.
    """

    def __init__(
        self, memory: WorkingMemory, earlier_errors: Callable[[], Awaitable[Sequence[str]]]
    ) -> None:
        self._memory, self._earlier_errors = memory, earlier_errors
        self._found: dict[str, Memory] = {}
        self._error = ""
        self._tries: list[Request] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Return the block in which the processes run."""
        token = turn_call_wrappers.set((*turn_call_wrappers.get(), self._watch))
        try:
            yield
        finally:
            turn_call_wrappers.reset(token)

    def applied_to(self, draft: Draft) -> Draft:
        """Return a draft with stand-ins for the refused records, and a log entry for each."""
        memory = draft.mind.memory
        refused = [record for record in memory if record.id in self._found] if self._found else []
        if draft.error or not refused:
            return draft
        text = "A record was set aside, because the model's provider kept refusing it."
        notes = [
            RedactedEntry(events.SET_ASIDE, text, data={"record": record.id, "error": self._error})
            for record in refused
        ]
        memory = memory.map(lambda record: self._found.get(record.id, record))
        mind = replace(draft.mind, memory=memory)
        return replace(draft, mind=mind, entries=(*draft.entries, *notes))

    def _watch(self, model: Model, request: Request, items: Items) -> Items:
        is_own = any(request is tried for tried in self._tries)
        return items if is_own else self._guarded(model, request, items)

    async def _guarded(self, model: Model, request: Request, items: Items) -> Items:
        begun = False
        try:
            async with aclosing(items):
                async for item in items:
                    begun = True
                    yield item
        except SoulmemError as error:
            if begun or not await self._keeps_refusing(describe(error)):
                raise
            if (reply := await self._answer_without_refused(model, request)) is None:
                raise
            self._error = describe(error)
            yield reply

    async def _keeps_refusing(self, error: str) -> bool:
        """Return True if turns before this one were refused too. One refusal may be chance."""
        if not _is_refusal(error):
            return False
        if self._found or any(record.content == _NO_TEXT for record in self._memory):
            return True  # Recall may bring back what was set aside.
        earlier = sum(map(_is_refusal, await self._earlier_errors()))
        return earlier >= (1 if _REJECTED.match(error) else 2)

    async def _answer_without_refused(self, model: Model, request: Request) -> Reply | None:
        """Return the reply to a request without what is refused, or None if the past is not why."""
        if self._found and (reply := await self._try(model, request, self._found)):
            return reply
        stored = {record.id for record in self._memory if record.role is not Role.SYSTEM}
        past = [record for record in request.messages if record.id in stored or is_passing(record)]
        no_media = {record.id: _without_media(record) for record in past if _has_media(record)}
        for stand_ins in (no_media, {record.id: _emptied(record) for record in past}):
            if stand_ins and (reply := await self._try(model, request, stand_ins)):
                return await self._narrow(model, request, stand_ins, reply)
        return None

    async def _narrow(
        self, model: Model, request: Request, stand_ins: _StandIns, reply: Reply
    ) -> Reply:
        """Put records back, half of a group at a time, as long as the request is still taken."""
        groups = [list(stand_ins)]
        while groups and len(self._tries) < _MOST_TRIES:
            group = groups.pop()
            fewer = {id: stand_ins[id] for id in stand_ins.keys() - group}
            if fewer and (better := await self._try(model, request, fewer)):
                stand_ins, reply = fewer, better
            elif half := len(group) // 2:
                groups += [group[half:], group[:half]]
        self._found |= stand_ins
        return reply

    async def _try(self, model: Model, request: Request, stand_ins: _StandIns) -> Reply | None:
        """Send a request with some records replaced. Return None if it is refused again."""
        messages = tuple(stand_ins.get(record.id, record) for record in request.messages)
        self._tries.append(changed := replace(request, messages=messages))
        try:
            return await whole(receive(model, changed, streaming=False))
        except SoulmemError as error:
            if _is_refusal(describe(error)):
                return None
            raise


def _is_refusal(error: str) -> bool:
    return bool(_REJECTED.match(error) or _DECLINED.match(error))


def _has_media(record: Memory) -> bool:
    parts = () if isinstance(record.content, str) else record.content
    return not all(isinstance(part, TextPart) for part in parts)


def _without_media(record: Memory) -> Memory:
    return record.replace(content=f"{record.text}\n{_NO_MEDIA}".lstrip())


def _emptied(record: Memory) -> Memory:
    """Return a record with nothing that a user or a model wrote. Its calls keep their results."""
    calls = [replace(call, arguments={}, malformed=None) for call in record.tool_calls]
    name = record.name if record.role is Role.TOOL else None
    return record.replace(
        content=_NO_TEXT, name=name, tool_calls=calls, reasoning=None, provider_data=None
    )
