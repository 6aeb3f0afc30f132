"""`Spans`: begins and ends the spans, and keeps each one current while its work runs."""

from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import AbstractContextManager, aclosing, contextmanager
from typing import Any, TypeVar

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from soulmem.core.model import Model, Reply, Request
from soulmem.core.step.ask import Outcome, Progress
from soulmem.models.metering import Call, Items, identify, measure
from soulmem.telemetry import attributes, content
from soulmem.tracing import ToolTrace, Tracer, TurnTrace

T = TypeVar("T")

# Not the application's own propagator, whose baggage may be private and would be stored.
_PROPAGATOR = TraceContextTextMapPropagator()


class Spans(Tracer):
    """Makes spans on one tracer. Only `with_content` do they hold any text of a conversation."""

    def __init__(self, tracer: trace.Tracer, with_content: bool) -> None:
        self._tracer, self._with_content = tracer, with_content

    @contextmanager
    def turn(self, turn: TurnTrace) -> Iterator[None]:
        # These run in a background task, which would keep adding to the trace that started it.
        parent = Context() if turn.kind in ("timer", "subprocess") else None
        name = f"invoke_agent {turn.soul_name}"
        with self._span(name, attributes.of_turn(turn), parent=parent) as span, _current(span):
            try:
                yield
            finally:
                if turn.revision is not None:
                    span.set_attribute("soulmem.revision", turn.revision)
                if turn.error is not None:
                    self._fail(span, type(turn.error).__name__, str(turn.error))

    @contextmanager
    def tool(self, tool: ToolTrace) -> Iterator[None]:
        name = f"execute_tool {tool.spec.name}"
        with self._span(name, attributes.of_tool(tool)) as span, _current(span):
            try:
                yield
            finally:
                if tool.error is not None:
                    self._fail(span, tool.error, tool.result)
                if self._records_content(span):
                    span.set_attributes(content.of_tool(tool))

    def carrier(self) -> dict[str, str] | None:
        carrier: dict[str, str] = {}
        _PROPAGATOR.inject(carrier)
        return carrier or None

    @contextmanager
    def join(self, carrier: Mapping[str, str] | None) -> Iterator[None]:
        with _attached(_PROPAGATOR.extract(carrier or {})):
            yield

    async def step(self, name: str, progress: Progress[T]) -> Progress[T]:
        """Pass a step's progress on, in a span that ends before its outcome is yielded."""
        outcome: Outcome[T] | None = None
        with self._span(f"step {name}", {"soulmem.step": name}) as span:
            async with aclosing(_read_in(span, progress)) as items:
                async for item in items:
                    if isinstance(item, Outcome):
                        outcome = item
                    else:
                        yield item
        if outcome is not None:
            yield outcome

    async def call(self, model: Model, request: Request, items: Items) -> Items:
        """Pass a model's items on, in one span for the request with its retries and fallbacks."""
        call, reply = Call(model), None
        known = attributes.of_request(request) | attributes.of_model(model)
        with self._span(f"chat {identify(model)[1]}", known, SpanKind.CLIENT) as span:
            try:
                async with aclosing(_read_in(span, measure(call, items))) as received:
                    async for item in received:
                        reply = item if isinstance(item, Reply) else reply
                        yield item
            finally:
                answered = call.last_asked()
                span.update_name(f"chat {identify(answered)[1]}")
                span.set_attributes(attributes.of_model(answered))
                span.set_attributes(attributes.of_response(call, reply))
                if self._records_content(span):
                    span.set_attributes(content.of_call(call.as_sent(request), reply))

    @contextmanager
    def _span(
        self,
        name: str,
        known: Mapping[str, Any],
        kind: SpanKind = SpanKind.INTERNAL,
        parent: Context | None = None,
    ) -> Iterator[Span]:
        """Begin a span, and end it with the block. It is not made current."""
        span = self._tracer.start_span(name, parent, kind, known)
        try:
            yield span
        except Exception as error:
            self._fail(span, type(error).__name__, str(error))
            if self._with_content:
                span.record_exception(error)
            raise
        except BaseException:
            span.set_attribute("soulmem.cancelled", True)
            raise
        finally:
            span.end()

    def _fail(self, span: Span, kind: str, message: str | None) -> None:
        span.set_attribute("error.type", kind)
        # An error's message may quote what was said.
        span.set_status(StatusCode.ERROR, message if self._with_content else None)

    def _records_content(self, span: Span) -> bool:
        return self._with_content and span.is_recording()


async def _read_in(span: Span, items: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
    """Make a span current for each read, and not between reads, where the reader's code runs."""
    async with aclosing(items):
        while True:
            with _current(span):
                try:
                    item = await anext(items)
                except StopAsyncIteration:
                    return
            yield item


def _current(span: Span) -> AbstractContextManager[None]:
    return _attached(trace.set_span_in_context(span))


@contextmanager
def _attached(wanted: Context) -> Iterator[None]:
    token = context.attach(wanted)
    try:
        yield
    finally:
        context.detach(token)
