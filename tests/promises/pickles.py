"""One of every public value that can be pickled.

A pickle names the module that defined each class, and lists a dataclass's fields by position. So
moving a class or adding a field can break the pickles that users have kept.

A release adds its own file with `python -m tests.promises.pickles format-N`.
"""

import dataclasses
import inspect
import pickle
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import anyio

import soulmem
from soulmem import formats, recall, soul, steps, store, testing
from tests.promises import specimen


def built():
    """The values that can be made again here, so that a loaded one can be compared with them."""
    when = {"id": "record-1", "timestamp": specimen.START}
    call = soulmem.ToolCall("add", {"n": [1, {"x": 2}]}, "call_1", provider_data={"sig": "s"})
    parts = [soulmem.TextPart("Hi"), soulmem.ImagePart("data:,", "low"), soulmem.AudioPart("AA==")]
    record = soulmem.Memory("user", parts, name="Sam", metadata={"tags": ["a"]}, **when)
    usage = soulmem.Usage(10, 5, 1)
    reply = soulmem.Reply("Hello", (call,), "Hm", usage, True, {"sig": "s"})
    options = soulmem.Options(model="local", temperature=0.5, headers={"a": "b"}, extra={"k": 1})
    tool = soulmem.ToolSpec("add", "Add.", {"type": "object"})
    request = soulmem.Request((record,), specimen.Quiz, (tool,), options, "quiz")
    action = soul.Action("smile", {"wide": True})
    return [
        *parts,
        *(call, record, usage, reply, options, tool, request, action),
        soulmem.Role.USER,
        soulmem.Block("notes", "Tea", limit=99, edits="approval", id="block-1"),
        soulmem.LogEntry("app.grade", "B+", source="teacher", tags=["grades"], data={"n": 3}),
        soulmem.StepSpec("Greet", schema=specimen.Quiz),
        soulmem.StepTrace("quiz", record, request, reply, 3, usage, 0.5, None),
        soul.Job("daily", soul.daily_summaries, "@daily"),
        soul.PendingCall("call-1", "refund", {"order": 17}, specimen.START),
        soul.Perception("Hi", action="wave", data={"n": 1}, id="p-1", time=specimen.START),
        soul.StartOver(),
        soul.TurnReply(3, ("Hello", "Bye"), (action,)),
        testing.Raw("{", incomplete=True),
        store.FailedTurn("Hi", "It failed.", specimen.START, (), "message", "p-1"),
        store.ModelCall(specimen.START, "sam", "Ada", "p-1", 3, 0, "quiz", "", "local", usage, 0.5),
        store.Cost(usage, 0.5),
        store.ForgetReport((erased := store.Erased("line", "Likes tea", label="human"),), (), ()),
        erased,
        store.Match("hours.md", "Open at nine.", 1.5),
        recall.Belief("block", "Likes tea", (), "Ada", specimen.START, "human"),
        entry := formats.LoreEntry("It sank in May.", ["wreck"]),
        formats.Lorebook([entry], recursive=True),
    ]


def others():
    """Errors, functions, models and other objects that have no useful `==`."""
    memory = soulmem.WorkingMemory("Ada", [soulmem.Memory("user", "Hi")], model="local")
    special = {soulmem.StepLimitError: [memory], soulmem.InvalidOutputError: [soulmem.Reply("{")]}
    public = [
        getattr(p, name) for p in (soulmem, soul, store, recall, formats) for name in p.__all__
    ]
    errors = [kind for kind in public if inspect.isclass(kind) and issubclass(kind, Exception)]
    return [
        *(kind("It failed.", *special.get(kind, ())) for kind in errors),
        *(each for each in public if dataclasses.is_dataclass(each)),
        *(soul.standard_agent, soulmem.use_tools),
        soulmem.CoreMemory(soulmem.Block("notes", "Tea")),
        soulmem.ChatMemory(persona="I am Ada.", human="Sam"),
        soulmem.LocalModel(),
        soulmem.InstructorModel("anthropic/claude-haiku-4-5", max_tokens=50),
        store.OpenAIEmbedder("small", base_url="http://127.0.0.1:9/v1", dimensions=8),
        steps.StripPrefix("Ada"),
        testing.FakeModel(["Hello."]),
        testing.FakeClock(specimen.START),
        soul.Blueprint("Ada", blocks=soulmem.ChatMemory(persona="I am Ada.", human="")),
    ]


async def stored(location):
    """The values that a store hands out."""
    await specimen.fill(location)
    clock = testing.FakeClock(specimen.START + timedelta(hours=1))
    async with store.open_store(location, clock=clock) as opened:
        log, history = opened.event_log("sam"), await opened.history("sam")
        mind = await opened.mind("sam", history[-1].number)
        revision = next(revision for revision in history if revision.steps)
        job = soul.daily_summaries
        return [
            *(mind, mind.memory, mind.memory.blocks, *mind.memory.blocks.proposals, *mind.timers),
            *(revision, revision.steps[0], await opened.changes("sam", revision.number)),
            (await opened.block_history("sam"))[0],
            (await opened.describe_souls())[0],
            (await log.list())[0],
            (await log.search("geometry"))[0],
            (await log.conversations())[0],
            await log.statistics(),
            (await recall.DailySummaries(log).facts())[0],
            await specimen.ada.run_job(job, store=opened, model=testing.FakeModel(auto=True)),
            soul.Transition(mind.memory, "quiz", specimen.Quiz(topic="sums"), True),
        ]


async def make(folder):
    with tempfile.TemporaryDirectory() as scratch:
        from_store = await stored(Path(scratch) / "souls.db")
    values = {"built": built(), "others": others(), "stored": from_store}
    with (folder / "values.pickle").open("xb") as file:
        pickle.dump(values, file)
    specimen.write_json(folder / "values.expected.json", specimen.plain(readable(from_store)))


def readable(values):
    """The values without the pydantic state of a `Transition`, which is not JSON."""
    return [value for value in values if not isinstance(value, soul.Transition)]


if __name__ == "__main__":
    anyio.run(make, specimen.HERE / sys.argv[1])
