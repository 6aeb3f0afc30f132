"""`Blueprint(learn=True)` extracts facts in batches, and the agent keeps them in view."""

import pytest

from soulmem import Memory, ProviderError, UsageError, WorkingMemory
from soulmem.recall import DailySummaries
from soulmem.soul import Blueprint
from soulmem.store import open_store
from soulmem.testing import FakeModel
from tests.support.recall import noting, prompt

ALLERGY = ("Peanuts make me ill", "allergy", "Sam is allergic to peanuts.")


@pytest.fixture
async def store(location):
    async with open_store(location) as opened:
        yield opened


async def chat(soul, *texts):
    for text in texts:
        await soul.send(text)
        await soul.idle()


def read(model):
    return [prompt(request) for request in model.requests if request.step == "draw_facts"]


async def texts(soul):
    return [fact.text for fact in await DailySummaries(soul.events).facts()]


async def test_facts_are_drawn_once_in_four_turns_and_undone_with_them(store):
    model = noting(ALLERGY)
    async with Blueprint("Ada", learn=True).open(store=store, model=model) as soul:
        await chat(soul, "Peanuts make me ill", "two", "three")
        assert read(model) == []
        await chat(soul, "four")
        assert await texts(soul) == ["Sam is allergic to peanuts."]
        await soul.undo()
        assert await texts(soul) == []
        await chat(soul, *"abcde")
        assert await texts(soul) == ["Sam is allergic to peanuts."]
    assert ["Peanuts make" in text for text in read(model)] == [True, True, False]


async def test_without_learn_no_facts_are_drawn(store):
    model = noting(ALLERGY)
    async with Blueprint("Ada").open(store=store, model=model) as soul:
        await chat(soul, *"abcd")
    assert read(model) == []
    with pytest.raises(UsageError, match="learn"):
        Blueprint("Ada", learn="yes")


async def test_the_past_is_left_for_the_job_which_reads_it_once(store):
    model, ada = noting(ALLERGY), Blueprint("Ada", learn=True)
    await store.import_chat("sam", WorkingMemory("Ada", [Memory("user", "Peanuts make me ill")]))
    async with ada.open("sam", store=store, model=model) as soul:
        assert not await DailySummaries(soul.events).exist()
        await chat(soul, "one", "two")
    async with ada.open("sam", store=store, model=model) as soul:
        await chat(soul, "three", "four")
        assert await texts(soul) == []
        for _ in range(2):
            await DailySummaries(soul.events).run(model)
        assert await texts(soul) == ["Sam is allergic to peanuts."]
    learned, imported = read(model)
    assert '"one"' in learned and '"four"' in learned and '"one"' not in imported


async def test_a_batch_that_failed_is_read_with_the_next(store):
    model = FakeModel(by_step={"draw_facts": [ProviderError, {}]}, auto=True)
    async with Blueprint("Ada", learn=True).open(store=store, model=model) as soul:
        await chat(soul, "first", *"abcdefg")
    assert ['"first"' in text for text in read(model)] == [True, True]


async def test_the_souls_question_is_read_with_its_answer(store):
    model = noting(("Do you keep bees?", "pets", "Sam keeps bees."))
    ada = Blueprint("Ada", learn=True)

    @ada.process
    async def ask(memory, turn):
        await turn.say("Do you keep bees?" if turn.perception.text == "d" else "I see.")
        return memory

    async with ada.open(store=store, model=model) as soul:
        await chat(soul, *"abcd", "Yes, I do.", *"fgh")
        assert await texts(soul) == ["Sam keeps bees."]


async def test_the_agent_knows_a_fact_that_no_word_matches_and_the_prompts_start_stays(store):
    model = noting(ALLERGY)
    async with Blueprint("Ada", learn=True).open(store=store, model=model) as soul:
        await chat(soul, "Peanuts make me ill", *"bcd", "A recipe, please")
        assert not any("allergic" in record.text for record in soul.memory)
    before, after = [request.messages for request in model.requests if request.step == "use_tools"][
        -2:
    ]
    [profile] = [record for record in after if "allergic to peanuts" in record.text]
    assert after.index(profile) >= len(after) - 3
    assert after[1 : len(before) - 2] == before[1:-2]  # The first record has the time.
