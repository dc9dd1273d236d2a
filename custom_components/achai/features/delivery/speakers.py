"""Satellites and media players: which can speak in a room, and one announcement at a time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from homeassistant.components.homeassistant.exposed_entities import async_should_expose
from homeassistant.const import (
    ATTR_DEVICE_CLASS,
    ATTR_SUPPORTED_FEATURES,
    STATE_UNAVAILABLE,
    Platform,
)
from homeassistant.core import Event, EventStateChangedData, HomeAssistant, State, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.event import async_track_state_change_event

from ...agent.encoding import Json
from ...agent.running import Locks
from ...ha_compat.pipelines import pipelines
from ...language import code_of
from ...language.speech import spoken
from ..base.messages import AskedAt
from .people import area_of

# Feature flags, by value, as importing their integrations loads audio libraries.
_SATELLITE_ANNOUNCES = 1
_PLAYS_MEDIA = 512
_PLAYER_ANNOUNCES = 1048576

_BUSY_STATES = ("listening", "processing", "responding")
_IDLE_SECONDS = 20
_MOST_WAITS = 6
_ANNOUNCE_SECONDS = 120
_BYTES_A_SECOND = 13
"""How fast text is spoken. In UTF-8 this holds for English and for Chinese."""


class Speakers:
    """Finds speakers, and queues what they say."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._locks = Locks()
        self._playing_until: dict[str, float] = {}

    def by_area(self) -> dict[str, list[State]]:
        """Return each area's speakers, the best first. A satellite in none is a room of its own."""
        rooms: dict[str, list[State]] = {}
        players = sorted(
            filter(self._is_usable_player, self._hass.states.async_all(Platform.MEDIA_PLAYER)),
            key=lambda player: not _features(player) & _PLAYER_ANNOUNCES,
        )
        for satellite in self._satellites():
            room = area_of(self._hass, satellite.entity_id, None) or satellite.entity_id
            rooms.setdefault(room, []).append(satellite)
        for player in players if self._voice("") else ():
            if area_id := area_of(self._hass, player.entity_id, None):
                rooms.setdefault(area_id, []).append(player)
        return rooms

    def at(self, origin: AskedAt) -> list[State]:
        """Return the satellite that was spoken to, and then the other speakers of its room."""
        if not (origin.satellite_id or origin.device_id):
            return []
        registry = er.async_get(self._hass)
        own = [
            satellite
            for satellite in self._satellites()
            for entry in [registry.async_get(satellite.entity_id)]
            if satellite.entity_id == origin.satellite_id
            or (origin.device_id and entry and entry.device_id == origin.device_id)
        ]
        if origin.user_id and not (own or origin.satellite_id):
            return []  # A person's phone or tablet may have an area, and is not in it.
        area_id = area_of(self._hass, origin.satellite_id, origin.device_id)
        return own + [each for each in self.by_area().get(area_id or "", ()) if each not in own]

    @asynccontextmanager
    async def turn(self, entity_id: str) -> AsyncIterator[None]:
        """Wait until a speaker is free, and keep others from it. Turns are taken in order."""
        async with self._locks[entity_id]:
            if (left := self._playing_until.pop(entity_id, 0) - self._hass.loop.time()) > 0:
                await asyncio.sleep(left)
            await self._until_idle(entity_id)  # An announcement would cut a conversation off.
            yield

    async def say(self, entity_id: str, text: str, language: str) -> None:
        """Speak during a `turn`, or raise `HomeAssistantError` or `TimeoutError`."""
        state = self._hass.states.get(entity_id)
        if state is None or state.state == STATE_UNAVAILABLE:  # HA would skip it in silence.
            raise HomeAssistantError(f"{entity_id} is unavailable")
        words = spoken(text)
        if state.domain == Platform.ASSIST_SATELLITE:
            await self.announce(entity_id, {"message": words})
            return
        if (voice := self._voice(language)) is None:
            raise HomeAssistantError("There is no text-to-speech entity")
        data = voice | {"media_player_entity_id": entity_id, "message": words, "cache": False}
        await self._call(Platform.TTS, "speak", data)
        # A player does not tell when it has finished.
        seconds = 1 + len(words.encode()) / _BYTES_A_SECOND
        self._playing_until[entity_id] = self._hass.loop.time() + seconds

    async def announce(self, entity_id: str, data: Json) -> None:
        """Call `assist_satellite.announce`, after any announcement that an automation makes."""
        for waits_left in reversed(range(_MOST_WAITS)):
            try:
                await self._call(
                    Platform.ASSIST_SATELLITE, "announce", data | {"entity_id": entity_id}
                )
            except HomeAssistantError as err:
                if type(err).__name__ != "SatelliteBusyError" or not waits_left:
                    raise
                await self._until_idle(entity_id)
            else:
                return

    async def _call(self, domain: str, action: str, data: Json) -> None:
        async with asyncio.timeout(_ANNOUNCE_SECONDS):
            await self._hass.services.async_call(domain, action, data, blocking=True)

    async def _until_idle(self, entity_id: str) -> None:
        """Wait for a satellite, but not for ever, as some stay `responding`."""
        idle = asyncio.Event()

        @callback
        def look(_: Event[EventStateChangedData] | None = None) -> None:
            state = self._hass.states.get(entity_id)
            if state is None or state.state not in _BUSY_STATES:
                idle.set()

        look()
        stop = async_track_state_change_event(self._hass, entity_id, look)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_IDLE_SECONDS):
                    await idle.wait()
        finally:
            stop()

    def _satellites(self) -> list[State]:
        satellites = self._hass.states.async_all(Platform.ASSIST_SATELLITE)
        return [state for state in satellites if _features(state) & _SATELLITE_ANNOUNCES]

    def _is_usable_player(self, player: State) -> bool:
        """Leave out a television that speech would switch on, or take from its programme."""
        is_screen = player.attributes.get(ATTR_DEVICE_CLASS) in ("tv", "projector")
        return bool(
            _features(player) & _PLAYS_MEDIA
            and (not is_screen or _features(player) & _PLAYER_ANNOUNCES)
            and async_should_expose(self._hass, Platform.CONVERSATION, player.entity_id)
        )

    def _voice(self, language: str) -> Json | None:
        """Return the engine of a pipeline, of this language if there is one, or else any engine."""
        states = self._hass.states.async_all(Platform.TTS)
        engines = [state.entity_id for state in states if state.state != STATE_UNAVAILABLE]
        speaking = [each for each in pipelines(self._hass) if each.tts_engine in engines]
        speaking.sort(key=lambda each: code_of(each.language) != code_of(language))
        if not speaking:
            return {"entity_id": engines[0]} if engines else None
        best = speaking[0]
        return (
            {"entity_id": best.tts_engine}
            | ({"language": best.tts_language} if best.tts_language else {})
            | ({"options": {"voice": best.tts_voice}} if best.tts_voice else {})
        )


def _features(state: State) -> int:
    return int(state.attributes.get(ATTR_SUPPORTED_FEATURES) or 0)
