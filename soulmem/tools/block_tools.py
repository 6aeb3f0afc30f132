"""The tools that come with a core memory: its `@memory_tool` methods, and `edit_memory_block`."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

from soulmem.core.block import Block
from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import Retry, TruncatedError
from soulmem.core.frozen import thaw
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Options
from soulmem.core.proposal import Strategy
from soulmem.core.spec import StepSpec
from soulmem.core.step.cognitive_step import create_cognitive_step
from soulmem.core.support.fields import field_name, new_lines, read_field
from soulmem.core.working_memory import WorkingMemory
from soulmem.text import indent_nicely
from soulmem.tools.bound import BoundTool, OwnTools, bind_tool, call, split
from soulmem.tools.signature import signature_of
from soulmem.tools.tool import Tool, spec_of

_OPTIONS = [field.name for field in fields(Options)]
_WRITERS = (CoreMemory.core_memory_append, CoreMemory.core_memory_replace)


def block_tools(blocks: CoreMemory, options: Options) -> Iterator[BoundTool]:
    """Yield the tools for these blocks. `options` are for the model call that merges a proposal."""
    classes = reversed(type(blocks).__mro__)
    marked = (n for c in classes for n, v in vars(c).items() if hasattr(v, "is_memory_tool"))
    for name in dict.fromkeys(marked):
        method = getattr(type(blocks), name)
        if method in _WRITERS:
            if blocks:
                yield _for_blocks(_method_tool(blocks, name), "label", blocks, "direct")
        elif method is not None:
            yield _method_tool(blocks, name)
    if any(block.edits == "approval" for block in blocks.values()):
        tool = bind_tool(Tool(_Proposer(options).edit_memory_block))
        yield _for_blocks(tool, "block", blocks, "approval")


def _method_tool(blocks: CoreMemory, name: str) -> BoundTool:
    async def run(memory: WorkingMemory, /, *args: Any, **kwargs: Any) -> tuple[Any, object]:
        returned = await call(getattr(memory.blocks, name), *args, **kwargs)
        edited, result = split(returned, memory.blocks, CoreMemory)
        return memory.with_blocks(edited), result

    signature = signature_of(getattr(blocks, name), name)
    return BoundTool(spec_of(name, signature), signature, run, mind_only=True)


def _for_blocks(tool: BoundTool, parameter: str, blocks: CoreMemory, edits: str) -> BoundTool:
    """Add the allowed labels to a tool's schema, so that constrained decoding keeps to them."""
    labels = [label for label, block in blocks.items() if block.edits == edits]
    schema = thaw(tool.spec.parameters)
    schema["properties"][parameter] = {"type": "string", "enum": labels}
    return replace(tool, spec=replace(tool.spec, parameters=schema), offered=bool(labels))


class _Proposer(OwnTools):
    def __init__(self, options: Options) -> None:
        self._options = options

    async def edit_memory_block(
        self,
        memory: WorkingMemory,
        block: str,
        field: str,
        content: str,
        strategy: Strategy = "append",
        reasoning: str = "",
    ) -> tuple[WorkingMemory, str]:
        """Propose a change to a memory block. Nothing changes until the user approves it.

        Args:
            block: The block's label.
            field: A "## heading" section of the block, or "" for all of it.
            content: The text to add, or to put there.
            strategy: "append" adds a line, "replace" overwrites, "llm_diff" merges with the old.
            reasoning: Why, for the user to read.
        """
        if strategy == "llm_diff":
            memory, content = await self._merge(memory, memory.blocks[block], field, content)
        elif strategy == "append" and content.strip():
            current = read_field(memory.blocks[block].value, field_name(field))
            if not (content := new_lines(current, content)):
                return memory, "The block already says that, so nothing was proposed."
        blocks, proposal = memory.blocks.propose(
            block, content, field=field, strategy=strategy, reasoning=reasoning
        )
        answer = f"Proposal {proposal.id} for {proposal.target} awaits the user's approval."
        if gone := [old.id for old in memory.blocks.proposals if old not in blocks.proposals]:
            answer += f" It supersedes {', '.join(gone)}."
        return memory.with_blocks(blocks), answer

    async def _merge(
        self, memory: WorkingMemory, block: Block, field: str, content: str
    ) -> tuple[WorkingMemory, str]:
        current = read_field(block.value, field_name(field))
        if block.edits == "never" or not current.strip():
            return memory, content
        step = _merging.with_options(**{name: getattr(self._options, name) for name in _OPTIONS})
        room = block.limit - len(block.value) + len(current)
        alone = memory.replace(()).with_blocks(None)
        alone, merged = await step(alone, current, content, room)
        if alone[-1].incomplete:
            raise TruncatedError("The merged text was cut short. Use another strategy.")
        return memory.with_usage(alone.usage), merged


def _merge_spec(current: str, new: str, room: int) -> StepSpec[str]:
    def check(memory: WorkingMemory, text: str) -> tuple[Memory, str]:
        if not 0 < len(text.strip()) <= room:
            raise Retry(f"It has {len(text.strip())} characters, and must have 1 to {room}.")
        if not any(map(str.isalnum, text)):
            raise Retry("It has no words. Write the notes out in full.")
        return Memory(Role.ASSISTANT, text), text.strip()

    command = indent_nicely(
        """
        Current notes:
        {current}

        New information:
        {new}

        Rewrite the notes to include the new information. Keep every fact that it does not
        contradict. Keep their language. Use at most {room} characters. Reply with the notes alone.
        """,
        current=current,
        new=new,
        room=room,
    )
    return StepSpec(Memory(Role.USER, command), post_process=check)


_merging = create_cognitive_step(_merge_spec, name="llm_diff")
