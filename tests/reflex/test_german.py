"""German commands and questions about devices, spoken in the Wohnzimmer."""

import pytest

from demo.furnishing import (
    AIR_CONDITIONER,
    CELSIUS,
    COLOUR,
    CURTAIN,
    DIMMER,
    FAN,
    GARAGE_DOOR,
    SPEAKER,
    VACUUM,
)
from tests.reflex.sentences import SHUTTER, check_effects, furnish, talk

OUTLET = {"device_class": "outlet"}


@pytest.fixture
async def german(unfurnished):
    return await furnish(
        unfurnished,
        "de",
        ("light.lounge", "Wohnzimmerlicht", "Wohnzimmer", "on", DIMMER),
        ("light.floor", "Stehlampe", "Wohnzimmer", "off", COLOUR),
        ("light.ceiling", "Deckenleuchte Küche", "Küche", "on", DIMMER),
        ("light.counter", "Licht Arbeitsplatte", "Küche", "on", {}),
        ("light.desk", "Schreibtischlampe", "Büro", "on", DIMMER),
        ("light.stairs", "Treppenlicht", "Flur", "off", {}),
        ("light.bath", "Spiegel", "Kleines Bad", "off", {}),
        ("switch.coffee", "Steckdose Kaffeemaschine", "Küche", "off", OUTLET),
        ("switch.radio", "Küchenradio", "Küche", "off", {}),
        ("switch.fridge", "Kühlschrank Steckdose", "Küche", "on", OUTLET),
        ("lock.front", "Haustür", "Flur", "unlocked", {}),
        ("cover.garage", "Garagentor", "Garage", "closed", GARAGE_DOOR),
        ("cover.left", "Rollladen links", "Büro", "open", SHUTTER),
        ("cover.right", "Rollladen rechts", "Büro", "open", SHUTTER),
        ("cover.awning", "Markise", "Balkon", "closed", CURTAIN | {"device_class": "awning"}),
        ("cover.curtain", "Vorhang", "Wohnzimmer", "closed", CURTAIN),
        ("climate.lounge", "Heizung Wohnzimmer", "Wohnzimmer", "heat", AIR_CONDITIONER),
        ("fan.study", "Deckenventilator", "Büro", "off", FAN),
        ("media_player.speaker", "Sonos", "Wohnzimmer", "playing", SPEAKER),
        ("vacuum.robot", "Robby", "Wohnzimmer", "docked", VACUUM),
        ("sensor.study", "Bürotemperatur", "Büro", "21.5", CELSIUS),
        ("binary_sensor.window", "Küchenfenster", "Küche", "on", {"device_class": "window"}),
    )


