"""What a small model is kept from getting wrong. The sentences are model-written."""

import pytest

from demo.furnishing import CELSIUS, OUTLET, POWER
from tests.agent.test_contradictions import (
    AC,
    BED,
    COFFEE,
    CURTAINS,
    DESK,
    FAN,
    LAMP,
    degrees,
    light,
    mode,
    off,
    on,
    player,
    position,
)
from tests.features.devices.test_shortlist import SMALL, SWITCHING, shown

LED, FREEZER, CHILD_LOCK = "light.scanner_led", "switch.freezer", "lock.heater"
SPEED = "fan__HassFanSetSpeed"


@pytest.fixture
async def home(unfurnished):
    await unfurnished.furnish()
    await unfurnished.add(LED, "Scanner Status LED", "study", "on")
    await unfurnished.add(FREEZER, "Freezer", "garage", "on", OUTLET)
    await unfurnished.add(CHILD_LOCK, "Heater Child Lock", "bedroom", "unlocked")
    await unfurnished.add("sensor.freezer_power", "Freezer Consumption", "garage", "91", POWER)
    await unfurnished.add("sensor.freezer", "Freezer Probe Temperature", "garage", "-18", CELSIUS)
    return unfurnished


@pytest.fixture
async def small(home):
    return await home.start(SMALL, reflexes=False)


async def misjudged(house, rows):
    """Make each row's calls one at a time, and return those that were wrongly held or run."""
    wrong = []
    for *earlier, sentence, held, run in rows:
        for at, call in enumerate([*held, *run]):
            for entity in house.entities.values():
                entity.reset({})
            chat = f"{earlier} {sentence} {at}"
            for said, reply in earlier:
                house.server.script = [reply] if isinstance(reply, str) else [reply, "Right."]
                await house.say(said, chat=chat)
            before = len(house.statuses())
            house.server.script = [[call], "Well."]
            await house.say(sentence, chat=chat)
            if (len(house.statuses()) == before) != (at < len(held)):
                wrong.append(f"{sentence}: {call} {house.results()[-1:]}")
    return "\n".join(wrong)


def notes(house):
    return house.server.requests[-1]["messages"][-1]["content"]


LIT = ("Floor lamp on", [on(LAMP)])
DRAWN = ("Shut the lounge curtains", [off(CURTAINS)])
ASKED = ("Are the bedroom curtains open?", "No, they are closed.")


async def test_a_pronoun_or_a_follow_up_is_about_the_last_turn(small):
    rows = [
        (LIT, "Hm, switch it off again", [off(COFFEE), off(BED), off(LED)], [off(LAMP)]),
        (LIT, ("Thanks", "Any time."), "Kill it now mate", [off(BED)], [off(LAMP)]),
        (ASKED, "Well, open them", [on(CURTAINS), on(DESK)], [on("cover.bedroom")]),
        (("What is lit?", "Only the Desk Lamp."), "Turn it off", [off(BED)], [off(DESK)]),
        (
            DRAWN,
            "Likewise for the bedroom",
            [degrees("climate.bedroom", 20), on("cover.bedroom")],
            [off("cover.bedroom")],
        ),
        (LIT, "The desk lamp as well", [off(DESK), on(BED)], [on(DESK)]),
        (("落地灯 Floor Lamp 打开", [on(LAMP)]), "把它关掉", [off(BED)], [off(LAMP)]),
        # These are not about the last device.
        (LIT, "Make it warmer", [], [degrees(AC, 26)]),
        (LIT, "Pause it", [], [player("MediaPause")]),
        (LIT, "Make it snug", [], [off(CURTAINS)]),
        (LIT, "I'm roasting, turn it down", [], [degrees(AC, 20)]),
        (
            ("Is the desk lamp on?", "Yes. Shall I start the Study Fan?"),
            "Turn it on",
            [on(BED)],
            [on(FAN)],
        ),
    ]
    assert not await misjudged(small, rows)


async def test_only_the_last_turns_devices_are_shown(small):
    small.server.script = ["It is shut."]
    await small.say("Is the garage door closed?")
    assert [*await shown(small, "Then open it", chat="chat")] == ["close", "open"]
    assert "Curtains" not in notes(small)
    small.server.script = [[("turn_off", {"name": "Kitchen lights"})]]
    await small.say("Turn off the kitchen lights")
    before = small.snapshot()
    small.server.script = [[("turn_on", {"name": "them"})]]
    await small.say("Switch them on")
    assert small.changed_since(before) == {"light.ceiling", "light.counter"}


