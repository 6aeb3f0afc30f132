"""Decides whether a call needs a person's approval."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

from soulmem.core.errors import UsageError
from soulmem.tools.signature import Signature

Decide = Callable[..., bool | Awaitable[bool]]
Confirm = bool | Decide

_ALL_ARGUMENTS = ("arguments", "args")


class ConfirmRule:
    """A tool's `confirm`. Raises `UsageError` if a function asks for an unknown argument."""

    def __init__(self, tool: str, confirm: Literal[True] | Decide, signature: Signature) -> None:
        self._tool, self._confirm = tool, confirm
        self._parameters = () if confirm is True else inspect.signature(confirm).parameters.values()
        for p in self._parameters:
            is_variadic = p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
            is_known = p.name in (*signature.names, *_ALL_ARGUMENTS)
            if not is_known and not is_variadic and p.default is p.empty:
                raise UsageError(
                    f'The confirm function of "{tool}" takes "{p.name}", which the tool does not. '
                    f"Use any of: {', '.join([*signature.names, 'arguments'])}."
                )

    async def applies(self, values: Mapping[str, Any]) -> bool:
        """Return True if a call with these arguments needs approval, or if deciding fails."""
        if self._confirm is True:
            return True
        known = dict.fromkeys(_ALL_ARGUMENTS, values) | dict(values)
        args: list[Any] = []
        kwargs: dict[str, Any] = {}
        for p in self._parameters:
            if p.kind is p.VAR_KEYWORD:
                taken = {other.name for other in self._parameters if other is not p}
                kwargs |= {name: value for name, value in values.items() if name not in taken}
            elif p.kind is p.POSITIONAL_ONLY:
                args.append(known.get(p.name, p.default))
            elif p.name in known and p.kind is not p.VAR_POSITIONAL:
                kwargs[p.name] = known[p.name]
        try:
            answer = self._confirm(*args, **kwargs)
            return bool(await answer if inspect.isawaitable(answer) else answer)
        except Exception:
            message = "The confirm function of %r failed, so this call needs approval."
            logging.getLogger("soulmem").warning(message, self._tool, exc_info=True)
            return True
