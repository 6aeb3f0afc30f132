"""Reads a conversation of an Open WebUI export."""

import re

from soulmem.core.memory import Role
from soulmem.formats.chats.chat import ROLES, Chat, Line, branch, by_key, newest_leaf, text_of
from soulmem.formats.files.fields import Fields

# Reasoning and tool results. One that is never closed was cut off, and runs to the end.
_NOT_SPEECH = re.compile(
    r"<details\b[^<>]{0,200}?\btype=.*?(?:</details>|\Z)|\A<think>.*?(?:</think>|\Z)", re.DOTALL
)


def read_open_webui(item: Fields) -> Chat:
    """Return the branch that the user last saw. The flat list of messages may be stale."""
    chat = item.object("chat") or item
    history = chat.object("history")
    nodes = by_key(history.object("messages"))
    if (leaf := history.text("currentId")) not in nodes:
        leaf = newest_leaf(nodes, "parentId", {id: n.get("timestamp") for id, n in nodes.items()})
    lines = []
    for message in branch(nodes, leaf, "parentId") or chat.objects("messages"):
        if role := ROLES.get(message.text("role").lower()):
            text = text_of(message)
            text = _NOT_SPEECH.sub("", text).strip() if role is Role.ASSISTANT else text
            lines.append(Line(role, text, message.get("timestamp")))
    start = item.get("created_at") or chat.get("timestamp")
    return Chat("Assistant", lines, item.text("id"), (item | chat).text("title"), start)
