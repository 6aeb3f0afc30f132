"""One real model for the whole test run. It loads on first use, and works from any event loop."""

from functools import cache
from importlib.util import find_spec

from soulmem import LocalModel
from tests.support.needs import need


@cache
def local_model():
    """The shared starter model. Do not close it."""
    need(find_spec("mistralrs"), "The local extra")
    return LocalModel()
