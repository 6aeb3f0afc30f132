"""Describes a request as JSON data that holds what the program chose.

The commands and schemas of standard steps, our tools, the default template and the JSON-calls
guide are left out. A message that mixes our wording with the program's text names, under
"match", the rule of `matching.py` that compares it.
"""

import hashlib
import inspect
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict
from datetime import date
from typing import Any

from soulmem.core.chat_memory import TaskMemory
from soulmem.core.core_memory import CoreMemory
from soulmem.core.frozen import thaw
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Request
from soulmem.core.origin import CORRECTION, GUIDANCE, Origin, Wording, is_standard
from soulmem.core.setting import current_setting
from soulmem.core.step.cognitive_step import CognitiveStep
from soulmem.core.step.prompt import build_messages
from soulmem.core.support.schema import schema_of
from soulmem.core.working_memory import WorkingMemory
from soulmem.models.transport.secrets import secret_headers
from soulmem.steps import choices
from soulmem.tools.monologue import THOUGHT
from soulmem.tools.tool import Tool

Json = dict[str, Any]

# A call in the history has only its name to show whose tool it was. Never remove a name.
OUR_TOOLS = {
    *("core_memory_append", "core_memory_replace", "edit_memory_block"),
    *("task_queue_push", "task_queue_pop", "archival_memory_insert", "query_honcho"),
    *("search_memory", "search_recent_memory", "search_memory_by_tags", "recall_facts"),
    *("recall_conversation_history", "get_memory_statistics"),
}

# How to compare a record, by the step that made it. Any other record must be equal.
RULES = {
    **dict.fromkeys(["internal_monologue", "decision", "mental_query", "brainstorm"], "quotes"),
    **dict.fromkeys(["extract", "decision_on_call", "recall_relevant"], "quotes"),
    **dict.fromkeys(["summarize", "user_notes", "conversation_notes", "compact"], "position"),
    **dict.fromkeys(["external_dialog", "use_tools"], "speech"),
    CORRECTION: "position",
}

# Arguments that count in another form, or that only steer the step and reach no model.
_UNCOUNTED = {"memory", "schema", "known", "people", "zone", "max_tokens"}
_COUNTED_IN_USE_TOOLS = {"instructions", "first_tool", "monologue"}


def describe(request: Request) -> Json:
    """Return what must stay the same for a recorded reply to answer this request."""
    origin, options = origin_of(request), request.options
    messages, tools, schema = request.messages, request.tools, request.json_schema
    described: Json = {}
    if (arguments := origin.arguments) is not None:
        if request.step == "use_tools" and schema:  # The tools were rewritten as JSON calls.
            messages, tools = origin.messages, origin.tools
        messages = tuple(record for record in messages if record != origin.command)
        if request.step == "compact":  # It sends the conversation inside its command.
            messages = (*arguments["memory"], *messages)
        schema = schema_of(arguments["schema"]).json_schema if "schema" in arguments else None
        described = {"step": request.step, "soul": origin.memory.soul_name}
        described["arguments"] = _arguments(request.step, arguments)
    secret, ours = secret_headers(options.extra), our_tools(origin)
    described |= {
        **_blocks(origin.memory.blocks),
        "messages": list(_messages(messages, origin, ours)),
        "schema": schema,
        "tools": [describe_tool(asdict(t), origin) for t in tools if t.name not in ours] or None,
        "temperature": options.temperature,
        "max_tokens": options.max_tokens,
        "extra": {k: v for k, v in options.extra.items() if v not in secret} or None,
    }
    return dict(thaw(without_none(described)))


def origin_of(request: Request) -> Origin:
    """Return the request's origin, or an empty one if no step made the request."""
    return request.origin or Origin(None, WorkingMemory("Soul"), None, (), ())


def our_tools(origin: Origin) -> set[str]:
    """Return the tool names that are soulmem's. A program may take a name for its own tool."""
    given = (origin.arguments or {}).get("tools", ())
    if not isinstance(given, Mapping):
        given = {t.name if isinstance(t, Tool) else getattr(t, "__name__", ""): t for t in given}
    methods = {name: getattr(type(origin.memory.blocks), name, None) for name in OUR_TOOLS}
    ours = set(OUR_TOOLS)
    for name, tool in {**methods, **given}.items():
        function = tool.function if isinstance(tool, Tool) else tool
        function = function.__wrapped__ if isinstance(function, CognitiveStep) else function
        if inspect.isroutine(function):
            (ours.add if is_standard(function) else ours.discard)(name)
    return ours


