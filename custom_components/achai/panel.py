"""The sidebar panel, and the route of its files."""

import hashlib
from pathlib import Path

from homeassistant.components import frontend, panel_custom
from homeassistant.components.http.server import StaticPathConfig
from homeassistant.core import HomeAssistant, callback
from homeassistant.util.hass_dict import HassKey

from .const import DOMAIN

_FOLDER = Path(__file__).with_name("frontend")
_ROUTE: HassKey[str] = HassKey(f"{DOMAIN}_frontend")


async def async_show_panel(hass: HomeAssistant) -> None:
    """Put the panel in the sidebar, unless it is there."""
    if _ROUTE not in hass.data:  # A route cannot be taken back, so it is added once.
        route = f"/{DOMAIN}_frontend/{await hass.async_add_executor_job(_stamp)}"
        await hass.http.async_register_static_paths([StaticPathConfig(route, str(_FOLDER))])
        hass.data[_ROUTE] = route
    if not frontend.async_panel_exists(hass, DOMAIN):
        await panel_custom.async_register_panel(
            hass,
            frontend_url_path=DOMAIN,
            webcomponent_name="achai-panel",
            sidebar_title="Achai",
            sidebar_icon="mdi:message-flash-outline",
            module_url=f"{hass.data[_ROUTE]}/panel.js",
        )


@callback
def async_hide_panel(hass: HomeAssistant) -> None:
    """Take it out."""
    frontend.async_remove_panel(hass, DOMAIN, warn_if_unknown=False)


def _stamp() -> str:
    """Return a name that changes with the files, so that browsers may cache them for good."""
    files = sorted((str(path), path.stat().st_mtime_ns) for path in _FOLDER.rglob("*"))
    return hashlib.sha256(repr(files).encode()).hexdigest()[:12]
