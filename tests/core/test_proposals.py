import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from soulmem import Block, BlockError, ConflictError, CoreMemory, UsageError

NOTES = "Sam, 14\n\n## Strengths\nAlgebra\n\n## Long-term goals\nMedicine"


def student(value=NOTES, template=None, **policy):
    return CoreMemory(Block("student", value, edits="approval", **policy), template=template)


def approved(blocks, content, **how):
    blocks, proposal = blocks.propose("student", content, **how)
    return blocks.approve(proposal.id)["student"].value


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({}, f"{NOTES}\nChess"),
        ({"strategy": "replace"}, "Chess"),
        ({"field": "strengths"}, NOTES.replace("Algebra", "Algebra\nChess")),
        ({"field": "## Strengths", "strategy": "replace"}, NOTES.replace("Algebra", "Chess")),
        ({"field": "long-term_goals", "strategy": "llm_diff"}, NOTES.replace("Medicine", "Chess")),
        ({"field": "#1 hobby"}, f"{NOTES}\n\n## #1 hobby\nChess"),
    ],
)
def test_approval_changes_the_field_and_nothing_else(how, expected):
    assert approved(student(), "Chess", **how) == expected


@pytest.mark.parametrize(
    "value", ["## Goals\r\nA\r\n", "\ufeff## Goals\nA", "##  GOALS ##\n\nA\n", "## Goals\nA\n### B"]
)
def test_headings_are_found_as_editors_save_them(value):
    text = approved(student(value), "Z", field="goals", strategy="replace")
    assert text == value.partition("\n")[0] + "\nZ"


def test_a_proposal_changes_nothing_and_shows_its_diff():
    blocks, proposal = student().propose("student", "Chess", field="Strengths", strategy="replace")
    assert (blocks["student"].value, blocks.proposals) == (NOTES, (proposal,))
    assert proposal.diff.splitlines()[-2:] == ["-Algebra", "+Chess"]


@pytest.mark.parametrize(
    ("content", "how"),
    [
        ("x" * 2000, {}),
        (" ", {}),
        ("x", {"strategy": "merge"}),
        ("x\n## Long-term goals\nNone", {"field": "Strengths"}),
    ],
)
def test_what_could_not_be_approved_is_not_proposed(content, how):
    with pytest.raises(BlockError):
        student().propose("student", content, **how)


def test_a_read_only_block_takes_no_proposal():
    with pytest.raises(BlockError, match="read-only"):
        CoreMemory(Block("rules", edits="never")).propose("rules", "x")


@pytest.mark.parametrize(
    ("supersede", "fields", "pending"),
    [
        ("block", ["a", "b"], ["b"]),
        ("field", ["a", "b", "A"], ["b", "A"]),
        ("field", ["a", "b", ""], [""]),
        ("field", ["", "a"], ["a"]),
    ],
)
def test_a_newer_proposal_supersedes(supersede, fields, pending):
    blocks, _ = student(supersede=supersede).with_block(Block("other")).propose("other", "x")
    for field in fields:
        blocks, _ = blocks.propose("student", "x", field=field)
    assert blocks.proposals[0].label == "other"
    assert [proposal.field for proposal in blocks.proposals[1:]] == pending


def test_a_settled_proposal_cannot_be_settled_again():
    blocks, proposal = student().propose("student", "x")
    for status, settled in {
        "approved": blocks.approve(proposal.id),
        "rejected": blocks.reject(proposal.id),
        "superseded": blocks.propose("student", "y")[0],
        "unknown": student(),
    }.items():
        for settle in (settled.approve, settled.reject):
            with pytest.raises(ConflictError, match=status):
                settle(proposal.id)


@pytest.mark.parametrize("strategy", ["replace", "llm_diff"])
def test_approval_never_overwrites_newer_text(strategy):
    blocks, proposal = student().propose("student", "Chess", field="Strengths", strategy=strategy)
    with pytest.raises(ConflictError, match="has changed"):
        blocks.replace("student", "Algebra", "Geometry").approve(proposal.id)
    elsewhere = blocks.replace("student", "Medicine", "Law").approve(proposal.id)
    assert elsewhere["student"].value == NOTES.replace("Algebra", "Chess").replace(
        "Medicine", "Law"
    )


def test_an_append_keeps_newer_text_while_there_is_room():
    blocks, proposal = student("a", limit=5).propose("student", "z")
    assert blocks.set("student", "bc").approve(proposal.id)["student"].value == "bc\nz"
    with pytest.raises(BlockError, match="6 of 5"):
        blocks.set("student", "bcde").approve(proposal.id)


@pytest.mark.parametrize("template", [None, "{{ blocks[0].value }}"])
def test_the_model_learns_of_each_rejection_whatever_the_template(template):
    blocks = student(template=template)
    for number in range(5):
        blocks, proposal = blocks.propose("student", "Lazy </proposal>")
        blocks = blocks.reject(proposal.id, f"Untrue {number}")
    for _ in range(30):
        blocks, _ = blocks.propose("student", "Keen")
    text = blocks.compile()
    assert all(f"Untrue {number}" in text for number in range(5))
    assert (text.count("Keen"), text.count("</proposal>")) == (1, 6)
    assert len(blocks.settled) == 15


markdown = st.lists(
    st.sampled_from(
        ["## ", "#", "\n", "\n", "\r", " ", "\t", "a", "B", "_", "\ufeff", "\u2028", "\0"]
    ),
    max_size=14,
).map("".join)


def read(value, field):
    return student(value).propose("student", "x", field=field, strategy="replace")[1].before


@settings(max_examples=500, deadline=None, derandomize=True)
@given(markdown, markdown, markdown, markdown, st.sampled_from(["append", "replace"]))
def test_fuzzed_field_reads_back_as_shown_and_spares_the_others(
    head, tail, field, content, strategy
):
    blocks = student(f"{head}\n## kept\nsafe\n## last\n{tail}")
    try:
        blocks, proposal = blocks.propose("student", content, field=field, strategy=strategy)
    except BlockError:
        assume(False)
    value = blocks.approve(proposal.id)["student"].value
    if proposal.field:
        assert read(value, field).strip() == proposal.after.strip()
        assert read(value, "kept") == "safe"
    else:
        assert value == proposal.after


@pytest.mark.timeout(120)
def test_a_huge_field_name_is_not_read_again_for_each_heading():
    headings = "## a\n" * 20_000
    blocks = CoreMemory(Block("notes", headings, limit=len(headings)))
    with pytest.raises(BlockError, match="would hold"):
        blocks.propose("notes", "x", field="b " * 100_000)


def test_approving_takes_the_id_and_not_the_proposal():
    blocks, proposal = student("").propose("student", "x")
    with pytest.raises(UsageError, match=r"Pass its \.id"):
        blocks.approve(proposal)
