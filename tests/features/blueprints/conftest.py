"""Automations made of the installed blueprints."""

from homeassistant.setup import async_setup_component

from tests.features.delivery.conftest import phone_of  # noqa: F401


async def automate(hass, **blueprints):
    config = [
        {"alias": name, "use_blueprint": {"path": f"achai/{name}.yaml", "input": inputs}}
        for name, inputs in blueprints.items()
    ]
    assert await async_setup_component(hass, "automation", {"automation": config})
    await hass.async_block_till_done()
    assert {hass.states.get(f"automation.{name}").state for name in blueprints} == {"on"}
