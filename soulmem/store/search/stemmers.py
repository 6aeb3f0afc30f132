"""The Snowball stemmers, grouped by the script that their languages are written in."""

import threading
import unicodedata
from collections.abc import Callable
from functools import cache

import Stemmer  # type: ignore[import-not-found]

_LANGUAGES = {
    "LATIN": """
        basque catalan czech danish dutch esperanto estonian finnish french german hungarian
        indonesian irish italian lithuanian norwegian polish portuguese romanian serbian sesotho
        spanish swedish turkish
        """,
    "CYRILLIC": "russian serbian ukrainian",
    "GREEK": "greek",
    "ARMENIAN": "armenian",
    "HEBREW": "yiddish",
    "ARABIC": "arabic persian",
    "DEVANAGARI": "hindi nepali",
    "TAMIL": "tamil",
}

_lock = threading.Lock()  # A stemmer keeps state while it works.


def porter(word: str) -> str:
    """Return the English stem of a word in lower case."""
    with _lock:
        return _stemmer("porter")(word)


def in_every_language(word: str) -> set[str]:
    """Return a word's stem in each language of its script, apart from English."""
    script = unicodedata.name(word[0], "").partition(" ")[0] if word else ""
    with _lock:
        return {_stemmer(language)(word) for language in _LANGUAGES.get(script, "").split()}


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    if language == "ukrainian":  # PyStemmer, which is 70 times as fast, lacks this one.
        from snowballstemmer import ukrainian_stemmer  # type: ignore[import-untyped]

        stemmer = ukrainian_stemmer.UkrainianStemmer()
    else:
        stemmer = Stemmer.Stemmer(language, 0)  # No cache of its own: callers have one.
    stem: Callable[[str], str] = stemmer.stemWord
    return stem
