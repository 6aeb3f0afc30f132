"""Twenty questions: Quinn thinks of something, answers yes or no, and keeps the score.

soulmem chat examples.twenty_questions:game --thoughts
"""

import random
import re
from typing import Literal

from pydantic import BaseModel

from soulmem import ChatMemory, StepSpec, WorkingMemory, create_cognitive_step
from soulmem.soul import Blueprint, Transition, Turn
from soulmem.steps import external_dialog, mental_query

QUESTIONS = 20
THINGS = ["a bicycle", "a cat", "a lemon", "a lighthouse", "an octopus", "a piano", "a volcano"]

game = Blueprint("Quinn", blocks=ChatMemory(persona="I am Quinn, a cheerful game host."))


class Round(BaseModel):
    secret: str
    asked: int = 0


@create_cognitive_step
def answer(secret: str) -> StepSpec[str]:
    """The model picks one of three replies, so no question can talk the secret out of it."""
    return StepSpec(
        f'The secret thing is "{secret}". Answer the last question about it.',
        schema=Literal["Yes", "No", "Hard to say"],
        post_process=lambda memory, word: (None, word),
    )


@game.process
async def choose_a_secret(memory: WorkingMemory, turn: Turn) -> Transition:
    memory = await announce(
        memory, turn, f"I have thought of something. Ask {QUESTIONS} questions!"
    )
    # State is never part of a prompt, so only the step that is handed the secret knows it.
    return turn.goto(take_a_question, memory, state=Round(secret=random.choice(THINGS)))


@game.process(state=Round)
async def take_a_question(memory: WorkingMemory, turn: Turn[Round]) -> WorkingMemory | Transition:
    secret, asked = turn.state.secret, turn.state.asked + 1
    if words(secret) in words(turn.perception.text):
        return await finish(memory, turn, "player", f"Yes, it is {secret}! That took you {asked}.")
    _, word = await answer(memory, secret)
    if asked == QUESTIONS:
        return await finish(memory, turn, "quinn", f"{word}. That was your last: it was {secret}.")
    turn.state.asked = asked
    return await announce(memory, turn, f"{word}. {QUESTIONS - asked} left.")


@game.process
async def between_rounds(memory: WorkingMemory, turn: Turn) -> WorkingMemory | Transition:
    _, again = await mental_query(memory, "The player wants another round")
    if again:
        return turn.goto(choose_a_secret, memory, now=True)
    memory, _ = await turn.say(external_dialog.stream(memory, "Chat, and offer another round"))
    return memory


async def finish(memory: WorkingMemory, turn: Turn[Round], winner: str, news: str) -> Transition:
    score = turn.data.setdefault("score", {"player": 0, "quinn": 0})
    score[winner] += 1
    turn.emit("score", score)
    return turn.goto(between_rounds, await announce(memory, turn, f"{news} Another round?"))


async def announce(memory: WorkingMemory, turn: Turn, text: str) -> WorkingMemory:
    await turn.say(text)
    return memory.with_monologue(text)


def words(text: str) -> str:
    """Whole words with no article or punctuation, so that "cat" is not found in "category"."""
    found = [word for word in re.findall(r"\w+", text.lower()) if word not in ("a", "an", "the")]
    return f" {' '.join(found)} "
