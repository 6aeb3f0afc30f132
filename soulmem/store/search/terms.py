"""Splits text into words, and turns the words into the terms that the index stores.

A change to what this module returns needs a migration that indexes every soul again. That is why
a word's main term comes from Porter's stemmer, which never changes, and why stop words are removed
from queries and not from the index.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from soulmem.store.search import stemmers

OTHER_LANGUAGE = "~"
"""The prefix of a term that comes from the stemmer of a language other than English."""

_LONGEST = 48
_MOST_IN_OTHER_LANGUAGES = 2000  # Distinct words of one text. The rest get only their main term.

# Scripts that have no spaces, or that attach particles to words: Thai, Lao, Myanmar, Khmer,
# kana, Han and Hangul.
UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are marks, which \w leaves out.
EMOJI = "\u2600-\u27bf\u2b50\U0001f1e6-\U0001f3fa\U0001f400-\U0001faff"
LETTER = rf"(?:[^\W_{UNSPACED}]|[{_INDIC}])"
_TOKEN = re.compile(rf"([{UNSPACED}]+)|({LETTER}+(?:'{LETTER}+)*|[{EMOJI}])")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)*")
_CLITIC = re.compile(r"^(?:[cdjlmnst]|qu|[dn]ell|all)'(?=..)|'(?:s|m|d|re|ve|ll)$")

# Accents, Hebrew and Arabic vowel points, soft hyphens, joiners and variation selectors.
IGNORED = re.compile(
    "[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u200c\u200d\u2060\ufe00-\ufe0f]"
)
_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_SIGNS = str.maketrans({"’": "'", "ʼ": "'", "™": " ", "®": " "})

# Normalizing a run of combining marks takes quadratic time, so a space is put into long runs.
_LONG_RUN = re.compile(r"[\W\uff9e\uff9f]{32}")

# Common English words that are rare in other languages, unlike "a", "i", "is", "to" or "was".
_ENGLISH = frozenset(
    {"the", "and", "you", "your", "my", "that", "this", "with", "what", "it", "have", "about"}
    | {"how", "she", "they", "been", "from", "would", "i'm", "i've", "it's", "that's", "don't"}
)
_ENGLISH_SHARE = 0.04


def spellings(text: str) -> list[str]:
    """Return a text's words in lower case. An unspaced script gives its characters and pairs."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = _LONG_RUN.sub(r"\g<0> ", text.translate(_SIGNS))
    text = unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).casefold())
    found: list[str] = []
    for run, word in _TOKEN.findall(IGNORED.sub("", text).translate(_SIGNS)):
        found += [word] if word else [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return found


def without_accents(word: str) -> str:
    """Return one of `spellings` with plain letters in place of accented ones."""
    if word.isascii():
        return word
    bare = IGNORED.sub("", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare).translate(_LETTERS)


def words(text: str) -> list[str]:
    """Return a text's words without case or accents."""
    return list(map(without_accents, spellings(text)))


def stem(word: str) -> str:
    """Return a word's main term, which is its English stem without accents."""
    return _stem(word[:_LONGEST])


def terms(text: str) -> list[str]:
    """Return the main term of each word in a text."""
    return list(map(stem, spellings(text)))


def other_stems(word: str) -> frozenset[str]:
    """Return the terms for a word's stems in all other languages that use its script."""
    return _other_stems(word) if len(word) <= _LONGEST else frozenset()


def is_english(found: Sequence[str]) -> bool:
    """Return True if a text is clearly English, given its `spellings`."""
    return sum(map(_ENGLISH.__contains__, found)) > _ENGLISH_SHARE * len(found)


def term_counts(found: Sequence[str]) -> dict[str, int]:
    """Return how often a text holds each term, given its `spellings`.

    A message is too short to tell its language, so it is stemmed in every language that it may be
    in, unless it `is_english`. To save space, a stem that equals the main term is then left out.
    """
    english = is_english(found)
    counts: dict[str, int] = defaultdict(int)
    for place, (word, count) in enumerate(Counter(found).items()):
        counts[main := stem(word)] += count
        if place < _MOST_IN_OTHER_LANGUAGES and not (english and word.isascii()):
            for term in other_stems(word):
                if english or term[1:] != main:
                    counts[term] += count
    return counts


@lru_cache(maxsize=256)
def name_terms(name: str) -> frozenset[str]:
    """Return the terms by which a query can name a source. Initials count only on their own."""
    found = terms(name[:100])
    return frozenset([term for term in found if len(term) > 1] or found)


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    word = without_accents(word)
    if "'" in word:
        word = _CLITIC.sub("", word).replace("'", "")
    return stemmers.porter(word) if len(word) > 2 and word.isascii() else word


@lru_cache(maxsize=8192)
def _other_stems(word: str) -> frozenset[str]:
    if any(map(str.isdigit, word)):
        return frozenset()
    stems = map(without_accents, stemmers.in_every_language(_CLITIC.sub("", word)))
    return frozenset(OTHER_LANGUAGE + stem for stem in stems if len(stem) > 1)
