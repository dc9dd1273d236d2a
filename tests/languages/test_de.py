"""German beyond the devices of tests/reflex/test_german.py. The sentences are model-written."""

from datetime import time

import pytest
from homeassistant.setup import async_setup_component

from custom_components.achai.language.loading import async_load, hearing
from custom_components.achai.reflex.times import read_duration, read_spoken_time
from demo.furnishing import CELSIUS, CURTAIN, DIMMER, DOOR, RADIATOR, WEATHER
from tests.features.calendar.test_calendar import WRITABLE, Calendar, events
from tests.features.delivery.devices import add_person
from tests.house import LIST
from tests.reflex.sentences import check_effects, furnish, rows, talk

# Each reply must hold the words after the arrow. It is noon on Friday, 26 March.
UNDERSTOOD = """
Stell mir bitte einen Nudeltimer auf acht Minuten => Timer (Nudel) gestellt: in 8 Minuten.
Verlängere den Timer um 5 Minuten => in 13 Minuten
Wie lange läuft der Nudeltimer noch? => noch 13 Minuten
Brich den Timer ab => gelöscht
Weck mich morgen um halb sieben => Wecker gestellt: morgen um 6:30 Uhr.
Weck mich werktags um 6 Uhr 45 => von Montag bis Freitag um 6:45 Uhr
Erinnere mich morgen um 15 Uhr an die Miete => (die Miete) gestellt: morgen um 15 Uhr
Erinnere mich am Montag um 8 Uhr an die Tonne => am Montag, 29. März um 8 Uhr
Erinnere mich morgen um acht an den Film / abends => morgen um 20 Uhr
Erinnere mich daran, in einer Stunde Oma anzurufen => (Oma anzurufen) gestellt: in 1 Stunde
Erinnere Anna um 16 Uhr an die Hausaufgaben => Erinnerung für Anna
Mach in 10 Minuten das Küchenlicht aus => (Küchenlicht ausschalten) gestellt: in 10 Minuten
Mach das Flurlicht für 5 Minuten an => In 5 Minuten stelle ich das zurück.
Setz bitte Milch, Eier und Mehl auf die Einkaufsliste => hinzugefügt: Milch, Eier und Mehl.
Füg Bananen der Einkaufsliste hinzu => Bananen zu Einkaufsliste hinzugefügt.
Brot auf den Einkaufszettel / Was muss ich noch einkaufen? => Brot
Was steht morgen an? => Morgen: Yoga um 9 Uhr.
Wann ist der Zahnarzttermin? => am Montag, 29. März um 15 Uhr
Trag Friseur am Dienstag um 10 Uhr in den Kalender ein => 30. März von 10 Uhr bis 11 Uhr
Regnet es morgen? => Ja, wahrscheinlich.
Sag Anna, dass das Essen fertig ist => Ich erreiche Anna
Sag durch, dass das Essen fertig ist => Nachricht an alle
Merk dir, dass der Schlüssel im Schuppen liegt => gemerkt
Vergiss, dass der Schlüssel im Schuppen liegt => gelöscht
Küchenlicht aus / Mach das rückgängig => Küchenlicht eingeschaltet.
Küchenlicht aus / Wer hat das Küchenlicht ausgemacht? => Du hast mich darum gebeten.
Schließ die Haustür auf / lieber nicht => Gut, dann nicht.
Schließ die Haustür auf / ja bitte => Haustür aufgeschlossen.
Wenn die Terrassentür aufgeht, mach das Flurlicht an => geöffnet wird: Flurlicht einschalten.
Wenn die Terrassentür zehn Minuten offen ist, sag mir Bescheid => 10 Minuten lang offen ist
Wenn die Temperatur im Büro unter 18 Grad fällt, benachrichtige mich => unter 18
Schließe jeden Tag bei Sonnenuntergang die Rollläden / ja => die Regel ist gespeichert
Lösche die Regel für den Rollladen => Regel gelöscht
Stell die Heizung nie über 23 Grad => nie über 23
Schließ die Haustür nie auf => Haustür nie aufschließen.
"""

