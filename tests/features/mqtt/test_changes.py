"""Definitions that change, and readings that age."""

import json
import time

from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import async_fire_time_changed

from custom_components.achai.agent.storage import StoreError
from custom_components.achai.features.mqtt.store import Reading
from custom_components.achai.files.watcher import INTERVAL
from custom_components.achai.home.catalog import Role
from custom_components.achai.home.levels import corrected_roles, set_role
from tests.broker import until
from tests.features.mqtt.conftest import FAN, PUMP, TEMP
from tests.flows.forms import Dialog

SENSOR = "sensor.living_room_temp"


async def test_an_edit_applies_by_itself_and_a_faulty_device_is_named(site):
    house = await site.start(TEMP, FAN, iot_devices=[FAN | {"name": "Fan Speed", "max": 5}])
    assert house.state("number.fan_speed", "max") == 5
    site.file.unlink()
    site.file = site.file.with_name("IoT_Config.JSON")
    devices = [PUMP | {"name": "水泵"}, TEMP | {"name": "bad", "aproval": "admin"}]
    site.file.write_text("// 花园\r\n" + json.dumps(devices, ensure_ascii=False), "utf-16")
    async_fire_time_changed(site.hass, dt_util.utcnow() + INTERVAL)
    await until(lambda: site.hass.states.get("switch.shui_beng"))
    assert site.hass.states.get(SENSOR) is None
    (problem,) = await site.reload()
    assert problem.startswith("IoT_Config.JSON, bad:")
    assert problem.endswith("Did you mean: approval?")
    assert site.hub.file_devices == ["水泵", "bad"]


async def test_a_broken_file_deletes_nothing(site):
    house, registry = await site.start(TEMP), er.async_get(site.hass)
    before = registry.async_update_entity(SENSOR, icon="mdi:cat")
    site.file.write_text('{"devices": [{"name": ')
    assert "line 1" in (await site.reload())[0]
    await site.peer.publish("t/temp", "21.5")
    await site.shows(SENSOR, "21.5")
    await house.restart()
    for half_done in ({"topic": "t/temp"}, TEMP | {"type": "flo"}):
        assert await site.edit(half_done)
        assert registry.async_get(SENSOR) == before
    assert await site.edit(TEMP) == []
    assert (house.state(SENSOR), house.state(SENSOR, "icon")) == ("21.5", "mdi:cat")


async def test_what_the_user_sets_stays_until_the_definition_changes_it(site):
    registry, areas = er.async_get(site.hass), ar.async_get(site.hass)
    study = areas.async_create("Study")
    device = TEMP | {"area": "study", "aliases": ["thermo"]}
    house = await site.start(device)
    await site.peer.publish("t/temp", "18")
    await site.shows(SENSOR, "18.0")
    assert "18" in await house.say("what is the temperature in the study")
    assert (await site.get("thermo"))["value"] == 18
    entry = registry.async_get(SENSOR)
    assert entry.area_id == study.id
    registry.async_update_entity(SENSOR, area_id=None, aliases=[*entry.aliases, "mine"])
    await site.edit(device | {"aliases": ["温度计"]})
    entry = registry.async_get(SENSOR)
    assert (entry.area_id, entry.aliases[1:]) == (None, ["mine", "温度计"])
    house.expose(SENSOR, False)
    await site.edit()
    await site.edit(device | {"area": "Loft"})
    assert registry.async_get(SENSOR).area_id == areas.async_get_area_by_name("Loft").id
    assert "error" in await site.get("living_room_temp")


async def test_a_retained_value_is_stored_once(site):
    await (await site.broker.client()).publish("t/temp", "20", retain=True)
    house = await site.start(TEMP)
    await site.shows(SENSOR, "20.0")
    await house.restart()
    await site.hub.broker.settle()
    await site.peer.publish("t/temp", "21")
    await site.shows(SENSOR, "21.0")
    assert (await site.get("living_room_temp", hours=1))["history"]["readings"] == 2


async def test_history_is_a_summary_and_old_readings_go(site, monkeypatch):
    house, now = await site.start(TEMP, iot_keep_days=1), time.time()
    for n in range(20_000):
        site.hub.history.add(Reading("living_room_temp", now - 5 - 10 * n, n % 10))
    history = (await site.get("living_room_temp", hours=1e300))["history"]
    assert (history["hours"], history["readings"], history["mean"]) == (24, 8640, 4.5)
    assert len(json.dumps(history)) < 800
    await house.restart()
    await until(lambda: house.sql("SELECT count(*) FROM readings") == [(8640,)])
    monkeypatch.setattr("custom_components.achai.features.mqtt.history.MOST_PER_DEVICE", 100)
    await house.restart()
    await until(lambda: house.sql("SELECT count(*) FROM readings") == [(100,)])


