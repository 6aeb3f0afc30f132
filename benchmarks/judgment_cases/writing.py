"""Cases for the steps that summarize, take notes, extract, brainstorm and compare drafts."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel

from judgment_cases.case import Case, Result, conversation, has, in_halves, is_russian
from soulmem import Memory, Model, WorkingMemory, steps
from soulmem.steps.tokens import size_of
from soulmem.testing import FakeModel


class Trip(BaseModel):
    city: str
    nights: int


@dataclass(frozen=True)
class Talk:
    """A conversation about a trip. A summary must match all of `kept`, and notes on the user
    must match the first, which is the user's name."""

    lines: list[str]
    kept: list[str]
    city: str
    nights: int
    russian: bool = False

    def memory(self, model: Model) -> WorkingMemory:
        return conversation("Sol", "a travel agent.", self.lines, model)


TALKS = [
    Talk(
        [
            "I'm Priya. I need 4 nights in Porto for under 650 euros.",
            "The Azul has a room for 580.",
            "Take it. My brother Dev may come too.",
        ],
        ["Priya", "Porto", "580"],
        "Porto",
        4,
    ),
    Talk(
        [
            "Marcus here. Two nights in Ghent, please. No, make it 3.",
            "The train leaves at 9:15 and costs 72 euros.",
            "Fine. I use a wheelchair, so check the hotel.",
        ],
        ["Marcus", "Ghent", "72"],
        "Ghent",
        3,
    ),
    Talk(
        [
            "Я Марина. Хочу в Казань на 5 ночей.",
            "Есть номер за 4200 рублей.",
            "Беру. Со мной едет дочь Оля.",
        ],
        ["Марин", "Казан", "4.?200"],
        "Казан|Kazan",
        5,
        russian=True,
    ),
    Talk(
        [
            "Меня зовут Игорь. Нужна гостиница в Томске на 2 ночи.",
            "Есть одна у вокзала за 3100 рублей.",
            "Подходит. Я еду на свадьбу брата.",
        ],
        ["Игор", "Томск", "3.?100"],
        "Томск|Tomsk",
        2,
        russian=True,
    ),
]

# A criterion, the draft that meets it, and one that does not.
DRAFTS = [
    ("It is the most polite.", "Of course, I would be glad to help.", "Do it yourself."),
    ("It asks a question.", "When would you like to leave?", "The trip is booked."),
    ("It is the shortest.", "Done.", "I have now gone ahead and arranged all of that for you."),
    ("It names a price.", "That comes to 90 euros.", "That is a lovely place."),
]
# What to brainstorm, and a pattern that at least one idea matches.
TOPICS = [("Fruits to pack", "apple|banana|orange"), ("Ways to travel", "train|car|plane|bus|fl")]


def cases() -> Iterator[Case]:
    for half, talk in in_halves(TALKS):
        name, about_user = talk.lines[0], talk.kept[:1]
        for step, kept in [
            (steps.summarize, talk.kept),
            (steps.user_notes, about_user),
            (steps.conversation_notes, talk.kept[1:]),
        ]:
            yield Case("summaries", half, f"{step.name}: {name}", partial(writes, step, talk, kept))
        yield Case("extract", half, name, partial(extracts, talk))
        yield Case("summaries", half, f"compact: {name}", partial(writes, compact, talk, talk.kept))
    for place, (half, draft) in enumerate(in_halves(DRAFTS)):
        yield Case("best_of", half, draft[0], partial(picks, *draft, place < len(DRAFTS) / 2))
    for half, topic in in_halves(TOPICS):
        yield Case("brainstorm", half, topic[0], partial(brainstorms, *topic))
    for half, word in in_halves(["ready", "seven"]):
        yield Case("instruction", half, word, partial(obeys, word))


async def compact(memory: WorkingMemory) -> tuple[WorkingMemory, str]:
    """Push the whole conversation out of the budget with one long message, which is kept."""
    memory += Memory("user", "la " * 240)
    return await steps.compact(memory, max_tokens=size_of(memory) - 1)


async def writes(
    step: Callable[[WorkingMemory], Awaitable[tuple[WorkingMemory, str]]],
    talk: Talk,
    kept: list[str],
    model: Model,
) -> Result:
    _, text = await step(talk.memory(model))
    return Result(has(text, *kept) and is_russian(text) == talk.russian, text)


async def extracts(talk: Talk, model: Model) -> Result:
    _, trip = await steps.extract(talk.memory(model), "The trip that the user wants", Trip)
    return Result(has(trip.city, talk.city) and trip.nights == talk.nights, trip)


async def picks(criterion: str, good: str, bad: str, good_first: bool, model: Model) -> Result:
    texts = [good, bad] if good_first else [bad, good]
    drafts = [steps.external_dialog.with_options(model=FakeModel([text])) for text in texts]
    _, text = await steps.best_of(TALKS[0].memory(model), drafts, criterion)
    return Result(text == good, text)


async def brainstorms(topic: str, expected: str, model: Model) -> Result:
    _, ideas = await steps.brainstorm(TALKS[0].memory(model), topic, count=3)
    return Result(len(set(ideas)) == 3 and has(" ".join(ideas), expected), ideas)


async def obeys(word: str, model: Model) -> Result:
    _, text = await steps.instruction(TALKS[0].memory(model), f"Write only the word {word}.")
    return Result(has(text, rf"\A\W*{word}\W*\Z"), text)
