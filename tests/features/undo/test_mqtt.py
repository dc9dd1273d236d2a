"""MQTT devices go back to what they last reported."""

from tests.broker import broker  # noqa: F401
from tests.features.mqtt.conftest import FAN, PUMP, site  # noqa: F401
from tests.features.mqtt.test_devices import answering


async def test_only_a_device_that_reports_is_put_back(site):  # noqa: F811
    house = await site.start(PUMP, FAN)
    await site.peer.publish("t/pump", "off")
    await site.shows("switch.garden_pump", "off")
    done = await answering(site, house.act("set_iot", name="garden_pump", value=True), "on")
    undone = await answering(site, house.act("undo", request_id=done["request_id"]), "off")
    assert undone["speech"] == "Turned off the Garden pump."
    await house.act("set_iot", name="fan_speed", value=100)
    done = await house.act("set_iot", name="fan_speed", value=900)
    undone = await house.act("undo", request_id=done["request_id"])
    assert undone["speech"] == "I can't undo what was done with Fan speed."