IDLE = """
Ich mache in 10 Minuten das Küchenlicht aus
Um 22 Uhr geht das Küchenlicht aus
Mach das Flurlicht in 10 Minuten nicht an
Das Flurlicht war 10 Minuten lang an
Stell keinen Timer auf 10 Minuten
Ich habe einen Timer auf 10 Minuten gestellt
Der Wecker klingelt um 7 Uhr
Weck mich morgen nicht um 7
Erinnere mich nicht um 18 Uhr an die Wäsche
Setz keine Milch auf die Einkaufsliste
Anna schreibt Milch auf die Einkaufsliste
Anna wollte Milch auf die Einkaufsliste setzen
Schau auf die Einkaufsliste
Nimm ein Foto der Einkaufsliste
Trag morgen nichts in den Kalender ein
Sag Anna nicht, dass ich hier bin
Sag Anna morgen, dass ich da bin
Ich muss Anna sagen, dass ich komme
Merk dir nicht, dass ich rauche
Mach das nicht rückgängig
Wenn die Terrassentür aufgeht, geht das Flurlicht an
Ich schließe die Haustür nie ab
Das Küchenlicht heißt jetzt nichts mehr
"""


@pytest.fixture
async def german(unfurnished, freezer):
    hass = unfurnished.hass
    await hass.config.async_set_time_zone("Europe/Berlin")
    freezer.move_to("2027-03-26 12:00:00+01:00")
    assert await async_setup_component(hass, "calendar", {})
    calendar = Calendar("Familie", events("Zahnarzt", "Yoga", "Reise", "Essen", ""), WRITABLE)
    await hass.data["entity_components"]["calendar"].async_add_entities([calendar])
    unfurnished.expose(calendar.entity_id)
    await add_person(hass, "Anna")
    await unfurnished.add("todo.shopping", "Einkaufsliste", None, None, LIST)
    await unfurnished.add("weather.home", "Zuhause", None, "sunny", WEATHER)
    return await furnish(
        unfurnished,
        "de",
        ("cover.lounge", "Rollladen", "Wohnzimmer", "open", CURTAIN | {"device_class": "shutter"}),
        ("binary_sensor.patio", "Terrassentür", "Wohnzimmer", "off", DOOR),
        ("light.kitchen", "Küchenlicht", "Küche", "on", DIMMER),
        ("light.hall", "Flurlicht", "Flur", "off", DIMMER),
        ("lock.front", "Haustür", "Flur", "locked", {}),
        ("climate.bath", "Heizung Bad", "Badezimmer", "heat", RADIATOR),
        ("sensor.study", "Temperatur Büro", "Büro", "21.5", CELSIUS),
    )


async def test_everyday_sentences_and_those_that_ask_for_nothing(german):
    await check_effects(german, IDLE, typed=True)
    wrong = {}
    for sentences, wanted in rows(UNDERSTOOD).items():
        _, reply = await talk(german, sentences, typed=True)
        if wanted not in reply:
            wrong[sentences] = reply
    assert not wrong


async def test_clock_times_and_durations():
    await async_load("de")
    clocks = {
        "halb acht": time(7, 30),
        "viertel acht": time(7, 15),
        "viertel vor acht": time(7, 45),
        "dreiviertel acht": time(7, 45),
        "fünf vor halb acht": time(7, 25),
        "zehn nach halb acht": time(7, 40),
        "um 15.30 Uhr": time(15, 30),
        "sechs Uhr dreißig": time(6, 30),
    }
    seconds = {"eine Viertelstunde": 900, "anderthalb Stunden": 5400, "2,5 Minuten": 150}
    with hearing("de"):
        assert {said: read_spoken_time(said).readings[0] for said in clocks} == clocks
        assert {said: read_duration(said) for said in seconds} == seconds
        assert "date" in read_spoken_time("morgen um 7").day
