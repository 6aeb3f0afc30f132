"""Collects soulmem's spans in memory, through the OpenTelemetry SDK."""

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from soulmem import telemetry


class Recorder:
    """soulmem is instrumented inside its `with`. `tracer` stands for the application's own."""

    def __enter__(self):
        self._exporter, self.provider = InMemorySpanExporter(), TracerProvider()
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.tracer = self.provider.get_tracer("application")
        telemetry.instrument(self.provider)
        return self

    def __exit__(self, *_):
        telemetry.uninstrument()
        self.provider.shutdown()

    @property
    def finished(self):
        return sorted(self._exporter.get_finished_spans(), key=lambda span: span.start_time)

    def named(self, name):
        return [span for span in self.finished if span.name == name]

    def outline(self, parent=None):
        """The spans' names, each indented below its parent."""
        lines = []
        for span in self.finished:
            if (span.parent and span.parent.span_id) == parent:
                lines += [span.name, *(f"  {line}" for line in self.outline(span.context.span_id))]
        return lines
