"""Streams a turn's speech from its worker to its client.

Each attempt at a turn writes lines of JSON, which are sent as Postgres notifications in numbered
parts. They are not stored, and a part may be lost. The committed reply then fills the gap.
"""

import json
from collections import deque
from dataclasses import asdict
from typing import Any

import anyio
import anyio.lowlevel

from soulmem.cluster.fleet import Fleet
from soulmem.cluster.sender import Sender
from soulmem.core.errors import StoreError
from soulmem.core.frozen import thaw
from soulmem.core.step.ask import ToolProgress
from soulmem.soul.reply import BREAK, Action, Listener, Piece, StoredReply
from soulmem.soul.run.interruption import Interruption
from soulmem.store.db.engine import Signal
from soulmem.store.db.postgres import notices
from soulmem.tools.progress import ToolEnded, ToolStarted

_GATHER_SECONDS = 0.02


class Transmitter:
    """Sends the speech of all of a worker's turns, batched into one transaction at a time."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._waiting: dict[Relay, None] = {}
        self._signal = Signal()

    def add(self, relay: "Relay") -> None:
        """Mark a relay as having something to send."""
        self._waiting[relay] = None
        self._signal.set()

    async def run(self) -> None:
        """Send until cancelled."""
        while True:
            await self._signal.wait()
            await self.flush()
            await anyio.sleep(_GATHER_SECONDS)

    async def flush(self) -> None:
        """Send what is waiting."""
        relays, self._waiting = self._waiting, {}
        messages = [message for relay in relays for message in relay.take()]
        if messages:
            try:
                await self._fleet.notify(messages)
            except StoreError:
                return  # The clients see the gap, and wait for the commit.


class Relay(Listener):
    """The worker's end of the stream, for one attempt. A later attempt has a higher number."""

    def __init__(self, transmitter: Transmitter, sender: Sender, attempt: int) -> None:
        super().__init__()
        self.attempt = attempt
        self._transmitter = transmitter
        self._process, _, self._topic = sender.ticket.partition("/")
        self._unsent: list[str] = []
        self._parts = 0

    async def say(self, piece: Piece) -> None:
        await anyio.lowlevel.checkpoint()
        self.delivered.append(piece)
        self._write({"text": piece.text, "message": piece.message})

    def emit(self, action: Action) -> None:
        self._write({"name": action.name, "data": thaw(action.data)})

    def report(self, progress: ToolProgress) -> None:
        self._write({"tool": asdict(progress)})

    def end(self) -> None:
        """Tell the client that the attempt is over, so that it reads the outcome from the inbox."""
        self._write(None)

    def take(self) -> list[tuple[str, str, str]]:
        """Return the notifications for what has been written since the last call."""
        text, self._unsent = "".join(self._unsent), []
        messages = []
        for start in range(0, len(text), notices.MOST_TEXT):
            part = f"{self.attempt} {self._parts} {text[start : start + notices.MOST_TEXT]}"
            messages.append((self._process, self._topic, part))
            self._parts += 1
        return messages

    def _write(self, item: object) -> None:
        self._unsent.append(json.dumps(item) + "\n")
        self._transmitter.add(self)


class Receiver:
    """The client's end of the stream. It passes the newest attempt's output to a listener."""

    def __init__(self, listener: Listener | None) -> None:
        self.attempt = 0
        self._listener = listener
        self._arrived: deque[str] = deque()
        self._signal = Signal()
        self._parts, self._unfinished = 0, ""
        self._stop = Interruption()
        self._said: list[str] = []
        self._emitted: list[Action] = []

    def receive(self, part: str) -> None:
        """Queue a part that has arrived."""
        self._arrived.append(part)
        self._signal.set()

    async def follow(self, seconds: float) -> None:
        """Deliver parts until the attempt ends, or until none has arrived for `seconds`."""
        while True:
            if not self._arrived:
                await self._signal.wait(seconds)
                if not self._arrived:
                    return
            self._signal = Signal()
            if await self._read_part(self._arrived.popleft()):
                return

    async def stop(self) -> list[int]:
        """Deliver no more until `complete`. Return the attempt, and how many pieces were read."""
        self._stop.request()
        await anyio.lowlevel.checkpoint()  # The piece that is on offer is read or withdrawn.
        return [self.attempt, len(self._said)]

    async def complete(self, stored: StoredReply) -> None:
        """Deliver the part of the committed reply that the listener has not received."""
        if self._listener is None or (stored.interrupted and not stored.output):
            return
        reply, emitted = stored.reply, tuple(self._emitted)
        if (
            not (reply.text + BREAK).startswith("".join(self._said))
            or reply.actions[: len(emitted)] != emitted
        ):
            self._start_over()
        await self._listener.replay(stored.output, sum(map(len, self._said)), len(self._emitted))

    async def _read_part(self, part: str) -> bool:
        """Deliver one part. Return True if it was the last of its attempt."""
        attempt, number, text = part.split(" ", 2)
        if int(attempt) > self.attempt:
            self.attempt, self._parts, self._unfinished = int(attempt), 0, ""
            self._start_over()
        if (int(attempt), int(number)) == (self.attempt, self._parts):
            self._parts += 1
            *lines, self._unfinished = (self._unfinished + text).split("\n")
            for item in map(json.loads, lines):
                if item is not None and self._listener is not None and not self._stop.requested:
                    await self._deliver(self._listener, item)
        return text.endswith("null\n")

    async def _deliver(self, listener: Listener, item: dict[str, Any]) -> None:
        if "text" in item:
            piece = Piece(**item)
            with self._stop.scope():
                await listener.say(piece)
            if listener.delivered and listener.delivered[-1] is piece:
                self._said.append(piece.text)
        elif "tool" in item:
            listener.report(
                (ToolEnded if "status" in item["tool"] else ToolStarted)(**item["tool"])
            )
        else:
            self._emitted.append(action := Action(**item))
            listener.emit(action)

    def _start_over(self) -> None:
        if self._listener is not None and (self._said or self._emitted):
            self._listener.start_over()
        self._said, self._emitted = [], []
