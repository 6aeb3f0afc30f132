"""Fills a store's ledger."""

from soulmem import Reply
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog
from soulmem.testing import FakeModel

spender = Blueprint("Ada")


@spender.process
async def answer(memory, turn):
    memory, _ = await turn.say(external_dialog.stream(memory, "Answer"))
    return memory


async def spend(store, soul_id, name, usage):
    """Give a soul a turn with one call, to a model named "PROVIDER/NAME" or "NAME"."""
    model = FakeModel([Reply("Hm.", usage=usage)])
    model.provider, _, model.name = name.rpartition("/")
    async with spender.open(soul_id, store=store, model=model) as soul:
        await soul.send("Hi")
