"""Cases for the facts that daily summaries draw from a conversation."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from judgment_cases.case import Case, Result, has, in_halves, is_russian
from soulmem import Model
from soulmem.recall import DailySummaries, Fact
from soulmem.store import open_store


@dataclass(frozen=True)
class Change:
    """What the user says on two days. The pattern `new` must replace `old`, and `kept` stay."""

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


async def facts_after(messages: list[str], model: Model) -> list[Fact]:
    """Summarize one message a day, and return the facts that stand, without topics and names."""
    async with open_store() as store:
        log = store.event_log("user")
        for day, text in enumerate(messages, 1):
            time = datetime(2030, 3, day, 12, tzinfo=UTC)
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
    facts = await facts_after([change.first, change.second], model)
    stale = any(has(f.text, change.old) and not has(f.text, change.new) for f in facts)
    text = " ".join(fact.text for fact in facts)
    return Result(has(text, change.new, change.kept) and not stale, shown(facts))


def shown(facts: list[Fact]) -> list[str]:
    return [f"{fact.subject}: {fact.text}" for fact in facts]
