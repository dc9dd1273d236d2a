"""The version of the keyword index follows the terms that texts are given."""

import asyncio
import hashlib
from datetime import UTC, datetime

import pytest

from custom_components.achai.search import cues, engine, passages, relevance, terms

# Add a line for each new version. Never change one, or stored passages become unfindable.
DIGESTS = {1: "1d3c11ffef08cad0", 2: "6a7e3c12ea549f9d"}

SAMPLES = (
    "F22 e-09 007 3.50 1,000 Ann's Ann’s don't CHILDREN Straße ＡＢ１２ café naïve under_score",
    "備用鑰匙在花盆下面, 3月9日 鍵はどこ 열쇠 어디 ключи κλειδιά מפתח กุญแจ 𠀀𠀁",
    "long" * 20,
)
SCRIPTS = (range(0x20, 0x500), range(0x3040, 0x3100), range(0x4E00, 0x9FA6), range(0xFF00, 0xFFA0))


def test_the_version_rises_when_terms_change():
    """If this fails, raise `TERMS_VERSION`, and add its digest to `DIGESTS`."""
    listed = [
        word for name in ("stop_words", "irregular") for word in terms.vocabulary().words(name)
    ]
    texts = [*SAMPLES, *sorted(listed), *(" ".join(map(chr, script)) for script in SCRIPTS)]
    found = [terms.search_terms(text) for text in texts]
    days = (datetime(2024, month, 9, 20, tzinfo=UTC) for month in range(1, 13))
    found += [terms.date_terms(day.timestamp()) for day in days]
    digest = hashlib.sha256(repr([found, terms.in_scope(1, "a")]).encode()).hexdigest()[:16]
    assert digest == DIGESTS.get(terms.TERMS_VERSION)


async def test_a_new_version_indexes_all_again_across_restarts(library, monkeypatch):
    await library.add(*(f"Note {n} on F22" for n in range(450)), label="Ann", source="s")
    queue = await library.sql("SELECT * FROM passage_queue")
    monkeypatch.setattr(terms, "TERMS_VERSION", 99)
    for module in (passages, cues, engine):
        monkeypatch.setattr(module, "search_terms", lambda text: text.lower().split())
    monkeypatch.setattr(relevance, "pieces", str.split)
    assert not await library.find("f22")
    await library.start()
    await library.start()  # It stops the first run, which is not finished.
    await asyncio.gather(*(t for t in asyncio.all_tasks() if "keyword index" in t.get_name()))
    assert len(await library.find("f22", limit=500)) == 450
    assert not await library.find("f")
    assert await library.sql("SELECT passages, length FROM scopes") == [(450, 450 * 4)]
    assert await library.sql("SELECT terms_version, reindexed FROM search_state") == [(99, None)]
    assert await library.sql("SELECT * FROM passage_queue") == queue


# Forms of one word are joined by "=". Those between spaces must stay apart.
FORMS = {
    "de": "Schlüssel=Schlüsseln=Schlüssels Haus=Häuser Katze=Katzen kaufen=gekauft=kaufte "
    "Auto=Autos Kind=Kinder=Kindern Termin=Termine Hund",
    "fr": "clé=clés armoire=l'armoire=armoires journal=journaux acheter=acheté=achetée chat chien "
    "voisin=voisines cadeau=cadeaux",
    "es": "llave=llaves luz=luces gato=gatos comprar=compré=comprado alergia=alergias perro "
    "habitación=habitaciones",
    "nl": "sleutel=sleutels raam=ramen kat=katten werken=gewerkt=werkt auto=auto's hond=honden "
    "brief=brieven huis=huizen",
    "it": "chiave=chiavi gatto=gatti armadio=l'armadio=armadi comprare=comprato=compra cane "
    "amica=amiche",
}


@pytest.fixture
def in_english_afterwards():
    yield
    terms.use_language("en")


@pytest.mark.usefixtures("in_english_afterwards")
@pytest.mark.parametrize("code", FORMS)
def test_the_forms_of_a_word_have_one_term(code):
    terms.use_language(code)
    found = [
        {tuple(terms.search_terms(form)) for form in word.split("=")}
        for word in FORMS[code].split()
    ]
    assert [each for each in found if len(each) != 1 or () in each] == []
    assert len(set().union(*found)) == len(found)


@pytest.mark.usefixtures("in_english_afterwards")
async def test_the_index_follows_the_homes_language(library):
    await library.add("Les journaux sont dans l'armoire", "The keys are here", "钥匙在花盆下")
    assert not await library.find("journal")
    assert await library.find("dans les")
    library.hass.config.language = "fr"
    await library.start()
    for query in ("le journal", "armoires", "key", "钥匙"):
        assert len(await library.find(query)) == 1, query
    assert not await library.find("dans les")
    library.hass.config.language = "en"
    await library.start()
    assert await library.find("dans les")
