"""Forgets: runs the store's plan, and then has summaries and facts made again from what remains."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

import anyio

from soulmem.core.errors import SoulmemError, UsageError
from soulmem.core.frozen import clean_text, freeze_mapping, new_id
from soulmem.core.memory import Memory
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall.progress import Progress
from soulmem.steps.compact import fold_in, unsummarized
from soulmem.store.db.interpreter import sharing_the_interpreter
from soulmem.store.forget.minds import IsValid
from soulmem.store.forget.plan import Plan, Wish
from soulmem.store.forget.report import ForgetReport
from soulmem.store.requests.parts import numbers_in, ranges_of
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx

REMAKE = "remake_summary"
"""The name of the subprocess that summarizes again what an erased summary covered."""

_MOST_PLANS = 4
_RECORDS_AT_ONCE = 200


def wish_for(text: str | None, events: Iterable[int] | None, *, force: bool = False) -> Wish:
    """Check a caller's arguments."""
    if text is None and events is None:
        raise UsageError('Say what to forget: forget("some words"), or forget(events=[id]).')
    ids = list(events) if isinstance(events, Iterable) else []
    if not isinstance(events, Iterable | None) or any(type(id) is not int for id in ids):
        raise UsageError(f"events must be a list of the ids of events, not {events!r:.80}.")
    return Wish(None if text is None else clean_text(text, "The text to forget"), ids, force)


async def forget(
    soul: SoulStore, wish: Wish, is_valid: IsValid, *, dry_run: bool = False
) -> ForgetReport:
    """Erase what a wish names, all or nothing. It waits for no turn."""

    def carry_out(plan: Plan | None, tx: SoulTx) -> ForgetReport | None:
        plan = plan or Plan(tx, wish, is_valid)
        if not plan.is_current(tx):
            return None
        reflected = {name: turns for name, turns in plan.mind.reflected.items() if name != REMAKE}
        mind = replace(plan.mind, reflected=freeze_mapping(reflected, "reflected"))
        marks = [Progress.stored(tx.log).mark_unread(plan.unread)] if plan.unread else []
        return replace(
            plan.report, revision=plan.carry_out(tx, mind, marks, soul.store.clock.now())
        )

    async with AsyncExitStack() as stack:
        stack.enter_context(sharing_the_interpreter())
        for attempt in range(_MOST_PLANS):
            plan = await soul.read(lambda tx: Plan(tx, wish, is_valid))
            if dry_run or not plan.has_work:
                return plan.report
            if report := await soul.commit(partial(carry_out, plan)):
                break
            if attempt == 0:
                await stack.enter_async_context(_holding_back_turns(soul))
        else:  # Events or edits keep coming, so the last plan is made under the lock.
            report = await soul.commit(partial(carry_out, None))
    await soul.scrub()
    return report or plan.report


@asynccontextmanager
async def _holding_back_turns(soul: SoulStore) -> AsyncIterator[None]:
    """Take a place in the soul's inbox, so that new input waits."""
    ticket, id = soul.tickets.issue(), f"soulmem:forget:{new_id()}"
    # If this process dies, the entry runs as a timer that is not set, which does nothing.
    body = {"kind": "timer", "time": soul.store.clock.now().isoformat()}
    try:
        await soul.write(lambda tx: tx.inbox.put(id, body, ticket))
        yield
    finally:
        with anyio.CancelScope(shield=True), suppress(SoulmemError):
            await soul.write(lambda tx: tx.inbox.settle(id, "done"))
        soul.tickets.revoke(ticket)


async def remake_summary(
    memory: WorkingMemory,
    read: Callable[[Collection[int]], Awaitable[list[Memory]]],
    max_tokens: int,
    seconds: float | None,
) -> WorkingMemory:
    """Summarize the stored records that the memory's summary lists, or as many as time allows."""
    deadline = anyio.current_time() + (seconds or math.inf)
    while numbers := numbers_in(unsummarized(memory)):
        records, rest = await read(numbers[:_RECORDS_AT_ONCE]), numbers[_RECORDS_AT_ONCE:]
        memory, _ = await fold_in(memory, records, ranges_of(rest), max_tokens)
        if anyio.current_time() >= deadline:
            break
    return memory
