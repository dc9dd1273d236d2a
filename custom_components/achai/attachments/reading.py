"""Fetches what a caller attaches (files, media and snapshots), checking that they may read it."""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import probatio
from homeassistant.auth.permissions.const import POLICY_READ
from homeassistant.components.homeassistant.exposed_entities import async_should_expose
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.importlib import async_import_module

from ..agent.messages import Document, Picture
from ..agent.request import Caller
from ..environment import Environment
from ..files.paths import allowed_file
from ..files.workspace import Folder
from ..language import TranslatedError
from .contents import check_count, content_at, content_of, picture_of, reading

_MEDIA, _PATH = "media_content_id", "path"
_ENTITY = re.compile(r"(?:media-source://(?:camera|image)/)?((?:camera|image)\.[a-z0-9_]+)")
# Other sources, such as a video recorder's, may show what an unexposed camera saw.
_FOR_MEMBERS = ("media-source://media_source/", "media-source://image_upload/")
_TEXT = probatio.All(cv.string, probatio.Length(min=1, max=2000))

ATTACHMENTS_SCHEMA = probatio.All(
    cv.ensure_list,
    [
        probatio.All(
            probatio.Schema(
                {probatio.Optional(_MEDIA): _TEXT, probatio.Optional(_PATH): _TEXT},
                extra=probatio.REMOVE_EXTRA,  # The selector adds a type and a thumbnail.
            ),
            cv.has_at_least_one_key(_MEDIA, _PATH),
            cv.has_at_most_one_key(_MEDIA, _PATH),
        )
    ],
)


class AttachmentReader:
    """Reads attachments for channels and actions. Every method may raise `TranslatedError`."""

    def __init__(self, env: Environment) -> None:
        self._hass, self._workspace = env.hass, Folder(env.folder)

    async def named(
        self, items: Sequence[Mapping[str, Any]], caller: Caller
    ) -> tuple[Picture | Document, ...]:
        """Read the `attachments` field of an action, once it has passed `ATTACHMENTS_SCHEMA`.

        As in HA's admin actions, a call with no user is an automation that an admin wrote. So a
        channel whose senders are unknown must never pass their items here.
        """
        check_count(items)
        trusted = caller.user.is_admin if caller.user else not caller.attended
        found = []
        for item in items:
            async with reading(given := item.get(_MEDIA) or item[_PATH]):
                if _PATH in item:
                    found.append(await self._at_path(given, trusted=trusted))
                elif entity := _ENTITY.fullmatch(given):
                    found.append(await self._of_entity(entity[1], caller, trusted=trusted))
                else:
                    found.append(await self._of_media(given, trusted=trusted))
        return tuple(found)

    async def file(self, path: Path, media_type: str) -> Picture | Document:
        """Read a file that HA has already resolved."""
        async with reading(path.name):
            return await content_at(path, media_type)

    async def uploaded(self, name: str, data: bytes) -> Picture | Document:
        """Read what a channel received."""
        async with reading(name):
            return await content_of(name, data)

    async def _at_path(self, given: str, *, trusted: bool) -> Picture | Document:
        if not trusted:
            given = str(await asyncio.to_thread(workspace_file, self._workspace, given))
        real = await asyncio.to_thread(allowed_file, self._hass, given)
        return await content_at(real, follow_links=False)

    async def _of_entity(self, entity_id: str, caller: Caller, *, trusted: bool) -> Picture:
        if not self._hass.states.get(entity_id) or not caller.may(POLICY_READ, entity_id):
            raise TranslatedError("attachments", "no_camera")
        if not trusted and not async_should_expose(self._hass, "conversation", entity_id):
            raise TranslatedError("attachments", "no_camera")
        return await snapshot(self._hass, entity_id)

    async def _of_media(self, given: str, *, trusted: bool) -> Picture | Document:
        if not given.startswith("media-source://"):
            raise TranslatedError("attachments", "not_local")
        if not trusted and not given.startswith(_FOR_MEMBERS):
            raise TranslatedError("attachments", "admins_source")
        hass = self._hass
        media_source = await async_import_module(hass, "homeassistant.components.media_source")
        try:
            # Not every supported release of HA need have this.
            still = getattr(media_source, "async_get_media_image", None)
            if still and (image := await still(hass, given)):
                return await content_of(given.rpartition("/")[2], image.content, image.mime_type)
            media = await media_source.async_resolve_media(hass, given, None)
        except HomeAssistantError as err:
            raise TranslatedError("attachments", "no_media", error=err) from err
        except AssertionError as err:  # HA's way to refuse a local file of no known type.
            raise TranslatedError("attachments", "no_file") from err
        if media.path is None:
            raise TranslatedError("attachments", "not_local")
        return await content_at(media.path, media.mime_type)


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
