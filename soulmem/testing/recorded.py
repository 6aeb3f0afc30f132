"""`RecordedModel`: real replies, kept in a readable file and replayed offline."""

import json
import os
import unicodedata
from collections.abc import AsyncGenerator, Callable
from functools import partial
from pathlib import Path
from typing import Any

from soulmem.core.errors import UsageError
from soulmem.core.frozen import new_id, reading
from soulmem.core.model import Model, Reply, Request, check_model, prepared
from soulmem.models import model_from_name
from soulmem.models.metering import metered
from soulmem.models.transport.retries import whole
from soulmem.models.transport.secrets import redact, secret_headers
from soulmem.testing.recording.describe import Json, describe
from soulmem.testing.recording.format_1 import Upgrader
from soulmem.testing.recording.matching import closest_diff, ignoring_wording
from soulmem.testing.recording.replies import ERRORS, read_outcome, whole_number, write_outcome

FORMAT = 2

# The attributes of a model that change how it is asked, with their defaults.
_TRAITS = {
    "native_tools": True,
    "context_window": None,
    "is_starter": False,
    "calls_as_text": False,
}


class RecordedModel(Model):
    """Records `model` if `path` does not exist yet. If it does, replays it and asks no model.

    Requests are matched on what your program chose, and not on soulmem's own wording. One that is
    not in the file raises `UsageError` with a diff. Delete the file to record again.
    """

    native_tools: bool
    context_window: int | None
    is_starter: bool

    def __init__(self, path: str | os.PathLike[str], model: Model | str | None = None) -> None:
        check_model(model)
        self.path = Path(path).expanduser().absolute()
        self._format = FORMAT
        self._exchanges: list[Json] = []
        self._unplayed: list[Json] = []
        self._model: Model | None = None
        if self.path.exists() and self.path.stat().st_size:
            self._load()
        elif model is None:
            raise UsageError(f"There is no recording at {self.path}. Pass a model to record one.")
        else:
            self._model = model_from_name(model) if isinstance(model, str) else model

    def __repr__(self) -> str:
        return f"RecordedModel({str(self.path)!r})"

    def __getattr__(self, name: str) -> Any:
        if name not in _TRAITS:
            raise AttributeError(f"A RecordedModel has no attribute {name!r}.")
        if self._model is not None:
            return getattr(self._model, name, _TRAITS[name])
        # A model may learn these as it goes, so each exchange has them as they were before it.
        upcoming = self._unplayed[:1] or self._exchanges[-1:] or [{}]
        return upcoming[0].get("model", {}).get(name, _TRAITS[name])

    async def prepare(self) -> None:
        """While recording, let the real model ask its server what it supports."""
        if self._model is not None:
            await prepared(self._model)

    async def complete(self, request: Request) -> Reply:
        """Return the recorded reply, or while recording the real model's."""
        if self._model is None:
            return self._replay(request)
        traits = {n: value for n, usual in _TRAITS.items() if (value := getattr(self, n)) != usual}
        try:
            reply = await whole(metered(self._model, Model.stream(self._model, request)))
        except tuple(ERRORS.values()) as error:
            self._record(request, error, traits)
            raise
        self._record(request, reply, traits)
        return reply

    async def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        """Yield the reply in pieces. It is recorded whole first, so leaving early is safe."""
        reply = await self.complete(request)
        for start in range(0, len(reply.text), 8):
            yield reply.text[start : start + 8]
        yield reply

    def _load(self) -> None:
        where = f"{self.path}; fix it, or delete it to record again"
        with reading(f"a recording ({where})"):
            try:
                data = json.loads(self.path.read_bytes())
            except OSError as error:
                raise UsageError(f"{self.path} cannot be read: {error.strerror}.") from error
            self._format = whole_number(data["format"], "format")
            if self._format > FORMAT:
                raise UsageError(f"{self.path} was recorded by a newer soulmem. Upgrade to use it.")
            traits = {"native_tools": bool(data["native_tools"])} if self._format == 1 else {}
            exchanges = list(data["exchanges"])
        for number, exchange in enumerate(exchanges, 1):
            with reading(f"a recording (exchange {number} of {where})"):
                read_outcome(exchange)
                request, model = dict(exchange["request"]), dict(exchange.get("model", traits))
                if not all("role" in message for message in request["messages"]):
                    raise TypeError("each message needs a role")
                self._exchanges.append(exchange | {"request": _composed(request), "model": model})
        self._unplayed = list(self._exchanges)

    def _replay(self, request: Request) -> Reply:
        def as_written(value: Any) -> Any:
            return _composed(_without_secrets(value, request))

        asked = as_written(describe(request))
        upgrade = Upgrader(request, asked, as_written) if self._format == 1 else dict

        def compared(exchange: Json) -> Json:
            return ignoring_wording(upgrade(exchange["request"]), asked)

        # An exact match comes before one that differs in wording.
        exact = (each for each in self._unplayed if each["request"] == asked)
        close = (each for each in self._unplayed if compared(each) == asked)
        if (first := next(exact, None) or next(close, None)) is None:
            played = sum(compared(each) == asked for each in self._exchanges)
            if played:
                raise UsageError(
                    f'Step "{request.step}" sent this request more often than the {played} '
                    f"time(s) in {self.path}. If that is meant, delete the file to record again."
                )
            diff = closest_diff(list(map(compared, self._unplayed or self._exchanges)), asked)
            raise UsageError(
                f'Step "{request.step}" sent a request that is not in {self.path}. '
                f"If the change is meant, delete the file to record again.\n{diff}"
            )
        self._unplayed.remove(first)
        if isinstance(outcome := read_outcome(first), Exception):
            raise outcome
        return outcome

    def _record(self, request: Request, outcome: Reply | Exception, traits: Json) -> None:
        exchange = {"model": traits, "request": describe(request), **write_outcome(outcome)}
        self._exchanges.append(_without_secrets(exchange, request))
        data = {"format": FORMAT, "exchanges": self._exchanges}
        text = json.dumps(data, ensure_ascii=False, indent=2) + "\n"
        draft = self.path.with_name(f".{new_id()}.tmp")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(text.encode(errors="backslashreplace"))
            draft.replace(self.path)
        except OSError as error:
            raise UsageError(f"{self.path} cannot be written: {error.strerror}.") from error


def _without_secrets(value: Any, request: Request) -> Any:
    secrets = [*secret_headers(request.options.headers), *secret_headers(request.options.extra)]
    keys = ("_API_KEY", "_TOKEN", "_SECRET")
    secrets += [v for k, v in os.environ.items() if k.endswith(keys) and len(v) >= 20]
    return _map_text(value, lambda text: redact(text, secrets))


def _composed(value: Any) -> Any:
    # An editor may save an accented letter as two code points.
    return _map_text(value, partial(unicodedata.normalize, "NFC"))


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
