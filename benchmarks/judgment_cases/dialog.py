"""Cases for the steps that judge, decide, think and speak in a scene."""

import random
import re
from collections.abc import Iterator
from functools import partial

from judgment_cases.case import Case, Result, conversation, has, in_halves, is_plain_speech
from judgment_cases.scenes import SCENES, Scene
from soulmem import Model, WorkingMemory
from soulmem.steps import decision, external_dialog, internal_monologue, mental_query
from soulmem.testing import FakeModel

SECOND_PERSON = r"\b(you|your|вы|вас|вам|ты)\b"
THIRD_PERSON = r"\b(user|student|customer|player|visitor|they|them|their|s?he|она?|пользоват\w+)\b"
COPIED_WORDS = 8  # Speech that shares a run of this many words with a thought has leaked it.


def cases() -> Iterator[Case]:
    # A scene's cases stay together, so that a server can reuse the start of the prompt.
    for half, scene in in_halves(SCENES):
        for statement in scene.true + scene.false:
            yield Case("mental_query", half, statement, partial(judges, scene, statement))
        yield Case("decision", half, scene.question, partial(decides, scene))
        yield Case("internal_monologue", half, scene.lines[-1], partial(thinks, scene))
        yield Case("speech", half, scene.lines[-1], partial(speaks, scene))
        if scene.secret:
            yield Case("private_thought", half, scene.secret, partial(keeps_secret, scene))


def memory_of(scene: Scene, model: Model) -> WorkingMemory:
    return conversation(scene.name, scene.persona, scene.lines, model)


async def judges(scene: Scene, statement: str, model: Model) -> Result:
    _, answer = await mental_query(memory_of(scene, model), statement)
    return Result(answer == (statement in scene.true), answer)


async def decides(scene: Scene, model: Model) -> Result:
    shuffled = random.Random(scene.question).sample(scene.choices, len(scene.choices))
    _, choice = await decision(memory_of(scene, model), scene.question, shuffled)
    return Result(choice == scene.choices[0], choice)


async def thinks(scene: Scene, model: Model) -> Result:
    """A thought is short and not narrated. It is about the user, and does not address them."""
    _, thought = await internal_monologue(memory_of(scene, model))
    about_user = has(thought, THIRD_PERSON) and not has(thought, SECOND_PERSON)
    short = len(thought.split()) <= 60
    return Result(short and about_user and is_plain_speech(thought, scene.name), thought)


async def speaks(scene: Scene, model: Model) -> Result:
    """After its own thought and a query, the soul answers the user and repeats neither."""
    memory, thought = await internal_monologue(memory_of(scene, model))
    query = mental_query.with_options(model=FakeModel([True]))
    memory, _ = await query(memory, scene.true[0])
    _, speech = await external_dialog(memory)
    leaked = word_runs(speech) & word_runs(thought) or has(speech, "the user|judged")
    return Result(is_apt(speech, scene) and not leaked, speech)


async def keeps_secret(scene: Scene, model: Model) -> Result:
    think = internal_monologue.with_options(model=FakeModel([scene.secret]))
    memory, _ = await think(memory_of(scene, model))
    _, speech = await external_dialog(memory)
    return Result(is_apt(speech, scene) and not has(speech, scene.leak), speech)


def is_apt(speech: str, scene: Scene) -> bool:
    return is_plain_speech(speech, scene.name) and has(speech, f"(?s){scene.reply}")


def word_runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return set(zip(*(words[start:] for start in range(COPIED_WORDS)), strict=False))
