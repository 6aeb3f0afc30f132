"""Writes a request in the Messages format."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import to_json

from soulmem.core.content import AudioPart, ImagePart
from soulmem.core.memory import Memory, Role
from soulmem.models.anthropic.blocks import CallIds, content_blocks, output_schema
from soulmem.models.anthropic.replies import MessagesReply
from soulmem.models.transport.cache_marks import marked_records
from soulmem.models.transport.order import Message, alternating, as_message
from soulmem.models.transport.wire_request import Json, WireRequest, sendable_arguments

_MAX_TOKENS = 8192  # The API requires a limit, and counts thinking towards it.


class MessagesRequest(WireRequest):
    """A request to `/v1/messages`.

    A thinking block's signature covers all that came before it. So a reply keeps a digest of its
    request, and its thinking is sent back only while what comes before it has that digest.
    """

    path = "/v1/messages"
    forms = ("json_schema", "prompt")
    calls_need_tools = True
    llama_server_ignores_schemas = True

    @property
    def shows_schemas(self) -> bool:
        return self.profile.hosted

    def reply_builder(self) -> MessagesReply:
        return MessagesReply(self.origin, self._digest.hexdigest()[:16])

    def write_fields(self) -> Json:
        options = self.request.options
        budget = (options.extra.get("thinking") or {}).get("budget_tokens", 0)
        fields: Json = {
            "model": self.model,
            "max_tokens": options.max_tokens or _MAX_TOKENS + budget,
        }
        if self.request.tools:
            fields["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in self.request.tools
            ]
        if self.stream:
            fields["stream"] = True
        if self.schema and self.form == "json_schema":
            if (schema := output_schema(self.schema)) is None:
                self.form = "prompt"
            else:
                fields["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        self._digest = hashlib.sha256(to_json(fields.get("tools")))
        return fields | self._conversation(_without_blanks(self.records))

    def _conversation(self, records: Sequence[Memory]) -> Json:
        wanted = (
            "no_cache_marks" not in self.quirks
            and "cache_control" not in self.request.options.extra
        )
        marked = marked_records(records, tools=bool(self.request.tools)) if wanted else set()
        system: list[Json] = []
        messages: list[Json] = []
        ids, last_role, assistant, has_tools = (
            CallIds(),
            "",
            Role.ASSISTANT,
            bool(self.request.tools),
        )
        for item in alternating(records):
            role = "assistant" if item.role is assistant else "user"
            # Most of a long history is plain text, which needs no blocks.
            if (
                type(item) is Memory
                and role != last_role
                and item.id not in marked
                and _is_plain(item)
            ):
                content: Any = item.content
            else:
                content = self._marked_blocks(as_message(item), ids, marked)
                if item.role is Role.SYSTEM:
                    system, role = content, "system"
            if has_tools:  # Only the thinking of a reply with calls is ever sent back.
                self._add_to_digest(content)
            if role == last_role:  # Results, and any text after them.
                messages[-1]["content"] += content
            elif role != "system":
                messages.append({"role": role, "content": content})
            last_role = role
        return {"messages": messages} | ({"system": system} if system else {})

    def _add_to_digest(self, content: str | list[Json]) -> None:
        """Digest what the model reads. Cache marks move, and text may or may not be in a block."""
        for block in [{"text": content}] if isinstance(content, str) else content:
            self._digest.update(to_json(block.get("text") or block | {"cache_control": None}))

    def _marked_blocks(self, message: Message, ids: CallIds, marked: set[str]) -> list[Json]:
        blocks, ends = self._blocks(message, ids)
        for record, end in ends:
            if record.id in marked and end and "thinking" not in blocks[end - 1]["type"]:
                blocks[end - 1] = blocks[end - 1] | {"cache_control": {"type": "ephemeral"}}
        return blocks

    def _blocks(
        self, message: Message, ids: CallIds
    ) -> tuple[list[Json], list[tuple[Memory, int]]]:
        """Return a message's blocks, and where among them each of its records ends."""
        record = message.main
        if message.role is Role.ASSISTANT:
            blocks = self._reply_blocks(message, ids)
            return blocks, [(record, len(blocks))]
        if message.role is Role.TOOL:
            result: Json = {
                "type": "tool_result",
                "tool_use_id": ids.of_result(record.tool_call_id),
            }
            result |= {"content": content} if (content := content_blocks(record)) else {}
            result |= {"is_error": True} if record.metadata.get("error") else {}
            return [result], [(record, 1)]
        blocks, ends = [], []
        for record in message.records:
            blocks += content_blocks(record)
            ends.append((record, len(blocks)))
        return blocks, ends

    def _reply_blocks(self, message: Message, ids: CallIds) -> list[Json]:
        text = [{"type": "text", "text": message.text}] if message.text.strip() else []
        calls: list[Json] = [
            {
                "type": "tool_use",
                "id": ids.of_call(c.id),
                "name": c.name,
                "input": sendable_arguments(c),
            }
            for c in message.main.tool_calls
        ]
        data = self.own_data(message.main)
        outline = data.get("blocks", ())
        # Models up to 4.5 do not bind their thinking to what came before, and insist on having it.
        intact = (
            data.get("digest") == self._digest.hexdigest()[:16] or "needs_thinking" in self.quirks
        )
        if not intact or outline.count("tool_use") != len(calls):
            return text + calls
        blocks: list[Json] = []
        for entry in outline:
            if isinstance(entry, Mapping):
                blocks.append(dict(entry))
            else:
                blocks += [*text, calls.pop(0)] if entry == "tool_use" else text
                text = []
        return blocks + text


def _is_plain(record: Memory) -> bool:
    """Return True for a record that is only text, as most of a long history is."""
    return type(record.content) is str and not (
        record.name or record.tool_calls or record.tool_call_id
    )


def _without_blanks(records: Sequence[Memory]) -> list[Memory]:
    """The API refuses a text block that holds only white space."""
    return [
        r for r in records if (type(r.content) is str and r.content.strip()) or _says_something(r)
    ]


def _says_something(record: Memory) -> bool:
    if record.tool_calls or record.role is Role.TOOL or record.text.strip():
        return True
    has_media = any(isinstance(part, ImagePart | AudioPart) for part in record.content)
    return has_media and record.role is not Role.ASSISTANT
