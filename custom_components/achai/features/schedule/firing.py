"""Fires a schedule that is due: runs it if it acts, and has its message delivered."""

import time
from dataclasses import replace
from typing import Literal

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.components import persistent_notification
from homeassistant.core import Context
from homeassistant.util import dt as dt_util
from homeassistant.util.ulid import ulid_now

from ...agent.answer import Status
from ...agent.encoding import iso, plain
from ...agent.entities import REMOVED
from ...agent.messages import Call
from ...agent.request import SCHEDULE, Caller, Limits, Request, Sentence, StoredCall
from ...const import EVENT_TIMER_FIRED
from ...problems import code_span
from ...reflex.days import say_clock, say_day
from ..base.feature import Shared
from ..base.messages import ASKER, PLACE, AskedAt, Button, Message, Recipient
from ..base.protocols import Delivery
from .jumps import GRACE_SECONDS
from .schedule import ACTING_KINDS, Schedule, say, title

SNOOZE = "snooze"

_RUN_SECONDS = 300
_WAIT_SECONDS = 120
_AWAKE_SECONDS = 3600  # Whoever asked so lately is still up, even in quiet hours.
_CHAT_CHANNELS = ("bot", "mqtt")

type Occasion = Literal["rang", "missed", "interrupted"]


class Dispatcher:
    """Sends one message for each firing, under a key by which a restart knows that it has."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._hass, self._agents = shared.hass, shared.agents

    async def fire(self, schedule: Schedule, occasion: Occasion) -> str:
        """Run or ring a schedule. Return its text if that is private and has not arrived."""
        schedule = schedule.with_current_ids(self._hass)
        message = _message(schedule, occasion)
        status: str = "done" if occasion == "rang" else occasion
        if occasion == "rang" and schedule.kind in ACTING_KINDS:
            status, speech = await self._run(schedule)
            ran = say("ran", message.language, what=title(schedule, message.language))
            message = replace(message, text=ran + speech)
        is_routine = schedule.kind == "command" and status == "done"
        if is_routine and schedule.origin.channel not in _CHAT_CHANNELS:
            self.fire_event(schedule, status)
            return ""  # A light that goes out at bedtime should not be followed by a voice.
        if is_routine:
            message = replace(message, to=PLACE)
        if delivery := self.delivery:
            await delivery.send(message)
        else:
            shown = code_span(message.public_text or message.text)
            persistent_notification.async_create(self._hass, shown, "Achai", f"achai_{message.key}")
        if occasion != "interrupted":  # Or an automation might be triggered a second time.
            self.fire_event(schedule, status)
        if not message.personal or is_routine or schedule.to:
            return ""
        receipt = await delivery.send(message, _WAIT_SECONDS) if delivery else None
        return "" if receipt and receipt.status == "sent" else message.text

    async def unfinished(self, schedule: Schedule) -> Occasion | None:
        """Return how to end a firing that a restart cut short, or None if its message is stored."""
        if self.delivery and await self.delivery.receipt(_key(schedule)):
            return None
        if schedule.fired - schedule.when.due >= GRACE_SECONDS:
            return "missed"
        if schedule.kind in ACTING_KINDS or not schedule.fired:
            return "interrupted"
        return "rang" if time.time() - schedule.when.due < GRACE_SECONDS else "missed"

    async def withdraw(self, schedule: Schedule) -> None:
        """Take back the message of a schedule that only a wrong clock made due."""
        if self.delivery:
            await self.delivery.withdraw(_key(schedule))

    @property
    def delivery(self) -> Delivery | None:
        """Return the delivery service, if there is one."""
        return next(iter(self._shared.find(Delivery)), None)

    def fire_event(self, schedule: Schedule, status: str) -> None:
        """Fire `achai_timer_fired`, without a personal label, as every user can listen."""
        data = {
            "id": schedule.id,
            "kind": schedule.kind,
            "label": None if schedule.is_personal else schedule.label,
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
            set_by=setter,
        )
        answer = await agent.ask(request)
        failed = not is_prompt and any(result.error for result in answer.results)
        status = Status.FAILED if failed and answer.status is Status.DONE else answer.status
        return status.value, answer.speech


def _key(schedule: Schedule) -> str:
    return f"schedule_{schedule.id}_{schedule.firings}"


def _message(schedule: Schedule, occasion: Occasion) -> Message:
    origin, language = schedule.origin, schedule.origin.language
    local = dt_util.as_local(dt_util.utc_from_timestamp(schedule.when.due))
    due = say_clock(local.time(), language)
    if local.date() != dt_util.now().date():
        due += f" ({say_day(local.date(), dt_util.now().date(), language, bare=True)})"
    rings = occasion == "rang" and schedule.kind not in ACTING_KINDS
    is_alarm = rings and schedule.kind != "reminder"
    is_for_person = schedule.to.kind == "person" if schedule.to else bool(schedule.owner)
    is_private = is_for_person and bool(schedule.label)
    own = replace(schedule, to=None)  # Its reader need not be told whom it is for.
    public = say(occasion, language, what=say(schedule.kind, language), time=due)
    buttons = tuple(Button(id_, say(id_, language)) for id_ in ("done", SNOOZE))
    return Message(
        key=_key(schedule),
        to=schedule.to or (Recipient("person", schedule.owner) if schedule.owner else ASKER),
        text=say(occasion, language, what=title(own, language), time=due),
        language=language,
        sender=schedule.sender,
        origin=AskedAt(
            agent=origin.agent,
            channel=origin.channel,
            conversation_id=origin.conversation_id,
            user_id=schedule.owner,
            device_id=origin.device_id,
            satellite_id=origin.satellite_id,
            in_group=origin.in_group,
            time=origin.time,
        ),
        personal=is_private,
        public_text=f"{public} {say('private', language)}" if is_private else "",
        aloud=is_alarm,
        silent=occasion != "rang",
        urgent=rings and not schedule.to and time.time() - origin.time < _AWAKE_SECONDS,
        alarm=is_alarm,
        outside=schedule.outside or schedule.kind == "prompt",
        buttons=buttons if rings else (),
        topic=SCHEDULE,
        data={"kind": schedule.kind, "schedule": plain(schedule)} if rings else {},
    )