async def test_a_value_a_mode_or_a_direction_is_kept(small):
    dimmer, brighter = light(DESK, brightness_step=-20), light(DESK, brightness_step=20)
    rows = [
        ("Floor lamp on at 40%", [on(LAMP)], [light(LAMP, brightness=40)]),
        ("Stick the floor lamp on at half, old bean", [on(LAMP)], [light(LAMP, brightness=50)]),
        (
            "Desk lamp to maximum",
            [on(DESK), light(DESK, brightness=50)],
            [light(DESK, brightness=100)],
        ),
        ("Turn the floor lamp on in green", [on(LAMP)], [light(LAMP, color="green")]),
        (
            "Close the lounge curtains half way",
            [off(CURTAINS), position(CURTAINS, 10)],
            [position(CURTAINS, 50)],
        ),
        ("Open the bedroom curtains all the way", [], [on("cover.bedroom")]),
        (
            "Start the study fan at 30 percent",
            [on(FAN)],
            [(SPEED, {"name": FAN, "percentage": 30})],
        ),
        ("Set the study fan to low", [on(FAN)], [(SPEED, {"name": FAN, "percentage": 33})]),
        ("Switch the lounge AC to dry", [mode("fan_only")], [mode("dry")]),
        ("Switch the lounge AC to dry, pal", [mode("fan_only")], [mode("dry")]),
        ("Take the lounge AC out of dry mode", [], [mode("cool")]),
        ("Ease the desk lamp down a touch", [brighter, on(DESK), off(DESK)], [dimmer]),
        ("Dim the desk lamp", [brighter, on(DESK)], [dimmer, light(DESK, brightness=10)]),
        ("The bedroom is too dark", [off(BED), on("fan.bedroom")], [on(BED), on("cover.bedroom")]),
        ("Turn on the floor lamp for half an hour", [], [on(LAMP)]),
        ("Turn on the blue floor lamp pronto", [], [on(LAMP)]),
        ("Whack the study fan up", [], [on(FAN)]),
    ]
    assert not await misjudged(small, rows)


async def test_switching_on_may_come_with_the_value(small):
    small.server.script = [[on(LAMP), light(LAMP, brightness=40)]]
    await small.say("Floor lamp on at 40%")
    assert small.statuses() == ["succeeded"] * 2


async def test_a_value_is_not_offered_a_verb_that_drops_it(small):
    for text, verbs in {
        "Open the lounge curtains half way": ["set_position"],
        "Start the study fan at 30 percent, pal": ["set_speed"],
        "Lounge AC to twenty and a half": ["set_temperature"],
        "Ease the desk lamp down a touch": ["dim"],
        "Lounge AC to 21": ["set_temperature"],
        "Counter light on at 40%": SWITCHING,
    }.items():
        assert [*await shown(small, text)] == verbs, text


async def test_it_is_told_the_one_verb_to_call(small):
    small.server.script = [[("brighten", {"name": "Desk Lamp"})], "Well."]
    await small.say("Dim the desk lamp and close the lounge curtains")
    assert "Call dim with" in small.results()[0]["error"]
    small.server.script = [[("open", {"name": "Lounge Curtains"})], "Well."]
    await small.say("Close the lounge curtains and turn off the desk lamp", chat=None)
    assert "Call close with" in small.results()[0]["error"]


async def test_a_question_about_a_setting_changes_nothing(small):
    for text in ("How loud is the speaker set to play?", "What is the lounge AC set at?"):
        assert await shown(small, text) == {}, text
    rows = [("How bright have we got the desk lamp set?", [light(DESK, brightness=100)], [])]
    assert not await misjudged(small, rows)


async def test_indicators_child_locks_and_essential_plugs_must_be_named(small):
    rows = [
        ("I have finished in the study, kill the lights there", [off(LED), off(FAN)], [off(DESK)]),
        ("Kill the plugs in the garage, pal", [off(FREEZER)], []),
        ("Lock up, pal", [on(CHILD_LOCK)], [on("lock.front")]),
        ("Kill the scanner's LED, pal", [], [off(LED)]),
        ("Kill the freezer, pal", [], [off(FREEZER)]),
        ("Engage the child lock, pal", [], [on(CHILD_LOCK)]),
        (("Is the freezer on?", "Yes."), "Turn it off", [off(COFFEE)], [off(FREEZER)]),
    ]
    assert not await misjudged(small, rows)
    for text in (
        "I have finished in the study, kill the lights there",
        "Lock the front and side doors",
    ):
        await shown(small, text)
        assert "LED" not in (request := str(small.server.requests[-1])), text
        assert "Child" not in request, text


async def test_a_complaint_shows_only_what_can_help(small):
    assert "turn_on" in await shown(small, "It's too dark in the study to sew")
    assert notes(small).endswith("to sew")
    assert "Fan" not in str(small.server.requests[-1])
    assert "turn_on" in await shown(small, "It's chilly in the lounge")
    assert "Lounge AC" in notes(small)
    assert "Speaker" not in notes(small)


async def test_a_question_about_a_device_shows_its_reading(small):
    for text, reading in {
        "How warm has the freezer got?": "-18",
        "How much electricity is the freezer guzzling?": "91",
    }.items():
        await shown(small, text)
        assert reading in notes(small), text


async def test_a_large_model_is_left_its_own_steps(home):
    house = await home.start(reflexes=False)
    rows = [
        (LIT, "Kill it now mate", [], [off(BED)]),
        ("Floor lamp on at 40%", [], [on(LAMP)]),
        ("Switch the lounge AC to dry", [mode("fan_only")], [mode("dry")]),
        ("How loud is the speaker turned up?", [player("SetVolume", volume_level=90)], []),
    ]
    assert not await misjudged(house, rows)


async def test_hearsay_a_daydream_and_an_absent_room_move_nothing(small):
    rows = [
        ("Dad keeps telling me to switch off the desk lamp", [off(DESK)], []),
        ("We used to close the lounge curtains", [off(CURTAINS)], []),
        ("One day I want the floor lamp to come on by itself", [on(LAMP)], []),
        ("Start the attic fan", [on(FAN)], []),
        ("Switch on the fan in the cellar", [on(FAN)], []),
        ("Switch on the blessed study fan", [], [on(FAN)]),
    ]
    assert not await misjudged(small, rows)
