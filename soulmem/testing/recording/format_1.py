"""Reads the requests of a format-1 recording, which holds them just as they were sent.

To find what the program chose, this module takes out the wording of the one release that wrote
that format. So its patterns are fixed: a change to a prompt needs no change here.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from soulmem.core.core_memory import CoreMemory
from soulmem.core.model import Request
from soulmem.core.origin import CORRECTION
from soulmem.testing.recording.describe import (
    Json,
    describe_tool,
    origin_of,
    our_tools,
    without_none,
)
from soulmem.testing.recording.matching import same_message, words
from soulmem.testing.recording.recalled import with_recall_of

# Each standard step's command. "…" is the rest of a line, and <name> an argument.
_NOTES = "You are <soul>, writing for yourself\\.(?:\n\nYour new notes replace…\n<notes>)?\n\n"
_COMMANDS = {
    "external_dialog": "You are <soul>, and it is your turn to speak…(?:\n\n<instructions>)?",
    "internal_monologue": "You are <soul>, thinking to yourself…(?:\n\n<instructions>)?",
    "instruction": "<text>",
    "decision": "You are <soul>, making a decision…\n\n<question>\n\nPick exactly one…<choices>",
    "mental_query": "You are <soul>\\. Judge this…\n\nStatement: <statement>\n\nIs it true or…",
    "brainstorm": "You are <soul>\\. Brainstorm (?:several|<count>) different…\n\n<description>",
    "extract": "Extract this from the conversation above…\n\n<instructions>",
    "summarize": "You are <soul>, writing for yourself…\n\nSummarize the…(?:\n\n<instructions>)?",
    "user_notes": _NOTES + "List what you know of the user…",
    "conversation_notes": _NOTES + "List what has been discussed…",
    "best_of": "Here are \\d+ drafts of what <soul> could do next…<drafts>\n\n"
    "Criterion: <criterion>\n\nGive the number…",
    "compact": "(?:Summary of…\n<summary>\n\n)?(?:The conversation(?: since then)?:\n<lines>\n\n)?"
    "Write one summary of all of the above for <soul> to remember…",
    "use_tools": "<instructions>(?:(?:\n\n)?Call the tool <first_tool> now\\.)?",
    "llm_diff": "Current notes:\n<current>\n\nNew information:\n<new>\n\nRewrite the notes…\n"
    "…at most <room> characters…",
    "draw_facts": "(?:Facts that you noted….*?\n\n)?Your conversation on…<messages>\n\nNote what…",
    "user_insight": "From your conversations…<evidence>\n\nA question about the user: <question>"
    "\n\nAnswer in a few…",
}
_RECALL = re.compile(r"Today is [\d-]+\. From your memory, in case it helps\.")
_GUIDE = re.compile(r"To answer the user, write JSON: .*", re.DOTALL)
_GUIDE_TOOL = re.compile(r"^- ([\w-]+): (.*?) Arguments: \{[^\n]*$", re.DOTALL | re.MULTILINE)
_DESCRIPTIONS = {
    "persona": "Who you are.",
    "human": "What you know about the person you talk with.",
    "tasks": "Do all of these before you reply.",
}
_BLOCKS = """{% for b in blocks %} <block label={{ b.label | quoted }}
characters="{{ b.value | length }}/{{ b.limit }}"
{% if b.edits != "direct" %} edits="{{ b.edits }}" {% endif %}
{% if b.description %} description={{ b.description | quoted }}{% endif %}> {{ b.value }} </block>
{% endfor %}"""
_PROPOSALS = {
    "pending": """{% for p in pending %} <proposal for={{ p.target | quoted }}
status="awaiting the user's approval"> {{ p.content }} </proposal> {% endfor %}""",
    "rejected": """{% for p in rejected %} <proposal for={{ p.target | quoted }}
