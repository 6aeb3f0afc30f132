import functools
import inspect

import anyio
import pytest


def on_both_loops(test):
    """Run an async test once on asyncio and once on trio."""

    @functools.wraps(test)
    def run(*args, loop_name, **kwargs):
        anyio.run(functools.partial(test, *args, **kwargs), backend=loop_name)

    signature = inspect.signature(test)
    loop = inspect.Parameter("loop_name", inspect.Parameter.KEYWORD_ONLY)
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), loop])
    return pytest.mark.parametrize("loop_name", ["asyncio", "trio"])(run)
