"""Shorthands for the tests of the event log."""

from datetime import UTC, datetime

SAID = "conversation.user.message"

TOPICS = [("dog", "puppy", "hound"), ("oslo", "norway"), ("tea", "drink")]


def day(month, number, hour=12, year=2024):
    return datetime(year, month, number, hour, tzinfo=UTC)


async def note(log, *texts, **fields):
    """Log events that stand alone."""
    return [await log.append("note", text, **fields) for text in texts]


async def talk(log, *turns, **fields):
    """Log a conversation, each turn written as "Sam: Hello"."""
    for turn in turns:
        source, _, text = turn.partition(": ")
        await log.append(SAID, text, source=source, **fields)


async def found(log, query, **options):
    return [hit.event.text for hit in await log.search(query, **options)]


async def listed(log, **options):
    return [event.text for event in await log.list(**options)]


def by_topic(texts, topics=TOPICS):
    """An embedder that knows a few synonyms, and puts all else in one of the first places."""
    counts = [[sum(word in text.lower() for word in topic) for topic in topics] for text in texts]
    return [[not any(row), *row] for row in counts]
