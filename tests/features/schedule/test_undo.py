"""Undo takes back what was set, changed or cancelled."""

from homeassistant.components.intent import async_register_timer_handler
from homeassistant.components.intent.const import TIMER_DATA
from pytest_homeassistant_custom_component.common import async_capture_events

from tests.features.schedule.test_scheduler import only_id, statuses
from tests.features.undo.test_undo import call, undo


async def listed(home):
    return (await home.call("time__list"))["speech"]


async def test_each_kind_is_taken_back_and_comes_back(home):
    await home.call("time__set_timer", seconds=9000, label="older")
    before = await listed(home)
    lamp = {"tool": "intent__HassTurnOff", "arguments": {"area": "Kitchen", "domain": ["light"]}}
    for tool, arguments in {
        "set_timer": {"seconds": 60},
        "set_alarm": {"at": "07:00", "days": ["mon"]},
        "set_reminder": {"at": "17:00", "label": "Call Ada"},
        "schedule_command": lamp | {"seconds": 60},
        "schedule_prompt": {"prompt": "Check the windows", "seconds": 60},
    }.items():
        await call(home, f"time__{tool}", **arguments)
        assert (await undo(home))["speech"].endswith(" cancelled."), tool
        assert await listed(home) == before

        id_ = (await call(home, f"time__{tool}", **arguments))["result"]["id"]
        both = await listed(home)
        for edit in ({"tool": "time__change", "id": id_, "seconds": 500}, {"ids": [id_]}):
            await call(home, edit.pop("tool", "time__cancel"), **edit)
            assert await listed(home) != both
            await home.down_for(seconds=0)
            assert " is back: " in (await undo(home))["speech"], tool
            assert await listed(home) == both
        await call(home, "time__cancel", ids=[id_])


async def test_by_voice_in_both_languages(home):
    await home.speak("turn off the desk lamp in 5 minutes")
    assert await home.speak("undo that") == "Delayed command (turn off Desk Lamp) cancelled."
    await home.speak("倒计时三分钟")
    await home.speak("取消所有计时器")
    await home.wait(minutes=1)
    assert await home.speak("撤销") == "已恢复计时器：2分钟后。"
    await home.wait(minutes=4)
    assert (home.state("light.desk"), statuses(home)) == ("on", ["done"])


async def test_what_is_over_or_was_changed_since_is_left(home):
    await home.speak("set a timer for 5 minutes")
    await home.call("time__change", id=only_id(home), add_seconds=60)
    assert await home.speak("undo") == "Timer has been changed since, so I left it alone."
    await home.speak("cancel the timer")
    await home.wait(minutes=7)
    assert await home.speak("undo") == "Timer can't be put back, as its time has passed."
    await home.speak("set a timer for 1 minute")
    await home.wait(minutes=1)
    assert "is over" in await home.speak("undo")


async def test_a_guarded_command_asks_before_it_comes_back(home):
    for text in ("unlock the front door in 5 minutes", "yes", "cancel the delayed command"):
        await home.say(text)
    assert "unlock Front Door" in await home.say("undo")
    assert not home.sql("SELECT id FROM schedules")
    assert "is back" in await home.say("yes")
    await home.wait(minutes=5)
    assert home.state("lock.front") == "unlocked"


async def test_a_devices_own_timers(home):
    async_register_timer_handler(home.hass, home.satellite, lambda *_: None)
    native = home.hass.data[TIMER_DATA]
    native.start_timer(home.satellite, None, 9, None, "en", "eggs")

    def timers():
        return sorted((t.name or "", t.seconds_left, t.is_active) for t in native.timers.values())

    before = timers()
    for sentence, language in (
        ("set a timer for 5 minutes", "en"),
        ("starte einen Timer für 5 Minuten", "de"),
        ("add 5 minutes to the timer", "en"),
        ("pause the timer", "en"),
        ("cancel the 9 minute timer", "en"),
        ("cancel all timers", "en"),
    ):
        await home.speak(sentence, language=language)
        assert timers() != before, sentence
        reply = await home.speak("undo that")
        assert timers() == before, (sentence, reply)
    await home.speak("cancel all timers")


async def test_a_model_takes_back_two_calls_on_one_timer(house):
    await house.say("set a timer for 5 minutes")
    id_ = only_id(house)
    change, cancel = {"id": id_, "label": "tea"}, {"ids": [id_]}
    house.server.script = [[("time__change", change)], [("time__cancel", cancel)], "Done."]
    await house.say("Sort that out")
    house.server.script = [[("home__undo", {})], "Done."]
    await house.say("Please revert whatever that was")
    assert house.sql("SELECT id, body ->> 'label' FROM schedules") == [(id_, "")]


async def test_a_cancelled_reminders_words_are_private_and_go_with_the_chat(house, member):
    events = async_capture_events(house.hass, "achai_action")
    await house.say("remind me to buy a ring in 5 minutes")
    await call(house, "time__cancel", ids=[only_id(house)])
    assert "a ring" not in str(
        [[e.data for e in events], house.sql("SELECT effects FROM receipts")]
    )
    house.server.script = [[("time__put_back", {"receipt": events[-1].data["id"]})], "No."]
    await house.say("Bring it all back", chat="m", user=member)
    assert "no longer yours" in house.results()[0]["error"]
    assert "a ring" in str(house.sql("SELECT body FROM undo_data"))
    for chat in ("c", "chat"):
        await house.act("clear_chat", respond=False, conversation_id=chat)
    assert not house.sql("SELECT * FROM undo_data")
