"""What sets a rule off, and what does not."""

import pytest
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.sun import get_astral_event_next
from homeassistant.util import dt as dt_util

from custom_components.achai.features.rules.rule import (
    Begins,
    Finishes,
    Period,
    Rule,
    Situation,
    Tell,
    TimeOfDay,
)

from .keeping import DOOR, by_hand, keep, off, on, report, rules_of, told, wait, when_open


async def add_plain(home, entity_id, state, **attributes):
    home.hass.states.async_set(entity_id, state, attributes)
    home.expose(entity_id)
    await home.hass.async_block_till_done()


async def test_a_rule_acts_with_no_model_and_its_receipt_names_it(home):
    id_ = await keep(home, when_open(on("Floor Lamp")))
    assert home.state("light.floor_lamp") == "off"
    await report(home, DOOR, "on")
    assert (home.state("light.floor_lamp"), home.server.requests) == ("on", [])
    (event,) = home.fired
    assert event.data == {"id": id_, "status": "done"}
    context = home.hass.states.get("light.floor_lamp").context
    assert (context.id, context.user_id) == (event.context.id, home.owner.id)
    assert context.parent_id == home.hass.states.get(DOOR).context.id
    (listed,) = (await home.act("list_rules"))["rules"]
    (run,) = listed["runs"]
    query = "SELECT tool, status FROM receipts WHERE request_id = ?"
    assert home.sql(query, run["request_id"]) == [("intent__HassTurnOn", "succeeded")]
    assert run["request_id"].startswith(f"rule:{id_}:")


async def test_only_a_change_between_known_states_is_an_event(home):
    await add_plain(home, "person.ann", "home")
    await add_plain(home, "person.bo", "Work")
    await report(home, DOOR, "on")
    people = ("person.ann", "person.bo")
    for situation in (
        Situation((DOOR,), ("on",)),
        Situation(("sensor.study",), above=25),
        Situation(people, ("not_home",), every=True),
    ):
        await keep(home, Rule(when=Begins(situation), then=(on("Floor Lamp"),)))
    await home.restart()
    for entity_id, states, events in (
        (DOOR, "on unavailable on unknown on off unavailable on", 0),
        (DOOR, "off on", 1),
        ("sensor.study", "25 unavailable 30 31 unknown 32", 0),
        ("sensor.study", "20 26 27", 1),
        ("person.ann", "unknown not_home home", 0),
        ("person.ann", "School not_home Shop", 1),
        ("person.bo", "home unavailable", 0),
        ("person.ann", "home not_home", 0),
    ):
        home.fired.clear()
        await report(home, entity_id, *states.split())
        assert len(home.fired) == events, states


async def test_a_wait_goes_on_through_a_restart_a_rename_and_a_dropout(home, freezer):
    await keep(home, when_open(Tell(), stays=600))
    await report(home, DOOR, "on")
    await wait(home, freezer, 9)
    await report(home, DOOR, "off", "on")
    await wait(home, freezer, 4)
    await home.restart()
    await report(home, DOOR, "unavailable", "on")
    er.async_get(home.hass).async_update_entity(DOOR, new_entity_id="binary_sensor.back")
    await home.hass.async_block_till_done()
    await report(home, "binary_sensor.back", "on")
    await wait(home, freezer, 5)
    assert not home.fired
    await wait(home, freezer, 1.1)
    await home.restart()
    await wait(home, freezer, 20)
    (text,) = await told(home)
    assert "back door" in text.lower()
    assert len(home.fired) == 1


@pytest.mark.parametrize(("comes_back_as", "runs"), [("on", 1), ("off", 0)])
async def test_a_wait_that_ran_out_while_stopped_waits_for_its_device(
    home, freezer, comes_back_as, runs
):
    await keep(home, when_open(on("Floor Lamp"), stays=600))
    await report(home, DOOR, "on")
    await home.hass.config_entries.async_unload(home.entry.entry_id)
    await report(home, DOOR, "unavailable")
    await wait(home, freezer, 30)
    await home.restart()
    await wait(home, freezer, 1)
    assert not home.fired
    await report(home, DOOR, comes_back_as)
    await wait(home, freezer, 30)
    assert len(home.fired) == runs


async def test_an_appliance_is_done_once_a_cycle(home, freezer):
    await add_plain(home, "sensor.washer", "0.4", device_class="power", unit_of_measurement="kW")
    await keep(home, Rule(when=Finishes("sensor.washer"), then=(Tell("Hang it up"),)))
    for kilowatts, minutes, runs in (
        ("0.002", 4, 0),  # A pause in the cycle that was running.
        ("1.8", 20, 0),
        ("unavailable", 20, 0),
        ("0.3", 5, 0),
        ("0.001", 3, 0),
        ("0", 3, 1),
        ("0.03", 0.2, 1),  # The lamp behind its door.
        ("0", 30, 1),
        ("2", 30, 1),
        ("0", 6, 2),
    ):
        await report(home, "sensor.washer", kilowatts)
        await home.restart()
        await wait(home, freezer, minutes)
        assert len(home.fired) == runs, (kilowatts, minutes)
    assert await told(home) == ["Hang it up"] * 2


