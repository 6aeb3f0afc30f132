import pytest

from soulmem import Block, ConflictError, CoreMemory
from soulmem.store.revisions.merge import merge_blocks, merge_text
from tests.support.souls import blueprint, value


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("a", "a|tea", "a|tea", "a|tea"),
        ("a", "a|tea", "A|tea", "A|tea"),
        ("a|b", "tea|a|b", "a|b|tea", "a|b|tea"),
        ("a", "a|chess|tea", "a|golf|tea", "a|golf|tea|chess"),
        ("a", "a||tea", "a||tea|golf", "a||tea|golf"),
        ("a|b|c", "A|b|c|tea", "A|b|c", "A|b|c|tea"),
        ("a|b|c", "b|c|tea", "b|c", "b|c|tea"),
        ("a", "a|---|tea", "a|---|golf", "a|---|golf|---|tea"),
        ("a|open", "a|open|b|open", "a|open|c|open", "a|open|c|open|b|open"),
    ],
)
def test_what_both_sides_changed_alike_is_kept_once(base, ours, theirs, merged):
    texts = (text.replace("|", "\n") for text in (base, ours, theirs))
    assert merge_text(*texts) == merged.replace("|", "\n")


def test_two_souls_that_add_the_same_line_to_a_shared_block_both_count():
    base = CoreMemory(Block("votes", "Votes:", shared=True, id="votes"))
    voted = base.append("votes", "yes")
    assert merge_blocks(base, voted, voted)["votes"].value == "Votes:\nyes\nyes"


@pytest.mark.parametrize("label", ["own", "shared"])
async def test_an_edit_that_is_saved_again_adds_nothing(label):
    blocks = Block("own", "Count: 0"), Block("shared", "Count: 0", shared=True, id="one")
    async with blueprint(None, *blocks).open() as soul:
        for text in ("Count: 0\nRain", "Count: 0\nSun", "Count: 0\nRain"):
            await soul.edit_block(label, text, based_on="Count: 0")
        assert value(soul, label) == "Count: 0\nRain\nSun"


async def test_the_same_change_to_a_shared_line_is_refused_as_it_may_be_an_increment():
    async with blueprint(None, Block("n", "Count: 0", shared=True, id="n")).open() as soul:
        await soul.edit_block("n", "Count: 1", based_on="Count: 0")
        with pytest.raises(ConflictError):
            await soul.edit_block("n", "Count: 1", based_on="Count: 0")
