"""Assist's pipelines, read without importing their integration.

It needs audio libraries that an installation may lack, and has no public way to follow changes.
"""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from homeassistant.core import CALLBACK_TYPE, HomeAssistant

if TYPE_CHECKING:
    from homeassistant.components.assist_pipeline.pipeline import Pipeline

_KEY = "assist_pipeline"


def pipelines(hass: HomeAssistant) -> list[Pipeline]:
    """Return the pipelines, or none if their integration is not set up."""
    data = hass.data.get(_KEY)
    return list(data.pipeline_store.async_items()) if data else []


def listen_to_pipelines(
    hass: HomeAssistant, listener: Callable[[object], Awaitable[None]]
) -> CALLBACK_TYPE | None:
    """Call `listener` after each change. Return how to stop, or None if they are not set up."""
    data = hass.data.get(_KEY)
    return data.pipeline_store.async_add_change_set_listener(listener) if data else None
