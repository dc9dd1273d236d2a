"""Says who or what made a change, from its context's events and from Achai's receipts."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from homeassistant.auth.permissions.const import POLICY_READ
from homeassistant.const import EVENT_CALL_SERVICE
from homeassistant.core import Context, HomeAssistant
from homeassistant.helpers.recorder import get_instance

from ...agent.effects import Observed
from ...agent.receipts import Receipt
from ...agent.request import SCHEDULE, Caller, Request
from ...const import EVENT_ACTION
from ...home.catalog import Entity
from ...language import table, translate
from ...reflex.answers import Answers
from ..base.feature import Shared
from ..base.presence import person_of
from ..base.protocols import RuleNames
from .changes import PARTLY, PEOPLE, Change, can_read_recorder, read_changes, word_for

_AUTOMATION, _SCRIPT = "automation_triggered", "script_started"
_BRIDGES = {
    "alexa_smart_home": "Alexa",
    "google_assistant_command": "Google Assistant",
    "homekit_state_change": "HomeKit",
}
_CAUSES = (_AUTOMATION, _SCRIPT, EVENT_ACTION, EVENT_CALL_SERVICE, *_BRIDGES)
_MOST_EVENTS = 300
_MOST_RECEIPTS = 300
_CALL_SECONDS = 15
"""The longest that a call of ours lasts, after which its receipt is announced."""
_LATE_SECONDS, _LATE_COVER_SECONDS = 30, 120
"""How long after a command a device may report it."""
_ENTITY_ID = re.compile(r"\b[a-z_]+\.[a-z0-9_]+\b")
# How HA describes the triggers that have no entity, and the sentence for each.
_TRIGGERS = {
    "time change": "",
    "time": "at_its_time",
    "sun event sunrise": "at_sunrise",
    "sun event sunset": "at_sunset",
    "Home Assistant starting": "at_start",
}
# What the actions that have one outcome lead to.
_OUTCOMES = {
    **dict.fromkeys(("turn_on", "open_cover", "open_valve", "unlock", "open"), "on"),
    **dict.fromkeys(("turn_off", "close_cover", "close_valve", "lock", "alarm_disarm"), "off"),
}


class LoggedEvent(NamedTuple):
    """An event, from the recorder or still in memory."""

    type: str
    data: Mapping[str, Any]
    context: Context


async def read_events(
    hass: HomeAssistant,
    types: Collection[str],
    period: tuple[float, float],
    context_id: str | None = None,
) -> list[LoggedEvent]:
    """Return recorded events, oldest first."""
    if not can_read_recorder(hass):
        return []
    from ...ha_compat import logbook  # noqa: PLC0415  Only with a recorder.

    run = get_instance(hass).async_add_executor_job
    rows = await run(logbook.read_events, hass, types, period, context_id, _MOST_EVENTS)
    return [LoggedEvent(*row) for row in rows]


@dataclass(frozen=True, slots=True)
class Causes:
    """Words causes for one caller, and leaves out what that caller may not know."""

    shared: Shared
    request: Request

    def say(self, key: str, **values: object) -> str:
        """Return a sentence, or a part of one, from `causes.toml`."""
        return translate("causes", key, self.request.phrases.language, **values)

    def wording(self, word: str, form: str) -> str:
        """Return one form of a change's word, with its blanks still open."""
        return str(table(self.request.phrases.language, "causes")["changes"][word][form])

    @property
    def answers(self) -> Answers:
        """Return the wording of live states, in the caller's view of the home."""
        return Answers(self.shared.index.view(self.request.caller), self.request.phrases)

    def may_follow(self, entity: Entity) -> bool:
        """Comings and goings are told only in a person's own chat, which nobody overhears."""
        return entity.domain not in PEOPLE or self.request.caller.person is not None

    def rule_words(self, rule_id: str) -> str | None:
        """Return a rule in words, unless it is gone or is not the caller's to see."""
        caller, language = self.request.caller, self.request.phrases.language
        found = (r.rule_words(rule_id, caller, language) for r in self.shared.find(RuleNames))
        return next(filter(None, found), None)

    async def of(self, change: Change) -> str:
        """Return who or what made the change, or nothing if there is no sign of anybody."""
        if change.context is None or change.entity.domain in PEOPLE:
            return ""
        events = await self._events_of(change.context, change.time)
        if not _only_outlasts(change, events) and (
            cause := await self._of_context(change, change.context, events)
        ):
            return cause
        if change.unseen or not (context := await self._late_command(change)):
            return ""
        cause = await self._of_context(change, context, await self._events_of(context, change.time))
        return self.say("late", cause=cause)

    async def _events_of(self, context: Context, time: float) -> list[LoggedEvent]:
        events = await read_events(self.shared.hass, _CAUSES, (0, time + _CALL_SECONDS), context.id)
        origin = context.origin_event  # It is there even if the recorder leaves it out.
        if origin and origin.event_type in _CAUSES:
            events.insert(0, LoggedEvent(str(origin.event_type), origin.data, context))
        return events

    async def _late_command(self, change: Change) -> Context | None:
        """Find a command for just this outcome, which the device took too long to report."""
        entity = change.entity
        if entity.domain == "binary_sensor":
            return None
        start = change.time - (_LATE_COVER_SECONDS if entity.domain == "cover" else _LATE_SECONDS)
        if change.previous:
            start = max(start, change.previous.time + 0.001)
        calls = await read_events(self.shared.hass, [EVENT_CALL_SERVICE], (start, change.time))
        last = next((call for call in reversed(calls) if entity.id in _targets(call)), None)
        return last.context if last and _leads_to(last.data["service"], change) else None

    async def _of_context(
        self, change: Change, context: Context, events: Sequence[LoggedEvent]
    ) -> str:
        sentences, first = self.request.phrases.sentences, events[0] if events else None
        if first and first.type == _AUTOMATION:
            name = self._title(first.data.get("entity_id"), first.data.get("name"))
            who = self.say("automation", name=name) if name else self.say("an_automation")
            return sentences([who, await self._trigger(first, change.time)])
        receipt = await self._receipt(change, context, events)
        is_direct = receipt is not None and change.entity.id in receipt.targets
        routine = "" if is_direct else self._routine(events)
        if receipt:
            return sentences([routine, await self._asker(receipt)])
        if self._is_own(context) or any(event.type == EVENT_ACTION for event in events):
            return sentences([routine, self.say("no_receipt")])  # Its user may only own a rule.
        if bridge := next((_BRIDGES[e.type] for e in events if e.type in _BRIDGES), None):
            return sentences([routine, self.say("bridge", name=bridge)])
        if who := await self._person("started" if routine else "did", context.user_id):
            return sentences([routine, who])
        has_sign = events or context.user_id or context.parent_id
        return routine or (self.say("inside") if has_sign else "")

    def _routine(self, events: Sequence[LoggedEvent]) -> str:
        """Name the script or the scene with which a context began."""
        first = next((event for event in events if event.type not in _BRIDGES), None)
        if first is None:
            return ""
        ids = [first.data["entity_id"]] if first.type == _SCRIPT else _targets(first)
        if first.data.get("domain") == "script":  # Each script is also an action of its own.
            ids = ids or [f"script.{first.data['service']}"]
        if (kind := ids[0].partition(".")[0] if ids else "") not in ("script", "scene"):
            return ""
        name = self._title(ids[0]) if len(ids) == 1 else ""
        return self.say(kind, name=name) if name else self.say(f"a_{kind}")

    def _title(self, entity_id: str | None, recorded: str | None = None) -> str:
        """Name an automation, a script or a scene. Hardly any is exposed, so HA's rights decide."""
        if not entity_id or not self.request.caller.may(POLICY_READ, entity_id):
            return ""
        state = self.shared.hass.states.get(entity_id)
        return state.name if state else recorded or ""

    async def _trigger(self, run: LoggedEvent, time: float) -> str:
        """Say what set an automation off, if the caller may see that."""
        source = str(run.data.get("source") or "")
        key = next((key for start, key in _TRIGGERS.items() if source.startswith(start)), None)
        if key is not None:
            return key and self.say(key)
        found, answers = _ENTITY_ID.search(source), self.answers
        entity = answers.home.catalog.entities.get(found[0]) if found else None
        if entity is None or not self.may_follow(entity):
            return ""
        name = answers.name(entity)
        if not source.startswith("numeric"):
            for change in await read_changes(self.shared.hass, entity, (time - 3600, time)):
                is_it = change.context and change.context.id == run.context.parent_id
                if is_it and not change.unseen:
                    clause = self.wording(change.word, "did").format(name=name, when="")
                    return self.say("set_off_when", clause=clause.strip())
        return self.say("set_off_by", name=name)

    async def _receipt(
        self, change: Change, context: Context, events: Sequence[LoggedEvent]
    ) -> Receipt | None:
        """Return the receipt of the call of ours that ran in this context, if one did."""
        hass, receipts, entity_id = self.shared.hass, self.shared.receipts, change.entity.id
        if actions := [event.data for event in events if event.type == EVENT_ACTION]:
            action = next((a for a in actions if entity_id in a.get("targets", ())), actions[0])
            return await receipts.get(str(action.get("id")))
        is_own = self._is_own(context)
        is_announced = (
            can_read_recorder(hass) and EVENT_ACTION not in get_instance(hass).exclude_event_types
        )
        if is_announced and not is_own:
            return None
        for receipt in await receipts.newest(_MOST_RECEIPTS):
            effects = [e for e in receipt.effects if e.target == entity_id and e.observed]
            # The receipt of a call that was approved dates from its question.
            latest = (receipt.expires or receipt.time) + _CALL_SECONDS
            saw_it = any(
                e.observed is Observed.CHANGED and _leads_to(e.action.partition(".")[2], change)
                for e in effects
            )
            if effects and receipt.time <= change.time < latest and (is_own or saw_it):
                return receipt
        return None

    def _is_own(self, context: Context) -> bool:
        return Context(id=context.id) in self.shared.own_contexts  # A child's is an automation's.

    async def _asker(self, receipt: Receipt) -> str:
        """Say for whom Achai acted. Nothing of the chat's words is told."""
        query = "SELECT channel FROM chats WHERE id = ?"
        chat = await self.shared.database.run(
            lambda sql: sql.execute(query, (receipt.chat_id,)).fetchone()
        )
        kind, _, rest = receipt.request_id.partition(":")
        # Anybody may choose such a request id, but not the channel.
        if kind == "rule" and (chat is None or chat[0] == "rule"):
            rule_id, _, step = rest.partition(":")
            if step.startswith("back:"):
                return self.say("put_back")
            words = self.rule_words(rule_id)
            return self.say("rule", rule=words) if words else self.say("a_rule")
        kind, _, id_ = receipt.caller.partition(":")
        if chat and chat[0] == SCHEDULE:
            is_own = kind == "user" and receipt.caller == self.request.caller.key
            return self.say("your_schedule" if is_own else "schedule")
        if kind == "satellite":
            place = Caller(satellite_id=id_) if "." in id_ else Caller(device_id=id_)
            room = self.shared.index.view(place).here
            return self.say("voice_in", area=room.name) if room else self.say("voice")
        user_id = id_ if kind == "user" else receipt.sender
        return await self._person("asked", user_id) or self.say("program")

    async def _person(self, deed: str, user_id: str | None) -> str:
        """Say that a user did, started or asked for it. A group chat and a guest get no name."""
        hass, caller = self.shared.hass, self.request.caller
        if not user_id:
            return ""
        if caller.user and caller.user.id == user_id and not caller.user.system_generated:
            return self.say(f"you_{deed}")
        user, person = await hass.auth.async_get_user(user_id), person_of(hass, user_id)
        if user and user.system_generated:
            return ""
        name = person.name if person else user and user.name
        if caller.in_group or not caller.may(POLICY_READ, person.entity_id if person else None):
            name = None
        return self.say(f"person_{deed}", name=name or self.say("somebody"))


def _targets(call: LoggedEvent) -> list[str]:
    ids = (call.data.get("service_data") or {}).get("entity_id") or []
    return [id_.strip() for id_ in ids.split(",")] if isinstance(ids, str) else [*map(str, ids)]


def _leads_to(service: str, change: Change) -> bool:
    word = word_for(change.entity, _OUTCOMES.get(service, ""))
    return change.word in (word, PARTLY.get(word))


def _only_outlasts(change: Change, events: Sequence[LoggedEvent]) -> bool:
    """Return whether the context is left over from the change before.

    HA stamps all that a device reports within five seconds of a command with that command's
    context, even if somebody has meanwhile switched it back at the wall.
    """
    before = change.previous
    if not (
        before and before.context and change.context and before.context.id == change.context.id
    ):
        return False
    domains = (change.entity.domain, "homeassistant")
    services = [e.data["service"] for e in events if e.data.get("domain") in domains]
    return bool(services) and all(_leads_to(service, before) for service in services)
