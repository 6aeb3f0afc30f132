"""`FakeModel`: scripted replies that pass through the real parsing, validation and streaming."""

import inspect
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping
from dataclasses import dataclass

import anyio.lowlevel
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from soulmem.core.content import ToolCall
from soulmem.core.errors import UsageError
from soulmem.core.frozen import thaw
from soulmem.core.model import Model, Reply, Request, Usage
from soulmem.core.support.checks import check_count
from soulmem.core.support.schema import schema_of
from soulmem.testing.invent import invent


@dataclass(frozen=True, slots=True)
class Raw:
    """A reply of exactly this text, even under a schema. `incomplete` simulates the token limit."""

    text: str
    incomplete: bool = False


class FakeModel(Model):
    """Answers each request with the next reply of its script, and keeps them in `requests`.

    A reply is the value that the schema describes, text where there is no schema, `Raw`, a
    `ToolCall` or a list of them, a `Reply`, an exception or its class, or a function (sync or
    async) from the request to any of these. `by_step` gives a step a script of its own, which is
    read first. With `auto`, a valid reply is made up whenever the scripts have none. With
    `native_tools=False`, the tool loop gets the same script as JSON, as from a small model.
    """

    def __init__(
        self,
        replies: Iterable[object] = (),
        *,
        by_step: Mapping[str, Iterable[object]] | None = None,
        auto: bool = False,
        native_tools: bool = True,
        chunk_size: int = 4,
    ) -> None:
        self.requests: list[Request] = []
        self.auto = auto
        self.native_tools = native_tools
        self._chunk_size = check_count("chunk_size", chunk_size)
        self._scripts: dict[str | None, deque[object]] = {}
        for step, script in [(None, replies), *(by_step or {}).items()]:
            self.add(*_checked_script(script), step=step)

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
        if not self.native_tools and request.step == "use_tools" and request.schema is not None:
            reply = _as_json_call(reply)
        return _as_reply(reply, request)

    async def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        reply = await self.complete(request)
        for start in range(0, len(reply.text), self._chunk_size):
            await anyio.lowlevel.checkpoint()
            yield reply.text[start : start + self._chunk_size]
        yield reply

    def _next(self, request: Request) -> object:
        if script := self._scripts.get(request.step) or self._scripts[None]:
            return script.popleft()
        if not self.auto:
            # If the step is retrying after an invalid reply, the last message says so.
            last = f" It ends: {request.messages[-1].text!r:.300}" if request.messages else ""
            raise UsageError(
                f'FakeModel has no reply left for step "{request.step}". Add one, or pass '
                f"auto=True. This was request {len(self.requests)}.{last}"
            )
        if request.schema is None:
            return f"Made-up reply {len(self.requests)}."
        return Raw(invent(request.schema))


def _checked_script(script: Iterable[object]) -> Iterable[object]:
    if isinstance(script, str | bytes | Mapping | BaseModel) or not isinstance(script, Iterable):
        raise UsageError(f"A script is a list of replies. Write [{script!r:.80}].")
    return script


def _is_error(reply: object) -> bool:
    return issubclass(reply if isinstance(reply, type) else type(reply), BaseException)


def _is_choice(reply: object, request: Request) -> bool:
    """Return True if a reply is one of a decision's choices, which may even be functions."""
    if not {"enum", "const"} & set(request.json_schema or ()):
        return False
    try:
        return _is_valid(_as_json(reply, request), request)
    except UsageError:
        return False


def _as_json_call(reply: object) -> object:
    match reply:
        case str():
            return {"reply": reply}
        case [ToolCall() as call]:
            return _as_json_call(call)
        case ToolCall():
            return {"tool": reply.name, "arguments": reply.malformed or thaw(reply.arguments)}
    return reply


def _as_input(value: object) -> object:
    """Convert pydantic models to the data that they validate, which may differ from their dump."""
    match value:
        case BaseModel():
            fields = type(value).model_fields.items()
            names = {
                n: f.validation_alias for n, f in fields if isinstance(f.validation_alias, str)
            }
            return {names.get(name, name): _as_input(item) for name, item in value}
        case list() | tuple():
            return [_as_input(item) for item in value]
        case dict():
            return {key: _as_input(item) for key, item in value.items()}
    return value


def _is_valid(text: str, request: Request) -> bool:
    try:
        schema_of(request.schema).adapter.validate_json(text)
    except ValidationError:
        return False
    return True


def _as_json(value: object, request: Request) -> str:
    adapter = schema_of(request.schema).adapter
    try:
        text = adapter.dump_json(value, by_alias=True, round_trip=True, warnings=False).decode()
        if isinstance(value, BaseModel | list | tuple | dict) and not _is_valid(text, request):
            return to_json(_as_input(value), fallback=str).decode()
        return text
    except ValueError as error:
        raise UsageError(
            f'Step "{request.step}" wants JSON, and the next reply, {value!r:.80}, cannot be '
            "written as that. Script a value of the step's schema, or Raw(text)."
        ) from error


def _calls(replies: Iterable[object]) -> Iterator[ToolCall]:
    for call in replies:
        if not isinstance(call, ToolCall):
            raise UsageError(
                f"{call!r:.80} is not a ToolCall. For both, script Reply(text, calls)."
            )
        yield call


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
        case [ToolCall(), *_]:
            return answer("", _calls(reply))
        case _ if request.schema is not None:
            return answer(_as_json(reply, request))
        case str():
            return answer(reply)
    raise UsageError(
        f'Step "{request.step}" wants text, but the next reply is {reply!r:.80}. '
        "Put the script in the order of the steps, or use by_step."
    )
