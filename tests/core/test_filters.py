import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soulmem.core.filters import Chain, Clean, SplitReasoning, Unfence
from soulmem.steps import StripPrefix
from tests.support.chunks import chunkings, texts_of, through

seeded = settings(deadline=None, max_examples=300, derandomize=True)

TOKENS = ("<think>", "</think>", "<thinking>", "</thinking>", "<", "</", "`", "```", "json", "true")
TOKENS += (" ", "\n", '"', "“", "”", "Bobby", "Bobby said:", "a" * 19, "{}", "\ud83d", "\ude00")

FILTERS = {
    "clean": Clean,
    "think": SplitReasoning,
    "fence": Unfence,
    "prefix": lambda: StripPrefix("Bobby"),
    "chain": lambda: Chain(Clean(), SplitReasoning(), Unfence(), StripPrefix("Bobby")),
}


@seeded
@given(chunkings(texts_of(*TOKENS[:6], "<thought>", "</thought>", " ", "\n")))
def test_only_a_leading_think_block_is_taken_out(pieces):
    text, thinking = "".join(pieces), SplitReasoning()
    answer = through(thinking, pieces)
    if block := re.match(r"\s*<(think|thinking|thought)>(.*?)</\1>\s*", text, re.DOTALL):
        assert (answer, thinking.reasoning) == (text[block.end() :], block[2].strip())
    elif re.match(r"\s*<(think|thinking|thought)>", text):
        assert (answer, thinking.unclosed) == ("", True)
    else:
        assert (answer, thinking.reasoning) == (text, "")


@seeded
@given(st.data(), st.sampled_from(["true", "-1", '"```"', '{"a": "```json\\n"}', "[\n1\n]"]))
def test_a_fence_is_dropped_and_the_json_inside_is_kept(data, body):
    fence = data.draw(
        st.sampled_from(["```", "````", "```json\n", " ```JSON5\r\n  ", "```\n", "``` json\n"])
    )
    end = data.draw(st.sampled_from(["```", "\n```\n", "\n"]))
    assert through(Unfence(), data.draw(chunkings(st.just(fence + body + end)))) == body
    assert through(Unfence(), data.draw(chunkings(st.just(body)))) == body


@pytest.mark.parametrize("make", FILTERS.values(), ids=FILTERS)
@pytest.mark.slow
def test_fuzzed_text_comes_out_the_same_however_it_is_cut(make):
    chance = random.Random(0)
    for _ in range(5000):
        text = "".join(chance.choices(TOKENS, k=chance.randint(0, 8)))
        cuts = sorted(chance.choices(range(len(text) + 1), k=chance.randint(1, 9)))
        pieces = [text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        assert through(make(), pieces) == through(make(), text) == through(make(), [text]), pieces


@pytest.mark.timeout(60)
@pytest.mark.parametrize("run", [" ", "`", '"', "a"])
@pytest.mark.parametrize(
    "opening", ["", "<think>", "```", "```{", "Bobby said:", 'Bobby said: "a"']
)
def test_a_hostile_run_of_ten_megabytes_takes_linear_time(opening, run):
    """Reading a held run again with each piece would mean 50 GB, and meet the timeout."""
    pieces = [opening, *[run * 1000] * 10_000, "</think>x"]
    whole = through(FILTERS["chain"](), ["".join(pieces)])
    assert through(FILTERS["chain"](), pieces) == whole
    assert whole.endswith("x")
