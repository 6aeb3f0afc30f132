"""`RecordedModel`: real replies, kept in a readable file and replayed offline."""

import difflib
import hashlib
import json
import os
import unicodedata
from collections import Counter
from collections.abc import AsyncGenerator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from soulmem.core.content import ToolCall
from soulmem.core.errors import ContextOverflowError, InvalidOutputError, RefusalError, UsageError
from soulmem.core.frozen import new_id, reading, thaw
from soulmem.core.model import Model, Reply, Request, Usage, check_model, has_native_tools
from soulmem.models import model_from_name
from soulmem.models.transport.secrets import redact, secret_headers

FORMAT = 1

Json = dict[str, Any]

# Failures that the request itself brings about. A passing one, such as a rate limit, is not kept.
_ERRORS = {
    "overflow": ContextOverflowError,
    "refusal": RefusalError,
    "invalid_output": InvalidOutputError,
}


class RecordedModel(Model):
    """Records `model` if `path` does not exist yet. If it does, replays it and asks no model.

    A request that is not in the file fails with a diff. Delete the file to record again.
    """

    def __init__(self, path: str | os.PathLike[str], model: Model | str | None = None) -> None:
        check_model(model)
        self.path = Path(path).expanduser().absolute()
        self._played: Counter[str] = Counter()
        self._exchanges: list[Json] = []
        self._by_request: dict[str, list[Json]] = {}
        self._model: Model | None = None
        if self.path.exists() and self.path.stat().st_size:
            self._load()
        elif model is None:
            raise UsageError(f"There is no recording at {self.path}. Pass a model to record one.")
        else:
            self._model = model_from_name(model) if isinstance(model, str) else model
            self.native_tools = has_native_tools(self._model)

    def __repr__(self) -> str:
        return f"RecordedModel({str(self.path)!r})"

    async def complete(self, request: Request) -> Reply:
        """The recorded reply, or while recording the model's own."""
        if self._model is None:
            return self._replay(request)
        try:
            reply = await self._model.complete(request)
        except (ContextOverflowError, RefusalError, InvalidOutputError) as error:
            kind = next(name for name, kind in _ERRORS.items() if isinstance(error, kind))
            came = getattr(error, "reply", None) or Reply()
            self._record(request, came, error={"kind": kind, "message": str(error)})
            raise
        self._record(request, reply)
        return reply

    async def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        """The same in pieces. Recording reads the whole reply first, so leaving early is safe."""
        reply = await self.complete(request)
        for start in range(0, len(reply.text), 8):
            yield reply.text[start : start + 8]
        yield reply

    def _load(self) -> None:
        where = f"{self.path}; mend it, or delete it to record again"
        with reading(f"a recording ({where})"):
            try:
                data = json.loads(self.path.read_bytes())
            except OSError as error:
                raise UsageError(f"{self.path} cannot be read: {error.strerror}.") from error
            if _whole(data["format"], "format") > FORMAT:
                raise UsageError(f"{self.path} was recorded by a newer soulmem. Upgrade to use it.")
            self.native_tools = bool(data["native_tools"])
            self._exchanges = list(data["exchanges"])
        for number, exchange in enumerate(self._exchanges, 1):
            with reading(f"a recording (exchange {number} of {where})"):
                self._by_request.setdefault(_key(dict(exchange["request"])), []).append(exchange)
                _to_error(exchange, _to_reply(exchange["reply"]))

    def _replay(self, request: Request) -> Reply:
        asked = _describe(request)
        key = _key(asked)
        if not (matches := self._by_request.get(key)):
            raise UsageError(
                f'Step "{request.step}" sent a request that is not in {self.path}. '
                f"If the change is meant, delete the file to record again.\n{self._diff(asked)}"
            )
        if self._played[key] == len(matches):
            raise UsageError(
                f'Step "{request.step}" sent this request more often than the {len(matches)} '
                f"time(s) in {self.path}. If that is meant, delete the file to record again."
            )
        exchange = matches[self._played[key]]
        self._played[key] += 1
        reply = _to_reply(exchange["reply"])
        if error := _to_error(exchange, reply):
            raise error
        return reply

    def _diff(self, asked: Json) -> str:
        requests = [each["request"] for each in self._exchanges]
        waiting = [each for each in requests if not self._played[_key(each)]] or requests
        diffs = [
            list(difflib.unified_diff(_lines(each), _lines(asked), "recorded", "now", lineterm=""))
            for each in waiting
        ]
        return "\n".join(min(diffs, key=lambda d: sum(x[0] in "+-" for x in d), default=[]))

    def _record(self, request: Request, reply: Reply, **more: Json) -> None:
        written = _without_secrets({"reply": _from_reply(reply), **more}, request)
        self._exchanges.append({"request": _describe(request), **written})
        data = {"format": FORMAT, "native_tools": self.native_tools, "exchanges": self._exchanges}
        text = json.dumps(data, ensure_ascii=False, indent=2) + "\n"
        draft = self.path.with_name(f".{new_id()}.tmp")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(text.encode(errors="backslashreplace"))
            draft.replace(self.path)
        except OSError as error:
            raise UsageError(f"{self.path} cannot be written: {error.strerror}.") from error


