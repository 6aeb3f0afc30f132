"""The switch that makes every real model request fail, for test suites."""

import os

from soulmem.core.errors import UsageError

# An environment variable, so that it also holds in the processes that a test starts.
SWITCH = "SOULMEM_NO_REAL_MODELS"


def check_allowed(model: object) -> None:
    """Refuse a real request while the switch is on. Every real model calls this first."""
    if os.environ.get(SWITCH, "") not in ("", "0"):
        raise UsageError(
            f"{model!r} was about to get a real request, and {SWITCH} forbids that. "
            "Use a FakeModel, or mark the test with @pytest.mark.real_model."
        )
