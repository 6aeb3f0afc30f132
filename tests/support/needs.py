import os

import pytest


def need(found, what):
    """Return `found`. If it is missing, skip the test, or fail it in CI, where all is installed."""
    if found:
        return found
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI may not skip it.")
    pytest.skip(f"{what} is not installed.")
