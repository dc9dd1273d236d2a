"""Chooses the ways to a message's recipient, and knows the quiet hours."""

import time
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import device_registry as dr
from homeassistant.util import dt as dt_util

from ...const import (
    CONF_QUIET_FROM,
    CONF_QUIET_UNTIL,
    CONF_REACH,
    DEFAULT_QUIET_FROM,
    DEFAULT_QUIET_UNTIL,
)
from ...ha_compat.phones import phone_behind, phones
from ..base.feature import Shared
from ..base.messages import AskedAt, Message, Way
from ..base.protocols import ChatPlatform
from .people import is_away, is_nobody_home, members
from .speakers import Speakers

BOT, MQTT = "bot", "mqtt"
GROUP_CHAT = Way("bot", "group")

_STILL_THERE_SECONDS = 30 * 60
_FOR_EVERYBODY = ("notify.notify", "notify.persistent_notification", "notify.send_message")

type Route = list[list[Way]]
"""Steps that are tried in order, until a way of one works. A step's ways are all used."""


class Routes:
    """Reads the options each time, so that a change needs no reload."""

    def __init__(self, shared: Shared, speakers: Speakers) -> None:
        self._shared, self._hass, self._speakers = shared, shared.hass, speakers

    async def of(self, message: Message) -> list[Route]:
        """Return the routes that a message takes, side by side."""
        to, origin = message.to, message.origin
        if to.kind == "person":
            return await self._to_person(message)
        if to.kind == "area":
            return [_one_by_one(self._speakers.by_area().get(to.id, ()))]
        there = self._at(origin)
        if to.kind == "place":
            return [there]
        everyone = [await self.to_user(member.id) for member in await members(self._hass)]
        if message.personal:
            everyone = []
        if to.kind == "household":
            return [*map(_one_by_one, self._speakers.by_area().values()), *everyone]
        if is_nobody_home(self._hass) and origin.channel not in (BOT, MQTT):
            return [there, *everyone]  # A guest or a child without a phone may still be there.
        return [there + _merged(everyone)]

    async def to_user(self, user_id: str) -> Route:
        """Return the ways that reach somebody wherever they are."""
        hass = self._hass
        chosen = [
            _phone(phone) if (phone := phone_behind(hass, name)) else Way("notify", name)
            for name in reach_of(self._shared.entry.options, user_id)
            if name not in _FOR_EVERYBODY
        ]
        own = [_phone(phone) for phone in phones(hass) if phone.data.get("user_id") == user_id]
        platforms = self._shared.find(ChatPlatform)
        has_bot = any([await platform.has_private_chat(user_id) for platform in platforms])
        steps = [[*dict.fromkeys(chosen)], own, [Way("bot", user_id, "Bot")] if has_bot else []]
        return [step for step in steps if step]

    async def _to_person(self, message: Message) -> list[Route]:
        user_id, origin = message.to.id, message.origin
        anywhere = await self.to_user(user_id)
        if message.push_only:
            return [self._pushed(anywhere, message)]
        if origin.user_id != user_id or origin.in_group:
            return [anywhere]
        if origin.channel == BOT:
            return [[[Way("bot", user_id, "Bot")], *anywhere]]
        is_recent = time.time() - origin.time <= _STILL_THERE_SECONDS
        if is_away(self._hass, user_id) or not (is_recent or message.alarm or message.aloud):
            return [anywhere]
        there = _one_by_one(self._speakers.at(origin))
        if message.personal and not message.aloud:  # The room hears only that there is something.
            return [there, anywhere]
        return [there + anywhere] if is_recent and not message.alarm else [there, anywhere]

    def _pushed(self, anywhere: Route, message: Message) -> Route:
        """Return one step with every phone, as only phones have buttons.

        Somebody with a bot gets it by no other notifier, which may lead to the same chat.
        """
        ways = dict.fromkeys(way for step in anywhere for way in step)
        kinds = ("phone",) if any(way.kind == "bot" for way in ways) else ("phone", "notify")
        devices = filter(None, map(dr.async_get(self._hass).async_get, message.except_devices))
        left_out = {device.config_entry_id for device in devices}
        step = [way for way in ways if way.kind in kinds and way.target not in left_out]
        return [step] if step else []

    def _at(self, origin: AskedAt) -> Route:
        if origin.channel == BOT:
            return [[GROUP_CHAT if origin.in_group else Way("bot", origin.user_id or "", "Bot")]]
        if origin.channel == MQTT:
            return [[Way("mqtt", name="MQTT")]]
        return _one_by_one(self._speakers.at(origin))


def reach_of(options: Mapping[str, Any], user_id: str) -> list[str]:
    """Return the notifiers that were chosen for a user, each as `notify.name`."""
    names = options.get(CONF_REACH, {}).get(user_id) or ()
    names = [names] if isinstance(names, str) else names
    return [name if "." in name else f"notify.{name}" for name in names]


def notifiers(hass: HomeAssistant) -> list[str]:
    """Return the notify services and entities that can be chosen for one person."""
    services = (f"notify.{name}" for name in hass.services.async_services_for_domain("notify"))
    names = {*services, *hass.states.async_entity_ids(Platform.NOTIFY)}
    return sorted(names.difference(_FOR_EVERYBODY))


def quiet_until(options: Mapping[str, Any]) -> float | None:
    """Return when the quiet hours end, or None outside them. Equal times mean there are none."""
    start = dt_util.parse_time(options.get(CONF_QUIET_FROM, DEFAULT_QUIET_FROM))
    end = dt_util.parse_time(options.get(CONF_QUIET_UNTIL, DEFAULT_QUIET_UNTIL))
    now = dt_util.now()
    if start is None or end is None:
        return None
    if not (start <= now.time() < end if start <= end else not end <= now.time() < start):
        return None
    day = now.date() + timedelta(days=now.time() >= end)
    return datetime.combine(day, end.replace(fold=now.fold), now.tzinfo).timestamp()


def _phone(phone: ConfigEntry) -> Way:
    return Way("phone", phone.entry_id, phone.title)


def _one_by_one(speakers: Iterable[State]) -> Route:
    return [[Way("speaker", speaker.entity_id, speaker.name)] for speaker in speakers]


def _merged(routes: list[Route]) -> Route:
    """Return one route whose first step holds the first steps of all, and so on."""
    return [[way for step in steps for way in step or ()] for steps in zip_longest(*routes)]
