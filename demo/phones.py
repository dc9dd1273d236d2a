"""Phones on HA's own Companion app integration, whose push relay prints what it is sent."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from homeassistant.auth.const import GROUP_ID_USER
from homeassistant.core import HomeAssistant

from demo import HOST
from demo.terminal import note

APP = "mobile_app"
MEMBER = "Sam"
"""A second user, with no login, so that there is somebody to send a message to."""


async def show(request: web.Request) -> web.Response:
    push = await request.json()
    buttons = [f"({button['title']})" for button in push.get("data", {}).get("actions", ())]
    if push["message"] != "clear_notification":
        note(" ".join([f"[{push['push_token']}]", push["message"], *buttons]))
    return web.json_response({}, status=201)


@asynccontextmanager
async def push_relay(port: int) -> AsyncIterator[str]:
    """Yield its address."""
    app = web.Application()
    app.router.add_post("/", show)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, HOST, port).start()
        yield f"http://{HOST}:{port}/"
    finally:
        await runner.cleanup()


async def hand_out_phones(hass: HomeAssistant, relay: str) -> None:
    """Register one for the owner and one for the member, or point theirs at the relay."""
    users = await hass.auth.async_get_users()
    owner = next(user for user in users if user.is_owner)
    member = next((user for user in users if user.name == MEMBER), None)
    member = member or await hass.auth.async_create_user(MEMBER, group_ids=[GROUP_ID_USER])
    for user in (owner, member):
        name = f"{user.name}'s phone"
        app_data = {"app_data": {"push_token": name, "push_url": relay}}
        if entry := hass.config_entries.async_entry_for_domain_unique_id(APP, f"demo-{user.id}"):
            hass.config_entries.async_update_entry(entry, data=entry.data | app_data)
            continue
        registration = app_data | {
            "app_id": "demo",
            "app_name": "Demo",
            "app_version": "1",
            "device_id": user.id,
            "device_name": name,
            "manufacturer": "Simulated",
            "model": "Phone",
            "os_name": "Android",
            "os_version": "16",
            "supports_encryption": False,
            "user_id": user.id,
            "webhook_id": secrets.token_hex(),
        }
        await hass.config_entries.flow.async_init(
            APP, context={"source": "registration"}, data=registration
        )
    await hass.async_block_till_done()
