"""A recording replays after soulmem's wording changes, and fails after the program's does."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from soulmem import Memory, UsageError, steps
from soulmem.core import core_memory
from soulmem.core.origin import GUIDANCE
from soulmem.core.step import ask
from soulmem.testing import RecordedModel
from soulmem.tools import tool
from tests.promises import recorded
from tests.promises.recorded import SCRIPTS, TEXTS

TOOLS = ["It snows there.", "I will.", "Goodbye.", "Lives in Tromsø"]
AGENT = ["Miso.", "It snows there.", "Lives in Tromsø"]
VALUES = {
    "standard_steps": [
        *('He said "hi" to me.', "quiz", True, ["Halves", "Thirds"], recorded.Place(city="Tromsø")),
        *("Sam lives up north.", "Likes tea.", "Nothing is open.", "One, two.", "Hello, Sam!"),
    ],
    "retries": [4, True, "Hello."],
    "native_tools": TOOLS,
    "json_calls": TOOLS,
    "own_template": ["Hello."],
    "compaction": ["Sam is north.", "So.", "Sam talks.", "Well."],
    "agent": AGENT,
    "starter": AGENT,
    "daily_summaries": ["Sam lives in Tromsø.", "Sam lives in Bergen."],
}
CHOSEN = {
    "standard_steps": ["soul", "said", "persona", "argument", "choice"],
    "retries": ["command", "argument"],
    "native_tools": ["argument", "tool", "result", "reason"],
    "json_calls": ["said", "argument", "tool", "result", "reason"],
    "own_template": ["persona", "reason"],
    "compaction": ["argument"],
    "agent": ["said", "persona", "tool", "result", "logged"],
    "starter": ["logged"],
    "daily_summaries": ["said"],
}


@pytest.fixture(params=["format 1", "present format"])
def recording(request, tmp_path):
    """Gives the model that replays a program, from the release's file or from a new one."""

    async def open_recording(name):
        if request.param == "format 1":
            return RecordedModel(recorded.FOLDER / f"{name}.json")
        await recorded.record(name, tmp_path)
        return RecordedModel(tmp_path / f"{name}.json")

    return open_recording


def reword(monkeypatch):
    """Change commands, framing, tools, the template and corrections, and add passing records."""
    build, correction, spec = ask.build_messages, ask._correction, tool.ToolSpec
    passing = [Memory("system", "Be good.", step=GUIDANCE)]

    def with_passing(memory, **options):
        messages = build(memory, **options)
        return (*messages[:-1], *passing, *messages[-1:])

    def corrected(*arguments):
        return tuple(record.replace(content='Say "it" again.') for record in correction(*arguments))

    def unspoken(memory, deed):
        return Memory("system", f"(In private, you {deed})")

    def described(name, description, parameters):
        return spec(name, description if name == "weather" else "Reworded.", parameters)

    monkeypatch.setattr(ask, "build_messages", with_passing)
    monkeypatch.setattr(ask, "_correction", corrected)
    monkeypatch.setattr(tool, "ToolSpec", described)
    monkeypatch.setattr(core_memory, "DEFAULT_TEMPLATE", "Notes: {{ blocks | length }}")
    for module in steps.dialog, steps.decide, steps.typed, steps.notes, steps.forks:
        monkeypatch.setattr(module, "command", lambda *parts: "Reworded.", raising=False)
        monkeypatch.setattr(module, "narration", unspoken, raising=False)


@pytest.mark.parametrize("reworded", [False, True], ids=["as it is", "reworded"])
@pytest.mark.parametrize("name", SCRIPTS)
async def test_a_recording_replays(recording, name, reworded, monkeypatch):
    model = await recording(name)
    if reworded:
        reword(monkeypatch)
    values = await SCRIPTS[name][0](model, TEXTS)
    assert values[: len(VALUES[name])] == VALUES[name]


@pytest.mark.parametrize("name", ["agent", "daily_summaries"])
async def test_a_recording_replays_on_another_day(recording, name):
    start = datetime(2041, 7, 9, 3, tzinfo=UTC)
    assert await SCRIPTS[name][0](await recording(name), TEXTS, start) == VALUES[name]


@pytest.mark.parametrize(("name", "key"), [(n, key) for n, keys in CHOSEN.items() for key in keys])
async def test_a_change_to_the_program_fails_with_a_diff(recording, name, key):
    changed = TEXTS | {key: TEXTS[key].replace(TEXTS[key].split()[-1], "Zebra")}
    with pytest.raises(UsageError, match=r"(?s)is not in.*\n\+[^\n]*Zebra"):
        await SCRIPTS[name][0](await recording(name), changed)


@pytest.mark.parametrize(
    "step",
    [
        lambda memory: steps.internal_monologue(memory),
        lambda memory: steps.internal_monologue(memory, "Keep it"),
        lambda memory: steps.external_dialog(memory, "Keep it short"),
        lambda memory: steps.internal_monologue(memory[:1], "Keep it short"),
        lambda memory: steps.internal_monologue(memory.with_blocks(None), "Keep it short"),
        lambda memory: steps.internal_monologue.with_options(max_tokens=9)(memory, "Keep it short"),
    ],
)
async def test_less_of_an_argument_or_another_step_does_not_match(recording, step):
    with pytest.raises(UsageError, match="is not in"):
        await step(recorded.mind(await recording("standard_steps"), TEXTS))


async def test_an_edited_thought_does_not_match(recording):
    memory = recorded.mind(await recording("compaction"), TEXTS)[1:]
    memory, _ = await steps.internal_monologue(memory)
    memory = memory.map(lambda record: record.replace(content=record.text.replace("Hm", "Oh")))
    memory += [Memory("assistant", "Tell me\nmore. " * 250), Memory("user", TEXTS["argument"])]
    with pytest.raises(UsageError, match="is not in"):
        await steps.compact(memory, max_tokens=600)


async def test_text_that_a_wrapping_model_adds_counts(recording):
    model = await recording("own_template")

    class Wrapper:
        async def complete(self, request):
            first, *rest = request.messages
            first = first.replace(content=f"{first.text}\n\nSpeak like a zebra.")
            return await model.complete(replace(request, messages=(first, *rest)))

    with pytest.raises(UsageError, match=r"\+.*zebra"):
        await recorded.own_template(Wrapper(), TEXTS)