async def test_a_failing_disk_costs_bounded_memory_and_counts_the_loss(site, monkeypatch):
    async def fail(_):
        raise StoreError("disk full")

    house = await site.start(TEMP)
    monkeypatch.setattr("custom_components.achai.features.mqtt.history.MOST_WAITING", 10)
    with monkeypatch.context() as patch:
        patch.setattr(site.hub.history.store, "add", fail)
        for n in range(15):
            site.hub.history.add(Reading("living_room_temp", time.time(), n))
            await site.hub.history.flush()
    await site.hub.history.flush()
    status = (await house.act("status"))["mqtt"]
    assert (status["readings_stored"], status["readings_lost"]) == (10, 5)


async def test_a_change_of_options_brings_back_no_old_value_and_outlasts_a_broken_file(site):
    await (await site.broker.client()).publish("t/temp", "10", retain=True)
    house = await site.start(TEMP)
    await site.shows(SENSOR, "10.0")
    await site.peer.publish("t/temp", "21")
    await site.shows(SENSOR, "21.0")
    site.file.write_text("{")
    options = {**house.entry.options, "daily_tokens": 1000}
    site.hass.config_entries.async_update_entry(house.entry, options=options)
    await site.hass.async_block_till_done()
    await site.hub.broker.settle()
    await site.peer.publish("t/temp", "22")
    await site.shows(SENSOR, "22.0")
    assert (await site.get("living_room_temp", hours=1))["history"]["readings"] == 3


async def test_a_disabled_device_stays_so_when_it_becomes_another_kind_of_entity(site):
    await site.start(FAN)
    registry = er.async_get(site.hass)
    registry.async_update_entity("number.fan_speed", disabled_by=er.RegistryEntryDisabler.USER)
    await site.edit(FAN | {"choices": [1, 2]})
    assert registry.async_get("select.fan_speed").disabled


async def test_a_doubled_name_and_bad_options_are_named_and_the_rest_works(site):
    house = await site.start(FAN, FAN | {"name": "Fan Speed", "max": 5}, iot_devices="nonsense")
    doubled, options = await site.reload()
    assert doubled.endswith("Fan Speed: An earlier device has the same name.")
    assert options.startswith("iot_devices: ")
    assert house.state("number.fan_speed", "max") == 1200


async def test_a_change_of_type_loses_nothing_and_reloads_nothing(site):
    options = {"iot_devices": [PUMP], "admin": {"entities": ["switch.garden_pump"]}}
    house, registry = await site.start(TEMP, **options), er.async_get(site.hass)
    runtime, area = house.entry.runtime_data, ar.async_get(site.hass).async_create("Yard")
    await site.peer.publish("t/pump", "ON")
    await site.shows("switch.garden_pump", "on")
    settings = {"name": "Well", "icon": "mdi:cat", "area_id": area.id, "aliases": ["bore"]}
    registry.async_update_entity("switch.garden_pump", new_entity_id="switch.well", **settings)
    await site.hass.async_block_till_done()
    set_role(site.hass, house.entry, "switch.well", Role.OPENER)
    house.expose("switch.well", False)
    for kind, entity_id in (("int", "number.well"), ("bool", "switch.well")):
        dialog = await Dialog.options_of(site.hass, house.entry, "devices", "device_edit")
        await dialog.answer(name="garden_pump")
        more = {key: value for key in ("payload_on", "payload_off") if (value := dialog.value(key))}
        await dialog.answer(**PUMP | {"type": kind, "more": more})
        entry = registry.async_get(entity_id)
        assert {key: getattr(entry, key) for key in settings} == settings
        assert entry.options["conversation"] == {"should_expose": False}
        assert house.entry.options["admin"] == {"entities": [entity_id]}
        assert corrected_roles(house.entry)[entry.id] is Role.OPENER
    assert (house.state("switch.well"), registry.async_get("number.well")) == ("on", None)
    assert house.entry.runtime_data is runtime

    await site.peer.publish("t/temp", "21.5")
    await site.shows(SENSOR, "21.5")
    await site.edit(TEMP | {"type": "string"})
    await site.hub.broker.settle()
    await site.peer.publish("t/temp", "warm")
    await site.shows(SENSOR, "warm")
    assert (await site.get("living_room_temp", hours=1))["history"]["readings"] == 2


async def test_a_topic_that_is_left_and_taken_up_again_at_once_is_heard(site):
    await site.start(TEMP)
    broker, heard = site.hub.broker, []
    leave = broker.subscribe("t/other", heard.append)
    for count in range(1, 6):
        if count % 2:
            broker.ask_for_retained("t/other")
        leave()
        leave = broker.subscribe("t/other", heard.append)
        await broker.settle()
        await site.peer.publish("t/other", "x")
        await until(lambda count=count: len(heard) == count)
    assert [message.payload for message in heard] == [b"x"] * 5
