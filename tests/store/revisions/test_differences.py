import json

import anyio
from hypothesis import example, given, settings
from hypothesis import strategies as st

from soulmem import Memory
from soulmem.store.revisions.delta import diff, diff_numbers, patch, patch_numbers
from soulmem.store.revisions.merge import merge_text
from tests.support.souls import blueprint

documents = st.recursive(
    st.sampled_from([None, True, 1, 1.0, 0, "", "a" * 20, "a" * 20 + "b", "b" + "a" * 20]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("abc"), inner),
)
numbers = st.lists(st.integers(1, 12)).map(tuple)
lines = st.lists(st.sampled_from("abcd"), max_size=6)


@settings(max_examples=500, deadline=None, derandomize=True)
@given(documents, documents)
def test_patch_undoes_diff_exactly(old, new):
    stored = json.loads(json.dumps(diff(old, new)))
    assert json.dumps(patch(old, stored)) == json.dumps(new)


@settings(deadline=None, derandomize=True)
@given(numbers, numbers, st.booleans())
def test_ranges_rebuild_any_list(old, new, appended):
    new = old + new if appended else new
    assert tuple(patch_numbers(list(old), diff_numbers(old, new))) == new


@settings(max_examples=300, deadline=None, derandomize=True)
@given(lines, st.integers(0, 6), st.integers(0, 6))
@example(["a", "a", "a"], 1, 1)
def test_merge_keeps_a_line_that_either_side_added(base, here, there):
    ours, theirs = [*base[:here], "ours", *base[here:]], [*base[:there], "theirs", *base[there:]]
    merged = merge_text(*map("\n".join, (base, ours, theirs)))
    if here >= len(base) <= there:
        assert merged == "\n".join([*base, "theirs", "ours"])
    assert sorted(merged.split("\n")) == sorted([*base, "ours", "theirs"])


EDITS = {
    "add": lambda memory: memory.with_monologue("more"),
    "trim": lambda memory: memory[2:],
    "reverse": lambda memory: memory[::-1],
    "repeat": lambda memory: memory + memory[:2],
    "shout": lambda memory: memory.map(lambda record: record.replace(content=record.text + "!")),
    "region": lambda memory: memory.with_region("top", Memory("system", "news")),
    "note": lambda memory: memory.with_blocks(memory.blocks.append("human", "a note")),
}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(list(EDITS)) | st.integers(0, 30), min_size=10, max_size=50))
def test_every_revision_loads_as_it_was_committed(moves):
    async def main():
        async with blueprint(lambda m, turn: EDITS[turn.perception.text](m)).open() as soul:
            minds = [soul.mind]
            for move in moves:
                await (soul.send(move) if move in EDITS else soul.rewind(move % len(minds)))
                minds.append(soul.mind)
            await soul.store.import_soul(await soul.export(), "copy")
            assert [await soul.store.mind(soul.id, n) for n in range(len(minds))] == minds
            assert (await soul.store.mind("copy")).memory.memories == soul.memory.memories

    anyio.run(main)
