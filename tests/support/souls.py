"""Small blueprints and probes for the tests of souls and stores."""

import anyio

from soulmem import Block, ChatMemory
from soulmem.soul import Blueprint


def blueprint(process=None, *blocks, **options):
    """A blueprint with a guarded `student` block, whose first process is `process` or an echo."""
    memory = ChatMemory(Block("student", edits="approval"), *blocks, persona="I am Ada.")
    made = Blueprint("Ada", blocks=memory, **options)
    made.process(name="main")(process or echo)
    return made


async def echo(memory, turn):
    text = f"re: {turn.perception.text}"
    await turn.say(text)
    return memory.with_monologue(text)


async def note_and_echo(memory, turn):
    memory = memory.with_blocks(memory.blocks.append("human", turn.perception.text))
    return await echo(memory, turn)


def texts(soul):
    return [record.text for record in soul.memory]


def value(soul, label):
    return soul.memory.blocks[label].value


async def logged(soul, *types):
    return [event.text for event in await soul.events.list(types=types)]


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.005)


class Gate:
    """Holds a process at one point until the test lets it go."""

    def __init__(self):
        self.reached = anyio.Event()
        self._opened = anyio.Event()

    async def wait(self):
        self.reached.set()
        await self._opened.wait()

    def open(self):
        self._opened.set()
