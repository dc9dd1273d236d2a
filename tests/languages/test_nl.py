"""Dutch and Flemish sentences, spoken in the woonkamer. They are model-written."""

import pytest

from demo.furnishing import (
    CELSIUS,
    COLOUR,
    CURTAIN,
    DIMMER,
    FAN,
    GARAGE_DOOR,
    OUTLET,
    RADIATOR,
    SPEAKER,
    VACUUM,
    WINDOW,
)
from tests.house import LIST
from tests.reflex.sentences import check_effects, check_replies, furnish, talk


@pytest.fixture
async def dutch(unfurnished):
    return await furnish(
        unfurnished,
        "nl",
        ("light.lounge", "Plafondlamp woonkamer", "Woonkamer", "on", DIMMER),
        ("light.floor", "Staande lamp", "Woonkamer", "off", COLOUR),
        ("light.spots", "Keukenspots", "Keuken", "on", DIMMER),
        ("light.table", "Hue Eettafel", "Keuken", "off", DIMMER),
        ("light.desk", "Bureaulamp", "Kantoor", "on", DIMMER),
        ("light.hall", "Ganglicht", "Hal", "off", {}),
        ("switch.tree", "Kerstboom", "Woonkamer", "off", OUTLET),
        ("switch.fridge", "Koelkast", "Keuken", "on", OUTLET),
        ("lock.front", "Voordeur", "Hal", "unlocked", {}),
        ("lock.back", "Achterdeur", "Keuken", "locked", {}),
        ("cover.garage", "Garagedeur", "Garage", "open", GARAGE_DOOR),
        ("cover.shutter", "Rolluik", "Slaapkamer", "open", CURTAIN | {"device_class": "shutter"}),
        ("cover.curtain", "Gordijnen woonkamer", "Woonkamer", "closed", CURTAIN),
        ("cover.awning", "Zonnescherm", "Tuin", "closed", CURTAIN | {"device_class": "awning"}),
        ("climate.lounge", "Thermostaat", "Woonkamer", "heat", RADIATOR),
        ("fan.study", "Plafondventilator", "Kantoor", "off", FAN),
        ("media_player.speaker", "Sonos", "Woonkamer", "playing", SPEAKER),
        ("vacuum.robot", "Stofzuiger", "Woonkamer", "docked", VACUUM),
        ("sensor.study", "Temperatuur kantoor", "Kantoor", "21.5", CELSIUS),
        ("binary_sensor.window", "Keukenraam", "Keuken", "on", WINDOW),
        ("todo.shopping", "Boodschappenlijst", "Keuken", None, LIST),
    )


async def test_commands(dutch):
    await check_effects(
        dutch,
        """
        Doe het licht in de keuken uit => light.spots=off
        doe het licht aan in de hal => light.hall=on
        Keukenlicht uit => light.spots=off
        zou je de kerstboom aan willen zetten? => switch.tree=on
        Mag het licht in de gang aan? => light.hall=on
        ik wil dat je de bureaulamp uitdoet => light.desk=off
        kunt u het licht in de hal aansteken => light.hall=on
        doe alle lampen uit behalve de bureaulamp => light.lounge=off light.spots=off
        doe de lamp boven de eettafel aan => light.table=on
        doe de bureaulamp uit en de staande lamp aan => light.desk=off light.floor=on
        zet de bureaulamp op vijfentwintig procent => light.desk=25%
        maak de staande lamp rood => light.floor=#ff0000
        gordijnen half open => cover.curtain=50%
        laat de rolluiken zakken => cover.shutter=closed
        doe het zonnescherm uit => cover.awning=100%
        doe de voordeur op slot => lock.front=locked
        sluit de voordeur af => lock.front=locked
        haal de achterdeur van het slot / ja => lock.back=unlocked
        haal de achterdeur van het slot / nee =>
        zet de chauffage op tweeëntwintig graden => climate.lounge=22°
        thermostaat op 19,5 => climate.lounge=19.5°
        verhoog de thermostaat met 2 graden => climate.lounge=22°
        zet de thermostaat een halve graad hoger => climate.lounge=20.5°
        zet de muziek harder / nog een beetje => media_player.speaker=50%
        zet de Sonos op stil => media_player.speaker=muted
        laat de stofzuiger stofzuigen => vacuum.robot=cleaning
        is de staande lamp aan? / doe hem aan => light.floor=on
        doe het ganglicht aan / nee, de kerstboom => switch.tree=on
        doe het ganglicht aan / maak dat ongedaan =>
        """,
    )


async def test_what_moves_nothing(dutch):
    await check_effects(
        dutch,
        """
        het licht in de keuken is uit
        ik heb de staande lamp aangedaan
        ik zet de kerstboom aan
        doe de staande lamp aan tot 10
        mama zet de kerstboom aan
        we zetten de kerstboom aan
        doe de staande lamp niet aan
        laat het ganglicht maar uit
        de bureaulamp mag aan blijven
        de bureaulamp hoeft niet uit
        was de staande lamp maar aan
        de garagedeur sluit
        de gordijnen gaan open
        moet ik de voordeur op slot doen?
        kan de bureaulamp dimmen?
        misschien de kerstboom aan
        voordeur op slot gedaan
        de lamp aan het plafond
        bureaulamp uit?
        doe je jas aan
        zet geen melk op de boodschappenlijst
        ik moet nog melk op de boodschappenlijst zetten
        de timer van 10 minuten
        de wekker om 7 uur
        de bureaulamp gaat over 10 minuten uit
        de bureaulamp stond 10 minuten aan
        als ik thuiskom doe ik de kerstboom aan
        """,
    )


async def test_replies(dutch, freezer):
    freezer.move_to("2027-01-04 12:00-08:00")
    await check_replies(
        dutch,
        """
        Hoe warm is het in het kantoor? => Temperatuur kantoor is 21,5°C.
        zit de voordeur op slot => Nee. Voordeur is niet op slot.
        ontgrendel de achterdeur => Zal ik Achterdeur ontgrendelen?
        timer van een kwartier => Timer ingesteld: over 15 minuten.
        stel een timer in voor anderhalf uur => Timer ingesteld: over 1 uur 30 minuten.
        zet een wekker om half acht / zet de wekker uit => Wekker morgen om 7:30 geannuleerd.
        wek me elke werkdag om tien voor half acht => Wekker ingesteld: elke werkdag om 7:20.
        herinner me morgen om 10:00 aan de APK => Herinnering (de APK) ingesteld: morgen om 10:00.
        help me herinneren om 17:00 te eten => Herinnering (te eten) ingesteld: vandaag om 17:00.
        zet melk op het boodschappenlijstje => Ik heb melk aan Boodschappenlijst toegevoegd.
        kerstboom 10 minuten aan => Kerstboom aangezet. Over 10 minuten zet ik dat terug.
        """,
    )


async def test_a_time_inside_a_command_is_for_later(dutch):
    for sentence, start in {
        "doe de bureaulamp over 10 minuten uit": "Uitgestelde opdracht (Bureaulamp uitzetten)",
        "Sluit elke dag bij zonsondergang de gordijnen": "Elke dag bij zonsondergang: Gordijnen",
        "doe de bureaulamp elke avond om 22:00 uit": "Elke dag om 22:00: Bureaulamp uitzetten.",
        "als de garagedeur tien minuten openstaat, laat het me weten": "Als Garagedeur 10 minuten",
    }.items():
        moved, reply = await talk(dutch, sentence)
        assert not moved, sentence
        assert reply.startswith(start), reply
