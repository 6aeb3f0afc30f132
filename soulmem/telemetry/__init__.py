"""OpenTelemetry spans for turns, steps, model calls and tools. It needs the `otel` extra."""

from soulmem.telemetry.switch import instrument, uninstrument

__all__ = ["instrument", "uninstrument"]
