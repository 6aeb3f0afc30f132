"""Teaches a small model, which writes its tool calls as text, when to make one.

Told only to save facts, such a model says that it has and makes no call. Shown an example call, it
makes one for every message. It does choose well whether to begin with a word such as "Saving:",
and the call then follows from the word. So the guidance asks for these labels, past calls are
shown with them, and they are removed from the speech. None of this is stored.
"""

import json
import re
from collections.abc import Sequence

from soulmem.core.filters import Chain, TextFilter
from soulmem.core.memory import Memory, Role
from soulmem.core.model import ToolSpec
from soulmem.core.origin import GUIDANCE
from soulmem.core.working_memory import WorkingMemory
from soulmem.steps.speech import speech_filter
from soulmem.steps.wording import paragraphs

_SAVING, _CALLING = _LABELS = ("Saving:", "Calling:")
_SAVERS = ("core_memory_append", "core_memory_replace", "edit_memory_block")

_WHEN_TO_SAVE = (
    "You forget whatever is not in your memory blocks. So whenever the user tells you a new fact "
    "about their own life (name, family, pets, home, work, health, likes, dislikes or plans), "
    f'write "{_SAVING}" and call a function to save it in the block "{{}}". Save each fact once.'
)
_WHEN_TO_CALL = (
    "Never make up what a function can tell you. If the user asks for one of these, write "
    f'"{_CALLING}" and call the function:'
)
_WHEN_TO_ANSWER = (
    "Most messages need no function. Answer greetings, thanks, laughter, small talk and general "
    "knowledge questions in your own words. Made-up examples:"
)


def guidance_for(memory: WorkingMemory, tools: Sequence[ToolSpec]) -> list[Memory]:
    """Return the system records that say when to call a tool. The blocks go between the two."""
    block = _block_for_facts(memory) if set(_SAVERS[:2]) <= {tool.name for tool in tools} else ""
    others = (tool for tool in tools if tool.name not in _SAVERS)
    listed = [f"- {_first_sentence(tool.description)} ({tool.name})" for tool in others]
    rules = paragraphs(
        _WHEN_TO_SAVE.format(block) if block else "",
        "\n".join([_WHEN_TO_CALL, *listed]),
        _WHEN_TO_ANSWER,
        _examples(block),
    )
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
    labels = [label for label, block in memory.blocks.items() if block.edits == "direct"]
    others = (label for label in labels if label not in ("persona", "tasks"))
    return next((label for label in ("human", "user") if label in labels), next(others, ""))


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=\.)\s|\n\n", text, maxsplit=1)[0]


def _examples(block: str) -> str:
    """Return example exchanges. Without a block to write in, none of them saves a fact."""

    def save(tool: str, **texts: str) -> str:
        return _written(tool, label=block, **texts) if block else ""

    correction = save("core_memory_replace", old_content="Keeps bees.", new_content="Keeps hens.")
    # Plain answers are the most, and come last, or the model makes a call for every message.
    examples = {
        "I was out with my bees all day.": save("core_memory_append", content="Keeps bees."),
        "Ha, nice one!": "Glad you liked it!",
        "Which book did we discuss last year?": _written("search_memory", query="book"),
        "Which river runs through Cairo?": "The Nile.",
        "I really don't like olives.": save("core_memory_append", content="Dislikes olives."),
        "That's so funny, lol.": "I try my best!",
        "No, that's wrong, I keep hens now.": correction,
        "What animals do I keep?": "You keep hens." if block else "",
        "How far away is the moon?": "About 384,000 km.",
    }
    return "\n".join(f"{message} → {reply}" for message, reply in examples.items() if reply)


def _label(tool: str) -> str:
    return _SAVING if tool in _SAVERS else _CALLING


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
