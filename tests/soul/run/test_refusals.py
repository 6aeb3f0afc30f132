"""A record that a provider keeps refusing is set aside, and the soul goes on."""

import pytest

from soulmem import AudioPart, ImagePart, ProviderError, RefusalError, UsageError
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog
from soulmem.testing import FakeModel

LEAF, ROSE = ImagePart("http://127.0.0.1/leaf.jpg"), ImagePart("http://127.0.0.1/rose.jpg")
EXPIRED = ProviderError("The model failed (status 400): Error while downloading the file.")


class Provider:
    """Answers "Yes.", unless a request holds one of the `refused` parts or words."""

    def __init__(self, error):
        self.error, self.refused = error, []
        self.model = FakeModel([self.answer] * 200)

    def answer(self, request):
        for record in request.messages:
            for each in self.refused:
                if each in (record.text if isinstance(each, str) else tuple(record.content)):
                    raise self.error
        return "Yes."


def own_process():
    ada = Blueprint("Ada")

    @ada.process
    async def answer(memory, turn):
        memory, _ = await turn.say(external_dialog.stream(memory, "Answer"))
        return memory

    return ada


async def notes(soul):
    return await soul.events.list(types="memory.set_aside")


@pytest.mark.parametrize("blueprint", [Blueprint("Ada"), own_process()])
@pytest.mark.parametrize(
    "part, error",
    [(LEAF, EXPIRED), (AudioPart("AAAA"), UsageError("This model takes no audio."))],
)
async def test_only_the_refused_part_is_set_aside(blueprint, part, error):
    provider = Provider(error)
    async with blueprint.open("sam", model=provider.model) as soul:
        await soul.send(["What is this?", part])
        await soul.send([ROSE])
        before, provider.refused = soul.revision, [part]
        with pytest.raises(type(error)):
            await soul.send("Are you there?")
        async with soul.stream("Hello?") as stream:
            assert "".join([text async for text in stream]) == "Yes."

        first, _, second, *_ = soul.memory
        assert first.content.startswith("What is this?\n[") and second.content == (ROSE,)
        assert [note.data["record"] for note in await notes(soul)] == [first.id]
        sent = len(provider.model.requests)
        await soul.send("Good.")
        assert len(provider.model.requests) == sent + 1

        await soul.rewind(before)
        assert part in soul.memory[0].content and not await notes(soul)


async def test_filtered_text_is_set_aside_and_does_no_harm_when_it_is_recalled():
    provider = Provider(RefusalError("The provider withheld the reply."))
    said = [f"Plant number {n}." for n in range(12)]
    said[7] = "How strong is hemlock?"
    async with Blueprint("Ada").open("sam", model=provider.model) as soul:
        for text in said:
            await soul.hear(text)
        provider.refused = ["How strong is hemlock?"]
        for _ in range(2):
            with pytest.raises(RefusalError):
                await soul.send("Hello?")
        assert (await soul.send("Hello?")).text == "Yes."
        assert [text for text in said if text not in [r.text for r in soul.memory]] == [said[7]]
        assert (await soul.send("And hemlock tea?")).text == "Yes."
        assert len(await notes(soul)) == 1


@pytest.mark.parametrize(
    "error, most_requests",
    [(EXPIRED, 8), (ProviderError("The image service is down (status 503)."), 4)],
)
async def test_the_past_is_kept_when_it_is_not_the_cause(error, most_requests):
    provider = Provider(error)
    async with Blueprint("Ada").open("sam", model=provider.model) as soul:
        await soul.send([ROSE])
        provider.refused = [LEAF]
        for _ in range(3):
            with pytest.raises(ProviderError):
                await soul.send([LEAF])
        assert len(provider.model.requests) == most_requests
        await soul.send("Never mind.")
        assert soul.memory[0].content == (ROSE,) and not await notes(soul)
