"""Takes the card out of a PNG file, and recognizes pictures. No picture is ever decoded."""

import base64
import binascii
import re
import zlib
from collections.abc import Iterator

from soulmem.core.errors import UsageError
from soulmem.formats.files.file import MEGABYTE, File, check_size

MAX_CARD = 64 * MEGABYTE
MAX_PICTURE = 16 * MEGABYTE

_FIRST_CHUNK = 8  # The signature comes before it.
_MOST_CHUNKS = 100_000
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavif",
}


def media_type(data: bytes) -> str | None:
    """Return the type of the picture that starts with these bytes, or None if it is none."""
    return next((t for t, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def no_card(name: str) -> UsageError:
    """Return the error for a picture that is only a picture."""
    return UsageError(
        f"{name} is a picture with no character card in it. Sites and apps that recompress "
        "pictures lose the card, so download the original PNG, or the card as JSON."
    )


def split_png(file: File) -> tuple[bytes, bytes]:
    """Return a PNG's card as the bytes of its JSON, and the picture without any text chunks."""
    data = file.read(MAX_CARD)
    picture, texts = [data[:_FIRST_CHUNK]], dict[bytes, bytes]()
    try:
        for chunk in _chunks(file.name, data):
            if chunk[4:8] in _TEXT_CHUNKS:
                texts[chunk[8:90].partition(b"\0")[0].lower()] = chunk
            else:
                picture.append(chunk)
        if not (found := texts.get(b"ccv3") or texts.get(b"chara")):
            raise no_card(file.name)
        if zlib.crc32(found[4:-4]) != int.from_bytes(found[-4:]):
            raise _damaged(file.name)
        text = _text_of(found[4:8], found[8:-4].partition(b"\0")[2]).strip()
        check_size(f"The card in {file.name}", len(text), MAX_CARD)
        card = text if text.startswith(b"{") else base64.urlsafe_b64decode(text + b"==")
    except (zlib.error, binascii.Error):
        raise _damaged(file.name) from None
    return card, b"".join(picture)


def _chunks(name: str, data: bytes) -> Iterator[bytes]:
    """Yield each whole chunk: its length, its type, its content and its checksum."""
    start = _FIRST_CHUNK
    for _ in range(_MOST_CHUNKS):
        if (end := start + 12 + int.from_bytes(data[start : start + 4])) > len(data):
            raise _damaged(name)
        yield (chunk := data[start:end])
        if chunk[4:8] == b"IEND":
            return
        start = end
    raise UsageError(f"{name} is over the limit of {_MOST_CHUNKS:,} chunks in a PNG.")


def _damaged(name: str) -> UsageError:
    return UsageError(f"{name} is a PNG that is damaged or cut short. Download it again.")


def _text_of(type: bytes, data: bytes) -> bytes:
    """Return a text chunk's text, given what follows its keyword."""
    if type == b"tEXt":
        return data
    is_packed = type == b"zTXt" or data.startswith(b"\1")
    text = data[1:] if type == b"zTXt" else data[2:].split(b"\0", 2)[-1]
    return zlib.decompressobj().decompress(text, MAX_CARD + MEGABYTE) if is_packed else text
