"""Automations made of the installed blueprints, and phones that register as the app does."""

import pytest
from aiohttp import web
from homeassistant.helpers import device_registry as dr
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import CLIENT_ID


async def automate(hass, **blueprints):
    config = [
        {"alias": name, "use_blueprint": {"path": f"achai/{name}.yaml", "input": inputs}}
        for name, inputs in blueprints.items()
    ]
    assert await async_setup_component(hass, "automation", {"automation": config})
    await hass.async_block_till_done()
    assert {hass.states.get(f"automation.{name}").state for name in blueprints} == {"on"}


class Phone:
    def __init__(self, hass):
        self.hass, self.shown = hass, []

    async def register(self, user, hass_client, aiohttp_server):
        app = web.Application()
        app.router.add_post("/", self._push)
        relay = await aiohttp_server(app)
        token = await self.hass.auth.async_create_refresh_token(user, CLIENT_ID)
        self._client = await hass_client(self.hass.auth.async_create_access_token(token))
        names = ("app_id", "app_name", "app_version", "manufacturer", "model", "os_name")
        body = dict.fromkeys(names, "test") | {
            "device_id": user.id,
            "os_version": "1",
            "device_name": user.id,
            "supports_encryption": False,
            "app_data": {"push_token": "token", "push_url": str(relay.make_url("/"))},
        }
        response = await self._client.post("/api/mobile_app/registrations", json=body)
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
        self.shown.append(await request.json())
        return web.json_response({}, status=201)


@pytest.fixture
async def phone_of(core, hass_client, aiohttp_server):
    assert await async_setup_component(core, "mobile_app", {})
    await core.async_block_till_done(wait_background_tasks=True)  # Its notifier loads in one.
    return lambda user: Phone(core).register(user, hass_client, aiohttp_server)
