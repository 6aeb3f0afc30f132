"""Reads the messages of a Letta agent, leaving out its thoughts and its server's own messages."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from soulmem.core.memory import Role
from soulmem.formats.chats.chat import Chat, Line, text_of
from soulmem.formats.files.fields import Fields

_NOT_THE_USER = ("heartbeat", "login", "system_alert", "system_message")
_NO_ZONE = re.compile(r"[\d-]+[T ][\d:.]+")


def talking_agent(file: Fields) -> Fields:
    """Return the agent that talks to the user. The others usually tidy its memory."""
    if "agents" not in file.data:
        return file
    groups = file.objects("groups")
    managers = {group.object("manager_config").text("manager_agent_id") for group in groups} - {""}

    def rank(agent: Fields) -> tuple[bool, bool]:
        return agent.text("id") not in managers, "sleeptime" in agent.text("agent_type")

    return min(file.objects("agents"), key=rank, default=Fields({}))


def read_letta(file: Fields) -> Chat:
    """Return what the user and the agent said, including what has left the agent's context."""
    agent = talking_agent(file)
    messages = agent.objects("messages")
    # An agent that speaks through a tool has its private thoughts in `content`.
    in_content = agent.text("agent_type") == "letta_v1_agent" or not any(map(_sent, messages))
    lines = [line for message in messages for line in _lines(message, in_content)]
    return Chat(agent.text("name") or "Agent", lines)


def _lines(message: Fields, in_content: bool) -> Iterator[Line]:
    time = message.get("created_at")
    time = f"{time}Z" if isinstance(time, str) and _NO_ZONE.fullmatch(time) else time
    role, text = message.text("role").lower(), text_of(message) or message.text("text")
    if role == "user":
        packed = _as_object(text)
        if packed.get("type") == "user_message":
            yield Line(Role.USER, text_of(packed, "message"), time, packed.text("name") or None)
        elif packed.get("type") not in _NOT_THE_USER:
            yield Line(Role.USER, text, time, message.text("name") or None)
    elif role == "assistant":
        for speech in _sent(message) or ([text] if in_content else []):
            yield Line(Role.ASSISTANT, speech, time)


def _sent(message: Fields) -> list[str]:
    """Return the text of each `send_message` call."""
    calls = [call.object("function") for call in message.objects("tool_calls")]
    sends = [call for call in calls if call.text("name") == "send_message"]
    return [_as_object(call.get("arguments")).text("message") for call in sends]


def _as_object(value: object) -> Fields:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(value, strict=False)
    return Fields(value if isinstance(value, dict) else {})
