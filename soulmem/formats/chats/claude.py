"""Reads a conversation of Claude's conversations.json."""

from soulmem.formats.chats.chat import ROLES, Chat, Line, branch, text_of
from soulmem.formats.files.fields import Fields

_PARENT = "parent_message_uuid"
_PLACEHOLDER = "```\nThis block is not supported on your current device yet.\n```"


def read_claude(chat: Fields) -> Chat:
    """Return what was said, without thoughts, tool calls or attachments."""
    messages = chat.objects("chat_messages")
    nodes = {message.text("uuid"): message for message in messages if message.text("uuid")}
    if any(message.text(_PARENT) in nodes for message in messages):  # It holds every branch.
        leaf = chat.text("current_leaf_message_uuid")
        messages = branch(nodes, leaf if leaf in nodes else list(nodes)[-1], _PARENT)
    lines = [
        Line(role, _speech(message), message.get("created_at"))
        for message in messages
        if (role := ROLES.get(message.text("sender").lower()))
    ]
    return Chat("Claude", lines, chat.text("uuid"), chat.text("name"), chat.get("created_at"))


def _speech(message: Fields) -> str:
    if text := text_of(message):
        return text
    # The message's own text repeats its thoughts, and has a placeholder for each tool call.
    text = message.text("text").replace(_PLACEHOLDER, "")
    for part in message.objects("content"):
        text = text.replace(part.text("thinking"), "")
    return text.strip()
