"""`Attempt`: one run of a claimed turn on a worker."""

from collections.abc import Sequence
from functools import partial

import anyio

from soulmem.cluster.sender import Sender, save_failure
from soulmem.cluster.speech import Relay
from soulmem.cluster.worker.context import WorkerContext
from soulmem.soul.run.interruption import Interruption
from soulmem.soul.runtime.claim import Claim
from soulmem.soul.runtime.commit import ForgotMeanwhileError, LostClaimError
from soulmem.soul.runtime.interrupt import must_stop
from soulmem.soul.runtime.runner import following, run_turn, waiting_messages
from soulmem.store.background import logger
from soulmem.store.db.postgres.server import UnavailableError
from soulmem.store.inbox import Entry
from soulmem.store.soul_store import SoulStore
from soulmem.tracing import current_tracer


class Attempt:
    """Runs a turn, and stops it if it is interrupted, its client leaves or its claim is lost.

    A later attempt at the same turn has a higher `number`. `waiting` is the inbox at the start.
    """

    def __init__(
        self,
        worker: WorkerContext,
        soul: SoulStore,
        claim: Claim,
        number: int,
        waiting: list[Entry],
    ) -> None:
        self._worker, self._soul, self._claim, self._waiting = worker, soul, claim, waiting
        self._sender = sender = Sender.of(claim.entry)
        self._relay = Relay(worker.transmitter, sender, number) if sender else None
        self._number = number
        self._scope, self._interruption = anyio.CancelScope(), Interruption()
        self._timed_out = False

    async def run(self) -> bool:
        """Run the turn, and return True if it succeeded. A failure is logged and stored."""
        id, soul, succeeded = self._claim.entry.id, self._soul, False
        if must_stop(self._worker.config, self._waiting, id):
            self._interruption.request()
        try:
            with (
                self._scope,
                current_tracer().join(self._sender.trace if self._sender else None),
                self._worker.stopped.calls(self._cancel),
                following(soul, lambda tx: tx.inbox.pending(), self._update, self._cancel),
            ):
                await run_turn(
                    self._worker.config,
                    soul,
                    self._claim,
                    self._relay if self._sender and self._sender.streams else None,
                    lambda: waiting_messages(self._waiting, id),
                    self._interruption,
                    lambda: self._timed_out,
                    retryable=(UnavailableError,),
                    on_failure=partial(save_failure, id),
                )
                succeeded = True
        except UnavailableError:
            raise
        except ForgotMeanwhileError:
            pass  # The entry is claimed again, unless it was itself forgotten.
        except LostClaimError:  # Or our own commit went through just as the connection was lost.
            logger.warning("Perception %r of soul %r was dealt with meanwhile.", id, soul.id)
        except Exception:
            logger.exception("Perception %r of soul %r failed.", id, soul.id)
        if self._relay:
            self._relay.end()
        if self._worker.config.on_new_input == "merge":
            # Any of the waiting senders may have its reply. Each then looks in the inbox at once.
            for sender in filter(None, map(Sender.of, self._waiting[1:])):
                Relay(self._worker.transmitter, sender, self._number).end()
        return succeeded

    def _update(self, waiting: list[Entry]) -> None:
        self._waiting = waiting
        if not waiting or waiting[0].owner != self._claim.ticket:
            self._cancel()
        elif (sender := Sender.of(waiting[0])) and sender.left:
            self._timed_out = sender.timed_out
            self._cancel(sender.left)
        elif must_stop(self._worker.config, waiting, self._claim.entry.id):
            if sender and sender.read:
                self._keep_only(sender.read)
            self._interruption.request()

    def _cancel(self, read: Sequence[int] = (0, 0)) -> None:
        self._keep_only(read)
        self._scope.cancel()

    def _keep_only(self, read: Sequence[int]) -> None:
        """Forget the speech that the client did not read, given its attempt and count of pieces."""
        attempt, pieces = read
        if self._relay:
            del self._relay.delivered[pieces if self._relay.attempt == attempt else 0 :]
