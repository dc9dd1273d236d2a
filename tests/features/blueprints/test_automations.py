"""The blueprints run as real automations."""

import io
from datetime import timedelta

from homeassistant.components.camera import Camera
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util
from PIL import Image
from pytest_homeassistant_custom_component.common import async_fire_time_changed, async_mock_service

from tests.house import AGENT

from .conftest import automate

TEMPLATE = "Rain {{ 6 * 7 }} {% if 1 %}today{% endif %}."
LAMP_OFF = [("intent__HassTurnOff", {"name": "Desk Lamp"})]
VOICE = {"speaker": "media_player.speaker", "voice": "tts.voice"}


class Door(Camera):
    _attr_name = "Door"
    is_broken = False

    async def async_camera_image(self, width=None, height=None):
        Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "JPEG")
        return None if self.is_broken else picture.getvalue()


async def test_the_briefing_is_spoken_and_changes_nothing(house):
    spoken = async_mock_service(house.hass, "tts", "speak")
    at = dt_util.now() + timedelta(minutes=2)
    await automate(house.hass, morning_briefing=VOICE | {"agent": AGENT, "at": f"{at:%X}"})
    house.server.script += [LAMP_OFF, TEMPLATE]
    async_fire_time_changed(house.hass, at + timedelta(seconds=1))
    await house.hass.async_block_till_done()
    assert [call.data["message"] for call in spoken] == [TEMPLATE]
    assert house.state("light.desk") == "on"
    await house.hass.services.async_call("automation", "turn_off", {"entity_id": "all"}, True)


async def test_a_timer_rings_on_the_speaker(house, freezer):
    spoken = async_mock_service(house.hass, "tts", "speak")
    await automate(house.hass, ring_timer=VOICE | {"devices": [house.satellite]})
    house.server.script += [[("time__set_timer", {"seconds": 60, "label": "{{ 1 }} eggs"})], "Ok."]
    await house.speak("Mind the eggs for me")
    await house.call("time__set_timer", seconds=60, label="set elsewhere")
    freezer.tick(61)
    async_fire_time_changed(house.hass)
    await house.hass.async_block_till_done(wait_background_tasks=True)
    assert [call.data["message"] for call in spoken] == ["Time is up. {{ 1 }} eggs"]


async def test_an_answer_reaches_the_phone_as_text(house, phone_of):
    phone = await phone_of(house.owner)
    inputs = {
        "agent": AGENT,
        "phone": phone.id,
        "when": [{"trigger": "event", "event_type": "mail"}],
        "question": "Sum up: {{ trigger.event.data.body }}",
    }
    await automate(house.hass, ask_and_notify=inputs)
    house.server.script += [LAMP_OFF, TEMPLATE, "[1,2]", "42", "command_dnd"]
    for _ in range(4):
        house.hass.bus.async_fire("mail", {"body": TEMPLATE})
    await house.hass.async_block_till_done()
    assert [n["message"] for n in phone.shown] == [TEMPLATE, "[1,2]", "42", "command_dnd."]
    assert f"Sum up: {TEMPLATE}" in house.server.requests[0]["messages"][-1]["content"]
    assert house.state("light.desk") == "on"


async def test_the_visitor_is_described_with_no_tools(furnished, phone_of):
    house = await furnished.start(model={"vision": True})
    hass = house.hass
    for domain in ("camera", "media_source"):
        assert await async_setup_component(hass, domain, {})
    await hass.data["entity_components"]["camera"].async_add_entities([door := Door()])
    phone = await phone_of(house.owner)
    inputs = {"agent": AGENT, "phone": phone.id, "camera": "camera.door", "pause": 0}
    await automate(hass, who_is_at_the_door=inputs | {"doorbell": "event.bell"})

    async def bell(*states):
        for state in states:
            hass.states.async_set("event.bell", state)
            await hass.async_block_till_done()

    house.server.script += [TEMPLATE, "TTS"]
    await bell("2026-01-01", "unavailable", "2026-01-01", "2026-01-02", "2026-01-03")
    assert [n["message"] for n in phone.shown] == [TEMPLATE, "TTS."]
    assert not house.server.requests[0].get("tools")
    assert b"data:image/" in house.server.raw_requests[0]

    door.is_broken = True
    await bell("2026-01-04")
    assert "The doorbell rang" in phone.shown[2]["message"]
