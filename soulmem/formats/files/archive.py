"""`Archive`: reads members of a zip into memory, within limits. Nothing is written to disk."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from soulmem.core.errors import UsageError
from soulmem.formats.files.file import MAX_BYTES, MEGABYTE, File, check_size

MAX_UNPACKED = 2048 * MEGABYTE

_MOST_FILES = 10_000
_MOST_TIMES_LARGER = 200  # JSON unpacks to about ten times its size.
_CONVERSATIONS = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json", re.IGNORECASE)
_JSON = re.compile(r"(?:.*/)?[^./][^/]*\.(?:jsonl?|af)", re.IGNORECASE)


class Archive:
    """An open zip file. Other data may come before it, as a JPEG does in some CHARX files."""

    def __init__(self, file: File) -> None:
        self._name, self._size = file.name, file.stream.seek(0, os.SEEK_END)
        with self._reading():
            self._zip = zipfile.ZipFile(file.stream)
        self._members = {member.filename: member for member in self._zip.infolist()}

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def exports(self) -> list[str]:
        """Return the names under which ChatGPT and Claude put their chats, if it has any."""
        return self._named(_CONVERSATIONS)

    def json_files(self) -> list[str]:
        """Return the names of the members that may be JSON."""
        return self._named(_JSON)

    def read(self, name: str, limit: int = MAX_BYTES) -> bytes:
        """Unpack a member. One that is over the limit is refused before any of it is unpacked."""
        member, label = self._members[name], self.label(name)
        check_size(f"{label}, once unpacked,", member.file_size, limit)
        _check_ratio(label, member.file_size, min(member.compress_size, self._size))
        # Only these two methods can be stopped at the size that the member declares.
        is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if member.flag_bits & 1 or not is_plain:
            raise UsageError(f"{label} has a password or an unusual compression. Unpack it first.")
        with self._reading(), self._zip.open(member) as stream:
            return stream.read(member.file_size)

    def label(self, name: str) -> str:
        """Return what errors call a member."""
        return f"{self._name} ({name:.80})"

    def _named(self, pattern: re.Pattern[str]) -> list[str]:
        names = sorted(name for name in self._members if pattern.fullmatch(name[-500:]))
        if len(names) > _MOST_FILES:
            raise UsageError(f"{self._name} is over the limit of {_MOST_FILES:,} JSON files.")
        members = [self._members[name] for name in names]
        size = sum(member.file_size for member in members)
        check_size(f"{self._name}, once unpacked,", size, MAX_UNPACKED)
        _check_ratio(self._name, size, min(sum(m.compress_size for m in members), self._size))
        return names

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError):
            raise UsageError(
                f"{self._name} is not a text file, and as a zip it is damaged or cut short. "
                "Download it again."
            ) from None


def _check_ratio(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(_MOST_TIMES_LARGER * packed, 16 * MEGABYTE):
        raise UsageError(
            f"{name} unpacks to over the limit of {_MOST_TIMES_LARGER} times its size. "
            "If you trust it, unpack it yourself."
        )


def is_zip(file: File) -> bool:
    """Return True if a file starts or ends as a zip does."""
    try:
        return file.start(4) == b"PK\3\4" or zipfile.is_zipfile(file.stream)
    except zipfile.BadZipFile:
        return True
