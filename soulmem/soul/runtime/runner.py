"""Takes a claimed perception through `run_processes` to its commit.

Embedded souls and workers both call these functions.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import TypeVar

import anyio

from soulmem.core.errors import ConflictError, SoulmemError, StoreError, UsageError
from soulmem.recall.forgetting import forget, wish_for
from soulmem.soul.config import SoulConfig
from soulmem.soul.errors import TurnTimeoutError
from soulmem.soul.perception import Perception
from soulmem.soul.process import Process
from soulmem.soul.reply import Listener, TurnReply
from soulmem.soul.run.draft import Draft
from soulmem.soul.run.interruption import Interruption
from soulmem.soul.run.processes import run_processes
from soulmem.soul.run.refusals import RefusalGuard
from soulmem.soul.run.turn import TurnIO
from soulmem.soul.runtime.approved_call import carry_out
from soulmem.soul.runtime.claim import Claim
from soulmem.soul.runtime.commit import COMMANDS, ForgotMeanwhileError, commit_draft
from soulmem.soul.runtime.meter import TurnMeter
from soulmem.soul.runtime.plan import needs_plan, plan
from soulmem.store.inbox import Entry
from soulmem.store.redone_log import RedoneLog
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx

T = TypeVar("T")

MAX_ATTEMPTS = 3

_FIRST_LOOK_SECONDS = 1

# The task id and soul uid of each running turn. Only that task is certain to deadlock if it waits
# for the soul: another one, even one that the turn started, can wait for the turn to end.
_running: ContextVar[tuple[tuple[int, str], ...]] = ContextVar("soulmem_running", default=())


async def run_turn(
    config: SoulConfig,
    soul: SoulStore,
    claim: Claim,
    listener: Listener | None,
    pending: Callable[[], Sequence[Perception]],
    interruption: Interruption,
    timed_out: Callable[[], bool],
    *,
    retryable: tuple[type[Exception], ...] = (),
    on_failure: Callable[[SoulTx, BaseException], object] = lambda tx, error: None,
) -> TurnReply:
    """Run a claimed perception and commit it. If it fails, settle it as failed and raise.

    The entry stays pending after `ForgotMeanwhileError` or a `retryable` error, and after a
    cancellation that came before any speech was delivered, unless its sender has `timed_out`.
    `on_failure` runs in the transaction that settles it as failed.
    """
    mind = claim.head.mind
    draft = Draft(Perception.from_dict(claim.entry.id, claim.entry.body), mind, mind, claim.repeat)
    async with TurnMeter(config, soul, draft.perception).running() as meter:
        try:
            if claim.entry.attempts >= MAX_ATTEMPTS:
                raise SoulmemError(
                    f"Perception {claim.entry.id!r} was started {MAX_ATTEMPTS} times, and each "
                    "time the process that ran it died. Fix the cause, then send it again."
                )
            if draft.perception.kind == "decision":
                draft = await carry_out(
                    config,
                    soul,
                    meter,
                    claim,
                    listener,
                    lambda d, f: run_draft(config, soul, d, None, pending, f),
                )
                claim = replace(claim, head=soul.head)
            if needs_plan(config, draft.perception):
                draft = await soul.read(lambda tx: plan(tx, config, draft))
            if draft.perception.kind not in COMMANDS:
                draft = await run_draft(config, soul, draft, listener, pending, stop=interruption)
            if draft.error:
                raise draft.error
            return await meter.commit(lambda tx: commit_draft(tx, config, claim, draft))
        except ForgotMeanwhileError:
            raise
        except retryable:
            raise
        except BaseException as error:
            late = not isinstance(error, Exception) and timed_out()
            cause = (
                TurnTimeoutError("No reply came before the timeout of its sender.")
                if late
                else error
            )
            failed = replace(draft, error=cause, delivered=listener.messages() if listener else ())

            def commit_failure(tx: SoulTx, error: BaseException = error) -> None:
                commit_draft(tx, config, claim, failed)
                on_failure(tx, error)

            if isinstance(cause, Exception) or failed.delivered:
                # The first error helps the caller more than an error about recording it would.
                with suppress(StoreError, ConflictError):
                    await meter.commit(commit_failure)
            raise


def check_outside_turn(soul: SoulStore) -> None:
    """Raise `UsageError` inside the soul's own turn, where waiting for it would never end."""
    if (anyio.get_current_task().id, soul.head.uid) in _running.get():
        raise UsageError(
            f"A process of soul {soul.id!r} cannot wait for that soul, which is waiting for "
            "it. Use turn.goto(..., now=True) or turn.schedule(..., after=0) to go on."
        )


def waiting_messages(entries: Iterable[Entry], running: str) -> list[Perception]:
    """Return the messages among these inbox entries, apart from the one that is `running`."""
    waiting = (Perception.from_dict(e.id, e.body) for e in entries if e.id != running)
    return [perception for perception in waiting if perception.kind == "message"]


@contextmanager
def following(
    soul: SoulStore,
    read: Callable[[SoulTx], T],
    on_change: Callable[[T], object],
    on_error: Callable[[], object] = lambda: None,
) -> Iterator[None]:
    """While the block runs, pass what `read` returns to `on_change` whenever the soul changes.

    If the soul can no longer be read, this calls `on_error` and stops.
    """

    async def follow() -> None:
        # Most turns see no change. This first look is for one that came just before the watch.
        await changed.wait(_FIRST_LOOK_SECONDS)
        while True:
            try:
                on_change(await soul.read(read))
            except SoulmemError:
                on_error()
                return  # The commit will meet the same error, and report it.
            await changed.wait()

    with soul.watch() as changed:
        task = soul.background.start(follow)
        try:
            yield
        finally:
            task.scope.cancel()


async def run_draft(
    config: SoulConfig,
    soul: SoulStore,
    empty: Draft,
    listener: Listener | None = None,
    pending: Callable[[], Sequence[Perception]] = tuple,
    only: Process | None = None,
    stop: Interruption | None = None,
) -> Draft:
    """Run the perception of a draft that has not been run yet."""
    log = soul.store.event_log(soul.id)

    async def forget_text(text: str) -> None:
        wish = replace(wish_for(text, None), by_user=True, decision=empty.perception.id)
        await forget(soul, wish, config.registry.accepts_state)

    io = TurnIO(
        soul.id,
        log if empty.in_place_of is None else RedoneLog(log, empty.in_place_of),
        listener,
        pending,
        soul_uid=soul.head.uid,
        find_run=lambda id: soul.read(lambda tx: tx.calls.get(id)),
        opening=empty.output,
        interruption=stop or Interruption(),
        read_records=lambda numbers: soul.read(lambda tx: tx.history.records(numbers)),
        forget=forget_text,
    )
    token = _running.set((*_running.get(), (anyio.get_current_task().id, soul.head.uid)))
    guard = RefusalGuard(empty.start.memory, lambda: soul.read(_errors_since_last_reply))
    try:
        with guard.watching():
            draft = await run_processes(
                config,
                empty.start,
                empty.perception,
                io,
                repeat=empty.repeat,
                merged=empty.merged,
                only=only,
            )
        return replace(guard.applied_to(draft), in_place_of=empty.in_place_of)
    finally:
        _running.reset(token)


def _errors_since_last_reply(tx: SoulTx) -> list[str]:
    answered = (turn.number for turn in tx.history.live_turns() if "error" not in turn.detail)
    return [failure.error for failure in tx.failures.list(since=next(answered, 0))]
