"""Tells a file's format from its first JSON value."""

from enum import StrEnum
from typing import Any

from soulmem.store.transfer import export


class Kind(StrEnum):
    """A format. Its value is what messages call a file of it."""

    CARD = "a character card"
    LOREBOOK = "a lorebook"
    LETTA = "a Letta agent"
    TAVERN = "a SillyTavern chat"
    CHATGPT = "a ChatGPT export"
    CLAUDE = "a Claude export"
    OPEN_WEBUI = "an Open WebUI export"
    OPENAI = "a chat of OpenAI messages"
    SOUL = "an exported soul"
    ELIZA = "an elizaOS character"
    SHAREGPT = "ShareGPT training data"
    UNKNOWN = "in no format that soulmem knows"


CHARACTERS = (Kind.CARD, Kind.LETTA)
APP_CHATS = (Kind.TAVERN, Kind.CHATGPT, Kind.CLAUDE, Kind.OPEN_WEBUI, Kind.LETTA)

_ELIZA = {"messageExamples", "lore", "style", "postExamples", "plugins"}
_ONLY_IN_CARDS = {"first_mes", "mes_example", "char_persona", "char_greeting"}
_ALSO_IN_CARDS = {"name", "description", "personality", "scenario"}


def kind_of(value: Any) -> Kind:
    """Return the format that a file is in if this is its first item. The tests' order matters."""
    if not isinstance(value, dict):
        return Kind.UNKNOWN
    keys, spec = value.keys(), str(value.get("spec")).strip().lower()
    if spec.startswith(("chara_card_v", "lorebook_v")):
        return Kind.CARD if spec.startswith("chara") else Kind.LOREBOOK
    if {"role", "content"} <= keys and "mes" not in keys:  # A message may have any other field.
        return Kind.OPENAI
    if value.get("kind") == export.KIND:
        return Kind.SOUL
    has_secrets = "secrets" in _keys(value.get("settings")) or _keys(value.get("secrets"))
    others = keys if "messages" not in keys else set()  # A list of messages may have any beside it.
    tests = {
        Kind.LETTA: {"agents", "blocks"} <= keys or {"core_memory", "llm_config"} <= keys,
        Kind.ELIZA: ("bio" in others and (keys & _ELIZA or has_secrets))
        or {"name", "modelProvider"} <= others
        or {"name", "messageExamples"} <= others,
        Kind.CARD: (keys | _keys(value.get("data"))) & _ONLY_IN_CARDS
        or ({"name", "description"} < keys <= _ALSO_IN_CARDS),
        Kind.LOREBOOK: ("entries" in others and value["entries"] in ([], {}))
        or _keys(_first(value.get("entries"))) & {"key", "keys"},
        Kind.TAVERN: {"mes", "is_user"} <= keys or others & {"user_name", "chat_metadata"},
        Kind.CHATGPT: "mapping" in others,
        Kind.CLAUDE: "chat_messages" in keys,
        Kind.OPEN_WEBUI: "messages" in _keys(value.get("history"))
        or _keys(value.get("chat")) & {"history", "messages"},
        Kind.SHAREGPT: {"from", "value"} <= _keys(_first(value.get("conversations")))
        or ("conversations" in others and value["conversations"] == []),
        Kind.OPENAI: any(key.lower() in ("role", "messages") for key in keys),
    }
    return next((kind for kind, passed in tests.items() if passed), Kind.UNKNOWN)


def _keys(value: Any) -> set[str]:
    return set(value) if isinstance(value, dict) else set()


def _first(values: Any) -> Any:
    values = values.values() if isinstance(values, dict) else values or ()
    return None if isinstance(values, int | float) else next(iter(values), None)
