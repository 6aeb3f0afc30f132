"""`InstructorModel`: any provider or mode of instructor's, with soulmem's errors and usage."""

import inspect
import json
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import anyio.to_thread

from soulmem.core.errors import AuthError, InvalidOutputError, ModelError, UsageError
from soulmem.core.model import Model, Reply, Request
from soulmem.models.anthropic.replies import MessagesReply
from soulmem.models.chat.replies import ChatReply
from soulmem.models.instructor.replies import as_completion
from soulmem.models.instructor.request import create_arguments
from soulmem.models.metering import metered, note_response
from soulmem.models.transport.clients import LoopClients, client_for
from soulmem.models.transport.failures import Failure, from_sdk
from soulmem.models.transport.guard import check_allowed
from soulmem.models.transport.response import read_response
from soulmem.models.transport.retries import Items, whole, with_retries
from soulmem.models.transport.schemas import WireSchema, wire_schema
from soulmem.models.transport.secrets import credentials, redact, secret_headers
from soulmem.models.transport.typed_text import Unwrap, check_whole, tidied

# SDKs whose raw stream can be read to its end. Of the others, a reply is delivered whole.
_STREAMING_SDKS = {"AsyncOpenAI", "AsyncAnthropic", "AsyncAnthropicVertex"}
_RETRIES = 2
_SILENCE = logging.NullHandler()


class InstructorModel(Model):
    """A model by instructor's name for it, such as "cohere/command-a-03-2025", or your client.

    With a name, `settings` such as `mode=` and `api_key=` go to `instructor.from_provider`.
    With a client, they go to each call of its `create`, as `model=` may have to.
    """

    native_tools = False

    def __init__(self, provider_or_client: Any, **settings: Any) -> None:
        source = provider_or_client
        named = isinstance(source, str) and all(source.partition("/"))
        if not named and not hasattr(source, "create_fn"):
            raise UsageError(
                'InstructorModel takes a name such as "anthropic/claude-haiku-5-5", or a client '
                "that instructor made, as by instructor.from_anthropic(AsyncAnthropic())."
            )
        self._source, self._settings, self._named = source, settings, named
        # Unless logging is set up, instructor prints each failure, even one that is then retried.
        logging.getLogger("instructor").addHandler(_SILENCE)

    def __repr__(self) -> str:
        source = repr(self._source) if self._named else f"<{self._source.provider.value} client>"
        return f"InstructorModel({source})"

    @property
    def provider(self) -> str:
        """The name of the provider that bills for it."""
        source = self._source
        return str(source.partition("/")[0] if self._named else source.provider.value)

    @property
    def name(self) -> str | None:
        """The model's name at its provider, if that is known."""
        if self._named:
            return str(self._source.partition("/")[2])
        return self._settings.get("model") or getattr(self._source, "default_model", None)

    async def complete(self, request: Request) -> Reply:
        """Answer a request, or raise a `ModelError`."""
        return await whole(await self._answer(request, stream=False))

    async def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        """Yield free text in pieces where the SDK shows how a stream ends, then the `Reply`."""
        async with aclosing(await self._answer(request, stream=True)) as items:
            async for item in items:
                yield item

    async def _answer(self, request: Request, stream: bool) -> Items:
        check_allowed(self)
        if request.tools:
            raise UsageError("InstructorModel takes tools only through use_tools. Call that.")
        client = await client_for(self, self._connect) if self._named else self._source
        # A client that retries by itself is left to do so.
        limit = _RETRIES if self._named and getattr(client.client, "max_retries", 1) == 0 else 0
        return metered(self, with_retries(_Exchange(self, client, request, stream), limit))

    def _connect(self, _: LoopClients) -> Any:
        import instructor

        try:
            client: Any = instructor.from_provider(
                self._source, async_client=True, **self._settings
            )
        except Exception as error:
            problem = redact(str(error), secret_headers(self._settings))
        else:
            if isinstance(getattr(client.client, "max_retries", None), int):
                client.client.max_retries = 0
            return client
        kind = AuthError if "api_key" in problem.lower() else UsageError
        raise kind(f"{self!r} cannot be set up: {problem}")


