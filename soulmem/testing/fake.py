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
from soulmem.testing.invent import invent


@dataclass(frozen=True, slots=True)
class Raw:
    """Exactly this text, even under a schema. `incomplete` plays a cut by the token limit."""

    text: str
    incomplete: bool = False


class FakeModel(Model):
    """Answers each request with the next reply of its script, and keeps them in `requests`.

    A reply is the value that the schema describes, text where there is no schema, `Raw`, a
    `ToolCall` or a list of them, a `Reply`, an exception or its class, or a function (sync or
    async) from the request to any of these. `by_step` gives a step a script of its own, which is
    read first. With `auto`, a valid reply is made up whenever the scripts have none.
    """

    def __init__(
        self,
        replies: Iterable[object] = (),
        *,
        by_step: Mapping[str, Iterable[object]] | None = None,
        auto: bool = False,
        chunk_size: int = 4,
    ) -> None:
        if not isinstance(chunk_size, int) or chunk_size < 1:
            raise UsageError(f"chunk_size must be a whole number, 1 or more, not {chunk_size!r}.")
        self.requests: list[Request] = []
        self.auto = auto
        self.chunk_size = chunk_size
        self._scripts: dict[str | None, deque[object]] = {}
        for step, script in [(None, replies), *(by_step or {}).items()]:
            self.add(*_listed(script), step=step)

    def add(self, *replies: object, step: str | None = None) -> None:
        """Add replies to the end of the script, or of the script of the step with this name."""
        if step is not None and not isinstance(step, str):
            raise UsageError(f'Name the step with a str, such as "decision", not {step!r}.')
        self._scripts.setdefault(step, deque()).extend(replies)

    async def complete(self, request: Request) -> Reply:
        self.requests.append(request)
        reply = self._next(request)
        await anyio.lowlevel.checkpoint()
        if callable(reply) and not _is_error(reply) and not _is_choice(reply, request):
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

    def _next(self, request: Request) -> object:
        if script := self._scripts.get(request.step) or self._scripts[None]:
            return script.popleft()
        if not self.auto:
            # The last message shows it when a step is asking again after a reply it refused.
            last = f" It ends: {request.messages[-1].text!r:.300}" if request.messages else ""
            raise UsageError(
                f'FakeModel has no reply left for step "{request.step}". Add one, or pass '
                f"auto=True. This was request {len(self.requests)}.{last}"
            )
        if request.schema is None:
            return f"Made-up reply {len(self.requests)}."
        return Raw(invent(request.schema))


def _listed(script: Iterable[object]) -> Iterable[object]:
    # A pydantic model is iterable too, but is never meant as a script.
    lone = isinstance(script, str | bytes | Mapping) or hasattr(script, "model_dump")
    if lone or not isinstance(script, Iterable):
        raise UsageError(f"A script is a list of replies. Write [{script!r:.80}].")
    return script


def _is_error(reply: object) -> bool:
    return issubclass(reply if isinstance(reply, type) else type(reply), BaseException)


def _is_choice(reply: object, request: Request) -> bool:
    """Whether a reply is one of a decision's choices, which may be functions or anything else."""
    if not {"enum", "const"} & set(request.json_schema or ()):
        return False
    try:
        schema_of(request.schema).adapter.validate_json(_as_json(reply, request))
    except ValueError:
        return False
    return True


def _as_json(value: object, request: Request) -> str:
    adapter = schema_of(request.schema).adapter
    try:
        return adapter.dump_json(value, by_alias=True, round_trip=True, warnings=False).decode()
    except ValueError as error:
        raise UsageError(
            f'Step "{request.step}" wants JSON, and the next reply, {value!r:.80}, cannot be '
            "written as that. Script a value of the step's schema, or Raw(text)."
        ) from error


def _as_reply(reply: object, request: Request) -> Reply:
    def answer(text: str, calls: Iterable[ToolCall] = (), incomplete: bool = False) -> Reply:
        usage = Usage(sum(len(m.text) // 4 + 1 for m in request.messages), len(text) // 4 + 1)
        return Reply(text, tuple(calls), usage=usage, incomplete=incomplete)

    match reply:
        case Reply():
            return reply
        case Raw():
            return answer(reply.text, incomplete=reply.incomplete)
        case _ if _is_choice(reply, request):
            return answer(_as_json(reply, request))
        case BaseException():
            raise reply
        case type() if issubclass(reply, BaseException):
            raise reply(f'FakeModel was scripted to fail step "{request.step}".')
        case ToolCall():
            return answer("", [reply])
        case [_, *_] if all(isinstance(call, ToolCall) for call in reply):
            return answer("", reply)
        case _ if request.schema is not None:
            return answer(_as_json(reply, request))
        case str():
            return answer(reply)
    raise UsageError(
        f'Step "{request.step}" wants text, but the next reply is {reply!r:.80}. '
        "Put the script in the order of the steps, or use by_step."
    )
