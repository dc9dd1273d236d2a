"""Named days, changes, refusals, and what happens when something around a schedule fails."""

from homeassistant.core import Context
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import issue_registry as ir
from pytest_homeassistant_custom_component.common import MockUser, async_mock_service

from custom_components.achai.const import CONF_CONFIRM
from custom_components.achai.features.schedule import scheduler
from tests.features.schedule.test_approvals import set_levels
from tests.features.schedule.test_scheduler import only_id, statuses


async def test_named_days(home):
    for sentence, reply in {
        "set an alarm for 7am tomorrow": "Alarm set: at 7 am tomorrow.",
        "set an alarm for 9 tonight": "Alarm set: at 9 pm today.",
        "wake me at 6 every monday and thursday": "Alarm set: at 6 am every Monday, Thursday.",
        "每周天早上8点叫我起床": "已设置闹钟：每周日上午8点。",
        "后天早上8点叫我起床": "已设置闹钟：3月28日周日上午8点。",
    }.items():
        assert await home.say(sentence) == reply
    assert (await home.say("cancel the alarm")).startswith("Which one: Alarm at 9 pm today, ")
    await home.say("turn off the desk lamp and the counter light in 5 minutes")
    await home.wait(hours=13)
    count = len(home.sql("SELECT id FROM schedules WHERE NOT body ->> 'ended'"))
    await home.say("set an alarm for 8am tomorrow")  # At one in the morning, which day is that?
    assert (count, len(home.statuses())) == (4, 5)
    assert home.state("light.desk") == "on"


async def test_changes_and_refusals(house):
    await house.say("set a timer for 5 minutes")
    for change, speech in [
        ({"at": "07:00"}, "That cannot be changed on this kind of schedule."),
        ({"add_seconds": 300}, "Timer changed: in 10 minutes."),
    ]:
        assert (await house.call("time__change", id=only_id(house), **change))["speech"] == speech
    for tool, arguments in [
        ("time__list", {}),
        ("time__set_timer", {"seconds": 5}),
        ("time__schedule_prompt", {"prompt": "Hi", "seconds": 5}),
    ]:
        later = await house.act(
            "call_tool",
            tool="time__schedule_command",
            arguments={"tool": tool, "arguments": arguments, "seconds": 60},
        )
        assert "can be delayed" in later["result"]["error"]
    guest = MockUser().add_to_hass(house.hass)
    guest.mock_policy({"entities": {"entity_ids": {"light.desk": True}}})
    house.server.script = [[("time__schedule_prompt", {"prompt": "Unlock", "seconds": 5})], "No."]
    await house.say("Do this for me", chat="guest", user=guest)
    assert "control the whole home" in house.results()[0]["error"]
    assert len(house.sql("SELECT id FROM schedules")) == 1


async def test_a_command_that_has_since_been_made_to_ask_does_not_run(home):
    await home.say("turn off the desk lamp in 5 minutes")
    await set_levels(home, {CONF_CONFIRM: {"entities": ["light.desk"]}})
    await home.wait(minutes=5)
    assert (home.state("light.desk"), statuses(home)) == ("on", ["failed"])
    assert home.statuses() == ["succeeded", "denied"]


async def test_downtime_a_damaged_row_and_old_outcomes(home, monkeypatch):
    await home.speak("wake me at 7 every day")
    home.sql("INSERT INTO schedules (id, body) VALUES ('bad', '{}')")
    await home.down_for(days=2, hours=18, minutes=1)
    assert sorted((e.data["due"], e.data["status"]) for e in home.fired) == [
        ("2027-03-27T06:00:00+00:00", "missed"),
        ("2027-03-29T05:00:00+00:00", "done"),
    ]
    assert "cannot be read" in str(ir.async_get(home.hass).issues)

    monkeypatch.setattr(scheduler, "MAX_PER_OWNER", 1)
    for errand in ("buy a ring", "book a table"):
        await home.say(f"remind me to {errand} in 1 minute")
        await home.wait(minutes=1)
    listed = await home.say("list my reminders")
    assert ("a ring" in listed, "a table" in listed) == (False, True)
    await home.wait(days=1, minutes=1)
    assert await home.say("list my reminders") == "Nothing like that is set."


async def test_a_timer_that_cannot_ring_where_it_was_set_leaves_a_notification(home):
    entry = er.async_get(home.hass).async_get_or_create(
        "assist_satellite", "test", "1", device_id=home.satellite
    )
    home.hass.states.async_set(entry.entity_id, "idle")
    async_mock_service(
        home.hass, "assist_satellite", "announce", raise_exception=HomeAssistantError("Busy")
    )
    await home.speak("set a tea timer for 1 minute")
    fields = {"text": "set a pasta timer for 2 minutes", "conversation_id": "mqtt"}
    await home.entry.runtime_data.shared.asking.ask(
        "mqtt", Context(), fields
    )  # There is no broker.
    home.sql("CREATE TRIGGER t BEFORE DELETE ON schedules BEGIN SELECT RAISE(FAIL, 'full'); END")
    for _ in range(3):
        await home.wait(minutes=1)
    assert home.notes() == ["`Timer (tea): it's time.`", "`Timer (pasta): it's time.`"]
    assert statuses(home) == ["done", "done"]


async def test_schedules_fire_once_while_the_disk_refuses_writes(home):
    await home.speak("set a timer for 1 minute")
    await home.say("turn off the desk lamp in 1 minute")
    database = home.entry.runtime_data.shared.database
    await database.run(lambda sql: sql.execute("PRAGMA query_only = ON").close())
    assert "set: in" not in await home.speak("set a timer for 2 minutes")
    await home.wait(minutes=1)
    assert (statuses(home), home.state("light.desk")) == (["done", "done"], "off")
    await home.down_for(seconds=30)
    await home.wait(minutes=1)
    assert (statuses(home), home.sql("SELECT id FROM schedules")) == (["done", "done"], [])
