"""Whatever happened since a secret was told, forgetting leaves no trace of it, and all the rest."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

from soulmem import ConflictError, UsageError
from soulmem.soul import daily_summaries
from soulmem.store import events, open_store
from soulmem.store.db.schema import SOUL_TABLES
from soulmem.store.forget.plan import COVERED_TABLES
from soulmem.testing import FakeClock
from tests.promises import specimen
from tests.promises.restoring import restore
from tests.store.forget import scene
from tests.store.forget.scene import PARAPHRASE, SECRET, TRACES, WORD, places_that_hold


class Life:
    """Random things that happen to a soul."""

    def __init__(self, ada, soul, model, clock, seed):
        self.ada, self.soul, self.model, self.clock = ada, soul, model, clock
        self.random, self.count = random.Random(seed), 0

    def word(self):
        self.count += 1
        return f"kept{self.count}k"

    async def go_on(self, steps):
        for _ in range(steps):
            self.clock.advance(60)
            step = self.random.choice(
                [self.send] * 6
                + [self.hear, self.fail, self.rewind, self.soul.undo, self.soul.regenerate]
                + [self.decide, self.decide, self.edit, self.wait, self.run_job]
            )
            with suppress(ConflictError, UsageError):  # There may be nothing to act on.
                await step()
            await self.soul.idle()

    async def send(self):
        await self.soul.send(f"I like {self.word()} very much.")

    async def hear(self):
        await self.soul.hear(f"Someone mentions {self.word()}.", name="Kim")

    async def fail(self):
        with pytest.raises(RuntimeError):
            await self.soul.send(f"Please fail at {self.word()}.")

    async def rewind(self):
        await self.soul.rewind(
            self.random.randint(max(self.soul.revision - 8, 0), self.soul.revision)
        )

    async def decide(self):
        if waiting := [*await self.soul.proposals(), *await self.soul.pending_calls()]:
            decide = self.random.choice([self.soul.approve, self.soul.approve, self.soul.reject])
            await decide(self.random.choice(waiting).id)

    async def edit(self):
        lines = self.soul.memory.blocks["human"].value.splitlines()
        lines.insert(self.random.randint(0, len(lines)), f"By hand: {self.word()}")
        await self.soul.edit_block("human", "\n".join(lines))

    async def wait(self):
        self.clock.advance(timedelta(hours=9))

    async def run_job(self):
        await self.ada.run_job(
            daily_summaries, store=self.soul.store, model=self.model, souls=["sam"]
        )


async def other_text(soul):
    """What has nothing to do with the secret: events, and the parts of each revision."""

    def is_other(text):
        return bool(WORD.search(text)) and not any(trace in text.lower() for trace in TRACES)

    history = await soul.history()
    minds = [await soul.store.mind(soul.id, revision.number) for revision in history]
    types = (*events.MESSAGES, events.AGENT_THOUGHT, events.NOTE, events.FACT, "app.seen")
    return {
        "events": [e for r in history for e in r.events if e.type in types and is_other(e.text)],
        "live": [e for e in await soul.events.list(types=types) if is_other(e.text)],
        "lines": [
            [
                line
                for b in mind.memory.blocks.values()
                for line in b.value.split("\n")
                if is_other(line)
            ]
            for mind in minds
        ],
        "records": [
            [r.text for r in mind.memory if r.role in ("user", "assistant") and is_other(r.text)]
            for mind in minds
        ],
        "timers": [[t.key for t in mind.timers if is_other(str(t.data))] for mind in minds],
        "calls": [[c.id for c in mind.calls if is_other(str(c.arguments))] for mind in minds],
    }


SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("start", ["new", "format-1"])
async def test_secret_and_paraphrase_go_and_all_else_stays(location, start, seed):
    ada, model, clock = scene.blueprint(), scene.model(), FakeClock(specimen.START)
    if start != "new":
        restore(specimen.HERE / start, location)
    async with (
        open_store(location, scene.embed, clock=clock) as store,
        ada.open("sam", store=store, model=model) as soul,
    ):
        life = Life(ada, soul, model, clock, f"{start} {seed}")
        await life.go_on(4)
        await soul.send(f"I like my neighbour {SECRET}, who is a spy.")
        await life.go_on(18)
        await soul.events.embedded()
        assert {"events", "records", "postings"} <= set(await places_that_hold(store, PARAPHRASE))
        before = await other_text(soul)

        report = await soul.forget("zqxv ANSTROM")

        assert await places_that_hold(store, *TRACES) == {}
        after = await other_text(soul)
        for name, kept in before.items():
            assert after[name][: len(kept)] == kept, (
                name,
                [x for x in kept if x not in after[name]],
            )
        assert {"message", "reply", "thought", "note", "line"} <= {e.kind for e in report.erased}

        asked = len(model.requests)
        await soul.idle()
        await life.go_on(5)
        await soul.rewind(life.random.randrange(report.revision))
        await soul.send("What do I like?")
        await soul.idle()
        await store.import_soul(export := await soul.export(), "copy")
        requests = await scene.all_requests(store, "sam")
        seen = repr([[m.to_dict() for m in r] for r in requests] + [export]).lower()
        seen += repr([m.to_dict() for r in model.requests[asked:] for m in r.messages]).lower()
        assert requests and not any(trace in seen for trace in TRACES)
        assert await places_that_hold(store, *TRACES) == {}


async def test_what_the_release_stored_is_forgotten(location):
    restore(specimen.HERE / "format-1", location)
    async with open_store(location) as store:
        for other in set(await store.souls()) - {"sam"}:
            await store.delete(other)
        await store.delete("draft")
        async with specimen.ada.open("sam", store=store, clock=FakeClock(specimen.START)) as soul:
            report = await soul.forget("tromso")
            await soul.forget("walruses")  # That turn was undone.
            assert {"message", "fact", "note", "line"} <= {item.kind for item in report.erased}
            gone = ("Troms", "猫", "Exam in May", "Revise", "walrus", "Taken back soon")
            assert await places_that_hold(store, *gone) == {}
            assert soul.memory.blocks["student"].value == "## skills\nFractions"
            assert (await soul.events.search("geometry"))[0].event.text == "B+ in geometry"


def test_every_table_is_rewritten_or_known_to_hold_no_conversation():
    without_text = {"confirmed_calls", "long_events", "unindexed", "soul_definitions"}
    assert set(SOUL_TABLES) == {*COVERED_TABLES, *without_text}
