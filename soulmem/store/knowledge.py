"""`KnowledgeBase`: keyed texts that the souls of one blueprint share, and can search.

It is an event log, so it has the same index and embedder as a soul's. Each passage of a text is an
event that is tagged with the key. The passages of a text that was replaced are no longer live.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text, freeze, thaw
from soulmem.store import events, souls
from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, encode, from_micros
from soulmem.store.events import PastEntry
from soulmem.store.ids import check_id
from soulmem.store.log import EventLog
from soulmem.store.past_log import PastLog
from soulmem.store.soul_tx import LogTx

_TYPE = "knowledge.passage"
_UNDATED = from_micros(0)  # So that "yesterday" in a query does not find what was added then.
# Up to 800 characters that end with the text, a paragraph, a line, a sentence or a word.
_PASSAGE = re.compile(
    r".{1,800}\Z|.{200,800}\n\n|.{200,800}\n|.{200,800}[.!?。]\s?|.{200,800}\s|.{800}", re.DOTALL
)


@dataclass(frozen=True, slots=True)
class Match:
    """A result of a search among keyed values. `text` is the value, or its passage that matched."""

    key: str
    text: str
    score: float


class KnowledgeBase:
    """Get it from `turn.knowledge`, or from `store.knowledge(name)` with a blueprint's name.

    A value is text or JSON data. A change is stored at once, and is no part of any soul: no rewind,
    export or `forget` touches it. In a replay, changes are dropped.
    """

    def __init__(self, log: EventLog, name: str) -> None:
        id = f"{souls.KNOWLEDGE}:{check_id(name, 'The name of a knowledge base')}"
        self._log, self._engine = EventLog(log._engine, log._indexer, id), log._engine
        self._is_read_only = isinstance(log, PastLog)

    async def set(self, key: str, value: Any) -> None:
        """Store a value under a key, in the place of any other."""
        await self.update({key: value})

    async def update(self, values: Mapping[str, Any], *, replace: bool = False) -> None:
        """Store many values, each all or nothing. With `replace`, all other keys are removed.

        A value that has not changed is left alone, so this can run at every start of a program.
        """
        if not isinstance(values, Mapping):
            raise UsageError("update takes a mapping from key to value, as load_folder returns.")
        entries = {check_id(key, "A key"): _entries(key, value) for key, value in values.items()}
        if replace:
            entries |= {key: [] for key in await self.keys() if key not in entries}
        for key, passages in entries.items():
            await self._write(key, passages)

    async def remove(self, key: str) -> None:
        """Remove a key, if it is there."""
        await self._write(check_id(key, "A key"), [])

    async def get(self, key: str, default: Any = None) -> Any:
        """Return a key's value, or `default`."""
        if not (passages := await self._log.list(tags=[clean_text(key, "A key")])):
            return default
        text = "".join(passage.text for passage in passages)
        return decode(text) if passages[0].data else text

    async def keys(self) -> list[str]:
        """Return all the keys, sorted."""
        return sorted({passage.tags[0] for passage in await self._log.list()})

    async def search(self, query: str, *, limit: int = 5) -> list[Match]:
        """Return the passages that best match a query, best first."""
        hits = await self._log.search(query, limit=limit)
        return [Match(hit.event.tags[0], hit.event.text.strip(), hit.score) for hit in hits]

    async def _write(self, key: str, passages: list[PastEntry]) -> None:
        if not self._is_read_only:
            await self._engine.write(partial(self._swap, key, passages), about=self._log.soul_id)

    def _swap(self, key: str, passages: list[PastEntry], tx: Tx) -> None:
        row = souls.ensure(tx, self._log.soul_id)
        if row.blueprint != souls.KNOWLEDGE:  # No blueprint can then open it as a soul.
            row.update(tx, blueprint=souls.KNOWLEDGE)
        old = (log := LogTx(tx, row)).list(tags=[key])
        if [(p.text, p.data) for p in old] != [(p.text, p.data) for p in passages]:
            events.set_live(tx, row, [(passage.id, passage.id) for passage in old], False)
            log.append(passages, _UNDATED)

    def __repr__(self) -> str:
        return f"<KnowledgeBase {self._log.soul_id.removeprefix(f'{souls.KNOWLEDGE}:')!r}>"


def as_text(value: Any) -> str:
    """Return a value as the text that is searched: itself, or else its JSON."""
    return clean_text(value) if isinstance(value, str) else encode(thaw(freeze(value, "A value")))


def _entries(key: str, value: Any) -> list[PastEntry]:
    data = {} if isinstance(value, str) else {"json": True}
    texts = _PASSAGE.findall(as_text(value)) or [""]
    return [PastEntry(_TYPE, text, tags=[key], data=data, when=(_UNDATED, key)) for text in texts]
