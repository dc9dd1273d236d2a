"""sqlite-vec, where it can be had. It has no wheel for Home Assistant OS, so it is optional."""

import importlib
from contextlib import suppress

from homeassistant.requirements import RequirementsNotFound, async_process_requirements

from ..const import DOMAIN
from ..environment import Environment
from .vectors import load_extension

_REQUIREMENT = "sqlite-vec>=0.1.6"
_TRIED = "sqlite_vec_tried"


async def use_sqlite_vec(env: Environment) -> bool:
    """Load it, after one try at installing it if need be. Return whether it works."""
    hass = env.hass
    path = await hass.async_add_import_executor_job(_library)
    if path is None and not hass.config.skip_pip and not env.kept.get(_TRIED):
        env.kept[_TRIED] = True
        with suppress(RequirementsNotFound):
            await async_process_requirements(hass, DOMAIN, [_REQUIREMENT], is_built_in=False)
            path = await hass.async_add_import_executor_job(_library)
    return path is not None and await env.database.run(lambda sql: load_extension(sql, path))


def _library() -> str | None:
    try:
        return str(importlib.import_module("sqlite_vec").loadable_path())
    except ImportError:
        return None
