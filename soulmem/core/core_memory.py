"""`CoreMemory`: the blocks that go into every request, and the proposals to change them."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn, Self, TypeVar, get_args

from soulmem.core.block import Block
from soulmem.core.errors import BlockError, ConflictError, UsageError
from soulmem.core.frozen import FrozenDict, clean_text, new_id, reading, set_fields
from soulmem.core.proposal import Proposal, Status, Strategy, supersedes
from soulmem.core.setting import current_setting
from soulmem.core.support.fields import append_line, field_name, new_lines, read_field
from soulmem.core.support.template import DEFAULT_TEMPLATE, ESCAPED_BRACKET, render

F = TypeVar("F", bound=Callable[..., Any])

_SETTLED_KEPT = 10


def memory_tool(method: F) -> F:
    """Offer a `CoreMemory` method to the model. It returns new blocks, or `(blocks, result)`."""
    method.__dict__["is_memory_tool"] = True
    return method


class _NoSuchBlock(BlockError, KeyError):
    __str__ = BlockError.__str__


class CoreMemory(Mapping[str, Block]):
    """A frozen mapping from label to block. Every edit returns a new one, or raises `BlockError`.

    A subclass keeps all its state in blocks, because copies do not call its `__init__`.
    """

    _blocks: Mapping[str, Block]
    _proposals: tuple[Proposal, ...]
    _template: str | None
    _compiled: str | None = None

    def __init__(self, *blocks: Block, template: str | None = None) -> None:
        set_fields(self, _blocks=_by_label(blocks), _proposals=(), _template=template)
        if template is not None:
            set_fields(self, _template=clean_text(template, "template"))
            self.compile()

    def __getitem__(self, label: str) -> Block:
        if label not in self._blocks:
            labels = ", ".join(f'"{known}"' for known in self) or "(there are none)"
            raise _NoSuchBlock(f'There is no block "{label}". Use one of: {labels}.')
        return self._blocks[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._blocks)

    def __len__(self) -> int:
        return len(self._blocks)

    @property
    def template(self) -> str:
        """The Jinja template that `compile` renders."""
        return DEFAULT_TEMPLATE if self._template is None else self._template

    def compile(self) -> str:
        """Return the blocks as the text that goes into a prompt."""
        if (text := self._compiled) is None:
            text = render(self.template, list(self.values()), self._proposals)
            set_fields(self, _compiled=text)
        return text

    def set(self, label: str, value: str) -> Self:
        """Give a block a new value. `Block.edits` restricts only the model, so it is ignored."""
        return self.with_block(self[label].with_value(value))

    def append(self, label: str, text: str) -> Self:
        """Add a line to a block."""
        return self.set(label, append_line(self[label].value, clean_text(text)))

    def replace(self, label: str, old: str, new: str) -> Self:
        """Replace `old` with `new` in a block. Raise `BlockError` unless it occurs once."""
        value, old = self[label].value, clean_text(old)
        if not old:
            raise BlockError(f'The text to replace in "{label}" is empty. Quote it, or append.')
        start = value.find(old)
        if start < 0:
            raise BlockError(f'{old!r:.200} is not in "{label}". Copy the text exactly, or append.')
        if value.find(old, start + 1) >= 0:
            raise BlockError(
                f'{old!r:.200} is in "{label}" more than once. Quote more of the text around it.'
            )
        return self.set(label, value.replace(old, clean_text(new)))

    def with_block(self, block: Block) -> Self:
        """Add a block, or replace the one that has the same label."""
        return self._copy({**self._blocks, **_by_label([block])}.values(), self._proposals)

    @property
    def proposals(self) -> tuple[Proposal, ...]:
        """The pending proposals, oldest first."""
        return tuple(p for p in self._proposals if p.status == "pending")

    @property
    def settled(self) -> tuple[Proposal, ...]:
        """The latest proposals that were approved, rejected or superseded."""
        return tuple(p for p in self._proposals if p.status != "pending")

    def propose(
        self,
        label: str,
        content: str,
        *,
        field: str = "",
        strategy: Strategy = "append",
        reasoning: str = "",
    ) -> tuple[Self, Proposal]:
        """Add a proposal without changing the block. For "llm_diff", pass the merged text."""
        block, field = self[label], field_name(clean_text(field, "field"))
        if block.edits == "never":
            raise BlockError(f'"{label}" is read-only and takes no proposals. Use another block.')
        if strategy not in get_args(Strategy):
            raise BlockError(
                f'Unknown strategy {strategy!r}. Use "append", "replace" or "llm_diff".'
            )
        proposal = Proposal(
            id=new_id(4),
            label=label,
            field=field,
            content=content,
            strategy=strategy,
            reasoning=reasoning,
            before=read_field(block.value, field),
            created=current_setting().stamp(""),
        )
        if strategy == "append" and not content.strip():
            raise BlockError(f'There is nothing to append to "{proposal.target}". Give the text.')
        block.with_value(proposal.apply(block.value))  # Fail now if it would not fit later.
        blocks = self
        for older in self.proposals:
            if supersedes(proposal, older, block):
                blocks = blocks._settle(older, "superseded")
        return blocks._copy(self.values(), (*blocks._proposals, proposal)), proposal

    def approve(self, id: str) -> Self:
        """Apply a pending proposal. Raise `ConflictError` if it is settled or stale."""
        proposal = self._pending(id)
        value = proposal.apply(self[proposal.label].value)
        return self.set(proposal.label, value)._settle(proposal, "approved")

    def reject(self, id: str, reason: str = "") -> Self:
        """Reject a pending proposal. The model sees the reason in its next request."""
        return self._settle(self._pending(id), "rejected", reason)

    def _pending(self, id: str) -> Proposal:
        if not isinstance(id, str):
            raise UsageError(f"Expected a proposal's id, not {type(id).__name__}. Pass its .id.")
        proposal = next((p for p in self._proposals if p.id == id), None)
        if proposal is not None and proposal.status == "pending":
            return proposal
        state = f"was already {proposal.status}" if proposal else "is unknown or long settled"
        pending = ", ".join(p.id for p in self.proposals) or "none"
        raise ConflictError(f"Proposal {id} {state}. Pending now: {pending}.")

    def _settle(self, proposal: Proposal, status: Status, reason: str = "") -> Self:
        settled = [*self.settled, dataclasses.replace(proposal, status=status, reason=reason)]
        # The limit is for each status, so that superseded proposals cannot push out a rejection.
        oldest = [p for p in settled if p.status == status][:-_SETTLED_KEPT]
        rest = [p for p in (*settled, *self.proposals) if p is not proposal and p not in oldest]
        return self._copy(self.values(), rest)

    @memory_tool
    def core_memory_append(self, label: str, content: str) -> Self:
        """Add a line to one of your memory blocks.

        Args:
            label: The block to add to.
            content: What to remember.
        """
        return self.append(label, new_lines(self[label].value, clean_text(content)))

    @memory_tool
    def core_memory_replace(self, label: str, old_content: str, new_content: str) -> Self:
        """Correct or remove text in one of your memory blocks.

        Args:
            label: The block to change.
            old_content: The text to replace, copied exactly. It must occur once.
            new_content: What to put there. Leave it empty to remove the text.
        """
        if old_content not in self[label].value:
            old_content = old_content.replace(ESCAPED_BRACKET, "<")
        return self.replace(label, old_content, new_content)

    def to_dict(self) -> dict[str, Any]:
        """Return the blocks, proposals and template as JSON data."""
        return {
            "blocks": [block.to_dict() for block in self.values()],
            "proposals": [proposal.to_dict() for proposal in self._proposals],
            "template": self._template,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Build an instance of this class from the result of `to_dict`."""
        blocks = object.__new__(cls)
        with reading("a core memory"):
            set_fields(blocks, _template=data["template"])
            proposals = map(Proposal.from_dict, data["proposals"])
            return blocks._copy(map(Block.from_dict, data["blocks"]), proposals)

    def _copy(self, blocks: Iterable[Block], proposals: Iterable[Proposal]) -> Self:
        new = object.__new__(type(self))
        set_fields(
            new, _blocks=_by_label(blocks), _proposals=tuple(proposals), _template=self._template
        )
        return new

    def _key(self) -> tuple[object, ...]:
        return tuple(self._blocks.values()), self._proposals, self._template

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, CoreMemory) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise dataclasses.FrozenInstanceError(
            f"{type(self).__name__} is frozen, so {name!r} cannot be set. Keep state in a block."
        )

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        values = ", ".join(f"{label}={block.value!r}" for label, block in self.items())
        return f"{type(self).__name__}({values})"


def _by_label(blocks: Iterable[Block]) -> Mapping[str, Block]:
    found: dict[str, Block] = {}
    for block in blocks:
        if not isinstance(block, Block):
            raise UsageError(f"Expected a Block(label, value), not {type(block).__name__}.")
        if block.label in found:
            raise UsageError(f'Two blocks have the label "{block.label}". Rename one.')
        found[block.label] = block
    return FrozenDict(found)
