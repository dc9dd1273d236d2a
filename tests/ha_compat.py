"""Let pytest-homeassistant-custom-component run on a newer Home Assistant than it pins.

Pytest loads this before that plugin. The order of the imports matters.
"""

# isort: off
import homeassistant  # noqa: F401  Installs the `httpx` and `voluptuous` aliases.
from pytest_homeassistant_custom_component import patch_json, patch_recorder, patch_time  # noqa: F401
from homeassistant.components import logger
from homeassistant.components.logger import helpers

import custom_components  # noqa: F401  Or the plugin's own folder of that name would win.

logger._clear_logger_overwrites = helpers._clear_logger_overwrites  # noqa: SLF001
