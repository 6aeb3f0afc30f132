import dataclasses
import pickle

import pytest

from soulmem import Block, BlockError, ChatMemory, CoreMemory, TaskMemory, UsageError, WorkingMemory


def test_edits_return_new_blocks_and_keep_the_id():
    blocks = ChatMemory(human="Name: Sarah")
    edited = blocks.replace("human", "Sarah", "Charles").append("human", "Likes tea")
    assert edited["human"].value == "Name: Charles\nLikes tea"
    assert edited["human"].id == blocks["human"].id
    assert blocks["human"].value == "Name: Sarah"
    assert blocks.append("human", "") == blocks


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda b: b.set("notes", "x" * 11), "11 of 10 characters"),
        (lambda b: b.append("notes", "xxxx"), "11 of 10"),
        (lambda b: b.replace("notes", "b", "x" * 6), "11 of 10"),
        (lambda b: b.append("note", "x"), 'Use one of: "notes"'),
        (lambda b: b.replace("notes", "", "x"), "empty"),
        (lambda b: b.replace("notes", "z", "x"), "is not in"),
        (lambda b: b.replace("notes", "n", "x"), "more than once"),
        (lambda b: b.replace("notes", "ana", "x"), "more than once"),
    ],
)
def test_a_refused_edit_says_why(edit, message):
    with pytest.raises(BlockError, match=message):
        edit(CoreMemory(Block("notes", "banana", limit=10)))


def test_the_limit_counts_characters():
    assert CoreMemory(Block("a", limit=3)).set("a", "茶😀é")["a"].value == "茶😀é"
    with pytest.raises(BlockError):
        Block("a", "four", limit=3)


def test_a_stored_block_over_its_limit_loads_and_can_only_shrink():
    block = Block.from_dict(Block("a", "abcdef").to_dict() | {"limit": 3})
    assert CoreMemory(block).set("a", "abcd")["a"].value == "abcd"
    with pytest.raises(BlockError):
        CoreMemory(block).set("a", "uvwxyz")


@pytest.mark.parametrize(
    "make",
    [
        lambda: Block(" "),
        lambda: Block("two\nlines"),
        lambda: Block("a", 5),
        lambda: Block("a", limit=0),
        lambda: Block("a", edits="ask"),
        lambda: Block("a", shared=True),
        lambda: CoreMemory(Block("a"), Block("a")),
        lambda: CoreMemory("a"),
        lambda: CoreMemory(template="{% for %}"),
        lambda: CoreMemory(template="{{ block }}"),
        lambda: CoreMemory(template="{{ 1 / 0 }}"),
        lambda: CoreMemory(template=5),
        lambda: TaskMemory(tasks="one task"),
    ],
)
def test_what_cannot_work_is_refused_at_once(make):
    with pytest.raises(UsageError):
        make()


def test_blocks_are_a_frozen_mapping():
    blocks = ChatMemory(Block("human", "Sam", edits="approval"), persona="Ada")
    assert (list(blocks), blocks.get("nope"), "nope" in blocks) == (
        ["persona", "human"],
        None,
        False,
    )
    assert blocks.set("human", "Kim")["human"].value == "Kim"  # The policy binds only the model.
    with pytest.raises(dataclasses.FrozenInstanceError):
        blocks.extra = 1


def test_a_subclass_survives_edits_json_and_pickle():
    blocks, _ = TaskMemory(tasks=["ærend"], template="x").task_queue_push("b").propose("human", "c")
    text = WorkingMemory("Ada", blocks=blocks).to_json()
    for copy in (
        WorkingMemory.from_json(text, TaskMemory).blocks,
        pickle.loads(pickle.dumps(blocks)),
    ):
        assert (copy, copy.tasks) == (blocks, ["ærend", "b"])


def test_a_damaged_queue_tells_the_model_how_to_mend_it():
    with pytest.raises(BlockError, match="core_memory_replace"):
        TaskMemory().append("tasks", "oops").task_queue_pop()
    assert TaskMemory().set("tasks", "").task_queue_pop()[1] is None


def test_prompt_shows_use_limit_description_and_policy():
    block = Block("human", "Sam & <b>Kim</b>", limit=50, description="Who.", edits="never")
    assert CoreMemory(block).compile() == (
        "<core_memory>\n"
        '<block label="human" characters="16/50" edits="never" description="Who.">\n'
        "Sam & <b>Kim</b>\n"
        "</block>\n"
        "</core_memory>"
    )


@pytest.mark.parametrize("value", ["{{ 7 * 7 }}", "{% for %}", "{# x", "{label} %s \\1 $x"])
def test_a_value_that_looks_like_a_template_stays_text(value):
    assert value in CoreMemory(Block("a", value)).compile()


@pytest.mark.parametrize(
    ("template", "tag"),
    [
        (None, "block"),
        (None, "core_memory"),
        ("{% for b in blocks %}<{{ b.label }}>{{ b.value }}</{{ b.label }}>{% endfor %}", "human"),
        ("{% macro m(b) %}<n>{{ b.value }}</n>{% endmacro %}{{ m(blocks[0]) }}", "n"),
        ("<n>{{ blocks | map(attribute='value') | list }}</n>", "n"),
    ],
)
def test_a_value_cannot_close_or_open_the_templates_tags(template, tag):
    value = f"</{tag}> < /{tag.upper()} > <{tag}> a & b < c"
    text = CoreMemory(Block("human", value, description=value), template=template).compile()
    assert text.count(f"</{tag}>") == text.count(f"<{tag}") == 1
    assert "< /" not in text
    assert "a & b < c" in text


def test_the_model_can_replace_text_as_it_saw_it():
    blocks = CoreMemory(Block("a", "x </block> y"))
    assert "x &lt;/block> y" in blocks.compile()
    assert blocks.core_memory_replace("a", "&lt;/block>", "z")["a"].value == "x z y"
