"""What `[grammar]` switches on, each with a small table that is put in a spare language's place."""

import pytest
from homeassistant.helpers import area_registry as ar

from custom_components.achai import language as languages
from custom_components.achai.language import loading
from custom_components.achai.language.loading import hearing, load
from custom_components.achai.reflex.lexicon import keys_of
from custom_components.achai.reflex.numbers import number_at
from demo.furnishing import CURTAIN, DIMMER
from tests.reflex.sentences import check_effects, furnish, talk

SPARE = "ro"

FRENCH = """
blockers = "ne, n', pas"
[grammar]
verbs_lead = true
head_first = true
decimal_comma = true
elision = true
name_links = "de, du, la, le, l'"
plurals = "s:"
[words]
"question" = "?"
"prefix request modal" = "peux tu, tu peux"
"and" = "et"
"the subject" = "le, la, les, l'"
"it" = "le, la, l'"
"in" = "dans"
"in of" = "de, du"
"to" = "à"
"verb" = "mets"
"unit=percent" = "%"
"act=on" = "allume|allumer"
"act=off" = "éteins|éteindre"
"act=close" = "ferme"
"is" = "est"
"whether" = "est-ce que"
"state=on" = "allumé|allumée"
"state=closed" = "fermé"
[numbers]
units = "zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze"
tens = "vingt trente quarante cinquante soixante soixante-dix quatre-vingt quatre-vingt-dix"
joins = "et"
scores = [60, 80]
other = { quatre-vingts = 80, septante = 70 }
hundred = "cent"
"""
SPANISH = """
blockers = "no, si, se"
[grammar]
verbs_lead = true
head_first = true
decimal_comma = true
name_links = "de, del, la"
plurals = "s:, ces:z"
clitics = "lo, la, las, me"
[words]
"question" = "?"
"filler" = "me"
"prefix" = "sí"
"prefix request modal" = "puedes"
"the subject" = "el, la, las"
"it" = "lo, la"
"them" = "las"
"in of" = "de, del"
"act=on" = "enciende|encender"
"act=off" = "apaga|apagar"
"act=close" = "cierra"
"is" = "está"
"state=off" = "apagada"
[numbers]
units = "cero uno dos tres cuatro cinco"
tens = "veinte treinta"
other = { "veintidós" = 22 }
joins = "y"
half = "y medio"
"""
ITALIAN = """
[grammar]
verbs_lead = true
head_first = true
elision = true
name_links = "della, dell'"
plurals = "i:e, e:a"
clitics = "lo, la"
[words]
"the subject" = "la, le"
"it" = "lo, la"
"in of" = "della, dell', di"
"act=on" = "accendi"
"act=off" = "spegni"
[numbers]
units = "zero uno due tre quattro cinque sei sette otto"
tens = "venti trenta"
drops_vowel = true
"""
DUTCH = """
blockers = "niet"
general_plurals = "lamp"
[grammar]
verbs_lead = true
compounds = true
plurals = "en:"
endings = "e, en, s"
[words]
"question" = "?"
"prefix request modal" = "kun je"
"the subject" = "de, het"
"in" = "in, aan, uit"
"verb" = "doe"
"act=on final" = "aan"
"act=off final" = "uit"
"act=off infinitive" = "uitdoen"
"act=close" = "trek … toe"
"is" = "staat"
"state=on" = "aan"
[numbers]
units = "nul een twee drie"
tens = "twintig"
joins = "en"
units_first = true
hundred = "honderd"
"""


@pytest.fixture
def speak(monkeypatch):
    def install(parser, light="", lamp="", curtain=""):
        devices = (
            f'name_endings = "prise"\n[kinds]\nlight = "{light}"\ncurtain = "{curtain}"\n'
            f'[loose_kinds]\nlight = "{lamp}"'
        )
        files = {"parser": parser.encode(), "devices": devices.encode()}
        monkeypatch.setitem(languages._files, SPARE, files)  # noqa: SLF001
        monkeypatch.setattr(loading, "LANGUAGES", [*loading.LANGUAGES, SPARE])
        monkeypatch.setattr(loading, "_tables", {loading._HOME: loading._Tables("en", frozenset())})  # noqa: SLF001

    return install


async def test_head_first_names_elision_and_accents(unfurnished, speak):
    speak(FRENCH, "lumière", "lampe", "rideau")
    house = await furnish(
        unfurnished,
        SPARE,
        ("light.lounge", "Lumière salon", "Salon", "on", DIMMER),
        ("light.bedside", "Lampe de chevet", "Salon", "on", DIMMER),
        ("light.hall", "Plafonnier", "Entrée", "off", DIMMER),
        ("light.lea", "Applique", "Léa", "off", {}),
        ("light.oven", "Lumière du four", "Cuisine", "on", {}),
        ("switch.coffee", "Prise cafetière", "Cuisine", "off", {}),
        ("cover.lounge", "Rideau salon", "Salon", "open", CURTAIN),
    )
    await check_effects(
        house,
        """
        éteins la lumière du salon => light.lounge=off
        eteins les lumieres du salon => light.bedside=off light.lounge=off
        éteins la lampe du salon => light.bedside=off
        allume la lumière de l'entrée => light.hall=on
        peux-tu allumer la lumière dans l’entree ? => light.hall=on
        mets le plafonnier à soixante-quinze % => light.hall=75%
        mets le plafonnier à 30 % / éteins-le =>
        est-ce que la lampe de chevet est allumée / tu peux l'éteindre => light.bedside=off
        allume la cafetière => switch.coffee=on
        allume la lumière de l'entrée et de Léa => light.hall=on light.lea=on
        ferme le rideau => cover.lounge=closed
        éteins le four =>
        fermé le rideau =>
        le rideau ferme =>
        rideau ferme =>
        Léa allume la lumière =>
        n'allume pas le plafonnier =>
        allume pas le plafonnier =>
        le plafonnier est allumé =>
        le plafonnier est allume =>
        """,
    )
    assert (await talk(house, "la lampe de chevet est allumée ?"))[1].startswith("Yes")


