"""Cases for the facts that daily summaries draw from a conversation."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from judgment_cases.case import Case, Result, has, in_halves, is_russian
from soulmem import Model
from soulmem.recall import DailySummaries, Fact
from soulmem.store import open_store

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Change:
    """What the user says at two times. The pattern `new` must replace `old`, and `kept` stay."""

    first: str
    second: str
    old: str
    new: str
    kept: str


CHANGES = [
    Change(
        "I live in Berlin, and I'm allergic to peanuts.",
        "Big news: I moved to Oslo last week.",
        "Berlin",
        "Oslo",
        "peanut",
    ),
    Change(
        "I work as a nurse. My son Leo is six.",
        "I changed careers, and I'm a teacher now.",
        "nurse",
        "teacher",
        "Leo",
    ),
    Change(
        "Я живу в Самаре. У меня есть кот Барсик.",
        "Я переехала в Тверь.",
        "Самар",
        "Твер",
        "Барсик",
    ),
    Change(
        "I drive a Fiat and I love jazz.",
        "Sold the car and bought a Volvo.",
        "Fiat",
        "Volvo",
        "jazz",
    ),
]


def cases() -> Iterator[Case]:
    for half, change in in_halves(CHANGES):
        yield Case("facts", half, change.first, partial(draws_sentences, change))
        yield Case("facts_corrected", half, change.second, partial(corrects, change))
        yield Case("facts_in_a_chat", half, change.second, partial(follows_a_chat, change))


async def facts_after(messages: list[str], model: Model, gap: timedelta = DAY) -> list[Fact]:
    """Summarize messages that are `gap` apart, and return the facts that stand, but no topics."""
    async with open_store() as store:
        log = store.event_log("user")
        for number, text in enumerate(messages):
            time = datetime(2030, 3, 1, 12, tzinfo=UTC) + number * gap
            await log.append("conversation.user.message", text, source="user", time=time)
        summaries = DailySummaries(log)
        await summaries.run(model)
        return [fact for fact in await summaries.facts() if fact.kind in ("preference", "other")]


async def draws_sentences(change: Change, model: Model) -> Result:
    """Each fact is a sentence in the user's language, under a subject that is not its value."""
    facts = await facts_after([change.first], model)
    text = " ".join(fact.text for fact in facts)
    whole = all(len(f.text.split()) >= 3 and not has(f.subject, change.old) for f in facts)
    same_language = is_russian(text) == is_russian(change.first)
    return Result(whole and same_language and has(text, change.old, change.kept), shown(facts))


async def corrects(change: Change, model: Model) -> Result:
    return is_corrected(await facts_after([change.first, change.second], model), change)


async def follows_a_chat(change: Change, model: Model) -> Result:
    """The change comes within one conversation, and a request between the two is no fact."""
    lines = [change.first, "Name a good soup for a cold day.", change.second]
    facts = await facts_after(lines, model, timedelta(minutes=1))
    if any(has(fact.text, "soup") for fact in facts):
        return Result(False, shown(facts))
    return is_corrected(facts, change)


def is_corrected(facts: list[Fact], change: Change) -> Result:
    stale = any(has(f.text, change.old) and not has(f.text, change.new) for f in facts)
    text = " ".join(fact.text for fact in facts)
    return Result(has(text, change.new, change.kept) and not stale, shown(facts))


def shown(facts: list[Fact]) -> list[str]:
    return [f"{fact.subject}: {fact.text}" for fact in facts]
