"""Cameras, image entities and the workspace, which attachments and the tool both read."""

import os
from pathlib import Path

from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.importlib import async_import_module

from ..agent.messages import Picture
from ..files.workspace import Folder
from ..language import TranslatedError
from .contents import picture_of

DOMAINS = frozenset({"camera", "image"})


async def snapshot(hass: HomeAssistant, entity_id: str) -> Picture:
    """Return what a camera or an image entity shows now, or raise `TranslatedError`."""
    state = hass.states.get(entity_id)
    if state is None or state.domain not in DOMAINS & hass.config.top_level_components:
        raise TranslatedError("attachments", "no_camera")
    component = await async_import_module(hass, f"homeassistant.components.{state.domain}")
    try:
        image = await component.async_get_image(hass, entity_id)
    except HomeAssistantError as err:
        raise TranslatedError("attachments", "no_snapshot", error=err) from err
    except Exception as err:  # An integration's own error may hold an address with a password.
        raise TranslatedError("attachments", "no_snapshot", error=type(err).__name__) from err
    return await picture_of(state.name, image.content)


def workspace_file(folder: Folder, given: str) -> Path:
    """Return a file in the workspace with no link on the way, or raise. It blocks."""
    try:
        path = Path(os.path.realpath(folder.path)).joinpath(*folder.parts(given))
    except TranslatedError as err:
        raise TranslatedError("attachments", "not_in_workspace") from err
    try:
        if Path(os.path.realpath(path)) != path or (path.is_file() and path.stat().st_nlink > 1):
            raise TranslatedError("attachments", "not_in_workspace")
    except OSError as err:
        raise TranslatedError("attachments", "no_file") from err
    return path