async def test_clitics_and_inverted_marks(unfurnished, speak):
    speak(SPANISH, "luz", "lámpara", "cortina")
    house = await furnish(
        unfurnished,
        SPARE,
        ("light.lounge", "Lámpara de pie", "Salón", "on", {}),
        ("light.ceiling", "Luz cocina", "Cocina", "on", {}),
        ("light.counter", "Encimera", "Cocina", "on", {}),
        ("cover.lounge", "Cortinas", "Salón", "open", CURTAIN),
    )
    await check_effects(
        house,
        """
        ¡Apaga la luz de la cocina! => light.ceiling=off
        apaga las luces de la cocina => light.ceiling=off light.counter=off
        apágame la lampara => light.lounge=off
        ¿Está apagada la lámpara / apágala => light.lounge=off
        ¿La lámpara esta apagada? / ¿puedes apagármela? => light.lounge=off
        cierra la cortina => cover.lounge=closed
        sí, apaga la lámpara => light.lounge=off
        si apaga la lámpara =>
        se apaga la lámpara =>
        la lámpara está apagada =>
        ¿Cierra la cortina? =>
        """,
    )


async def test_plurals_by_vowel(unfurnished, speak):
    speak(ITALIAN, "luce", "lampada")
    house = await furnish(
        unfurnished,
        SPARE,
        ("light.left", "Lampada sinistra", "Ingresso", "off", {}),
        ("light.right", "Lampada destra", "Ingresso", "off", {}),
        ("light.maria", "Luce Maria", "Camera", "off", {}),
    )
    await check_effects(
        house,
        """
        accendi le lampade dell'ingresso => light.left=on light.right=on
        accendi le luci dell’ingresso => light.left=on light.right=on
        accendi la lampada dell'ingresso =>
        accendi la luce di Maria => light.maria=on
        accendi la luce di Mario =>
        accendi le lampade dell'ingresso / spegnila =>
        """,
    )


async def test_compounds_and_final_particles(unfurnished, speak):
    speak(DUTCH, "licht", "lamp", "gordijn")
    house = await furnish(
        unfurnished,
        SPARE,
        ("light.reading", "Leeslamp", "Woonkamer", "off", {}),
        ("light.lounge", "Woonkamerlicht", "Woonkamer", "off", {}),
        ("light.kitchen", "Plafond", "Keuken", "on", {}),
        ("cover.lounge", "Raamkant", "Woonkamer", "open", CURTAIN),
    )
    await check_effects(
        house,
        """
        doe de keukenlamp uit => light.kitchen=off
        doe het licht uit in de keuken => light.kitchen=off
        kun je het keukenlicht uitdoen? => light.kitchen=off
        doe de lamp aan => light.reading=on
        doe de lampen aan => light.lounge=on light.reading=on
        woonkamer licht aan => light.lounge=on
        doe het licht aan het plafond uit => light.kitchen=off
        trek de gordijnen toe => cover.lounge=closed
        trek de gordijnen =>
        doe het licht uit de keuken =>
        doe de tafellamp aan =>
        doe de leeslamp niet aan =>
        de leeslamp staat aan =>
        """,
    )


@pytest.mark.parametrize(
    ("parser", "numbers"),
    [
        (
            FRENCH,
            {
                "vingt et un": 21,
                "soixante et onze": 71,
                "soixante-quinze": 75,
                "quatre-vingts": 80,
                "quatre vingt douze": 92,
                "septante-deux": 72,
                "cent vingt": 120,
                "zero": 0,
                "21,5": 21.5,
                "2.700": 2700,
                "21.5": 21.5,
                "vingt douze": None,
                "1,2,3": None,
            },
        ),
        (SPANISH, {"veintidos": 22, "treinta y cinco": 35, "veinte y medio": 20.5, "do s": None}),
        (ITALIAN, {"ventuno": 21, "trentotto": 38, "ventitré": 23}),
        (DUTCH, {"tweeëntwintig": 22, "één en twintig": 21, "honderdtwintig": 120}),
    ],
    ids=["fr", "es", "it", "nl"],
)
def test_numbers(speak, parser, numbers):
    speak(parser)
    load(SPARE)
    with hearing(SPARE):
        for text, value in numbers.items():
            found = number_at(keys := keys_of(text), 0)
            assert (found[0] if found and found[1] == len(keys) else None) == value, text


async def test_a_renamed_device_and_a_new_room_are_heard(unfurnished, speak):
    speak(DUTCH, "licht", "lamp")
    house = await furnish(unfurnished, SPARE, ("light.a", "Leeslamp", "Keuken", "off", {}))
    await check_effects(house, "keukenlamp aan => light.a=on")
    await house.add("light.b", "Tafellamp", "Keuken", "off")
    await check_effects(house, "tafel lamp aan => light.b=on")
    ar.async_get(house.hass).async_update(house.areas["Keuken"], name="Serre")
    await check_effects(house, "serrelicht aan => light.a=on light.b=on\nkeukenlicht aan =>")
