"""`EventLog`: one soul's events, to append to, list, follow and search."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from datetime import datetime
from typing import Any

from soulmem.core.frozen import EMPTY, utc
from soulmem.core.outbox import LogEntry
from soulmem.store import events, souls
from soulmem.store.database import Tx
from soulmem.store.engine import Engine
from soulmem.store.events import Event


class EventLog:
    """One soul's events. Get it from `store.event_log(soul_id)` or `turn.events`."""

    def __init__(self, engine: Engine, soul_id: str) -> None:
        self._engine = engine
        self.soul_id = souls.check_id(soul_id)

    async def append(
        self,
        type: str,
        text: str = "",
        *,
        source: str = "",
        tags: Sequence[str] = (),
        data: Mapping[str, Any] = EMPTY,
        time: datetime | None = None,
        conversation: str | None = None,
    ) -> Event:
        """Log an event at once. No rewind takes it back; inside a turn, use `turn.log`."""
        entry = LogEntry(type, text, source=source, tags=tags, data=data)
        when = utc(time or self._engine.clock.now(), "time")

        def append(tx: Tx) -> Event:
            soul = souls.ensure(tx, self.soul_id)
            return events.append(tx, soul, [entry], when, soul.converse(tx, when, conversation))[0]

        return await self._engine.write(append, about=self.soul_id)

    async def subscribe(self, *, after: int = 0) -> AsyncGenerator[Event, None]:
        """Yield each event whose id is above `after`, and then new ones as they commit."""

        def read(tx: Tx) -> list[Event]:
            soul = souls.find(tx, self.soul_id)
            return events.between(tx, soul, after + 1, after + 500) if soul else []

        with self._engine.watch(self.soul_id) as changed:
            while True:
                while found := await self._engine.read(read):
                    after = found[-1].id
                    for event in found:
                        yield event
                await changed.wait()