async def test_times_the_sun_and_conditions(home, freezer):
    today = dt_util.now().strftime("%a").lower()
    dark = Period(TimeOfDay("sunset"), TimeOfDay("06:00"))
    closed = Situation(("cover.garage",), ("closed",))
    await keep(home, when_open(on("Floor Lamp"), conditions=(dark, closed)))
    await keep(home, Rule(when=TimeOfDay("sunset", -600), then=(off("Lounge Curtains"),)))
    only_today = (Period(days=(today,)),)
    await keep(
        home, Rule(when=TimeOfDay("12:30"), then=(on("Coffee Maker"),), conditions=only_today)
    )
    await report(home, DOOR, "on", "off")
    await wait(home, freezer, 30)
    assert (home.state("switch.coffee"), len(home.fired)) == ("on", 1)
    to_sunset = get_astral_event_next(home.hass, "sunset") - dt_util.utcnow()
    await wait(home, freezer, to_sunset.total_seconds() / 60 - 9)
    assert (home.state("cover.lounge"), len(home.fired)) == ("closed", 2)
    await wait(home, freezer, 9 * 60)  # After midnight.
    await report(home, DOOR, "on", "off")
    await by_hand(home, "cover.garage", "open_cover")
    await report(home, DOOR, "on")
    await wait(home, freezer, 12 * 60)
    assert (home.state("light.floor_lamp"), len(home.fired)) == ("on", 3)


async def test_once_and_until_end_a_rule(home, freezer):
    await keep(home, when_open(Tell("Parcel"), once=True))
    await keep(home, when_open(on("Floor Lamp"), until=dt_util.now().timestamp() + 600))
    for state in ("on", "off", "on", "off"):  # Before the first run has ended.
        home.hass.states.async_set(DOOR, state)
    await home.hass.async_block_till_done()
    await wait(home, freezer, 11)
    await report(home, DOOR, "on")
    assert (await told(home), len(home.fired)) == (["Parcel"], 3)
    assert home.sql("SELECT * FROM rules") == []


async def test_renames_are_followed_also_while_stopped(home):
    await keep(home, when_open(on("Floor Lamp")))
    await home.hass.config_entries.async_unload(home.entry.entry_id)
    for old, new in (
        (DOOR, "binary_sensor.back"),
        ("binary_sensor.window", DOOR),
        ("light.floor_lamp", "light.tall"),
        ("light.desk", "light.floor_lamp"),
    ):
        er.async_get(home.hass).async_update_entity(old, new_entity_id=new)
        await home.hass.async_block_till_done()
    await home.restart()
    await report(home, DOOR, "off", "on")
    assert not home.fired
    await report(home, "binary_sensor.back", "on")
    assert (home.state("light.tall"), home.fired[0].data["status"]) == ("on", "done")


async def test_rules_that_set_each_other_off_are_stopped(home):
    for state, step in (("on", off), ("off", on)):
        trigger = Begins(Situation(("switch.coffee",), (state,)))
        await keep(home, Rule(when=trigger, then=(step("Coffee Maker"),)))
    await by_hand(home, "switch.coffee", "turn_on")
    assert len(home.fired) == 40
    await home.restart()
    assert [(kept.paused, kept.problem) for kept in rules_of(home).all()] == [
        (True, "runaway"),
        (False, ""),
    ]
    (text,) = await told(home)
    assert text.startswith("I paused this rule")
    status = (await home.act("status"))["rules"]
    assert (status["kept"], status["paused"]) == (2, 1)


async def test_a_device_that_is_gone_is_reported_and_the_others_go_on(home, freezer):
    id_ = await keep(home, when_open(on("Floor Lamp", "Coffee Maker")))
    er.async_get(home.hass).async_remove("light.floor_lamp")
    await home.hass.async_block_till_done()
    await report(home, DOOR, "on")
    await home.restart()
    (text,) = await told(home)
    assert text.startswith("A rule can no longer reach Floor Lamp")
    assert (home.state("switch.coffee"), rules_of(home).get(id_).problem) == ("on", "device_gone")
    await home.add("light.floor_lamp", "Floor Lamp", "lounge", "off")
    await wait(home, freezer, 6)
    await report(home, DOOR, "off", "on")
    assert (home.state("light.floor_lamp"), rules_of(home).get(id_).problem) == ("on", "")


@pytest.mark.parametrize("hidden", [DOOR, "light.floor_lamp"])
async def test_what_is_no_longer_exposed_is_neither_watched_nor_worked(home, hidden):
    await keep(home, when_open(on("Floor Lamp")))
    home.expose(hidden, False)
    await report(home, DOOR, "on", "off", "on")
    assert home.state("light.floor_lamp") == "off"
    (text,) = await told(home)
    assert "no longer exposed" in text


async def test_a_rule_has_its_owners_present_rights(home, member):
    auth = home.hass.auth
    await keep(home, when_open(on("Floor Lamp")), member)
    for change, state in (
        ({"is_active": False}, "off"),
        ({"is_active": True, "group_ids": ["system-read-only"]}, "off"),
        ({"group_ids": ["system-users"]}, "on"),
    ):
        await auth.async_update_user(member, **change)
        await home.hass.async_block_till_done()
        await report(home, DOOR, "off", "on")
        assert home.state("light.floor_lamp") == state, change
    (text,) = await told(home)
    assert "allowed" in text
    await auth.async_remove_user(member)
    await home.hass.async_block_till_done()
    assert home.sql("SELECT * FROM rules") == []


async def test_a_row_that_cannot_be_read_stops_no_other(home):
    await keep(home, when_open(on("Floor Lamp")))
    home.sql("INSERT INTO rules VALUES ('x', '{\"kept\": {}}')")
    await home.restart()
    await report(home, DOOR, "on")
    assert home.state("light.floor_lamp") == "on"
    assert "could not be read" in str(await home.act("reload"))
