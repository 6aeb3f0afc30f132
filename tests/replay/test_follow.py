"""With `follow=True`, each turn goes on from the replay's own mind."""

from soulmem.replay import replay
from tests.replay.souls import shout, talk
from tests.support.souls import blueprint, echo


def watching(seen, look):
    async def process(memory, turn):
        seen.append(await look(memory, turn))
        return await shout(memory, turn)

    return process


async def test_a_turn_sees_the_replays_replies_and_cannot_recall_those_they_replace(store):
    async def look(memory, turn):
        return [r.text for r in memory], [e.text for e in await turn.events.list() if e.text]

    async with blueprint().open("sam", store=store) as soul:
        await soul.send("a")
        await soul.send("b")
        await soul.hear("aside")
        await soul.send("c")
    seen = []
    await replay(blueprint(watching(seen, look)), store=store, last=2, follow=True)
    assert seen[-1] == (["a", "re: a", "b", "B", "aside", "c"], ["a", "re: a", "b", "aside"])


async def test_edits_jobs_and_decisions_are_copied_into_its_mind(store):
    def made(note, proposed):
        async def process(memory, turn):
            blocks = memory.blocks
            seen.append((blocks["human"].value, blocks["student"].value, dict(turn.data)))
            blocks, _ = blocks.append("human", note).propose("student", proposed)
            return memory.with_blocks(blocks)

        ada = blueprint(process)

        @ada.job
        def nightly(memory, turn):
            turn.data["nights"] = runs.pop()
            return memory

        return ada

    seen, runs = [], [1]
    async with (ada := made("old note", "Keen")).open("sam", store=store) as soul:
        await soul.edit_block("human", "Sam\nAge 9\nTall")
        await soul.send("a")
        await soul.edit_block("human", "Samuel\nAge 9\nTall\nold note")
        await soul.approve((await soul.proposals())[0].id)
        await ada.run_job("nightly", store=store)
        await soul.send("b")
    for proposed, student in (("Keen", "Keen"), ("Lazy", "")):
        report = await replay(made("new note", proposed), store=store, follow=True)
        assert seen[-1] == ("Samuel\nAge 9\nTall\nnew note", student, {"nights": 1})
        assert not report.failed


async def test_subprocesses_run_where_they_did_and_new_ones_when_they_are_due(store):
    def noting(text):
        return lambda memory, turn: memory.with_blocks(memory.blocks.append("human", text))

    async def look(memory, turn):
        return memory.blocks["human"].value.split()

    old, new = blueprint(), blueprint(watching(seen := [], look))
    old.subprocess(name="kept")(noting("old"))
    old.subprocess(name="gone")(noting("gone"))
    new.subprocess(name="kept")(noting("new"))
    new.subprocess(name="added", every=2)(noting("added"))
    await talk(old, store, "a", "b", "c")
    await replay(new, store=store, follow=True)
    assert seen == [[], ["new"], ["new", "new", "added"]]


async def test_a_timer_fires_only_if_the_replay_has_set_it(store):
    async def reminding(memory, turn):
        turn.schedule("ring", after=60)
        return await echo(memory, turn)

    def made(process):
        ada = blueprint(process)

        @ada.process
        async def ring(memory, turn):
            await turn.say("Ring!")
            return memory

        return ada

    async with made(reminding).open("sam", store=store) as soul:
        await soul.send("a")
        store.clock.advance(60)
        await soul.idle()
    for process, said in ((reminding, "Ring!"), (echo, "")):
        report = await replay(made(process), store=store, follow=True)
        assert [(t.before, t.after) for t in report.turns] == [("re: a", "re: a"), ("Ring!", said)]
