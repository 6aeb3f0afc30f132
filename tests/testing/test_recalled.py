"""A recording replays though a later search recalls other lines."""

import pytest

from soulmem.soul.agent import budget
from soulmem.testing import RecordedModel
from soulmem.testing.recording.recalled import could_be_same_log
from tests.promises import recorded


@pytest.mark.parametrize("change", ["nothing is recalled", "more is recalled"])
async def test_the_releases_recording_replays(monkeypatch, change):
    recall = budget.recall_relevant

    async def differently(memory, log, **options):
        if change == "nothing is recalled":
            return memory, []
        for text in "A zebra", "Another zebra":
            await log.append("note", text)
        return await recall(memory, log, "zebra", **options)

    monkeypatch.setattr(budget, "recall_relevant", differently)
    model = RecordedModel(recorded.FOLDER / "agent.json")
    assert (await recorded.SCRIPTS["agent"][0](model, recorded.TEXTS))[0] == "Miso."


def test_another_passage_of_one_line_is_enough_and_another_line_is_not():
    assert could_be_same_log(["…the gate code…", "a"], ["b", "I said the gate code is 4"])
    assert not could_be_same_log(["My cat is Miso"], ["My cat is Tom"])
