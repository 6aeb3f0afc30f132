"""Builds a step's signature: the memory, then the parameters of the function that defines it."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature

from soulmem.core.errors import UsageError
from soulmem.core.working_memory import WorkingMemory

if sys.version_info >= (3, 14):
    from annotationlib import Format

    # A function may be defined above a class that its annotations name.
    read_signature = partial(inspect.signature, annotation_format=Format.FORWARDREF)
else:
    read_signature = inspect.signature


def step_signature(name: str, function: Callable[..., object], *, skip: int) -> Signature:
    """Return the signature that callers see, without the first `skip` parameters of `function`."""
    try:
        declared = read_signature(function).parameters.values()
    except ValueError:  # Some built-in functions have no signature.
        declared = read_signature(lambda *args, **kwargs: None).parameters.values()
    own = [p for place, p in enumerate(declared) if place >= skip or p.kind >= p.VAR_POSITIONAL]
    if any(parameter.name == "memory" for parameter in own):
        raise UsageError(
            f'Step "{name}" cannot have a parameter of its own named "memory". Rename it. '
            "To read the working memory, write StepSpec(lambda memory: ...)."
        )
    kind = min([Parameter.POSITIONAL_OR_KEYWORD, *(parameter.kind for parameter in own)])
    return Signature([Parameter("memory", kind, annotation=WorkingMemory), *own])
