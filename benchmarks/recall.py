"""Evidence recall@10 on LoCoMo conversations (github.com/snap-research/locomo).

    python benchmarks/recall.py FOLDER [--embedder local] [--store postgresql://...]

FOLDER holds a JSON file for each conversation, or LoCoMo's own locomo10.json. Each turn is logged
as an event. For each question of categories 1 to 4, the score is the share of its evidence turns
among the first ten hits. With an embedder, the peer is its vectors alone. Exits with status 1 if
the mean is under the target.
"""

import argparse
import asyncio
import json
import operator
import re
import sys
import uuid
from collections.abc import Awaitable, Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from soulmem import SoulmemError
from soulmem.store import Event, EventLog, open_store
from soulmem.store.search.embedders import CheckedEmbedder

TARGET, TARGET_WITH_EMBEDDER = 0.77, 0.80

Conversation = dict[str, Any]
Finder = Callable[[str], Awaitable[list[Event]]]


def conversations(folder: Path) -> Iterator[tuple[str, Conversation]]:
    for file in sorted(folder.glob("*.json")):
        data = json.loads(file.read_bytes())
        for sample in data if isinstance(data, list) else [data]:
            if not isinstance(sample, dict) or "qa" not in sample:
                sys.exit(f'{file} is not a LoCoMo file: it has no "qa".')
            yield sample.get("sample_id", file.stem), sample | sample.get("conversation", {})


def turn_ids(text: str) -> set[tuple[int, int]]:
    return {(int(session), int(turn)) for session, turn in re.findall(r"D:?(\d+):(\d+)", text)}


async def logged(log: EventLog, conversation: Conversation) -> dict[int, tuple[int, int]]:
    """Log every turn, and return the turn that each event's id stands for."""
    turn_of = {}
    sessions = [key for key in conversation if re.fullmatch(r"session_\d+", key)]
    for session in sorted(sessions, key=lambda key: int(key.removeprefix("session_"))):
        time = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in conversation[session]:
            event = await log.append(
                "conversation.user.message",
                turn["text"],
                source=turn["speaker"],
                time=time.replace(tzinfo=UTC),
            )
            [turn_of[event.id]] = turn_ids(turn["dia_id"])
    await log.embedded()
    return turn_of


def by_search(log: EventLog) -> Finder:
    async def find(question: str) -> list[Event]:
        return [hit.event for hit in await log.search(question, limit=10)]

    return find


async def by_vectors(log: EventLog, embedder: CheckedEmbedder) -> Finder:
    events = await log.list()
    vectors = await embedder.texts([f"{event.source}: {event.text}" for event in events])

    async def find(question: str) -> list[Event]:
        wanted = await embedder.query(question)
        nearness = [sum(map(operator.mul, wanted, vector)) for vector in vectors]
        return [events[n] for n in sorted(range(len(events)), key=lambda n: -nearness[n])[:10]]

    return find


async def recalls(
    find: Finder, conversation: Conversation, turn_of: dict[int, tuple[int, int]]
) -> list[float]:
    scores = []
    for question in conversation["qa"]:
        if question["category"] <= 4 and (evidence := turn_ids(" ".join(question["evidence"]))):
            found = {turn_of[event.id] for event in await find(question["question"])}
            scores.append(len(evidence & found) / len(evidence))
    return scores


async def main(folder: Path, location: str | None, embedder: str | None) -> int:
    scores: list[float] = []
    peer_scores: list[float] = []
    peer = CheckedEmbedder(embedder) if embedder else None
    async with open_store(location, embedder=embedder) as store:
        for name, conversation in conversations(folder):
            log = store.event_log(f"locomo-{uuid.uuid4()}")
            turn_of = await logged(log, conversation)
            found = await recalls(by_search(log), conversation, turn_of)
            if peer:
                peer_scores += await recalls(await by_vectors(log, peer), conversation, turn_of)
            await store.delete(log.soul_id)
            print(f"{name:<12}{len(found):5} questions  {fmean(found or [0]):.3f}")
            scores += found
    if not scores:
        sys.exit(f"There are no LoCoMo questions in {folder}. Name a folder of its JSON files.")
    target = TARGET_WITH_EMBEDDER if embedder else TARGET
    print(f"{'all':<12}{len(scores):5} questions  {fmean(scores):.3f}, target {target:.2f}")
    if peer_scores:
        print(f"The embedder's vectors alone: {fmean(peer_scores):.3f}")
    return int(fmean(scores) < target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Evidence recall@10 on LoCoMo conversations.")
    parser.add_argument("folder", type=Path, help="a folder of LoCoMo's JSON files")
    parser.add_argument("--embedder", help='a name, such as "local" for MiniLM (default: none)')
    parser.add_argument("--store", help="a file or a Postgres URL (default: SQLite in memory)")
    arguments = parser.parse_args()
    try:
        sys.exit(asyncio.run(main(arguments.folder, arguments.store, arguments.embedder)))
    except SoulmemError as error:
        sys.exit(str(error))
