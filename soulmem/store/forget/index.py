"""Takes events out of the search index. `search/index.py` describes its tables."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import groupby

from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.forget.past import Past
from soulmem.store.search.index import BLOCK, OUTLINE, SPEAKER
from soulmem.store.search.outline import code_of, describe
from soulmem.store.search.terms import name_terms, spellings

_INSERT = "INSERT INTO postings (soul, block, term, places) VALUES (?, ?, ?, ?)"
_INSERT_TERM = "INSERT INTO vocabulary (soul, term, occurrences, blocks) VALUES (?, ?, ?, ?)"


def rewrite_index(past: Past, changed: Mapping[int, Event]) -> None:
    """Plan the writes for events that are now erased, or have another source."""
    tx, key = past.tx, past.soul.key
    gained = Counter[str]()
    is_in: dict[str, dict[int, bool]] = defaultdict(dict)
    for block, ids in groupby(sorted(changed), lambda id: (id - 1) // BLOCK):
        sql = "SELECT term, places FROM postings WHERE soul = ? AND block = ?"
        old = {row[0]: row[1] for row in tx.run(sql, key, block)}
        new = _new_rows(past, block, old, {id: changed[id] for id in ids})
        for term in old | new:
            if old.get(term) == (places := new.get(term)):
                continue
            past.delete("postings", block=block, term=term)
            if places is not None:
                past.writes[_INSERT].append((key, block, term, places))
            if block < past.soul.events // BLOCK:
                is_in[term][block] = places is not None
                gained[term] += len(places or "") - len(old.get(term, ""))
    for term, blocks in is_in.items():
        sql = "SELECT occurrences, blocks FROM vocabulary WHERE soul = ? AND term = ?"
        count, listed = (tx.run(sql, key, term) or [(0, "")])[0]
        now = dict.fromkeys(map(int, listed.split()), True) | blocks
        past.delete("vocabulary", term=term)
        if listed := "".join(f" {block}" for block in sorted(now) if now[block]):
            past.writes[_INSERT_TERM].append((key, term, count + gained[term], listed))


def _new_rows(
    past: Past, block: int, old: Mapping[str, str], changed: Mapping[int, Event]
) -> dict[str, str]:
    first = block * BLOCK + 1
    gone = {id - first + 1: None for id, event in changed.items() if event.type == events.ERASED}
    new = {term: rest for term, places in old.items() if (rest := places.translate(gone))}
    ids = range(first, min(first + BLOCK, past.soul.events + 1))
    for event in (changed.get(id) or past.events[id] for id in ids):
        about = event.data.get("about") if event.type == events.FACT else None
        speaker = about if isinstance(about, str) else event.source
        for term in (SPEAKER + code_of(speaker) + term for term in name_terms(speaker)):
            if term in old or event.id in changed:
                new[term] = ""
    new[OUTLINE] = old[OUTLINE]
    for id, e in changed.items():
        entry = describe(e.type, e.text, spellings(e.text), e.source, e.conversation)
        at = (id - first) * len(entry)
        new[OUTLINE] = new[OUTLINE][:at] + entry + new[OUTLINE][at + len(entry) :]
    return new
