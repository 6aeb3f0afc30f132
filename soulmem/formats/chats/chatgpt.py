"""Reads a conversation of ChatGPT's conversations.json, which is a tree of edits and retries."""

import re

from soulmem.core.memory import Role
from soulmem.formats.chats.chat import ROLES, Chat, Line, branch, by_key, newest_leaf
from soulmem.formats.files.fields import Fields

# The page shows the first as a name, and the second as a link or a widget.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"\ue200]*", ?"([^"\ue200]*)"[^\ue200\ue201]*\ue201')
_CITATION = re.compile(" ?(?:【[^【】†]*†[^【】]*】|\ue200[^\ue200\ue201]*\ue201)|[\ue203-\ue206]")


def read_chatgpt(chat: Fields) -> Chat:
    """Return the branch that the user last saw, without tool calls, thoughts or hidden messages."""
    nodes = by_key(chat.object("mapping"))
    if (leaf := chat.text("current_node")) not in nodes:
        times = {id: node.object("message").get("create_time") for id, node in nodes.items()}
        leaf = newest_leaf(nodes, "parent", times)
    messages = (node.object("message") for node in branch(nodes, leaf, "parent"))
    lines = [line for message in messages if (line := _line(message))]
    id, start = chat.text("conversation_id", "id"), chat.get("create_time")
    return Chat("ChatGPT", lines, id, chat.text("title"), start)


def _line(message: Fields) -> Line | None:
    role = ROLES.get(message.object("author").text("role").lower())
    if (
        role is None
        or message.text("recipient").lower() not in ("all", "")
        or message.text("channel") == "analysis"
        or message.object("metadata").flag("is_visually_hidden_from_conversation")
    ):
        return None
    parts = message.object("content").get("parts")
    # A part that is an object is a picture or a sound. Only the transcript of a sound has text.
    texts = [p.get("text") if isinstance(p, dict) else p for p in _as_list(parts)]
    text = "\n".join(Fields({"parts": texts}).texts("parts"))
    if role is Role.ASSISTANT:
        text = _CITATION.sub("", _ENTITY.sub(r"\1", text)).strip()
    return Line(role, text, message.get("create_time"))


def _as_list(parts: object) -> list[object]:
    return parts if isinstance(parts, list) else [parts]
