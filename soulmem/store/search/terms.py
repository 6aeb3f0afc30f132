"""Text as index terms.

Stores hold these terms, so a change to what `terms` returns needs a migration that indexes again.
That is why the stemmer is Porter's, which is frozen, and why stop words are left to the query.
"""

import re
import threading
import unicodedata
from functools import lru_cache

import snowballstemmer  # type: ignore[import-untyped]

_LONGEST = 48

# Scripts that are written without spaces, or glue particles on: Thai, Lao, Myanmar, Khmer, kana,
# Han and Hangul.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are marks, which \w leaves out.
_EMOJI = "\u2600-\u27bf\u2b50\U0001f1e6-\U0001f3fa\U0001f400-\U0001faff"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_INDIC}])"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|({_LETTER}+(?:'{_LETTER}+)*|[{_EMOJI}])")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)*")
_CLITIC = re.compile(r"^(?:[cdjlmnst]|qu|[dn]ell|all)'(?=..)|'(?:s|m|d|re|ve|ll)$")

# Accents, Hebrew and Arabic vowel points, soft hyphens, joiners and variation selectors.
_IGNORED = re.compile(
    "[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u200c\u200d\u2060\ufe00-\ufe0f]"
)
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | {"’": "'", "ʼ": "'", "™": " ", "®": " "}
)

_stemmer = snowballstemmer.stemmer("porter")
_stemming = threading.Lock()


def words(text: str) -> list[str]:
    """The words of a text, without case or accents. Unspaced scripts give characters and pairs."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = unicodedata.normalize("NFKD", text.translate(_PLAIN)).casefold()
    text = unicodedata.normalize("NFC", _IGNORED.sub("", text).translate(_PLAIN))
    found: list[str] = []
    for run, word in _TOKEN.findall(text):
        found += [word] if word else [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return found


def stem(word: str) -> str:
    """The term for one of `words`."""
    return _stem(word[:_LONGEST])


def terms(text: str) -> list[str]:
    """The term for each word of a text."""
    return [_stem(word[:_LONGEST]) for word in words(text)]


@lru_cache(maxsize=256)
def name_terms(name: str) -> frozenset[str]:
    """The terms by which a query can name a source. One character of several is too little."""
    found = terms(name[:100])
    return frozenset([term for term in found if len(term) > 1] or found)


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    if "'" in word:
        word = _CLITIC.sub("", word).replace("'", "")
    if len(word) < 3 or not word.isascii():
        return word
    with _stemming:
        return str(_stemmer.stemWord(word))
