"""A word is found by its other forms, in a log that mixes languages."""

import shutil
import sqlite3
from contextlib import closing

import pytest
import Stemmer

from soulmem.store import events, open_store
from soulmem.store.search import stemmers
from tests.promises.specimen import HERE
from tests.support.events import found, note

FINDS = {
    "Wir haben zwei alte Häuser gekauft": "Haus",
    "Mis perros están corriendo": "correr",
    "J'ai vu les chevaux de l'école": "cheval",
    "Ho parlato con le mie amiche": "amica",
    "Estávamos falando": "falar",
    "Wij lopen graag": "loop",
    "Flickorna läser": "flicka",
    "Asun isossa talossa": "talo",
    "A kertekben játszunk": "kert",
    "Dün kitapları okudum": "kitap",
    "Saya suka membaca": "baca",
    "Bawię się z kotami": "kota",
    "Я гуляю с собакой": "собаки",
    "Ми гуляли містом": "місто",
    "Μιλάω με τους ανθρώπους": "άνθρωπος",
    "ذهبت إلى المدرسة": "مدرسة",
    "लड़कियों ने गाना गाया": "लड़की",
    "The ponies were galloping": "pony",
}


async def test_inflected_words_are_found_in_both_directions(store, log):
    await note(log, *FINDS)
    reverse = store.event_log("reverse")
    await note(reverse, *FINDS.values())
    for text, word in FINDS.items():
        assert (await found(log, word))[:1] == [text], word
        assert word in await found(reverse, text, limit=3), text


async def test_the_exact_form_comes_before_another(log):
    await note(log, "ein Haus", "zwei Häuser")
    assert await found(log, "Haus") == ["ein Haus", "zwei Häuser"]
    assert await found(log, "Häuser") == ["zwei Häuser", "ein Haus"]


async def test_english_text_is_not_matched_by_the_stems_of_other_languages(log):
    await note(log, "This is the car that I bought")
    assert await found(log, "carat") == []


def test_every_language_of_the_stemmer_library_is_used():
    used = {name for names in stemmers._LANGUAGES.values() for name in names.split()}
    assert set(Stemmer.algorithms()) - used == {"english", "porter", "dutch_porter"}


@pytest.fixture
def released(tmp_path):
    """A store of format 1, in which one message has become German behind the index's back."""
    path = shutil.copy(HERE / "format-1" / "sqlite.db", tmp_path)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE events SET text = 'Zwei Häuser' WHERE text = 'B+ in geometry'")
    return path


async def test_an_older_store_is_indexed_again_even_if_that_is_interrupted(released, monkeypatch):
    index_again = events.index_again

    def fail_on_the_second(tx, soul):
        index_again(tx, soul)
        if soul.id == "twin":
            raise RuntimeError("killed")

    with monkeypatch.context() as patch:
        patch.setattr(events, "index_again", fail_on_the_second)
        with pytest.raises(RuntimeError, match="killed"):
            async with open_store(released):
                pass
    async with open_store(released) as store:
        for soul_id in ("sam", "twin"):
            log = store.event_log(soul_id)
            assert await found(log, "Haus") == ["Zwei Häuser"]
            assert await found(log, "geometry") == await found(log, "walruses") == []
            assert await log.count(tags="grades") == 1
            [message] = await log.search("Tromsø", types="conversation", limit=1)
            assert await log.count(drawn_from=[message.event.id]) >= 1