def _describe(request: Request) -> Json:
    """What decides a reply. Ids and times differ from run to run, and headers hold secrets."""
    options, messages = request.options, []
    for record in request.messages:
        content = record.to_message()["content"]
        message = {
            "role": record.role.value,
            "name": record.name,
            "content": list(map(_brief, content)) if isinstance(content, list) else content,
            "tool_calls": [call.to_dict()["function"] for call in record.tool_calls] or None,
        }
        messages.append(_present(message))
    secret = secret_headers(options.extra)
    described = {
        "messages": messages,
        "schema": request.json_schema,
        "tools": [asdict(tool) for tool in request.tools] or None,
        "temperature": options.temperature,
        "max_tokens": options.max_tokens,
        "extra": {k: v for k, v in options.extra.items() if v not in secret} or None,
    }
    return dict(_without_secrets(thaw(_present(described)), request))


def _brief(part: Json) -> Json:
    """Images and sounds are large, and their addresses may be signed, so keep a digest."""
    if part["type"] == "text":
        return part
    digest = hashlib.sha256(json.dumps(part, sort_keys=True).encode())
    return {"type": part["type"], "sha256": digest.hexdigest()}


def _without_secrets(value: Any, request: Request) -> Any:
    secrets = [*secret_headers(request.options.headers), *secret_headers(request.options.extra)]
    keys = ("_API_KEY", "_TOKEN", "_SECRET")
    secrets += [v for k, v in os.environ.items() if k.endswith(keys) and len(v) >= 20]

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(clean, value))
        return redact(value, secrets) if isinstance(value, str) else value

    return clean(value)


def _from_reply(reply: Reply) -> Json:
    written = {
        "text": reply.text,
        "tool_calls": [call.to_dict() for call in reply.tool_calls] or None,
        "reasoning": reply.reasoning,
        "incomplete": reply.incomplete or None,
        "provider_data": thaw(reply.provider_data) or None,
        "usage": asdict(reply.usage),
    }
    return _present(written)


def _to_reply(data: Json) -> Reply:
    if not isinstance(data["text"], str):
        raise TypeError("a reply's text must be a string")
    if unknown := data.keys() - {field.name for field in fields(Reply)}:
        raise TypeError(f"a reply has no field {min(unknown)!r}")
    calls = tuple(map(ToolCall.from_dict, data.get("tool_calls", ())))
    usage = Usage(**{name: _whole(count, name) for name, count in data.get("usage", {}).items()})
    read: Json = {**data, "tool_calls": calls, "usage": usage}
    return Reply(**read)


def _whole(number: object, name: str) -> int:
    if not (isinstance(number, int | float) and number % 1 == 0):
        raise TypeError(f"{name} must be a whole number, not {number!r}")
    return int(number)


def _to_error(exchange: Json, reply: Reply) -> Exception | None:
    if "error" not in exchange:
        return None
    kind, message = _ERRORS[exchange["error"]["kind"]], exchange["error"]["message"]
    return InvalidOutputError(message, reply) if kind is InvalidOutputError else kind(message)


def _present(data: Json) -> Json:
    return {name: value for name, value in data.items() if value is not None}


def _key(data: Json) -> str:
    """Equal for equal requests, though a tool may have respelt the file's accents or numbers."""
    same = json.loads(json.dumps(data), parse_int=float)
    return unicodedata.normalize("NFC", json.dumps(same, sort_keys=True, ensure_ascii=False))


def _lines(request: Json) -> list[str]:
    """A request for a diff, with each line of a prompt on a line of its own."""
    return json.dumps(request, ensure_ascii=False, indent=2).replace("\\n", "\\n\n").split("\n")
