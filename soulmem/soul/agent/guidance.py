"""Teaches a small model, which writes its tool calls as text, when to make one.

Told only to save facts, such a model says that it has and makes no call. Shown an example call, it
makes one for every message. It does choose well whether to begin with a word such as "Saving:",
and the call then follows from the word. So the guidance asks for these labels, past calls are
shown with them, and they are removed from the speech. None of this is stored.
"""

import json

from soulmem.core.filters import Chain, TextFilter
from soulmem.core.memory import Memory, Role
from soulmem.core.origin import GUIDANCE
from soulmem.core.working_memory import WorkingMemory
from soulmem.steps.speech import speech_filter

_SAVING, _CHECKING = _LABELS = ("Saving:", "Checking:")
_SAVERS = ("core_memory_append", "core_memory_replace", "edit_memory_block")

_SAVE_RULE = (
    "You forget whatever is not in your memory blocks. So whenever the user mentions a fact about "
    "themselves (name, family, pets, home, work, health, likes, dislikes or plans), write "
    f'"{_SAVING}" and call a function to save it. '
)
_CHECK_RULE = (
    "Whenever the user asks for something that one of your functions can look up or do, write "
    f'"{_CHECKING}" and call that function. For anything else, just answer. Made-up examples:\n'
)


def guidance_for(memory: WorkingMemory) -> list[Memory]:
    """Return the system records that say when to call a tool. The blocks go between the two."""
    block = _block_for_facts(memory)

    def append(content: str) -> str:
        return _written("core_memory_append", label=block, content=content)

    correct = _written(
        "core_memory_replace", label=block, old_content="Keeps bees.", new_content="Keeps hens."
    )
    examples = {
        "I was out with my bees all day.": block and append("Keeps bees."),
        "Ha, nice one!": "Glad you liked it!",
        "I really don't like olives.": block and append("Dislikes olives."),
        "How far away is the moon?": "About 384,000 km.",
        "No, that's wrong, I keep hens now.": block and correct,
        "What animals do I keep?": block and "You keep hens.",
        "Which book did we discuss last year?": _written("search_memory", query="book"),
        "Okay, lol.": "What's on your mind?",
    }
    lines = [f"{message} → {reply}" for message, reply in examples.items() if reply]
    rules = "\n".join([(_SAVE_RULE if block else "") + _CHECK_RULE, *lines])
    texts = [f"You are {memory.soul_name}, talking with the user.", rules]
    return [Memory(Role.SYSTEM, text, step=GUIDANCE) for text in texts]


def with_guidance(memory: WorkingMemory, guidance: list[Memory]) -> WorkingMemory:
    """Put the guidance in the leading system text, and a label before each past call."""
    # A summary and recalled text change, so they stay after the guidance, which can be cached.
    changing = ("compact", "recall_relevant")
    ends = (n for n, r in enumerate(memory) if r.role is not Role.SYSTEM or r.step in changing)
    return memory.splice(next(ends, len(memory)), 0, *guidance).map(_labelled)


def without_guidance(memory: WorkingMemory) -> WorkingMemory:
    """Undo `with_guidance`."""
    records = (record for record in memory if record.step != GUIDANCE)
    return memory.replace(
        r.replace(content="") if r.tool_calls and r.text in _LABELS else r for r in records
    )


def guided_speech_filter(memory: WorkingMemory) -> TextFilter:
    """Return the usual filter for speech, with the label before a call dropped too."""
    return Chain(_DropFinalLabel(), speech_filter(memory))


def _block_for_facts(memory: WorkingMemory) -> str:
    """Return the label of a block that the model may write facts about the user in, or ""."""
    if not all(getattr(memory.blocks, tool) for tool in _SAVERS[:2]):
        return ""  # A subclass has switched these tools off.
    labels = [label for label, block in memory.blocks.items() if block.edits == "direct"]
    others = (label for label in labels if label not in ("persona", "tasks"))
    return next((label for label in ("human", "user") if label in labels), next(others, ""))


def _label(tool: str) -> str:
    return _SAVING if tool in _SAVERS else _CHECKING


def _written(tool: str, **arguments: str) -> str:
    call = json.dumps({"name": tool, "arguments": arguments}, ensure_ascii=False)
    return f"{_label(tool)} {call}"


def _labelled(record: Memory) -> Memory:
    if record.tool_calls and not record.content:
        return record.replace(content=_label(record.tool_calls[0].name))
    return record


class _DropFinalLabel:
    """Drops a label at the end of a reply's text, which is where a call was taken out."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, text: str) -> str:
        text = self._held + text
        end = len(text.rstrip())
        starts = range(max(end - max(map(len, _LABELS)), 0), end)
        may_be_label = (n for n in starts if any(x.startswith(text[n:end]) for x in _LABELS))
        start = next(may_be_label, len(text))
        self._held = text[start:]
        return text[:start]

    def flush(self) -> str:
        return "" if self._held.rstrip() in _LABELS else self._held
