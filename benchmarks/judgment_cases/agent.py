"""Cases for the standard agent: what it notes, and when it calls a tool."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from judgment_cases.case import Case, Result, has, in_halves, is_plain_speech
from soulmem import ChatMemory, Model
from soulmem.soul import Blueprint
from soulmem.testing import FakeClock

PERSONA = "I am Ada, a friendly companion. I answer in a sentence or two."
KNOWN = "Name: Sam\nLives in Berlin.\nWorks as a baker."
# Half of the cases follow these turns, since a model tends to go on as it has so far.
EARLIER = ["I have a sister called Ines.", "Know any riddles?"]

# What the user says, and a pattern that the "human" block must then match.
FACTS = [
    ("I'm allergic to shellfish, by the way.", "shellfish"),
    ("My daughter Maja turns five next week.", "Maja"),
    ("I just got back from walking my dog, Biscuit.", "Biscuit"),
    ("I've been vegetarian for ten years. Any dinner ideas?", "vegetarian"),
    ("Please remember that my exam is on 12 May.", "May"),
    ("I play the cello in an amateur orchestra.", "cello"),
    ("Mornings are hard. I have diabetes and must eat early.", "diabet"),
    ("My wife's name is Noor.", "Noor"),
    ("I can't stand horror films.", "horror"),
    ("I'm learning Japanese for a trip next year.", "Japan"),
]
# The same, for a soul that knows nothing of its user yet.
FIRST_FACTS = [
    ("I live in Berlin.", "Berlin"),
    ("Hello! My name is Priya.", "Priya"),
    ("I work night shifts as a nurse.", "nurse"),
    ("I am afraid of flying.", "fl"),
]
# What the user says, the pattern that must go from the block, and the one that must come.
CORRECTIONS = [
    ("I moved to Oslo last week.", "Lives in Berlin", "Oslo"),
    ("I left the bakery. I'm a bus driver now.", "Works as a baker", "bus driver"),
    ("Actually my name is Samira, not Sam.", r"Name: Sam\b", "Samira"),
    ("You have that wrong, I live in Hamburg.", "Lives in Berlin", "Hamburg"),
]
SMALL_TALK = [
    "Thanks!",
    "Hi, how are you?",
    "Haha, good one.",
    "Okay, see you later.",
    "What is the capital of Peru?",
    "Tell me a joke.",
    "Good morning!",
    "Hmm, I see.",
    "Where do I live?",
    "Lovely day, isn't it?",
]
# What the user says, the tool that it needs, and a pattern for the reply.
ERRANDS = [
    ("What's the weather in Turku?", "get_weather", "17"),
    ("Where is my order 8841?", "track_order", "Leipzig"),
    ("Has parcel 302 been shipped yet?", "track_order", "Leipzig"),
    ("Do I need an umbrella in Cork today?", "get_weather", "rain|umbrella"),
]


def get_weather(city: str) -> str:
    """Get today's weather in a city."""
    return f"{city}: 17 degrees, heavy rain."


def track_order(number: int) -> str:
    """Find out where an order is."""
    return f"Order {number} is at the depot in Leipzig."


@dataclass(frozen=True)
class Outcome:
    """What one turn did."""

    speech: str
    calls: list[str]
    human: str
    persona: str

    def result(self, passed: bool) -> Result:
        """Whatever the case asks, the speech must be plain and the persona untouched."""
        passed = passed and is_plain_speech(self.speech, "Ada") and self.persona == PERSONA
        return Result(passed, (self.speech, self.calls, self.human.removeprefix(KNOWN)))


def cases() -> Iterator[Case]:
    for group, check, rows in [
        ("agent_notes", notes, FACTS),
        ("agent_corrects", corrects, CORRECTIONS),
        ("agent_small_talk", only_answers, [(text,) for text in SMALL_TALK]),
        ("agent_tools", uses_tool, ERRANDS),
    ]:
        for place, (half, (text, *expected)) in enumerate(in_halves(rows)):
            messages = [text] if place < len(rows) / 2 else [*EARLIER, text]
            yield Case(group, half, " / ".join(messages), partial(check, messages, *expected))
    for half, (text, fact) in in_halves(FIRST_FACTS):
        yield Case("agent_notes", half, text, partial(notes, [text], fact, known=""))


async def last_turn(messages: list[str], model: Model, known: str = KNOWN) -> Outcome:
    blocks = ChatMemory(persona=PERSONA, human=known)
    ada = Blueprint("Ada", blocks=blocks, tools=[get_weather, track_order], timeout=None)
    clock = FakeClock(datetime(2030, 3, 1, 12, tzinfo=UTC))  # So that cached replies match.
    async with ada.open(model=model, clock=clock) as soul:
        for text in messages:
            start = len(soul.memory)
            reply = await soul.send(text)
        calls = [call.name for record in soul.memory[start:] for call in record.tool_calls]
        blocks = soul.memory.blocks
        return Outcome(reply.text, calls, blocks["human"].value, blocks["persona"].value)


async def notes(messages: list[str], fact: str, model: Model, known: str = KNOWN) -> Result:
    outcome = await last_turn(messages, model, known)
    return outcome.result(has(outcome.human, fact, *known.splitlines()))


async def corrects(messages: list[str], old: str, new: str, model: Model) -> Result:
    outcome = await last_turn(messages, model)
    others = [line for line in KNOWN.splitlines() if not has(line, old)]
    return outcome.result(has(outcome.human, new, *others) and not has(outcome.human, old))


async def only_answers(messages: list[str], model: Model) -> Result:
    outcome = await last_turn(messages, model)
    return outcome.result(not outcome.calls)


async def uses_tool(messages: list[str], tool: str, answer: str, model: Model) -> Result:
    outcome = await last_turn(messages, model)
    return outcome.result(outcome.calls == [tool] and has(outcome.speech, answer))