class _Exchange:
    def __init__(self, model: InstructorModel, client: Any, request: Request, stream: bool) -> None:
        self._model, self._client, self._request = model, client, request
        self._schema = None if request.schema is None else wire_schema(request.schema)
        sdk = {kind.__name__ for kind in type(client.client).__mro__}
        readable = bool(sdk & _STREAMING_SDKS) and "RESPONSES" not in client.mode.name
        self._streams = stream and readable and self._schema is None
        self._asks_for_usage = "AsyncOpenAI" in sdk
        self._reader = ChatReply if "AsyncOpenAI" in sdk else MessagesReply
        self._responses: list[Any] = []

    def attempt(self) -> Items:
        if self._streams:
            return read_response(self._open, self._reader(), stream=True)
        return self._whole()

    def adapt(self, failure: Failure) -> bool:
        rejected = self._streams and self._asks_for_usage and "stream_options" in str(failure)
        self._asks_for_usage &= not rejected
        return rejected

    def explain(self, failure: Failure) -> ModelError:
        secrets = credentials(self._client.client, self._request.options.headers)
        return failure.error(self._model, [*secrets, *secret_headers(self._model._settings)])

    async def _open(self) -> Any:
        usage = {"stream_options": {"include_usage": True}} if self._asks_for_usage else {}
        # Kept, because an SDK may close the response when its stream object is collected.
        self._sdk_stream = await self._create(stream=True, **usage)
        return self._sdk_stream.response

    async def _whole(self) -> Items:
        from instructor.core.hooks import Hooks

        hooks = Hooks()
        hooks.on("completion:response", self._responses.append)
        result = await self._create(hooks=hooks)
        raw = self._responses.pop() if self._responses else getattr(result, "_raw_response", result)
        builder = ChatReply()
        note_response(builder)
        builder.add(as_completion(raw))
        reply = replace(builder.finish(), provider_data={})
        yield _typed(reply, builder.finish_reason, result, self._schema) if self._schema else reply

    async def _create(self, **more: Any) -> Any:
        """Call instructor. Return None if a reply came and instructor could not parse it."""
        client, model = self._client, self._model
        defaults = {} if model._named else model._settings
        arguments = create_arguments(client, self._request, self._schema, defaults) | more
        try:
            create = partial(client.create, **arguments)
            if inspect.iscoroutinefunction(client.create):
                if client.provider.value != "bedrock":
                    return await create()
                # instructor's async Bedrock client calls boto3, which blocks its event loop.
                create = partial(anyio.run, create)
            return await anyio.to_thread.run_sync(create, abandon_on_cancel=True)
        except Exception as error:
            cause = _unwrapped(error)
            if isinstance(cause, json.JSONDecodeError) and not self._responses:
                self._responses.append(cause.doc)  # The SDK could not read the body. We may.
            if self._responses:
                return None
            raise self._failure(cause) from None

    def _failure(self, error: BaseException) -> Exception:
        failure = from_sdk(error)
        misused = isinstance(error, TypeError) or type(error).__name__ == "ConfigurationError"
        if misused and failure.kind is not AuthError:
            return UsageError(f"{self.explain(failure)} Check its settings, such as model=.")
        return failure


def _unwrapped(error: BaseException) -> BaseException:
    """Return the error that instructor wrapped in its own."""
    while type(error).__name__ in ("InstructorRetryException", "RetryError") and error.__cause__:
        error = error.__cause__
    return error


def _typed(reply: Reply, finish_reason: str, parsed: Any, schema: WireSchema) -> Reply:
    """Return the reply with its object as its text, wherever instructor's mode put it."""
    calls, text = reply.tool_calls, reply.text
    if calls:
        text = calls[0].to_dict()["function"]["arguments"]
    elif not finish_reason and not reply.incomplete:
        check_whole(text)
    if not calls and not tidied(text).lstrip().startswith(("{", "[", '"')):
        with suppress(AttributeError):  # Some modes find the object in the midst of prose.
            text = json.dumps(parsed.model_extra, ensure_ascii=False)
    reply = replace(reply, text=text, tool_calls=())
    if len(calls) > 1 and not reply.incomplete:
        raise InvalidOutputError(f"There are {len(calls)} answers. Give exactly one.", reply)
    return Unwrap(schema).finish(reply) if schema.wrapped else reply
