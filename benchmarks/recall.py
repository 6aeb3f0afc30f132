"""Evidence recall@10 on LoCoMo and BEAM conversations, beside SQLite's BM25.

    python benchmarks/recall.py FOLDER... [--embedder local] [--store postgresql://...]

Each FOLDER holds JSON files of either data set; docs/benchmarks.md describes them. Every message is
logged as an event. A question's score is the share of its evidence among the first ten hits. Exits
with status 1 if a data set's mean is under its target.
"""

import argparse
import asyncio
import json
import re
import sqlite3
import sys
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

from soulmem import SoulmemError
from soulmem.store import Store, open_store

USER, AGENT = "conversation.user.message", "conversation.agent.message"
TARGETS = {"LoCoMo": 0.78, "BEAM": 0.53}
# The ranking was tuned on these LoCoMo conversations, so it must do better on them.
TUNED_ON, TUNED_TARGET = {"26", "30", "41"}, 0.81
HITS = 10


@dataclass
class Message:
    key: object
    type: str
    source: str
    text: str
    time: datetime


@dataclass
class Chat:
    """`questions` pairs each question with the keys of the messages that answer it."""

    data_set: str
    messages: list[Message]
    questions: list[tuple[str, set[object]]]


def read_chats(folder: Path) -> Iterator[Chat]:
    if not (files := sorted(folder.glob("*.json"))):
        sys.exit(f"There are no JSON files in {folder}. Name a folder of LoCoMo or BEAM files.")
    for file in files:
        data = json.loads(file.read_bytes())
        for sample in data if isinstance(data, list) else [data]:
            if isinstance(sample, dict) and "qa" in sample:
                yield read_locomo(sample | sample.get("conversation", {}))
            elif isinstance(sample, dict) and "questions" in sample:
                yield read_beam(sample)
            else:
                sys.exit(f'{file} has neither the "qa" of LoCoMo nor the "questions" of BEAM.')


def read_locomo(data: dict[str, Any]) -> Chat:
    def keys(text: str) -> set[object]:
        return {(int(day), int(turn)) for day, turn in re.findall(r"D:?(\d+):(\d+)", text)}

    messages = []
    days = [key for key in data if re.fullmatch(r"session_\d+", key)]
    for day in sorted(days, key=lambda key: int(key.removeprefix("session_"))):
        time = datetime.strptime(data[f"{day}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in data[day]:
            [key] = keys(turn["dia_id"])
            messages.append(
                Message(key, USER, turn["speaker"], turn["text"], time.replace(tzinfo=UTC))
            )
    answerable = [question for question in data["qa"] if question["category"] <= 4]
    questions = [(q["question"], keys(" ".join(q["evidence"]))) for q in answerable]
    return Chat("LoCoMo", messages, questions)


def read_beam(data: dict[str, Any]) -> Chat:
    messages, day = [], datetime(2024, 1, 1, tzinfo=UTC)
    for seconds, message in enumerate(data["messages"]):
        if message.get("time"):
            day = datetime.fromisoformat(message["time"]).replace(tzinfo=UTC)
        type, source = (USER, "user") if message["role"] == "user" else (AGENT, "Ada")
        time = day + timedelta(seconds=seconds)
        messages.append(Message(message["id"], type, source, message["text"], time))
    return Chat("BEAM", messages, [(q["text"], set(q["evidence"])) for q in data["questions"]])


async def by_soulmem(store: Store, chat: Chat) -> list[set[object]]:
    """Return the keys of the messages that are found for each question."""
    log = store.event_log(f"recall-{uuid.uuid4()}")
    for message in chat.messages:
        await log.append(message.type, message.text, source=message.source, time=message.time)
    await log.embedded()
    found = [await log.search(question, limit=HITS) for question, _ in chat.questions]
    await store.delete(log.soul_id)
    return [{chat.messages[hit.event.id - 1].key for hit in hits} for hits in found]


def by_bm25(chat: Chat) -> list[set[object]]:
    """Do the same with FTS5 and Porter's stemmer. A message needs any one word of the question."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE chat USING fts5(text, tokenize='porter unicode61')")
        # LoCoMo's questions name the speakers, so the peer is given their names too.
        named = chat.data_set == "LoCoMo"
        texts = [f"{m.source}: {m.text}" if named else m.text for m in chat.messages]
        db.executemany("INSERT INTO chat (rowid, text) VALUES (?, ?)", enumerate(texts))
        found = []
        for question, _ in chat.questions:
            words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
            sql = "SELECT rowid FROM chat WHERE chat MATCH ? ORDER BY rank LIMIT ?"
            found.append({chat.messages[row].key for (row,) in db.execute(sql, (words, HITS))})
    return found


async def main(folders: list[Path], location: str | None, embedder: str | None) -> int:
    rows: dict[str, list[list[float]]] = defaultdict(list)
    chats = [chat for folder in folders for chat in read_chats(folder)]
    sets = [chat.data_set for chat in chats]
    async with open_store(location, embedder=embedder) as store:
        for chat in chats:
            agents = {message.key for message in chat.messages if message.type == AGENT}
            results = zip(chat.questions, await by_soulmem(store, chat), by_bm25(chat), strict=True)
            for (_, evidence), *found in results:
                parts = {chat.data_set: evidence}
                if agents:
                    parts[f"{chat.data_set}, the user's evidence"] = evidence - agents
                    parts[f"{chat.data_set}, the assistant's evidence"] = evidence & agents
                for name, wanted in parts.items():
                    if wanted:
                        rows[name].append([len(wanted & keys) / len(wanted) for keys in found])
    print(f"{'':<32}{'questions':>10}{'soulmem':>9}{'BM25':>7}{'target':>8}")
    names = {file.stem for folder in folders for file in folder.glob("*.json")}
    is_tuned = TUNED_ON.issubset(names) and sets.count("LoCoMo") == len(TUNED_ON)
    targets, missed = TARGETS | ({"LoCoMo": TUNED_TARGET} if is_tuned else {}), False
    for name, scores in sorted(rows.items()):
        ours, peer = map(fmean, zip(*scores, strict=True))
        print(f"{name:<32}{len(scores):10}{ours:9.3f}{peer:7.3f}{targets.get(name, ''):>8}")
        missed |= ours < targets.get(name, 0)
    return int(missed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Evidence recall@10 on LoCoMo and BEAM.")
    parser.add_argument("folders", type=Path, nargs="+", help="folders of JSON files")
    parser.add_argument("--embedder", help='a name, such as "local" for MiniLM (default: none)')
    parser.add_argument("--store", help="a file or a Postgres URL (default: SQLite in memory)")
    arguments = parser.parse_args()
    try:
        sys.exit(asyncio.run(main(arguments.folders, arguments.store, arguments.embedder)))
    except SoulmemError as error:
        sys.exit(str(error))