async def test_commands(german):
    await check_effects(
        german,
        """
        Mach das Licht im Büro aus => light.desk=off
        Licht im Buero ausmachen => light.desk=off
        Kannst du bitte die Stehlampe einschalten? => light.floor=on
        mach die Lampe an => light.floor=on
        Wohnzimmer Licht aus => light.lounge=off
        Küchenlicht aus => light.ceiling=off light.counter=off
        schalte die kuchenlampen aus => light.ceiling=off light.counter=off
        mach das Licht an der Treppe an => light.stairs=on
        mach das Licht an im kleinen Bad => light.bath=on
        mach das Licht an der Decke in der Küche aus => light.ceiling=off
        mach das Licht im Flur und im kleinen Bad an => light.bath=on light.stairs=on
        Licht im Arbeitszimmer aus => light.desk=off
        Flurlicht an und Bürolicht aus => light.desk=off light.stairs=on
        mach die Stehlampe und den Ventilator an => fan.study=100% light.floor=on
        alle Lichter aus außer in der Küche => light.desk=off light.lounge=off
        schalt die Kaffeemaschine ein => switch.coffee=on
        Radio in der Küche an => switch.radio=on
        schalte den Kühlschrank ab => switch.fridge=off
        schließ die Haustür ab => lock.front=locked
        die Tür abschließen => lock.front=locked
        fahr die Rollläden im Büro runter => cover.left=closed cover.right=closed
        Jalousien im Büro auf 30 Prozent => cover.left=30% cover.right=30%
        mach den linken Rollladen zu => cover.left=closed
        fahr die Markise aus => cover.awning=100%
        Markise ausfahren / fahr sie wieder ein =>
        heiz das Wohnzimmer auf 22 Grad => climate.lounge=22°
        mach das Licht an an der Treppe => light.stairs=on
        dreh die Stehlampe auf => light.floor=on
        dreh die Schreibtischlampe etwas auf => light.desk=90%
        lösch das Licht im Büro => light.desk=off
        ich brauche Licht im Flur => light.stairs=on
        zieh die Vorhänge auf => cover.curtain=100%
        stell die Heizung auf einundzwanzig Grad ein => climate.lounge=21°
        dreh die Heizung auf 21,5 Grad => climate.lounge=21.5°
        dimm die Schreibtischlampe auf fünfunddreißig Prozent => light.desk=35%
        stell die Helligkeit der Schreibtischlampe auf 20% => light.desk=20%
        mach das Licht im Büro etwas dunkler => light.desk=70%
        mach die Stehlampe rot => light.floor=#ff0000
        etwas dunkler bitte => light.lounge=70%
        mach mal Licht im Flur => light.stairs=on
        mach den Ton vom Sonos aus => media_player.speaker=muted
        halt die Musik an => media_player.speaker=paused
        mach die Musik auf dem Sonos aus => media_player.speaker=off
        starte den Staubsauger / schick ihn zurück zur Station => vacuum.robot=returning
        Licht im Flur an / und im kleinen Bad auch => light.bath=on light.stairs=on
        Licht im Büro aus / nein, in der Küche => light.ceiling=off light.counter=off
        Schreibtischlampe dunkler / noch mehr => light.desk=40%
        ist die Stehlampe an? / mach sie an => light.floor=on
        """,
    )


async def test_what_is_no_command(german):
    await check_effects(
        german,
        """
        das Licht im Büro ist aus =>
        ich habe die Stehlampe angemacht =>
        ich mache die Stehlampe an =>
        Anna macht das Licht im Büro aus =>
        mach die Stehlampe nicht an =>
        mach kein Licht im Flur an =>
        das Licht an der Treppe =>
        mach die Stehlampe um acht an =>
        fahr den Rollladen um 8 runter =>
        mach die Stehlampe in 5 an =>
        dimme das Licht um 7 =>
        mach die Heizung um sechs höher =>
        mach die Stehlampe in fünf Minuten an oder auch nicht =>
        wenn doch die Stehlampe an wäre =>
        mach die Tischlampe an =>
        der Rollladen im Büro fährt runter =>
        mach das Nachtlicht an =>
        die Rollläden im Büro fahren runter =>
        mach etwas aus =>
        Markise ein =>
        zieh die Schreibtischlampe aus =>
        stell den Ventilator auf =>
        wechsel die Schreibtischlampe aus =>
        Ventilator auf =>
        Stehlampe eins =>
        das Licht aus der Küche =>
        Schreibtischlampe noch aus =>
        fahr die Rollläden im Büro aus =>
        """,
    )


async def test_questions(german):
    for question, telling in {
        "Wie warm ist es im Büro?": "21",
        "wie hoch ist die Bürotemperatur": "21",
        "Ist das Fenster in der Küche offen": "Küchenfenster",
        "ist ein Fenster offen": "Küchenfenster",
        "was ist noch an": "Arbeitsplatte",
        "wie weit ist der Rollladen links offen": "100",
        "kannst du mir sagen, wie warm es im Büro ist": "21",
        "Stehlampe an?": "Stehlampe",
        "welche Lichter sind in der Küche noch an": "Arbeitsplatte",
        "brennt im Büro noch Licht?": "Schreibtischlampe",
        "ist die Haustür abgeschlossen?": "Haustür",
    }.items():
        moved, reply = await talk(german, question)
        assert not moved, question
        assert telling in reply, question
