"""What other integrations may use to give Achai's agents a tool. See docs/extending.md."""

import re
from dataclasses import replace

from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.util.hass_dict import HassKey

from .agent.effects import Level
from .agent.tool import Tool, ToolContext, ToolError, tool
from .const import DOMAIN

__all__ = ["Level", "Tool", "ToolContext", "ToolError", "async_register_tool", "tool"]

# In `hass.data`, so that tools can be registered before Achai loads, and outlast its reloads.
REGISTERED: HassKey[dict[str, Tool]] = HassKey(f"{DOMAIN}_tools")

_NAME = re.compile(r"[a-z][a-z0-9_]*__\w+", re.ASCII)


@callback
def async_register_tool(hass: HomeAssistant, new: Tool) -> CALLBACK_TYPE:
    """Offer a tool to every agent, and return the function that takes it back."""
    tools = hass.data.setdefault(REGISTERED, {})
    if not _NAME.fullmatch(new.name):
        raise ValueError(f"A tool is named like my_domain__verb, which {new.name!r} is not")
    if new.name in tools:
        raise ValueError(f"The tool {new.name} is already registered")
    tools[new.name] = new = replace(new, keeps_blanks=True)

    @callback
    def unregister() -> None:
        if tools.get(new.name) is new:
            del tools[new.name]

    return unregister
