"""Builds the files that other programs write."""

import base64
import io
import json
import struct
import zipfile
import zlib

NOON = 1_767_268_800  # 2026-01-01T12:00:00Z


def as_bytes(value):
    return value if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False).encode()


def file(value):
    return io.BytesIO(as_bytes(value))


def lines(*values):
    return b"\n".join(map(as_bytes, values))


def card(version=2, **fields):
    data = {
        "name": "Mira",
        "description": "{{char}} keeps the lighthouse.\r\nShe trusts <USER>.",
        "personality": "Dry",
        "scenario": "A storm is coming.",
        "first_mes": "Come in, {{user}}.",
        "alternate_greetings": ["Shut the door."],
        "mes_example": "<START>\n{{user}}: Cold?\n{{char}}: Always.",
        "creator_notes": "FOR PEOPLE",
        "tags": ["FOR PEOPLE"],
    } | fields
    if version == 1:
        return data
    return {"spec": f"chara_card_v{version}", "spec_version": f"{version}.0", "data": data}


BOOK = {"entries": [{"keys": ["wreck"], "content": "The Petrel sank in May.", "enabled": True}]}
WORLD_INFO = {
    "entries": {
        "0": {"key": ["reef"], "keysecondary": [], "content": "The reef hides a wreck."},
        "1": {"key": ["wreck"], "content": "The Petrel sank in May.", "comment": "FOR PEOPLE"},
    }
}


def chunk(type, content):
    return struct.pack(">I", len(content)) + type + content + zlib.crc32(type + content).to_bytes(4)


def png(*extra, **cards):
    """Return a grey picture of one pixel, with each card in a text chunk after the pixel."""
    texts = [name.encode() + b"\0" + base64.b64encode(as_bytes(c)) for name, c in cards.items()]
    chunks = [chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))]
    chunks += [chunk(b"IDAT", zlib.compress(b"\0\x80")), *extra]
    chunks += [chunk(b"tEXt", text) for text in texts]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks) + chunk(b"IEND", b"")


def zipped(members):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, value in members.items():
            archive.writestr(zipfile.ZipInfo(name), as_bytes(value), zipfile.ZIP_DEFLATED)
    return out.getvalue()


def charx(**fields):
    assets = [{"type": "icon", "name": "main", "uri": "embeded://assets/main.png"}]
    return zipped({"card.json": card(3, assets=assets, **fields), "assets/main.png": png()})


def _letta_message(role, text, said=None):
    call = {"function": {"name": "send_message", "arguments": json.dumps({"message": said})}}
    return {
        "role": role,
        "content": [{"type": "text", "text": text if type(text) is str else json.dumps(text)}],
        "tool_calls": [call] if said else None,
        "created_at": "2026-01-01T12:00:00",
    }


def letta(old=False, **fields):
    blocks = [
        {"id": "b1", "label": "persona", "value": "I am Pip, a ferry clerk.", "limit": 10},
        {"id": "b2", "label": "rules/fares", "value": "Dogs ride free.", "read_only": True},
    ]
    tools = [{"id": "t1", "name": "book_seat", "source_code": "def book_seat(): SECRET"}]
    agent = {
        "name": "pip",
        "system": "Speak in short sentences.",
        "llm_config": {"model_endpoint": "SECRET"},
        "tool_exec_environment_variables": {"KEY": "SECRET"},
        "messages": [
            _letta_message("system", "HIDDEN old prompt"),
            _letta_message("user", {"type": "login", "last_login": "HIDDEN"}),
            _letta_message("user", {"type": "user_message", "message": "I have a dog."}),
            _letta_message("assistant", "HIDDEN thought", said="Dogs are welcome."),
            _letta_message("tool", "HIDDEN result"),
        ],
    } | fields
    if old:
        return agent | {"core_memory": blocks, "tools": tools}
    helper = {"id": "a0", "name": "tidy", "agent_type": "sleeptime_agent", "block_ids": ["b0"]}
    return {
        "agents": [helper, agent | {"id": "a1", "block_ids": ["b1", "b2"], "tool_ids": ["t1"]}],
        "groups": [{"manager_config": {"manager_agent_id": "a1"}}],
        "blocks": [*blocks, {"id": "b0", "label": "persona", "value": "HIDDEN helper"}],
        "tools": tools,
    }


def tavern(*dates):
    first, second = dates or (NOON * 1000, "2026-01-01T12:01:00.000Z")
    reply = {"mes": "Dogs are welcome.", "swipes": ["HIDDEN", "Dogs are welcome."], "swipe_id": 1}
    return [
        {"user_name": "unused", "character_name": "unused", "chat_metadata": {}},
        {"name": "Sam", "is_user": True, "mes": "I have a dog.", "send_date": first},
        {"name": "System", "is_user": False, "is_system": True, "mes": "HIDDEN"},
        {"name": "Mira", "is_user": False, "send_date": second, "extra": {"reasoning": "HIDDEN"}}
        | reply,
    ]


def chatgpt(id="c1", start=NOON, said="I have a dog."):
    def node(parent, role, *parts, **more):
        content = {"content_type": "text", "parts": list(parts)}
        message = {"author": {"role": role}, "content": content, "create_time": start} | more
        return {"parent": parent, "message": message}

    hidden = {"is_visually_hidden_from_conversation": True}
    mapping = {
        "reply": node("result", "assistant", "Dogs are welcome.【3†source】"),
        "retried": node("ask", "assistant", "HIDDEN", create_time=start + 99),
        "root": {"parent": None, "message": None},
        "custom": node("root", "user", "HIDDEN", metadata=hidden),
        "ask": node("custom", "user", {"asset_pointer": "HIDDEN"}, said),
        "call": node("ask", "assistant", "HIDDEN", recipient="browser"),
        "result": node("call", "tool", "HIDDEN"),
    }
    return {"id": id, "title": "Dogs", "mapping": mapping, "current_node": "reply"}


def claude():
    time = {"created_at": "2026-01-01T12:00:00.000000Z"}
    parts = [{"type": "thinking", "thinking": "HIDDEN"}, {"type": "tool_result", "text": "HIDDEN"}]
    parts += [{"type": "text", "text": "Dogs are welcome."}]
    messages = [
        {"sender": "human", "text": "I have a dog.", "attachments": [{"text": "HIDDEN"}]} | time,
        {"sender": "assistant", "text": "", "content": parts} | time,
    ]
    blank = {"name": "", "chat_messages": [{"sender": "human", "text": "", "content": []}]}
    return [blank, {"uuid": "u1", "name": "Dogs", "chat_messages": messages}]


def open_webui(current="b"):
    reply = '<details type="reasoning" done="true">\nHIDDEN\n</details>\nDogs are welcome.'
    messages = {
        "a": {"parentId": None, "role": "user", "content": "I have a dog.", "timestamp": NOON},
        "b": {"parentId": "a", "role": "assistant", "content": reply, "timestamp": NOON + 9},
        "c": {"parentId": "a", "role": "assistant", "content": "HIDDEN", "timestamp": NOON + 5},
    }
    stale = [{"role": "user", "content": "HIDDEN"}]
    return {"history": {"messages": messages, "currentId": current}, "messages": stale}


ELIZA = {"name": "Eve", "bio": ["A bot"], "style": {}, "settings": {"secrets": {"KEY": "SECRET"}}}
SHAREGPT = {"id": "1", "conversations": [{"from": "human", "value": "SECRET"}]}
