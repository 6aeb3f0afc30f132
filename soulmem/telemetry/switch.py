"""Turns the spans on and off."""

from __future__ import annotations

from importlib.metadata import version
from typing import TYPE_CHECKING

from soulmem.core.errors import UsageError, missing_extra
from soulmem.core.observe import call_wrappers, step_wrappers
from soulmem.core.support.checks import check_choice
from soulmem.tracing import Tracer, set_tracer

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider


def instrument(tracer_provider: TracerProvider | None = None, content: bool = False) -> None:
    """Make spans in this process from now on. Calling it again replaces the settings.

    Args:
        tracer_provider: Where the spans go. The default is OpenTelemetry's global provider.
        content: Also record messages, replies, tools' arguments and results, and errors' text.
    """
    try:
        from opentelemetry import trace

        from soulmem.telemetry.spans import Spans
    except ImportError as error:
        raise missing_extra("soulmem.telemetry", "otel") from error
    check_choice("content", content, (True, False))
    if not isinstance(tracer_provider, trace.TracerProvider | None):
        raise UsageError(
            "tracer_provider must be an OpenTelemetry TracerProvider, or None for the global one, "
            f"not {tracer_provider!r:.80}."
        )
    spans = Spans(trace.get_tracer("soulmem", version("soulmem"), tracer_provider), content)
    step_wrappers[:], call_wrappers[:] = [spans.step], [spans.call]
    set_tracer(spans)


def uninstrument() -> None:
    """Make no more spans. Those that have begun still end."""
    step_wrappers.clear()
    call_wrappers.clear()
    set_tracer(Tracer())
