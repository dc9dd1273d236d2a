"""Fires a schedule that is due: runs or rings it, and reports that where it was set."""

import asyncio
import logging
from typing import Literal

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.components import persistent_notification
from homeassistant.const import STATE_UNAVAILABLE, Platform
from homeassistant.core import Context
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from homeassistant.util import dt as dt_util
from homeassistant.util.ulid import ulid_now

from ...agent.answer import Status
from ...agent.encoding import encode, iso
from ...agent.entities import REMOVED
from ...agent.messages import Call
from ...agent.request import GROUP, SCHEDULE, Caller, ChatKey, Limits, Request, Sentence, StoredCall
from ...const import CONF_MQTT_TOPIC_OUT, DEFAULT_TOPIC_OUT, EVENT_TIMER_FIRED
from ...language import TranslatedError
from ...language.speech import spoken
from ...problems import code_span
from ..base.feature import Shared
from ..base.protocols import ChatPlatform, Publisher
from .schedule import ACTING_KINDS, Origin, Schedule, say, title

_LOGGER = logging.getLogger(__name__)

_RUN_SECONDS = 300
_ANNOUNCE_SECONDS = 120
_MQTT = "mqtt"

type Occasion = Literal["rang", "missed", "interrupted"]


class Dispatcher:
    """Tries a bot's chat, the MQTT chat, a satellite and a notification, in that order."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._hass, self._agents = shared.hass, shared.agents
        self._topic = shared.entry.options.get(CONF_MQTT_TOPIC_OUT) or DEFAULT_TOPIC_OUT

    async def fire(self, schedule: Schedule, occasion: Occasion) -> str:
        """Run or ring a schedule. Return its text if that is private and was not delivered.

        Every user can read notifications, so they never show a personal label.
        """
        schedule = schedule.with_current_ids(self._hass)
        language, on_time = schedule.origin.language, occasion == "rang"
        what = title(schedule, language)
        status: str = "done" if on_time else occasion
        when = f"{dt_util.as_local(dt_util.utc_from_timestamp(schedule.when.due)):%Y-%m-%d %H:%M}"
        text = say(occasion, language, what=what, time=when)
        if on_time and schedule.kind in ACTING_KINDS:
            status, speech = await self._run(schedule)
            text = say("ran", language, what=what) + speech
        if occasion != "interrupted":  # Or an automation might be triggered a second time.
            self.fire_event(schedule, status)
        if await self._send_to_chat(schedule, text):
            return ""
        if schedule.kind == "command" and status == "done" and schedule.origin.channel != _MQTT:
            return ""  # A light that goes out at bedtime should not be followed by a voice.
        if await self._publish(schedule.origin, text) or (
            on_time and await self._speak(schedule.origin, text)
        ):
            return ""
        private = bool(schedule.owner and schedule.label)
        shown = text
        if private:
            shown = say(occasion, language, what=title(schedule, language, public=True), time=when)
            shown = f"{shown} {say('private', language)}"
        persistent_notification.async_create(
            self._hass, code_span(shown), "Achai", _notification_id(schedule)
        )
        return text if private else ""

    def withdraw(self, schedule: Schedule) -> None:
        """Dismiss the notification of a schedule that only a wrong clock made due."""
        persistent_notification.async_dismiss(self._hass, _notification_id(schedule))

    def fire_event(self, schedule: Schedule, status: str) -> None:
        """Fire `achai_timer_fired`, without a personal label, as every user can listen."""
        data = {
            "id": schedule.id,
            "kind": schedule.kind,
            "label": None if schedule.owner else schedule.label,
            "status": status,
            "due": iso(schedule.when.due),
            "agent_id": schedule.origin.agent_id or None,
            "device_id": schedule.origin.device_id,
            "user_id": schedule.owner,
        }
        self._hass.bus.async_fire(EVENT_TIMER_FIRED, data)

    async def _run(self, schedule: Schedule) -> tuple[str, str]:
        """Run a command or a prompt, and return the status and the reply."""
        origin, is_prompt = schedule.origin, schedule.kind == "prompt"
        user = await self._hass.auth.async_get_user(origin.user_id) if origin.user_id else None
        setter = Caller(
            user, origin.device_id, origin.satellite_id, origin.in_group, not origin.in_group
        )
        agent = self._agents.get(origin.agent)
        gone = origin.user_id and not (user and user.is_active)
        # An unattended caller has no limits, so a prompt must not outlast its setter's rights.
        if agent is None or gone or (is_prompt and not setter.may(POLICY_CONTROL)):
            return Status.FAILED.value, say("setter_gone", origin.language)
        if any(effect.target.endswith(REMOVED) for effect in schedule.granted):
            return Status.FAILED.value, say("device_gone", origin.language)
        # A prompt's answer goes back to where it was set, and a group may hold outsiders.
        unattended = Caller(in_group=origin.in_group, has_memory=not origin.in_group)
        request = Request(
            text=schedule.label,
            caller=unattended if is_prompt else setter,
            channel=SCHEDULE,
            conversation_id=ulid_now(),
            language=origin.language,
            context=Context(user_id=None if is_prompt else origin.user_id),
            agent_id=origin.agent_id,
            kind=Sentence(outside=schedule.outside)
            if is_prompt
            else StoredCall(Call(schedule.tool, schedule.arguments), schedule.granted),
            limits=Limits(timeout=_RUN_SECONDS),
        )
        answer = await agent.ask(request)
        failed = not is_prompt and any(result.error for result in answer.results)
        status = Status.FAILED if failed and answer.status is Status.DONE else answer.status
        return status.value, answer.speech

    async def _send_to_chat(self, schedule: Schedule, text: str) -> bool:
        origin = schedule.origin
        caller = GROUP if origin.in_group else f"user:{schedule.owner}"
        chat = ChatKey(origin.agent, origin.channel, origin.conversation_id, caller)
        platforms = self._shared.find(ChatPlatform)
        return any([await platform.tell(chat, text) for platform in platforms])

    async def _publish(self, origin: Origin, text: str) -> bool:
        if origin.channel != _MQTT or not (brokers := self._shared.find(Publisher)):
            return False
        reply = {"speech": text, "conversation_id": origin.conversation_id}
        try:  # The chat of plain text is named after its channel.
            await brokers[0].publish(
                self._topic, text if origin.conversation_id == _MQTT else encode(reply)
            )
        except TranslatedError as err:
            _LOGGER.warning("A schedule could not ring over MQTT: %s", err)
            return False
        return True

    async def _speak(self, origin: Origin, text: str) -> bool:
        satellite = origin.satellite_id
        if not satellite and origin.device_id:
            entities = er.async_entries_for_device(er.async_get(self._hass), origin.device_id)
            ids = (e.entity_id for e in entities if e.domain == Platform.ASSIST_SATELLITE)
            satellite = next(ids, None)
        state = self._hass.states.get(satellite) if satellite else None
        if state is None or state.state == STATE_UNAVAILABLE:  # HA would skip it in silence.
            return False
        data = {"entity_id": satellite, "message": spoken(text)}
        try:
            async with asyncio.timeout(_ANNOUNCE_SECONDS):
                await self._hass.services.async_call(
                    Platform.ASSIST_SATELLITE, "announce", data, blocking=True
                )
        except (HomeAssistantError, TimeoutError) as err:
            _LOGGER.warning("A schedule could not ring on %s: %r", satellite, err)
            return False
        return True


def _notification_id(schedule: Schedule) -> str:
    return f"achai_schedule_{schedule.id}"
