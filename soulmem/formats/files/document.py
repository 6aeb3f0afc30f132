"""`Document`: the JSON that a file holds, whether bare, in a PNG or in a zip."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from soulmem.core.errors import UsageError
from soulmem.formats.files.archive import Archive, is_zip
from soulmem.formats.files.fields import Fields
from soulmem.formats.files.file import MAX_BYTES, File, to_text
from soulmem.formats.files.json_file import Item, JsonFile
from soulmem.formats.files.kinds import APP_CHATS, CHARACTERS, Kind, kind_of
from soulmem.formats.files.pictures import MAX_CARD, MAX_PICTURE, media_type, no_card, split_png

_ADVICE = {
    Kind.ELIZA: "soulmem does not read that format, whose files can hold API keys. Copy its bio "
    "into a text file, and pass that to --persona.",
    Kind.SHAREGPT: "It holds many strangers' dialogues and is nobody's past, so it is not read.",
    Kind.LOREBOOK: 'Use soulmem chat --lore FILE, or Blueprint("Mira", lore=load_lorebook(FILE)).',
    Kind.CARD: "Use soulmem chat FILE, or load_character.",
    Kind.SOUL: "Use soulmem import FILE, or store.import_soul.",
    Kind.UNKNOWN: "soulmem reads character cards, lorebooks, Letta agents, OpenAI messages, and "
    "the chats of SillyTavern, ChatGPT, Claude and Open WebUI.",
}
_FOR_CHATS = "Use soulmem import FILE, or load_chats."
# What shows that broken JSON was a card or an agent, parts of which no model may see.
_KNOWN_KEY = re.compile(
    r"""["'](?:secrets|messageExamples|modelProvider|first_mes|char_persona|creator_notes"""
    r"""|spec_version|llm_config|block_ids|source_code)\\?["']\s*:|"chara_card_v"""
)


@dataclass(frozen=True, slots=True)
class Document:
    """JSON in a known or unknown format. Its `items` can be gone through once."""

    json: JsonFile
    kind: Kind
    first: Item
    items: Iterator[Item]
    picture: bytes | None = None

    def only(self) -> Item:
        """Return the item of a format that has just one to a file."""
        if others := list(islice(self.items, 1, 2)):
            what = "An export" if self.kind is Kind.SOUL else "A character or a lorebook"
            raise self.json.error(f"{what} must be alone in its file.", others[0].start)
        return self.first

    def refusal(self, wanted: str) -> UsageError:
        """Return the error for a file that is not what was wanted. It says what the file is."""
        advice = _ADVICE.get(self.kind, _FOR_CHATS)
        return UsageError(f"{self.json.name} is {self.kind}, not {wanted}. {advice}")


def documents(file: File) -> Iterator[Document]:
    """Yield a file's JSON, or raise `UsageError`. Only a zip of chats holds more than one."""
    picture_type = media_type(file.start())
    if picture_type == "image/png":
        yield _parse(file.name, *split_png(file))
    elif is_zip(file):
        yield from _in_archive(file.name, Archive(file))
    elif picture_type:
        raise no_card(file.name)
    else:
        yield _parse(file.name, file.read(MAX_BYTES))


def is_plain_text(file: File, limit: int) -> bool:
    """Return True unless a file is in one of the formats, even damaged, or is a picture or a zip.

    Of a file over `limit` bytes, only the start is looked at.
    """
    if media_type(file.start()) or is_zip(file):
        return False
    data = file.start(limit + 1)
    if len(data) > limit:
        return not re.match(rb'[^\w{"]*[{"]', data[:100])
    text = to_text(file.name, data)
    try:
        kind = _parse(file.name, data).kind
    except UsageError:
        return not _KNOWN_KEY.search(text)
    # A persona that is written as JSON may well have a "role".
    return kind is Kind.OPENAI or (kind is Kind.UNKNOWN and not _KNOWN_KEY.search(text))


def _parse(name: str, data: bytes, picture: bytes | None = None) -> Document:
    json = JsonFile(name, to_text(name, data))
    first = next(items := iter(json), None)
    if first and isinstance(first.value, str) and first.value.lstrip().startswith(("{", "[")):
        json = JsonFile(name, first.value)  # Letta's server encodes its files twice.
        first = next(items := iter(json), None)
    if first is None:
        return Document(json, Kind.UNKNOWN, Item(0, None), items)
    return Document(json, kind_of(first.value), first, chain([first], items), picture)


def _in_archive(name: str, archive: Archive) -> Iterator[Document]:
    if "card.json" in archive:
        card = _parse(archive.label("card.json"), archive.read("card.json", MAX_CARD))
        yield Document(card.json, card.kind, card.first, card.items, _icon(archive, card))
        return
    exports, found, other = archive.exports(), False, None
    for member in exports or archive.json_files():
        document = _parse(archive.label(member), archive.read(member))
        if exports or document.kind in APP_CHATS:
            found = True
            yield document
        elif document.kind is not Kind.UNKNOWN and (other is None or document.kind in CHARACTERS):
            other = document
    if not found and other is None:
        raise UsageError(
            f"{name} is a zip with no card.json, conversations.json or other chat in it. "
            "If it holds another zip, unpack that one first."
        )
    if not found and other:
        yield other


def _icon(archive: Archive, card: Document) -> bytes | None:
    """Return the main picture of a CHARX file. A card is good without one."""
    value: Any = card.first.value
    with suppress(UsageError):
        assets = Fields(value).object("data").objects("assets") if card.kind is Kind.CARD else []
        icons = [asset for asset in assets if asset.text("type") == "icon"]
        for icon in sorted(icons, key=lambda icon: icon.text("name") != "main"):
            scheme, _, member = icon.text("uri").partition("://")
            if scheme in ("embeded", "embedded") and member in archive:
                data = archive.read(member, MAX_PICTURE)
                return data if media_type(data) else None
    return None
