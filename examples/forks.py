"""Draft three replies at once, each on its own fork of the mind, and keep the best.

It runs on a tiny local model. To use another, set SOULMEM_MODEL=openai/gpt-6-luna.
"""

import os
from functools import partial

import anyio

from soulmem import Memory, WorkingMemory
from soulmem.steps import best_of, external_dialog

MANNERS = ["Comfort them", "Give one practical tip", "Ask a curious question"]

speak_briefly = external_dialog.with_options(max_tokens=40)


async def draft(memory: WorkingMemory, manner: str) -> tuple[WorkingMemory, str]:
    memory, text = await speak_briefly(memory, f"{manner}, in one short sentence.")
    print(f"Draft ({manner}): {text!r}")
    return memory, text


async def main() -> None:
    memory = WorkingMemory(
        "Bobby",
        [
            Memory("system", "You are Bobby, a kind gardener."),
            Memory("user", "The frost killed my tomatoes."),
        ],
        model=os.environ.get("SOULMEM_MODEL", "local"),
    )
    candidates = [partial(draft, manner=manner) for manner in MANNERS]
    memory, reply = await best_of(memory, candidates, "It is the most likely to cheer them up.")

    print(f"\nBobby says: {reply!r}")
    # The two drafts that lost are counted, and have left nothing else behind.
    print(f"{memory.usage.calls} model calls, {len(memory)} records in working memory.")


if __name__ == "__main__":
    anyio.run(main)
