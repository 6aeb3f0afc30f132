"""Carries a turn's speech from its worker to its client, while it is spoken.

Each attempt at a turn writes lines of JSON, which travel as notifications, in numbered parts.
Nothing is stored, and a part may be lost. The committed reply makes up for that.
"""

import json
from collections import deque
from typing import Any

import anyio
import anyio.lowlevel

from soulmem.cluster.sender import Sender
from soulmem.core.errors import StoreError
from soulmem.core.frozen import thaw
from soulmem.soul.reply import Action, Listener, Piece, TurnReply
from soulmem.store.db.engine import Engine, Signal
from soulmem.store.db.postgres import notices

_GATHER_SECONDS = 0.01


class Transmitter:
    """Sends what all of a worker's turns have said, in one transaction at a time."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiting: dict[Relay, None] = {}
        self._signal = Signal()

    def notice(self, relay: "Relay") -> None:
        """Take note that a relay has something to send."""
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
                await self._engine.write(lambda tx: notices.send(tx, messages))
            except StoreError:
                return  # The clients see the gap, and wait for the commit.


class Relay(Listener):
    """The worker's end, for one attempt. A later attempt has a higher number."""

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

    def end(self) -> None:
        """Tell the client to look at the inbox."""
        self._write(None)

    def take(self) -> list[tuple[str, str, str]]:
        """The messages that carry what has been written since the last call."""
        text, self._unsent = "".join(self._unsent), []
        messages = []
        for start in range(0, len(text), notices.MOST_TEXT):
            part = f"{self.attempt} {self._parts} {text[start : start + notices.MOST_TEXT]}"
            messages.append((self._process, self._topic, part))
            self._parts += 1
        return messages

    def _write(self, item: object) -> None:
        self._unsent.append(json.dumps(item) + "\n")
        self._transmitter.notice(self)


class Receiver:
    """The client's end. It follows the newest attempt, and passes it on to a listener."""

    def __init__(self, listener: Listener | None) -> None:
        self.attempt = 0
        self._listener = listener
        self._arrived: deque[str] = deque()
        self._signal = Signal()
        self._parts, self._unfinished = 0, ""
        self._said: list[str] = []
        self._emitted: list[Action] = []

    def receive(self, part: str) -> None:
        """Take a part as it comes."""
        self._arrived.append(part)
        self._signal.set()

    async def follow(self, seconds: float) -> None:
        """Pass on what comes, until the attempt ends or nothing has come for some seconds."""
        while True:
            if not self._arrived:
                await self._signal.wait(seconds)
                if not self._arrived:
                    return
            self._signal = Signal()
            if await self._pass_on(self._arrived.popleft()):
                return

    async def complete(self, reply: TurnReply) -> None:
        """Give the listener what it lacks of the committed reply."""
        if self._listener is None:
            return
        said, emitted = "".join(self._said), tuple(self._emitted)
        if not reply.text.startswith(said) or reply.actions[: len(emitted)] != emitted:
            self._start_over()
            said, emitted = "", ()
        if rest := reply.text[len(said) :]:
            await self._listener.say(Piece(rest, len(reply.messages) - 1))
        for action in reply.actions[len(emitted) :]:
            self._listener.emit(action)

    async def _pass_on(self, part: str) -> bool:
        """Pass on one part, and say whether it was its attempt's last."""
        attempt, number, text = part.split(" ", 2)
        if int(attempt) > self.attempt:
            self.attempt, self._parts, self._unfinished = int(attempt), 0, ""
            self._start_over()
        if (int(attempt), int(number)) == (self.attempt, self._parts):
            self._parts += 1
            *lines, self._unfinished = (self._unfinished + text).split("\n")
            for item in map(json.loads, lines):
                if item is not None and self._listener is not None:
                    await self._hand_over(self._listener, item)
        return text.endswith("null\n")

    async def _hand_over(self, listener: Listener, item: dict[str, Any]) -> None:
        if "text" in item:
            self._said.append(item["text"])
            await listener.say(Piece(**item))
        else:
            self._emitted.append(action := Action(**item))
            listener.emit(action)

    def _start_over(self) -> None:
        if self._listener is not None and (self._said or self._emitted):
            self._listener.start_over()
        self._said, self._emitted = [], []
