"""Blueprints for the tests of the commands, which name them as tests.cli.souls:NAME."""

import anyio

from soulmem import Block, ChatMemory, ModelError
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog, internal_monologue
from tests.support.souls import note_and_echo

ada = Blueprint("Ada", blocks=ChatMemory(Block("report", edits="approval"), persona="I am Ada."))
bare = Blueprint("Bare")
tried = set()


@ada.process
async def obey(memory, turn):
    """Notes and echoes a message, unless its first word is an order."""
    match turn.perception.text.split(maxsplit=1):
        case ["propose", text]:
            return memory.with_blocks(memory.blocks.propose("report", text, reasoning="I saw.")[0])
        case ["remind", seconds]:
            turn.schedule(remind, after=float(seconds))
        case ["think"]:
            memory, _ = await internal_monologue(memory)
            memory, _ = await turn.say(external_dialog.stream(memory))
            turn.emit("smile", {"wide": True})
            return memory
        case ["hang"]:
            await turn.say("Let me see")
            await anyio.sleep_forever()
        case ["ponder"]:
            turn.emit("hm")
            await anyio.sleep_forever()
        case ["flaky"] if turn.perception.id not in tried:
            tried.add(turn.perception.id)
            raise ModelError("Try again.")
        case ["crash"]:
            raise KeyError("a bug")
    return await note_and_echo(memory, turn)


@ada.process
async def remind(memory, turn):
    await turn.say("Time is up!")
    return memory
