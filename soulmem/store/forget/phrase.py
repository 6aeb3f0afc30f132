"""`Phrase`: text that is looked for as whole words, whatever its case, accents or punctuation."""

import re
import unicodedata
from bisect import bisect_right
from itertools import accumulate, pairwise

from soulmem.store.search.terms import EMOJI, IGNORED, LETTER, UNSPACED, without_accents

MARK = "[…]"
"""What stands in the place of words that were cut out of a text."""

_JAMO = "\u1100-\u11ff"  # The letters that a Hangul syllable is folded to.
_LETTER = rf"(?:(?![{_JAMO}]){LETTER})"
_WORD = re.compile(rf"{_LETTER}+|[{UNSPACED}{_JAMO}{EMOJI}]")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_REST_OF_A_CHARACTER = "[\u1160-\u11ff\u3099\u309a]"
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]|&lt;")


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        # One character at a time, because normalizing a run of accents takes quadratic time.
        plain = without_accents(unicodedata.normalize("NFKD", chr(code)).casefold())
        is_sign = unicodedata.category(chr(code)) == "So" and plain.isascii()  # Such as ™.
        self[code] = " " if is_sign else IGNORED.sub("", unicodedata.normalize("NFKD", plain))
        return self[code]


_FOLDED = _Folded()


def words(text: str) -> list[str]:
    """Return a text's words without case or accents. In an unspaced script each sign is one."""
    folded = _fold(_unescaped(text))
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


class Phrase:
    """The words of a text, in their order. Text with no words is looked for as it is."""

    def __init__(self, text: str) -> None:
        folded = _fold(text).strip()
        found = _WORD.findall(folded)
        self.has_words = bool(found)
        self._longest = max(found, key=len, default=folded)
        pattern = _pattern(found, folded) if found else re.escape(folded) or "(?!)"
        self._pattern = re.compile(pattern)

    def is_in(self, text: str) -> bool:
        """Return True if a text holds the phrase, even if it is written with JSON's escapes."""
        return self._is_in(text) or ((plain := _unescaped(text)) != text and self._is_in(plain))

    def cut_from(self, text: str) -> str:
        """Return a text with `MARK` in the place of the phrase."""
        if not self.is_in(text):
            return text
        ends = list(accumulate(len(_FOLDED[ord(char)]) for char in text))
        kept, done = [], 0
        for match in self._pattern.finditer(_fold(text)):
            kept.append(text[done : bisect_right(ends, match.start())])
            done = max(bisect_right(ends, match.end()), bisect_right(ends, match.end() - 1) + 1)
        rest = MARK.join([*kept, text[done:]])
        return MARK if self.is_in(rest) else rest

    def _is_in(self, text: str) -> bool:
        return self._longest in (folded := _fold(text)) and bool(self._pattern.search(folded))


def _pattern(found: list[str], folded: str) -> str:
    def is_spaced(word: str) -> bool:
        return bool(re.match(_LETTER, word))

    parts = [f"(?<!{_LETTER})" if is_spaced(found[0]) else "", re.escape(found[0])]
    for before, word in pairwise(found):
        # A number is the same number however its digits are grouped.
        apart = is_spaced(before) and is_spaced(word) and not (before[-1] + word[0]).isdigit()
        parts += [r"[\W_]+" if apart else r"[\W_]*", re.escape(word)]
    parts.append(re.escape(folded[len(folded.rstrip("+#")) :]))  # As in "C++".
    parts.append(f"(?!{_LETTER if is_spaced(found[-1]) else _REST_OF_A_CHARACTER})")
    return "".join(parts)


def _fold(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDED)


def _unescaped(text: str) -> str:
    if "\\" not in text and "&lt;" not in text:
        return text
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
