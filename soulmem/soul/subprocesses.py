"""Subprocesses: work after a reply, which gives way to new input and commits on its own."""

from dataclasses import replace
from functools import partial

import anyio

from soulmem.core.errors import StoreError
from soulmem.core.frozen import clean_text, freeze_mapping
from soulmem.soul.errors import describe
from soulmem.soul.perception import Perception
from soulmem.soul.process import Process
from soulmem.soul.run.processes import Thinking
from soulmem.soul.runtime.queue import following
from soulmem.soul.runtime.runner import commit_thinking, failure
from soulmem.soul.seat import Seat
from soulmem.store import inbox
from soulmem.store.background import logger
from soulmem.store.db.database import Tx
from soulmem.store.mind import Mind
from soulmem.store.revisions import edits
from soulmem.store.revisions.commit import Cause, commit
from soulmem.store.revisions.load import Version
from soulmem.store.souls import SoulRow


def next_due(seat: Seat, mind: Mind) -> Process | None:
    """The first subprocess whose count of turns has come round since it last ran."""
    for process in seat.blueprint._subprocesses.values():
        if mind.turns // process.every > mind.reflected.get(process.name, 0) // process.every:
            return process
    return None


async def run_next(seat: Seat, scope: anyio.CancelScope) -> bool:
    """Run one subprocess, and say whether there was one to run. Cancel `scope` to call it off.

    It takes no place in the inbox. It commits only if no perception came or went meanwhile.
    """
    base, waiting = await seat.read(lambda tx, soul, head: (head, inbox.pending(tx, soul)))
    if waiting or (process := next_due(seat, base.mind)) is None:
        return False
    reflected = freeze_mapping({**base.mind.reflected, process.name: base.mind.turns}, "reflected")
    perception = Perception(kind="subprocess", action=process.name, time=seat.clock.now())
    thinking = Thinking(seat, replace(base.mind, reflected=reflected), perception)
    overtaken = partial(_overtaken, base=base)

    def succeed(tx: Tx, soul: SoulRow, head: Version) -> Version:
        if overtaken(tx, soul):
            return head
        return commit_thinking(
            tx, soul, head, base.mind, thinking, Cause("subprocess", seat.clock.now())
        )

    def fail(error: Exception, tx: Tx, soul: SoulRow, head: Version) -> Version:
        if overtaken(tx, soul):
            return head
        reason = clean_text(describe(error))
        detail = {"process": process.name, "error": reason, "steps": thinking.journal.steps}
        cause = Cause("subprocess", seat.clock.now(), entries=[failure(error)], detail=detail)
        return commit(tx, soul, head, replace(head.mind, reflected=reflected), cause)

    try:
        with scope, following(seat, overtaken, lambda yes: scope.cancel() if yes else None):
            await thinking.run(process)
        if not scope.cancel_called:
            await seat.commit(succeed)
    except StoreError:
        raise
    except Exception as error:
        logger.exception("Subprocess %r of soul %r failed.", process.name, seat.soul_id)
        await seat.commit(partial(fail, error))
    return True


def _overtaken(tx: Tx, soul: SoulRow, base: Version) -> bool:
    if soul.uid != base.uid:  # It was deleted, and this is a new soul of the same id.
        return True
    since = tx.run(
        "SELECT kind FROM revisions WHERE soul = ? AND number > ?", soul.key, base.revision
    )
    return any(kind not in edits.KINDS for (kind,) in since) or bool(inbox.pending(tx, soul))