def without_none(data: Json) -> Json:
    """Return the items that have a value."""
    return {name: value for name, value in data.items() if value is not None}


def _arguments(step: str, arguments: Mapping[str, Any]) -> Json:
    names = _COUNTED_IN_USE_TOOLS if step == "use_tools" else arguments.keys() - _UNCOUNTED
    found = {name: _argument(name, value) for name, value in arguments.items() if name in names}
    return {name: value for name, value in found.items() if value}


def _argument(name: str, value: Any) -> Any:
    if value is None or isinstance(value, Wording | date):
        return None
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, int | float):
        return value
    if name in ("messages", "evidence"):  # Events, whose ids and times differ from run to run.
        return [event.text for event in value]
    return list(map(choices.describe, value if isinstance(value, Iterable) else [value]))


def _blocks(blocks: CoreMemory) -> Json:
    if not blocks:
        return {}
    usual = {(block.label, block.description) for block in TaskMemory().values()}
    shown = [
        {"label": block.label, "value": block.value, "limit": block.limit, "edits": block.edits}
        | ({} if (block.label, block.description) in usual else {"description": block.description})
        for block in blocks.values()
    ]
    proposals = [
        {"for": each.target, "content": each.content, "status": each.status, "reason": each.reason}
        for each in (*blocks.proposals, *blocks.settled)
        if each.status in ("pending", "rejected")
    ]
    template = blocks.to_dict()["template"]
    return {"blocks": shown, "proposals": proposals or None, "template": template}


def _messages(sent: tuple[Memory, ...], origin: Origin, ours: Collection[str]) -> Iterator[Json]:
    memory = origin.memory
    compiled = memory.blocks.compile() if memory.blocks else ""
    held = {record.id: record for record in memory}
    # A model without native tools is sent calls and results as text, in our wording.
    calls = {r.id: r for r in build_messages(memory) if r.tool_calls or r.role is Role.TOOL}
    for record in sent:
        ignored = record.step == GUIDANCE
        if record.role is Role.SYSTEM:
            text = record.text.replace(compiled, "").replace(current_setting().time_note, "")
            if ignored or record.step in RULES:  # The program's text may have been joined to it.
                record = held.get(record.id, record)
                text = text.replace(record.text, "")
                yield from [] if ignored else [_message(record, ours)]
            if text.strip():
                yield without_none({"role": "system", "name": record.name, "content": text.strip()})
        elif not ignored:
            yield _message(calls.get(record.id, record), ours)


def _message(record: Memory, ours: Collection[str]) -> Json:
    rule = RULES.get(record.step or "")
    if record.role is Role.TOOL:
        failed = record.step == "use_tools" and record.metadata.get("error")
        is_ours = record.name in ours or record.metadata.get("waiting")
        rule = "position" if is_ours else "failure" if failed else None
    rule = rule or ("start" if record.incomplete else None)
    content = record.to_message()["content"]
    message = {
        "role": record.role.value,
        "name": record.name,
        "content": list(map(_part, content)) if isinstance(content, list) else content,
        "tool_calls": [call.to_dict()["function"] for call in record.tool_calls] or None,
        "step": rule and record.step,
        "match": rule,
    }
    return without_none(message)


def _part(part: Json) -> Json:
    # Images and sounds are large, and their addresses may be signed, so only a digest is kept.
    if part["type"] == "text":
        return part
    digest = hashlib.sha256(json.dumps(part, sort_keys=True).encode())
    return {"type": part["type"], "sha256": digest.hexdigest()}


def describe_tool(tool: Json, origin: Origin) -> Json:
    """Return a tool without our description of the thought that `monologue=True` asks for."""
    if not (origin.arguments or {}).get("monologue"):
        return tool
    schema = tool["parameters"]
    return tool | {"parameters": schema | {"properties": schema["properties"] | {THOUGHT: {}}}}
