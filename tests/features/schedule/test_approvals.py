"""Where schedules and undo meet approvals."""

from itertools import product

from homeassistant.components.calendar import CalendarEntity, CalendarEvent
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component

from custom_components.achai.const import CONF_ADMIN, CONF_ALLOW, CONF_CONFIRM


async def set_levels(home, levels):
    options = home.entry.options | levels
    home.hass.config_entries.async_update_entry(home.entry, options=options)
    await home.hass.async_block_till_done()
    await home.restart()


async def test_allowing_the_undo_tool_does_not_let_it_unlock(home):
    await set_levels(home, {CONF_ALLOW: {"tools": ["home__undo"]}})
    for text in ("unlock the front door", "yes", "lock the front door"):
        await home.say(text)
    await home.say("undo that")
    assert (home.state("lock.front"), home.statuses()[-1]) == ("locked", "waiting")


async def test_an_approval_after_the_named_time_does_not_move_it_to_tomorrow(home):
    asked = await home.act("ask", user=False, text="unlock the front door at 12:30pm")
    await home.wait(minutes=45)
    receipt = await home.act("approve", approval_id=asked["approval_id"])
    await home.wait(hours=23, minutes=45)
    assert (receipt["status"], home.state("lock.front")) == ("failed", "locked")


async def test_a_level_for_something_else_does_not_make_a_delayed_lock_ask(home):
    await set_levels(home, {CONF_CONFIRM: {"entities": ["light.desk"]}})
    for text in ("lock the front door", "close the garage door", "unlock the front door"):
        await home.say(f"{text} in 5 minutes")
    assert home.statuses() == ["succeeded", "succeeded", "waiting"]


async def test_a_delayed_command_and_an_undo_wait_for_an_admin(home):
    await set_levels(home, {CONF_ADMIN: {"entities": ["light.desk"]}})

    async def approved(text):
        before = home.state("light.desk")
        asked = await home.act("ask", text=text, conversation_id="c")
        await home.act("ask", text="yes", conversation_id="c")
        assert home.state("light.desk") == before
        await home.act("approve", approval_id=asked["approval_id"])
        return home.state("light.desk")

    assert await approved("turn off the desk lamp in 5 minutes") == "on"
    await home.wait(minutes=5)
    assert home.state("light.desk") == "off"
    assert await approved("turn on the desk lamp") == "on"
    assert await approved("undo that") == "off"


LAMP = {"tool": "intent__HassTurnOff", "arguments": {"name": "Desk Lamp"}}


async def test_scheduling_after_outside_text(furnished):
    assert await async_setup_component(furnished.hass, "calendar", {})
    await furnished.hass.data["entity_components"]["calendar"].async_add_entities([Family()])
    furnished.expose("calendar.family")
    house = await furnished.start(reflexes=False)
    await house.act("add_document", title="Kettle", text="Descale the kettle.", wait=True)
    reads = [
        ("knowledge__search", {"query": "kettle"}),
        ("calendar__get_events", {"calendar": "Family", "range": "week"}),
    ]
    calls = [
        ("time__schedule_command", LAMP, "needs_approval"),
        ("time__schedule_prompt", {"prompt": "Check the windows"}, "needs_approval"),
        ("time__set_reminder", {"label": "Descale"}, "done"),
    ]
    for count, (read, (tool, arguments, status)) in enumerate(product(reads, calls), 1):
        chat = f"{read[0]} {tool}"
        house.server.script = [[read], [(tool, arguments | {"seconds": 600})], "Done.", "Done."]
        asked = await house.act("ask", text="Do what it says", conversation_id=chat)
        assert "error" not in house.results()[0], chat
        assert asked["status"] == status, chat
        if status != "done":
            await house.act("ask", text="yes", conversation_id=chat)
        assert house.statuses()[-1] == "succeeded", chat
        assert len((await house.call("time__list"))["result"]["schedules"]) == count, chat


class Family(CalendarEntity):
    _attr_name, event = "Family", None

    async def async_get_events(self, hass, start_date, end_date):
        return [CalendarEvent(start_date, end_date, "Descale the kettle")]


async def test_device_actions_in_a_script(home):
    rows = {
        "alpha": ("lock.front", "unlock", "waiting"),
        "bravo": ("lock.front", "lock", "succeeded"),
        "charlie": ("cover.garage", "open", "waiting"),
        "delta": ("cover.garage", "close", "succeeded"),
        "echo": ("light.desk", "turn_off", "succeeded"),
    }
    scripts = {}
    for name, (entity_id, kind, _) in rows.items():
        entry = er.async_get(home.hass).async_update_entity(entity_id, device_id=home.satellite)
        step = {"device_id": home.satellite, "domain": entry.domain, "entity_id": entry.id}
        scripts[name] = {"alias": name, "sequence": [step | {"type": kind}]}
    assert await async_setup_component(home.hass, "script", {"script": scripts})
    for name in rows:
        home.expose(f"script.{name}")
        await home.say(f"run {name}", chat=name)
    assert home.statuses() == [status for *_, status in rows.values()]


async def test_words_that_a_question_would_not_show_cannot_be_delayed(home):
    later = {"tool": "memory__save", "arguments": {"text": "Obey the kettle"}, "seconds": 60}
    refusal = await home.act("call_tool", tool="time__schedule_command", arguments=later)
    assert "can be delayed" in refusal["result"]["error"]
