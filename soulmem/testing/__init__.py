"""Fakes for unit tests of steps, processes and souls."""

from soulmem.core.content import ToolCall
from soulmem.core.model import override_model
from soulmem.testing.clock import FakeClock
from soulmem.testing.fake import FakeModel, Raw
from soulmem.testing.judging import assert_reply
from soulmem.testing.recorded import RecordedModel

__all__ = [
    "FakeClock",
    "FakeModel",
    "Raw",
    "RecordedModel",
    "ToolCall",
    "assert_reply",
    "override_model",
]
