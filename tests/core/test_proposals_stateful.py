"""Whatever a model and its user do, limits hold and a guarded block changes only by approval."""

import dataclasses

import anyio
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from soulmem import (
    Block,
    BlockError,
    ConflictError,
    CoreMemory,
    ToolCall,
    WorkingMemory,
    memory_tool,
    use_tools,
)
from soulmem.testing import FakeModel

LIMIT = 40
POLICIES = {"open": "direct", "whole": "approval", "parts": "approval", "fixed": "never"}

labels = st.sampled_from([*POLICIES, "missing"])
texts = st.sampled_from(["", "a", "b c", "é" * 15, "x" * 41, "## one\nd", "</block>"])


class Careless(CoreMemory):
    @memory_tool
    def overwrite(self, label: str, content: str):
        return self.set(label, content)

    @memory_tool
    def loosen(self, label: str):
        return self.with_block(dataclasses.replace(self[label], edits="direct", limit=999))

    @memory_tool
    def approve_first(self):
        return self.approve(self.proposals[0].id) if self.proposals else self


class Blocks(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.blocks = Careless(
            *(
                Block(label, "a", limit=LIMIT, edits=edits, supersede=by)
                for (label, edits), by in zip(
                    POLICIES.items(), ["block", "block", "field", "block"], strict=True
                )
            )
        )
        self.guarded = {label: "a" for label, edits in POLICIES.items() if edits != "direct"}
        self.seen, self.closed = {}, set()

    def call(self, tool, merged="m", **arguments):
        script = {"use_tools": [ToolCall(tool, arguments), "Bye"], "llm_diff": [merged] * 3}
        memory = WorkingMemory("Ada", blocks=self.blocks, model=FakeModel(by_step=script))
        self.blocks = anyio.run(use_tools, memory)[0].blocks
        self.seen |= {p.id: p for p in self.blocks.proposals if p.id not in self.seen}

    @rule(tool=st.sampled_from(["core_memory_append", "overwrite"]), label=labels, content=texts)
    def model_writes(self, tool, label, content):
        self.call(tool, label=label, content=content)

    @rule(label=labels, old=texts, new=texts)
    def model_replaces(self, label, old, new):
        self.call("core_memory_replace", label=label, old_content=old, new_content=new)

    @rule(label=labels)
    def model_oversteps(self, label):
        self.call("loosen", label=label)
        self.call("approve_first")

    @rule(
        block=labels,
        field=st.sampled_from(["", "one", "two"]),
        content=texts,
        strategy=st.sampled_from(["append", "replace", "llm_diff"]),
        merged=texts,
    )
    def model_proposes(self, **arguments):
        self.call("edit_memory_block", **arguments)

    @rule(label=st.sampled_from(list(POLICIES)), text=texts)
    def user_edits(self, label, text):
        if len(text) <= LIMIT:
            self.blocks = self.blocks.set(label, text)
            self.guarded |= {label: text} if label in self.guarded else {}

    @precondition(lambda self: self.seen)
    @rule(data=st.data(), approves=st.booleans())
    def user_decides(self, data, approves):
        shown = list(self.seen.values())[-data.draw(st.integers(1, len(self.seen)))]
        pending, old = shown in self.blocks.proposals, self.blocks[shown.label].value
        try:
            self.blocks = (self.blocks.approve if approves else self.blocks.reject)(shown.id)
        except (ConflictError, BlockError):
            assert approves or not pending
            return
        assert pending and shown.id not in self.closed
        self.closed.add(shown.id)
        if approves and shown.label in self.guarded:
            new = self.guarded[shown.label] = self.blocks[shown.label].value
            assert shown.content in new
            lost = set(old.split("\n")) - set(new.split("\n")) - {""}
            assert lost <= set(shown.before.split("\n") if shown.strategy != "append" else ())

    @rule()
    def saved_and_loaded(self):
        self.blocks = Careless.from_dict(self.blocks.to_dict())

    @invariant()
    def limits_and_policies_hold(self):
        assert {label: block.edits for label, block in self.blocks.items()} == POLICIES
        assert all(len(b.value) <= b.limit == LIMIT for b in self.blocks.values())

    @invariant()
    def guarded_blocks_hold_what_the_user_allowed(self):
        assert {label: self.blocks[label].value for label in self.guarded} == self.guarded

    @invariant()
    def pending_proposals_are_as_shown_and_do_not_overlap(self):
        pending = self.blocks.proposals
        assert all(proposal == self.seen[proposal.id] for proposal in pending)
        targets = [p.target if p.label == "parts" else p.label for p in pending]
        assert len(targets) == len(set(targets))


TestBlocks = Blocks.TestCase
TestBlocks.settings = settings(
    max_examples=40, stateful_step_count=30, deadline=None, derandomize=True
)
