"""A companion in a group chat. It hears everything, and speaks only when someone addresses it.

python -m examples.group_chat openai/gpt-6-luna   # Then type lines such as "Mira: Pip, hello!"
"""

import asyncio
import re
import sys
import time
from collections.abc import Awaitable, Callable

from soulmem import ChatMemory
from soulmem.soul import Blueprint, Soul

BURST_SECONDS = 1.5  # A person's messages that are this close together are taken as one.

pip = Blueprint(
    "Pip",
    blocks=ChatMemory(persona="I am Pip, a cheerful friend in a group chat.", human=""),
    instructions="Several people are talking. Answer whoever addressed you, in a line or two.",
    on_new_input="merge",
)


class Room:
    """Passes a chat's messages to a soul, and posts each of its replies once.

    Call `on_message` in a task for each message, as the libraries of chat services do.
    """

    def __init__(
        self, soul: Soul, post: Callable[[str], Awaitable[None]], pause: float = BURST_SECONDS
    ) -> None:
        self.soul, self.post, self.pause = soul, post, pause
        self.bursts: dict[str, list[tuple[str, str]]] = {}
        self.posted: set[int] = set()

    async def on_message(self, id: str, name: str, text: str) -> None:
        if name not in self.bursts and not re.search(r"\bpip\b", text, re.IGNORECASE):
            await self.soul.hear(text, name=name, id=id)  # This calls no model.
            return

        # Whoever has addressed Pip may not have finished. Only their last message goes on.
        burst = self.bursts.setdefault(name, [])
        burst.append((id, text))
        count = len(burst)
        await asyncio.sleep(self.pause)
        if len(burst) > count:
            return
        del self.bursts[name]

        # These are merged into one turn, along with any others that are waiting for the soul.
        sends = [self.soul.send(text, name=name, id=id) for id, text in burst]
        for reply in await asyncio.gather(*sends):
            if reply.text and reply.revision not in self.posted:
                self.posted.add(reply.revision)
                await self.post(reply.text)


async def main(model: str) -> None:
    async def post(text: str) -> None:
        print(f"Pip: {text}")

    async with (
        pip.open("book-club", store="group.db", model=model) as soul,
        asyncio.TaskGroup() as tasks,
    ):
        room = Room(soul, post)
        while line := await asyncio.to_thread(sys.stdin.readline):
            name, _, text = (part.strip() for part in line.partition(":"))
            if name and text:
                tasks.create_task(room.on_message(str(time.time_ns()), name, text))
            else:
                print("Write NAME: TEXT.", file=sys.stderr)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if sys.argv[1:] else "local"))
