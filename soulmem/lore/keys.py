"""Finds a lorebook's keys in text. A key may be a stranger's pattern, so its cost is bounded."""

import logging
import math
import re
import time
import unicodedata
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

_SECONDS_FOR_ONE = 0.05
_SECONDS_FOR_PATTERNS = 0.25
_SECONDS_FOR_ALL = 2.0
_LONGEST_PHRASE = 1000
_LARGEST_PATTERN = 20_000  # Characters, once its counted repeats are written out.

_PATTERN = re.compile(r"/(.+)/([dgimsuvy]*)", re.DOTALL)
_NOT_JAVASCRIPT = re.compile(r"(?<!\\)(?:\\\\)*\(\?(?![:=!<])")
_REPEAT = re.compile(r"(?<!\\[ux])\{(\d+)|\)\+")

# A letter of a script that puts spaces around its words. The ranges leave out Thai to Myanmar,
# Khmer, Japanese and Chinese, and also Korean, which joins particles to its nouns.
_LETTER = r"[^\W\u0e00-\u109f\u1780-\u17ff\u3000-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"

logger = logging.getLogger("soulmem")


def is_pattern(key: str) -> bool:
    """Return True for a key of the form `/pattern/flags`."""
    return _PATTERN.fullmatch(key) is not None


class TimeLimit:
    """The processor time that is left for choosing one turn's entries. Use it on one thread."""

    def __init__(self) -> None:
        self._seconds = _SECONDS_FOR_PATTERNS
        self._end = time.thread_time() + _SECONDS_FOR_ALL
        self._too_slow: set[str] = set()

    def is_over(self) -> bool:
        """Return True once all the time is used. The entries not yet looked at are left out."""
        if over := time.thread_time() > self._end:
            _warn("A lorebook takes too long to search, so some of its entries were left out.")
        return over

    def search(self, key: str, text: str) -> bool:
        """Return True if the pattern is found. One that is invalid or out of time is not."""
        if self._seconds <= 0 or key in self._too_slow:
            return False
        started = time.thread_time()
        try:
            pattern = _compiled(key)
            return bool(pattern and pattern.search(text, timeout=_SECONDS_FOR_ONE, concurrent=True))
        except (TimeoutError, MemoryError):
            self._too_slow.add(key)
            _report(key, "takes too long")
            return False
        finally:
            self._seconds -= time.thread_time() - started


class Searched:
    """A text in which keys are looked for."""

    def __init__(self, text: str, limit: TimeLimit) -> None:
        self._text, self._limit = unicodedata.normalize("NFC", text), limit

    @cached_property
    def _folded(self) -> str:
        return self._text.casefold()

    def has(self, key: str, *, case_sensitive: bool, whole_words: bool) -> bool:
        """Return True if the text holds the key. A pattern follows only its own flags."""
        if self._limit.is_over():
            return False
        key = unicodedata.normalize("NFC", key) if len(key) <= _LONGEST_PHRASE else key
        if is_pattern(key):
            return self._limit.search(key, self._text)
        key, text = (key, self._text) if case_sensitive else (key.casefold(), self._folded)
        if not 0 < len(key) <= _LONGEST_PHRASE or key not in text:
            return False
        return not whole_words or _as_word(key).search(text) is not None


@lru_cache(maxsize=1024)
def _as_word(key: str) -> re.Pattern[str]:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, key[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, key[-1]) else ""
    return re.compile(before + re.escape(key) + after)


@lru_cache(maxsize=4096)
def _compiled(key: str) -> "regex.Pattern[str] | None":
    import regex  # Unlike `re`, it can stop a search. Few lorebooks need it.

    source, _, letters = key[1:].rpartition("/")
    # Compiling has no timeout, and writes each counted repeat out.
    counts = (int(count[:9] or 1) + 1 for count in _REPEAT.findall(source))
    if len(source) > _LARGEST_PATTERN or len(source) * math.prod(counts) > _LARGEST_PATTERN:
        _report(key, "is too large")
        return None
    flags = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL}
    try:
        if not _NOT_JAVASCRIPT.search(source):
            return regex.compile(source, sum(flags.get(letter, 0) for letter in set(letters)))
    except (regex.error, RecursionError, OverflowError, ValueError):
        pass
    _report(key, "is not valid")
    return None


def _report(key: str, problem: str) -> None:
    _warn(f"The lorebook pattern {key!r:.60} {problem}, so it did not match.")


@lru_cache(maxsize=1024)
def _warn(message: str) -> None:
    """Log a warning the first time only, and not on every turn."""
    logger.warning("%s", message)
