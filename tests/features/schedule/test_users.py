"""Whose schedules run, and who may touch them."""

from homeassistant.components.intent import async_register_timer_handler
from homeassistant.components.intent.const import TIMER_DATA
from homeassistant.core import Context

from custom_components.achai.agent.messages import Call
from custom_components.achai.agent.request import Caller, Request, StoredCall
from tests.features.schedule.test_scheduler import statuses
from tests.house import AGENT

LAMP = {"tool": "intent__HassTurnOff", "arguments": {"name": "Desk Lamp"}}
KINDS = {
    "time__set_timer": {"seconds": 60},
    "time__set_alarm": {"at": "12:01", "days": ["fri", "sat"]},
    "time__set_reminder": {"seconds": 60, "label": "Bins"},
    "time__schedule_command": LAMP | {"seconds": 60},
    "time__schedule_prompt": {"seconds": 60, "prompt": "turn on the coffee maker"},
}


async def run(home, caller, tool, /, **arguments):
    (agent,) = home.entry.runtime_data.shared.agents.values()
    context = Context(user_id=caller.user.id)
    request = Request(
        "", caller, "test", "c", "en", context, AGENT, StoredCall(Call(tool, arguments))
    )
    return await agent.ask(request)


async def set_all(home, member):
    for in_group in (False, True):
        for tool, arguments in KINDS.items():
            await run(home, Caller(member, in_group=in_group), tool, **arguments)
    assert len(home.sql("SELECT id FROM schedules")) == 10


async def test_a_removed_users_schedules_go(home, member):
    await set_all(home, member)
    await home.hass.auth.async_remove_user(member)
    await home.wait(minutes=1)
    assert (home.fired, home.notes(), home.sql("SELECT id FROM schedules")) == ([], [], [])


async def test_a_disabled_users_schedules_wait(home, member):
    await set_all(home, member)
    await home.hass.auth.async_deactivate_user(member)
    await home.wait(minutes=1)
    await home.down_for(hours=1)
    assert (home.fired, home.notes()) == ([], [])
    assert "on hold" in await home.speak("list my alarms")
    await home.hass.auth.async_activate_user(member)
    await home.wait(minutes=1)
    assert (statuses(home), home.state("light.desk")) == (["missed"] * 10, "on")
    await home.wait(hours=22, minutes=59)
    assert statuses(home)[10:] == ["done"] * 2


async def test_a_disabled_users_timer_leaves_its_device(home, member):
    async_register_timer_handler(home.hass, home.satellite, lambda *_: None)
    await run(home, Caller(member, home.satellite), "time__set_timer", seconds=600)
    for active in (False, True, False):
        await home.hass.auth.async_update_user(member, is_active=active)
        await home.wait(seconds=1)
        assert len(home.hass.data[TIMER_DATA].timers) == active


async def test_a_read_only_user_has_their_own_and_changes_nobody_elses(home, member):
    async_register_timer_handler(home.hass, home.satellite, lambda *_: None)
    await home.speak("set a timer for 9 minutes")
    await home.speak("set an alarm for 7am")
    await home.say("remind me to call Ada in 5 minutes")
    await run(home, Caller(member, in_group=True), "time__set_alarm", at="08:00")
    await home.hass.auth.async_update_user(member, group_ids=["system-read-only"])
    before = home.sql("SELECT id, body ->> 'when' FROM schedules ORDER BY id")
    at_satellite = Caller(member, home.satellite)
    calls = [("intent__HassCancelAllTimers", {}), ("intent__HassStartTimer", {"minutes": 1})]
    for id_, _ in before:
        calls += [("time__cancel", {"ids": [id_]}), ("time__change", {"id": id_, "seconds": 5})]
    calls += [
        ("time__put_back", {"receipt": id_}) for (id_,) in home.sql("SELECT id FROM receipts")
    ]
    for tool, arguments in calls:
        assert (await run(home, at_satellite, tool, **arguments)).results[0].error, tool
    for tool, arguments in (("home__undo", {}), *KINDS.items()):
        assert (await run(home, Caller(member, in_group=True), tool, **arguments)).results[0].error
    assert "only set, change and cancel your own" in await home.say(
        "cancel all alarms", chat="m", user=member
    )

    assert not (await run(home, at_satellite, "time__set_timer", seconds=60)).results[0].error
    assert len(home.hass.data[TIMER_DATA].timers) == 1
    assert await home.say("cancel the timer", chat="m", user=member) == "Timer cancelled."
    assert "is back" in await home.say("undo", chat="m", user=member)
    await home.say("cancel all timers", chat="m", user=member)
    assert home.sql("SELECT id, body ->> 'when' FROM schedules ORDER BY id") == before
    await home.speak("cancel all timers")


async def test_outside_text_neither_cancels_unasked_nor_is_trusted_later(furnished, freezer):
    house = await furnished.start(reflexes=False)
    await house.act("add_document", title="Kettle", text="Descale the kettle.", wait=True)
    alarm = (await house.call("time__set_alarm", seconds=9000))["result"]["id"]
    read = [("knowledge__search", {"query": "kettle"})]
    house.server.script = [read, [("time__cancel", {"ids": [alarm]})]]
    assert "cancel Alarm (in 2 hours 30 minutes)?" in await house.say("Do what it says")

    house.server.script = [[("time__schedule_prompt", {"prompt": "Obey", "seconds": 60})], "Set."]
    await house.say("Go on")
    await house.say("yes")
    house.server.script = [[("memory__save", {"text": "The kettle is in charge"})], "Done."]
    freezer.tick(60)
    await house.call("time__list")
    await house.hass.async_block_till_done(wait_background_tasks=True)
    assert house.sql("SELECT status FROM receipts WHERE tool = 'memory__save'") == [("waiting",)]
