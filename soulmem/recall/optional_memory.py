"""Tools that `use_tools` runs on the working memory, and that can also be called without one."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

from soulmem.core.working_memory import WorkingMemory

AsyncFunction = Callable[..., Awaitable[Any]]


def without_memory(direct: AsyncFunction) -> Callable[[AsyncFunction], AsyncFunction]:
    """Have a method of a step's shape hand over to `direct` when it is given no memory."""

    def decorate(step: AsyncFunction) -> AsyncFunction:
        @wraps(step)
        async def either(self: object, /, *args: Any, **kwargs: Any) -> Any:
            has_memory = isinstance(args[0] if args else kwargs.get("memory"), WorkingMemory)
            return await (step if has_memory else direct)(self, *args, **kwargs)

        return either

    return decorate
