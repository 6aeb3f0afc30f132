"""`Attempt`: a turn as a worker runs it."""

from functools import partial

import anyio

from soulmem.cluster.sender import Sender, tell_failure
from soulmem.cluster.speech import Relay
from soulmem.cluster.worker.context import Post
from soulmem.soul.runtime.queue import following, waiting_messages
from soulmem.soul.runtime.runner import Claim, LostClaimError, run_turn
from soulmem.soul.seat import Seat
from soulmem.store import inbox
from soulmem.store.background import logger
from soulmem.store.db.postgres.server import UnavailableError


class Attempt:
    """One run of a claimed turn, which ends early if its client or its claim goes.

    A later attempt at the same turn has a higher `number`. `waiting` is the inbox at the start.
    """

    def __init__(
        self, post: Post, seat: Seat, claimed: Claim, number: int, waiting: list[inbox.Entry]
    ) -> None:
        self._post, self._seat, self._claim = post, seat, claimed
        self._sender = sender = Sender.of(claimed.entry)
        self._relay = Relay(post.transmitter, sender, number) if sender else None
        self._scope = anyio.CancelScope()
        self._waiting = waiting

    async def run(self) -> None:
        id, soul_id = self._claim.entry.id, self._seat.soul_id
        try:
            with (
                self._scope,
                self._post.stopped.calls(self._end),
                following(self._seat, inbox.pending, self._update, lost=self._end),
            ):
                await run_turn(
                    self._seat,
                    self._claim,
                    self._relay if self._sender and self._sender.streams else None,
                    lambda: waiting_messages(self._waiting, id),
                    passing=(UnavailableError,),
                    on_failure=partial(tell_failure, id),
                )
        except UnavailableError:
            raise
        except LostClaimError:  # Or its commit went through just as the connection was lost.
            logger.warning("Perception %r of soul %r was dealt with meanwhile.", id, soul_id)
        except Exception:
            logger.exception("Perception %r of soul %r failed.", id, soul_id)
        if self._relay:
            self._relay.end()

    def _update(self, waiting: list[inbox.Entry]) -> None:
        self._waiting = waiting
        if not waiting or waiting[0].owner != self._claim.ticket:
            self._end()
        elif (sender := Sender.of(waiting[0])) and sender.left:
            attempt, read = sender.left
            self._end(read if self._relay and self._relay.attempt == attempt else 0)

    def _end(self, read: int = 0) -> None:
        """Cancel the turn. The soul remembers the pieces of speech that were `read`."""
        if self._relay:
            del self._relay.delivered[read:]
        self._scope.cancel()
