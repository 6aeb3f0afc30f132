"""`FakeModel`: scripted replies that pass through the real parsing, validation and streaming."""

import inspect
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Mapping
from dataclasses import dataclass

import anyio.lowlevel

from soulmem.core.content import ToolCall
from soulmem.core.errors import UsageError
from soulmem.core.model import Model, Reply, Request, Usage
from soulmem.core.schema import schema_of


@dataclass(frozen=True, slots=True)
class Raw:
    """Exactly this text, even under a schema. `incomplete` plays a cut by the token limit."""

    text: str
    incomplete: bool = False


class FakeModel(Model):
    """Answers each request with the next reply of its script, and keeps them in `requests`.

    A reply is the value that the schema describes, text where there is no schema, `Raw`, a
    `ToolCall` or a list of them, a `Reply`, an exception, or a function (sync or async) from the
    request to any of these. `by_step` gives a step a script of its own.
    """

    def __init__(
        self,
        replies: Iterable[object] = (),
        *,
        by_step: Mapping[str, Iterable[object]] | None = None,
        chunk_size: int = 4,
    ) -> None:
        self.requests: list[Request] = []
        self.chunk_size = chunk_size
        self._replies = deque(replies)
        self._by_step = {step: deque(script) for step, script in (by_step or {}).items()}

    async def complete(self, request: Request) -> Reply:
        self.requests.append(request)
        script = self._by_step.get(request.step) or self._replies
        if not script:
            raise UsageError(f'FakeModel has no reply left for step "{request.step}". Add one.')
        reply = script.popleft()
        await anyio.lowlevel.checkpoint()
        if inspect.isroutine(reply):
            reply = reply(request)
            if inspect.isawaitable(reply):
                reply = await reply
        return _as_reply(reply, request)

    async def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        reply = await self.complete(request)
        for start in range(0, len(reply.text), self.chunk_size):
            await anyio.lowlevel.checkpoint()
            yield reply.text[start : start + self.chunk_size]
        yield reply


def _as_reply(reply: object, request: Request) -> Reply:
    def answer(text: str, calls: Iterable[ToolCall] = (), incomplete: bool = False) -> Reply:
        usage = Usage(sum(len(m.text) // 4 + 1 for m in request.messages), len(text) // 4 + 1)
        return Reply(text, tuple(calls), usage=usage, incomplete=incomplete)

    match reply:
        case BaseException():
            raise reply
        case Reply():
            return reply
        case Raw():
            return answer(reply.text, incomplete=reply.incomplete)
        case ToolCall():
            return answer("", [reply])
        case [ToolCall() as first, *rest]:
            return answer("", [first, *rest])
        case str() if request.schema is None:
            return answer(reply)
    if request.schema is None:
        raise UsageError(f'Step "{request.step}" wants text, but the next reply is {reply!r:.80}.')
    adapter = schema_of(request.schema).adapter
    return answer(adapter.dump_json(reply, by_alias=True, warnings=False).decode())
