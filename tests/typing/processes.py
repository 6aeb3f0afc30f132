"""Checked by mypy and pyright, and never run. Each ignored line must be an error for both."""

# pyright: reportUnnecessaryTypeIgnoreComment=error

from typing import assert_type

from pydantic import BaseModel

from soulmem import WorkingMemory
from soulmem.soul import Blueprint, Transition, Turn
from soulmem.steps import external_dialog
from soulmem.tools import ToolContext

ada = Blueprint("Ada")


class Quiz(BaseModel):
    topic: str


class Game(BaseModel):
    score: int


@ada.process
async def teach(memory: WorkingMemory, turn: Turn) -> WorkingMemory | Transition:
    memory, text = await turn.say(external_dialog.stream(memory))
    assert_type(text, str)
    turn.schedule(quiz, after=60)
    return turn.goto(quiz, memory, state=Quiz(topic=text), now=True)


@ada.process(state=Quiz)
async def quiz(memory: WorkingMemory, turn: Turn[Quiz]) -> WorkingMemory | Transition:
    assert_type(turn.state, Quiz)
    return turn.goto(teach, memory) if turn.pending else turn.stay(memory, state=turn.state)


@ada.process(name="play", state=Game)
async def game(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    return memory


@ada.process(name="rest")
def rest(memory: WorkingMemory, turn: Turn[None]) -> WorkingMemory:
    return memory


@ada.integrator
async def integrate(memory: WorkingMemory, turn: Turn) -> WorkingMemory | Transition | None:
    return turn.goto("quiz", memory, state=Quiz(topic="sums")) if turn.pending else None


async def transitions(memory: WorkingMemory, turn: Turn[Quiz]) -> None:
    assert_type(await teach(memory, turn), WorkingMemory | Transition)
    turn.goto(game, memory)
    turn.goto(game, memory, state=Game(score=1))

    turn.goto(quiz, memory, state=Game(score=1))  # type: ignore
    turn.goto(quiz, memory, state={"topic": "sums"})  # type: ignore
    turn.goto(game, memory, state=Quiz(topic="sums"))  # type: ignore
    turn.goto(rest, memory, state=Quiz(topic="sums"))  # type: ignore
    turn.stay(memory, state=Game(score=1))  # type: ignore
    turn.goto(memory, quiz)  # type: ignore


async def returns_nothing(memory: WorkingMemory, turn: Turn) -> None: ...


async def returns_a_pair(memory: WorkingMemory, turn: Turn) -> tuple[WorkingMemory, str]:
    return await external_dialog(memory)


async def takes_no_turn(memory: WorkingMemory) -> WorkingMemory:
    return memory


ada.integrator(returns_nothing)
ada.subprocess(every=2)(teach)
ada.job(cron="@daily")(teach)

ada.process(returns_nothing)  # type: ignore
ada.process(returns_a_pair)  # type: ignore
ada.process(takes_no_turn)  # type: ignore
ada.process(name="other")(returns_a_pair)  # type: ignore
ada.process(state=Quiz)(returns_a_pair)  # type: ignore
ada.process(state=Game)(quiz)  # type: ignore
ada.subprocess(returns_a_pair)  # type: ignore
ada.subprocess(every=2)(returns_nothing)  # type: ignore
ada.job(returns_nothing)  # type: ignore
ada.integrator(returns_a_pair)  # type: ignore


class Shop:
    open = True


async def make_shop(soul_id: str) -> Shop:
    return Shop()


clerk = Blueprint("Clerk", deps=lambda soul_id: Shop())
assert_type(clerk, Blueprint[Shop])
later: Blueprint[Shop] = Blueprint("Clerk", deps=make_shop)  # mypy cannot infer this one.
clerk.open(deps=Shop())
clerk.open(deps="a shop")  # type: ignore


@clerk.process(state=Quiz)
async def sell(memory: WorkingMemory, turn: Turn[Quiz, Shop]) -> WorkingMemory:
    context: ToolContext[Shop] = turn
    assert_type(context.deps.open, bool)
    print(turn.deps.closed)  # type: ignore
    return memory


async def stays_typed(memory: WorkingMemory, turn: Turn[Quiz, Shop]) -> None:
    turn.goto(sell, memory, state=Quiz(topic="tea"))
