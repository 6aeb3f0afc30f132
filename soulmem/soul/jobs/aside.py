"""Asks a soul's model something outside its conversation."""

import anyio

from soulmem.core.errors import UsageError
from soulmem.core.model import Usage
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.base import SoulBase
from soulmem.soul.errors import RefusedError
from soulmem.soul.perception import Perception
from soulmem.soul.run.draft import Draft
from soulmem.soul.runtime.meter import TurnMeter
from soulmem.soul.runtime.runner import run_draft
from soulmem.steps import instruction
from soulmem.store.events import RedactedEntry


class DroppedError(RefusedError, UsageError):
    """The blueprint's integrator has kept a prompt from the model."""


async def ask_aside(soul: SoulBase, prompt: str, *, max_tokens: int) -> tuple[str, Usage]:
    """Return the model's answer to a prompt, and what the answer cost.

    The model sees nothing of the soul, and the soul keeps only the call's row in its ledger. The
    call is made in this process, and does not wait for a running turn.
    """
    config = soul._config
    memory = WorkingMemory(config.name, model=config.model)
    async with TurnMeter(config, soul._soul, Perception(kind="job", action="aside")).running():
        if config.registry.integrator is not None:
            prompt = await _redacted(soul, prompt)
        with anyio.fail_after(config.timeout):
            memory, text = await instruction.with_options(max_tokens=max_tokens)(memory, prompt)
    return text, memory.usage


async def _redacted(soul: SoulBase, prompt: str) -> str:
    """Return what the integrator lets a model read of a prompt. Its other work is discarded."""
    mind, heard = soul._soul.head.mind, Perception(prompt, kind="heard", time=soul._now())
    draft = await run_draft(soul._config, soul._soul, Draft(heard, mind, mind))
    if draft.error:
        raise draft.error
    texts = [e.redaction["text"] if isinstance(e, RedactedEntry) else e.text for e in draft.heard]
    if not any(texts):
        raise DroppedError(f"{soul._config.name}'s integrator kept this prompt from the model.")
    return texts[0]