status="rejected by the user" {% if p.reason %} reason={{ p.reason | quoted }}{% endif %}>
{{ p.content | truncate(200, true) }} </proposal> {% endfor %}""",
}


class Upgrader:
    """Rewrites format-1 requests in the present format, for comparison with one request.

    The old format does not say whose text a message is, so the present request guides the reading.
    Whatever does not fit it is left as it was recorded, and shows in the diff.
    """

    def __init__(self, request: Request, asked: Json, as_written: Callable[[Any], Any]) -> None:
        self._asked, self._origin = asked, origin_of(request)
        self._step: str | None = asked.get("step")
        blocks = as_written(_compiled(self._origin.memory.blocks, asked))
        self._blocks = re.compile(r"\s*".join(map(re.escape, re.findall(r"\w+|\S", blocks))))

    def __call__(self, recorded: Json) -> Json:
        new = recorded | {"messages": [dict(each) for each in recorded.get("messages", ())]}
        self._read_tools(new)
        self._read_system_text(new)
        if self._step != "compact":  # It sent no records of regions.
            new["messages"] = with_recall_of(self._asked["messages"], new["messages"], _is_recall)
        if self._step:
            self._read_command(new)
        pairs = zip(new["messages"], self._asked["messages"], strict=False)
        new["messages"][: len(self._asked["messages"])] = [_message(*pair) for pair in pairs]
        return without_none(new)

    def _read_tools(self, new: Json) -> None:
        tools = new.get("tools", [])
        first: Json = next(iter(new["messages"]), {})
        if self._step == "use_tools" and (guide := _GUIDE.search(text := _text(first))):
            first["content"], schema = text[: guide.start()], new.pop("schema", {})
            descriptions = dict(_GUIDE_TOOL.findall(guide[0]))
            forms = [form["properties"] for form in schema.get("anyOf", [schema]) if form]
            given = {f["tool"]["enum"][0]: f["arguments"] for f in forms if "tool" in f}
            tools = [self._json_tool(name, descriptions.get(name), given[name]) for name in given]
        ours = our_tools(self._origin)
        theirs = [describe_tool(tool, self._origin) for tool in tools if tool["name"] not in ours]
        new["tools"] = theirs or None

    def _json_tool(self, name: str, description: str | None, parameters: Json) -> Json:
        for tool in self._asked.get("tools", ()):
            now = tool["parameters"]
            # Nested models were written out in place, so only parameter names are compared.
            if tool["name"] == name and "$defs" in now:
                same = now["properties"].keys() == parameters["properties"].keys()
                parameters = now if same else parameters
        return {"name": name, "description": description, "parameters": parameters}

    def _read_system_text(self, new: Json) -> None:
        for message in (each for each in new["messages"] if each["role"] == "system"):
            text = _text(message)
            if "blocks" in self._asked and (found := self._blocks.search(text)):
                text = text[: found.start()] + text[found.end() :]
                new |= {key: self._asked.get(key) for key in ("blocks", "proposals", "template")}
            message["content"] = text.strip()
        new["messages"] = [m for m in new["messages"] if m["role"] != "system" or m["content"]]

    def _read_command(self, new: Json) -> None:
        asked, messages = self._asked, new["messages"]
        corrections = [each for each in asked["messages"] if each.get("step") == CORRECTION]
        place = len(messages) - len(corrections) - 1
        sent = place >= 0
        if sent and self._step == "use_tools":  # It has a command only if it was given one.
            sent = messages[place]["role"] == "system" and len(messages) > len(asked["messages"])
        pattern = _COMMANDS.get(self._step or "", "(?!)").replace("…", "[^\n]*")
        pattern = re.sub(r"<(\w+)>", r"(?P<\1>.*?)", pattern)
        found = re.fullmatch(pattern, _text(messages[place]) if sent else "", re.DOTALL)
        if not found:
            return
        if sent:
            del messages[place]
        arguments = {name: text.strip() for name, text in found.groupdict("").items()}
        new |= {"step": self._step, "soul": arguments.pop("soul", asked["soul"])}
        if self._step != "extract":
            new["schema"] = None
        if self._step == "compact":
            conversation = asked["messages"][: len(asked["messages"]) - len(corrections)]
            if _is_transcript(arguments["lines"], conversation, bool(arguments["summary"])):
                messages[:0], arguments = conversation, {}
        read = {name: self._argument(name, text) for name, text in arguments.items() if text}
        if self._step == "use_tools":  # These show in the tools, or only in the first command.
            read = {k: v for k, v in asked["arguments"].items() if k != "instructions"} | read
        new["arguments"] = read

    def _argument(self, name: str, text: str) -> Any:
        now = self._asked["arguments"].get(name)
        if name in ("messages", "evidence"):
            return [_last_quote(line) for line in text.split("\n")]
        if name == "question" and self._step == "user_insight":
            text = _last_quote(text)
        elif name == "choices":
            text = re.sub(r"(?m)^- (?:.*\n  In full: )?", "\0", text)
        elif name == "drafts":  # A fork with no value was shown as the records that it added.
            old = re.split(r"(?m)^Draft \d+:\n", text)[1:]
            empty = {place for place, draft in enumerate(now or ()) if draft == "None"}
            text = "".join(f"\0{'None' if n in empty else draft}" for n, draft in enumerate(old))
        written = "".join(f"\0{item}" for item in now) if isinstance(now, list) else str(now)
        if "".join(written.split()) == "".join(text.split()):
            return now
        return [item.strip() for item in text.split("\0")[1:]] or text


def _is_recall(message: Json) -> bool:
    return message["role"] == "system" and bool(_RECALL.match(_text(message)))


def _compiled(blocks: CoreMemory, asked: Json) -> str:
    """Return the blocks as the release would have written them, but for white space."""
    if not blocks:
        return ""
    data = blocks.to_dict()
    for block, described in zip(data["blocks"], asked["blocks"], strict=True):
        if "description" not in described:
            block["description"] = _DESCRIPTIONS.get(block["label"], "")
    own = data["template"]
    tail = "".join(part for name, part in _PROPOSALS.items() if name not in (own or ""))
    template = f"<core_memory>{_BLOCKS}{tail}</core_memory>" if own is None else own + tail
    return CoreMemory.from_dict(data | {"template": template}).compile()


def _message(old: Json, asked: Json) -> Json:
    """Return an old message in the form of `asked`, if it is of the same kind."""
    text = _text(old)
    if asked["role"] == "tool" and (result := re.fullmatch(r"(?s)Result of (\S+): (.*)", text)):
        old = {"role": "tool", "name": result[1], "content": (text := result[2])}
    elif "tool_calls" in asked and "tool_calls" not in old:
        said, *calls = re.split(r'(?m)\n?^\{"tool": "([\w-]+)", "arguments": (.*)\}$', text)
        made = [{"name": n, "arguments": a} for n, a in zip(calls[::3], calls[1::3], strict=False)]
        old = without_none(old | {"content": said or None, "tool_calls": made or None})
    if asked.get("match") == "failure":
        fits = text.startswith('{"error": ')
    elif asked.get("match") == "start":
        fits = old["role"] == asked["role"]
    elif asked.get("step") == CORRECTION and asked["role"] == "user":
        fits = text.startswith("That reply cannot be used")
    else:  # None of our other records spoke as the user.
        fits = "match" in asked and old["role"] != "user"
    return old | {key: asked[key] for key in ("step", "match") if key in asked} if fits else old


def _is_transcript(transcript: str, conversation: list[Json], continued: bool) -> bool:
    """Return True if the lines that `compact` sent are a run of the conversation's messages."""
    lines = re.split(r"\n(?!  )", transcript) if transcript else []
    # System records may be in a region, which is never summarized.
    lines = [line for line in lines if not line.startswith("system: ")]
    were_system = (None, "compact", "recall_relevant")
    talk = [m for m in conversation if m["role"] != "system" or m.get("step") not in were_system]
    starts = range(len(talk) - len(lines) + 1)[: None if continued else 1]
    return any(all(map(_is_line, lines, talk[start:])) for start in starts)


def _is_line(line: str, message: Json) -> bool:
    text = line.partition(": ")[2].replace("\n  ", "\n")
    start, clipped, _ = text.partition("\n[... omitted ...]\n")
    if "tool_calls" in message:
        return all(f"{call['name']}(" in text for call in message["tool_calls"]) or bool(clipped)
    if "match" in message:
        return same_message(message | {"content": text}, message) or bool(clipped)
    return _text(message).startswith(start) if clipped else words(text) == words(_text(message))


def _last_quote(line: str) -> str:
    quotes = re.findall(r'"(?:[^"\\]|\\.)*"', line)
    return str(json.loads(quotes[-1])) if quotes else line


def _text(message: Json) -> str:
    content = message.get("content", "")
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part["type"] == "text")
