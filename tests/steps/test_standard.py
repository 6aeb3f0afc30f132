import pytest
from pydantic import BaseModel

from soulmem import Memory, UsageError, WorkingMemory, steps
from soulmem.testing import FakeModel, Raw


class Person(BaseModel):
    name: str


HOSTILE = "{soul_name} {{x}} \\1\n  indented"
UNSPOKEN = [
    (steps.internal_monologue, [HOSTILE], "He seems shy."),
    (steps.decision, [HOSTILE, ["quiz", "hint"]], "hint"),
    (steps.mental_query, [HOSTILE], False),
    (steps.brainstorm, [HOSTILE], ["Monarch", "Swallowtail"]),
    (steps.summarize, [HOSTILE], "They met."),
    (steps.user_notes, [HOSTILE], "- Likes tea"),
    (steps.conversation_notes, [HOSTILE], "- Tea is settled"),
    (steps.extract, [HOSTILE, Person], Person(name="Sam")),
]
SPOKEN = [(steps.external_dialog, [HOSTILE], " Hi! "), (steps.instruction, [HOSTILE], " Done ")]


def mind(*replies, name="Bobby"):
    return WorkingMemory(name, [Memory("user", "hi")], model=FakeModel(replies))


@pytest.mark.parametrize(("step", "arguments", "value"), SPOKEN + UNSPOKEN)
async def test_a_step_sends_its_argument_as_text_and_returns_the_scripted_value(
    step, arguments, value
):
    before = mind(value)
    after, got = await step(before, *arguments)
    (request,) = before.model.requests
    assert got == value
    assert HOSTILE in request.messages[-1].text
    assert after[:-1] == before
    assert getattr(steps, request.step) is getattr(steps, after[-1].step) is step


@pytest.mark.parametrize(("step", "arguments", "value"), SPOKEN)
async def test_speech_is_remembered_verbatim(step, arguments, value):
    memory, _ = await step(mind(value), *arguments)
    assert (memory[-1].role, memory[-1].text) == ("assistant", value)


async def test_what_is_not_speech_is_remembered_as_narration():
    memory = mind(*(value for _, _, value in UNSPOKEN))
    for step, arguments, _ in UNSPOKEN:
        memory, _ = await step(memory, "Q", *arguments[1:])
    assert [record.text for record in memory[1:]] == [
        'Bobby thought: "He seems shy."',
        'Bobby silently decided, on "Q": hint',
        'Bobby silently judged "Q" to be false.',
        'Bobby silently brainstormed on "Q":\n- Monarch\n- Swallowtail',
        "Bobby privately summarized:\nThey met.",
        "Bobby privately noted about the user:\n- Likes tea",
        "Bobby privately noted about the conversation:\n- Tea is settled",
        'Bobby silently noted, for "Q": {"name":"Sam"}',
    ]


@pytest.mark.parametrize(
    ("step", "verb"),
    [
        (steps.external_dialog, "said"),
        (steps.external_dialog, "thought"),
        (steps.internal_monologue, "said"),
        (steps.internal_monologue, "thought"),
    ],
)
async def test_dialog_and_monologue_drop_the_prefix(step, verb):
    memory, text = await step(mind(f'C++ (bot) {verb}: "Hi"', name="C++ (bot)"), "Greet")
    assert text == "Hi"
    assert memory[-1].text in ("Hi", 'C++ (bot) thought: "Hi"')


async def test_speech_after_a_thought_is_pointed_at_the_users_unanswered_message():
    memory = mind("Hm.", "Hello.", "Hm.", "Well?") + Memory("user", 'Say "hi"\n---')
    for step in [steps.internal_monologue, steps.external_dialog] * 2:
        memory, _ = await step(memory)
    first, second = (request.messages[-1].text for request in memory.model.requests[1::2])
    assert r'just said: "Say \"hi\"\n---"' in first
    assert "just said" not in second


async def test_a_cut_thought_is_marked_incomplete():
    memory, _ = await steps.internal_monologue(mind(Raw("What if", incomplete=True)))
    assert memory[-1].incomplete


@pytest.mark.parametrize("step", [steps.summarize, steps.user_notes, steps.conversation_notes])
async def test_notes_are_asked_for_in_the_users_language_and_start_with_no_blank_line(step):
    memory = mind("\n- Любит чай")
    assert (await step(memory))[1] == "- Любит чай"
    assert "language" in memory.model.requests[0].messages[-1].text


@pytest.mark.parametrize("step", [steps.user_notes, steps.conversation_notes])
@pytest.mark.parametrize("reply", ["", "..."])
async def test_notes_with_no_words_do_not_replace_the_earlier_ones(step, reply):
    assert (await step(mind(reply), "- Likes tea"))[1] == "- Likes tea"


async def test_a_count_is_held_to():
    memory, ideas = await steps.brainstorm(mind(["a"], ["a", "b"]), "Names", count=2)
    assert (ideas, memory.usage.calls) == (["a", "b"], 2)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m: steps.external_dialog(m, None), "instructions must be a str, not NoneType"),
        (lambda m: steps.instruction(m, " "), "The instruction is empty"),
        (lambda m: steps.mental_query(m, ""), "The statement is empty"),
        (lambda m: steps.brainstorm(m, "Names", count=0), "count must be a whole number"),
        (lambda m: steps.extract(m, "Who?", None), "extract needs a schema"),
        (lambda m: steps.decision(m, "Which?", []), "choices are empty. Pass at least one"),
        (lambda m: steps.decision(m, "Which?", "yes"), "must be a list, not one str"),
        (lambda m: steps.best_of(m, [], "Best"), "candidates are empty"),
        (lambda m: steps.best_of(m, ["Hi"], "Best"), "must be a function, not a str"),
        (lambda m: steps.best_of(m, [lambda m: "Hi"], "Best"), r"Return \(memory, value\)"),
    ],
)
async def test_bad_input_is_refused_before_any_request(mistake, message):
    memory = mind()
    with pytest.raises(UsageError, match=message):
        await mistake(memory)
    assert memory.model.requests == []
