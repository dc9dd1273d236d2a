"""Voice satellites that print what they announce, and a text-to-speech engine for them."""

import sys

from homeassistant.components import assist_pipeline, assist_satellite, tts
from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers.entity_platform import (
    AddConfigEntryEntitiesCallback,
    async_get_current_platform,
)

from demo import HOST, Json
from demo.simulator import DOMAIN

SILENCE = (b"\xff\xfb\x90\x00" + bytes(413)) * 4  # Four frames of MP3.


class Voice(tts.TextToSpeechEntity):
    _attr_name = "Silent voice"
    _attr_unique_id = "voice"
    _attr_default_language = "en"
    _attr_supported_languages = ["en", "zh"]  # noqa: RUF012

    async def async_get_tts_audio(
        self, message: str, language: str, options: Json
    ) -> tts.TtsAudioType:
        return "mp3", SILENCE


class Satellite(assist_satellite.AssistSatelliteEntity):
    _attr_has_entity_name = True
    _attr_name = None
    _attr_supported_features = assist_satellite.AssistSatelliteEntityFeature.ANNOUNCE

    def __init__(self, device: Json) -> None:
        self.entity_id = self._attr_unique_id = device["id"]
        self._attr_device_info = dr.DeviceInfo(identifiers={(DOMAIN, device["id"])})
        self._label = device["name"]

    async def async_announce(
        self, announcement: assist_satellite.AssistSatelliteAnnouncement
    ) -> None:
        said = announcement.message or announcement.original_media_id
        print(f"[{self._label}] {said}", file=sys.stderr, flush=True)

    def on_pipeline_event(self, event: assist_pipeline.PipelineEvent) -> None:
        """Ignore it, as there is no microphone."""

    def async_get_configuration(self) -> assist_satellite.AssistSatelliteConfiguration:
        return assist_satellite.AssistSatelliteConfiguration([], [], 0)

    async def async_set_configuration(
        self, config: assist_satellite.AssistSatelliteConfiguration
    ) -> None:
        """Ignore it, as there are no wake words."""


async def async_add(
    hass: HomeAssistant, entry: ConfigEntry, add: AddConfigEntryEntitiesCallback
) -> None:
    if async_get_current_platform().domain == tts.DOMAIN:
        add([Voice()])
        return
    # An announcement needs an address for its audio, and HA never picks a loopback one itself.
    hass.config.internal_url = f"http://{HOST}:{hass.config.api.port}"
    devices = dr.async_entries_for_config_entry(dr.async_get(hass), entry.entry_id)
    add(
        Satellite({"id": own, "name": device.name})
        for device in devices
        for _, own in device.identifiers
        if own.startswith(f"{assist_satellite.DOMAIN}.")
    )
