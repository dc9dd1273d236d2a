"""A phone that registers as the app does, a satellite and a speaker, on HA's real components."""

import asyncio
from urllib.parse import parse_qs, urlsplit

from aiohttp import web
from homeassistant.components import assist_satellite, media_player, tts
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import CLIENT_ID

from custom_components.achai.features.delivery.service import TASK

CLEAR = "clear_notification"


async def settle(hass):
    """Wait for the deliveries under way. Release a satellite that is held first."""
    await hass.async_block_till_done()
    while tasks := [task for task in asyncio.all_tasks() if task.get_name() == TASK]:
        await asyncio.wait(tasks)
        await hass.async_block_till_done()


class Phone:
    """`shown` holds what the push relay took. Set `status` to 500 to have it fail."""

    def __init__(self, hass):
        self.hass, self.shown, self.status = hass, [], 201

    @property
    def texts(self):
        return [push["message"] for push in self.shown if push["message"] != CLEAR]

    @property
    def tray(self):
        """Return the notifications that the phone shows now: one for each tag, unless cleared."""
        by_tag = {push.get("data", {}).get("tag", n): push for n, push in enumerate(self.shown)}
        return [push for push in by_tag.values() if push["message"] != CLEAR]

    async def register(self, user, hass_client, aiohttp_server, name=None, **more):
        app = web.Application()
        app.router.add_post("/", self._push)
        relay = await aiohttp_server(app)
        token = await self.hass.auth.async_create_refresh_token(user, CLIENT_ID)
        self._client = await hass_client(self.hass.auth.async_create_access_token(token))
        names = ("app_id", "app_name", "app_version", "manufacturer", "model", "os_name")
        body = dict.fromkeys(names, "test") | {
            "device_id": f"{user.id} {name}",
            "os_version": "1",
            "device_name": name or user.id,
            "supports_encryption": False,
            "app_data": {"push_token": "token", "push_url": str(relay.make_url("/"))},
        }
        response = await self._client.post("/api/mobile_app/registrations", json=body | more)
        self._webhook = (await response.json())["webhook_id"]
        await self.hass.async_block_till_done()
        entry = self.hass.config_entries.async_entries("mobile_app")[-1]
        self.id = dr.async_entries_for_config_entry(dr.async_get(self.hass), entry.entry_id)[0].id
        return self

    async def fire(self, event, **data):
        body = {"type": "fire_event", "data": {"event_type": event, "event_data": data}}
        assert (await self._client.post(f"/api/webhook/{self._webhook}", json=body)).ok
        await self.hass.async_block_till_done()

    async def press(self, button, **data):
        await self.fire("mobile_app_notification_action", action=button["action"], **data)

    async def _push(self, request):
        push = await request.json()
        if len(await request.read()) > 4096 * 2 or not push.get("message"):  # Its JSON is escaped.
            return web.json_response({"errorMessage": "Bad payload"}, status=400)
        if self.status == 201:
            self.shown.append(push)
        return web.json_response({}, status=self.status)


class Voice(tts.TextToSpeechEntity):
    _attr_name = "Voice"
    _attr_default_language = "en"
    _attr_supported_languages = ["en", "zh"]  # noqa: RUF012

    async def async_get_tts_audio(self, message, language, options):
        return "mp3", b""


class Satellite(assist_satellite.AssistSatelliteEntity):
    """`said` holds its announcements' texts. While `free` is clear, one does not end."""

    _attr_supported_features = assist_satellite.AssistSatelliteEntityFeature.ANNOUNCE

    def __init__(self, name):
        self._attr_name = self._attr_unique_id = name
        self.said, self.announcements = [], []
        self.began, self.free = asyncio.Event(), asyncio.Event()
        self.free.set()

    async def async_announce(self, announcement):
        self.announcements.append(announcement)
        self.said.append(announcement.message)
        self.began.set()
        await self.free.wait()

    def set_available(self, available):
        self._attr_available = available
        self.async_write_ha_state()

    def on_pipeline_event(self, event):
        pass

    def async_get_configuration(self):
        return assist_satellite.AssistSatelliteConfiguration([], [], 0)

    async def async_set_configuration(self, config):
        pass


class Player(media_player.MediaPlayerEntity):
    """`said` holds the texts that it was given to play as speech."""

    _attr_supported_features = media_player.MediaPlayerEntityFeature.PLAY_MEDIA
    _attr_state = media_player.MediaPlayerState.IDLE

    def __init__(self, name):
        self._attr_name = self._attr_unique_id = name
        self.said = []

    async def async_play_media(self, media_type, media_id, **more):
        self.said += parse_qs(urlsplit(media_id).query).get("message", [media_id])


async def _add(hass, domain, entity, area_id=None):
    if not hass.states.get("tts.voice"):
        hass.config.internal_url = "http://127.0.0.1:8123"
        assert await async_setup_component(hass, "tts", {})
        await hass.data["entity_components"]["tts"].async_add_entities([Voice()])
    assert await async_setup_component(hass, domain, {})
    await hass.data["entity_components"][domain].async_add_entities([entity])
    er.async_get(hass).async_update_entity(entity.entity_id, area_id=area_id)
    return entity


async def add_satellite(house, area="lounge"):
    """Add a satellite to a room. The lounge's is on the device that `house.speak` talks to."""
    satellite = Satellite(f"{area} satellite")
    await _add(house.hass, "assist_satellite", satellite, house.areas.get(area))
    if area == "lounge":
        registry = er.async_get(house.hass)
        entry_id = dr.async_get(house.hass).async_get(house.satellite).config_entry_id
        registry.async_update_entity(
            satellite.entity_id, config_entry_id=entry_id, device_id=house.satellite
        )
    return satellite


async def add_player(house, area):
    player = await _add(house.hass, "media_player", Player(f"{area} player"), house.areas[area])
    house.expose(player.entity_id)
    return player


async def add_person(hass, name, state="home", group="system-users"):
    """Add a user with a person, and return the user."""
    user = await hass.auth.async_create_user(name, group_ids=[group])
    move(hass, user, state)
    return user


def move(hass, user, state):
    attributes = {"user_id": user.id, "friendly_name": user.name}
    hass.states.async_set(f"person.u{user.id}", state, attributes)
