"""A soul recalls, after compaction and a restart, something that was said 500 turns earlier.

python examples/long_memory.py                       # the last answer is the local model's
python examples/long_memory.py openai/gpt-6-luna    # or any model's name
"""

import sys
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from soulmem import ChatMemory, StepTrace, observe
from soulmem.soul import Blueprint
from soulmem.testing import FakeModel

ada = Blueprint("Ada", blocks=ChatMemory(persona="I am Ada.", human=""), context_tokens=400)

SECRET = "I keep my spare key under the blue flowerpot."
QUESTION = "Where do I keep my spare key?"
THINGS = ["The bus", "My neighbour", "The piano lesson", "Lunch", "The meeting", "The cat"]
HOW = ["was late", "was loud", "was lovely", "was a surprise", "kept me busy"]


async def small_talk(store: Path) -> None:
    """The secret and 500 more turns. A scripted model plays them, so they are quick and free."""
    model = FakeModel(["I see."] * 501, by_step={"compact": ["We made small talk."] * 500})
    async with ada.open("sam", store=store, model=model) as soul:
        print(f"Sam: {SECRET}")
        await soul.send(SECRET)
        for thing, how in islice(cycle(product(THINGS, HOW)), 500):
            await soul.send(f"{thing} {how} today.")
    compactions = sum(request.step == "compact" for request in model.requests)
    print(f"... 500 turns, {compactions} compactions and a restart later ...")


def show_what_was_recalled(step: StepTrace) -> None:
    for record in step.request.messages:
        if record.step == "recall_relevant":
            print(f"\n{record.text}\n")


async def ask(store: Path, model: str) -> None:
    async with ada.open("sam", store=store, model=model) as soul:
        in_context = any("flowerpot" in record.text for record in soul.memory)
        print(f"Ada's context holds {len(soul.memory)} records. The secret is there: {in_context}")
        print(f"Sam: {QUESTION}")
        with observe(show_what_was_recalled):
            reply = await soul.send(QUESTION)
        print(f"Ada: {reply.text}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        store = Path(folder, "ada.db")
        anyio.run(small_talk, store)
        anyio.run(ask, store, sys.argv[1] if len(sys.argv) > 1 else "local")
