"""The tools that read and set MQTT devices."""

import time
from dataclasses import dataclass, replace
from typing import Annotated, Any

from homeassistant.auth.permissions.const import POLICY_CONTROL

from ...agent.effects import Effect, Level, Observed
from ...agent.encoding import Json
from ...agent.policy import highest
from ...agent.request import Request
from ...agent.tool import Plan, Result, ToolContext, ToolError, object_schema, tool
from ...agent.toolbox import Offer
from ...home.catalog import Entity
from ...home.index import Home, HomeIndex
from ...home.resolver import nearest
from ...home.snapshot import snapshots
from ...language import TranslatedError, keywords, translate
from ...language.text import words
from .device import Device, Value, key_of
from .history import summarise
from .hub import MqttHub
from .live import LiveDevice

_MOST_LISTED = 40
_KEYWORDS = keywords("mqtt", "tools")
# Some servers refuse a list of types, and every type is read from text.
_SET_AS_SHOWN = object_schema(
    {key: {"type": "string"} for key in ("name", "value")}, ["name", "value"]
)
_NOTES = {
    Observed.ALREADY: "It was so already.",
    Observed.UNCHANGED: "The command was sent, but the device has not reported this value.",
    Observed.SENT: "The device has not confirmed it. Say that it was sent, not that it changed.",
}


@dataclass(frozen=True, slots=True)
class _Visible:
    """A device that the caller may see."""

    live: LiveDevice
    entity: Entity


class MqttTools:
    """Its tools are shown when a sentence names a device, and unlisted if there is none."""

    def __init__(self, hub: MqttHub, index: HomeIndex) -> None:
        self._hub, self._index = hub, index

        @tool("iot__get", level=Level.READ)
        async def get(
            context: ToolContext,
            name: str | None = None,
            hours: Annotated[float, {"minimum": 0}, "Also sum up this many past hours"] = 0,
        ) -> Result:
            """Read an MQTT device: value, age and history. With no name, list the devices."""
            return await self._read(context.request, name, hours)

        @tool("iot__set", shown=_SET_AS_SHOWN)
        async def set_value(
            context: ToolContext,
            name: str,
            value: Annotated[Any, {"type": ["string", "number", "boolean"]}],
        ) -> Plan:
            """Send a value to an MQTT device."""
            return self._plan_set(context.request, name, value)

        self._tools = [get, set_value]

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        visible = self._visible(self._index.view(request.caller))
        writable = [each for each in visible if each.live.device.command_topic]
        return Offer(
            [
                replace(each, listed=bool(served), keywords=_keywords(served))
                for each, served in zip(self._tools, (visible, writable), strict=True)
            ]
        )

    def _visible(self, home: Home) -> list[_Visible]:
        return [
            _Visible(live, entity)
            for live in self._hub.devices.values()
            if (
                entity := home.catalog.entities.get(self._hub.entities.entity_id(live.device) or "")
            )
        ]

    def _find(self, request: Request, home: Home, name: str) -> _Visible:
        visible, key, said = self._visible(home), key_of(name), words(name)
        found = [s for s in visible if key == s.live.device.key or name == s.entity.id]
        found = found or [s for s in visible if said in s.entity.keys]
        if len(found) == 1:
            return found[0]
        if found:
            options = request.phrases.join([s.live.device.title for s in found[:4]], "or")
            raise ToolError(
                f"Several devices fit {name[:80]}.",
                speech=request.phrases.say("which", options=options),
                candidates=[s.live.device.name for s in found[:_MOST_LISTED]],
            )
        names = {s.entity.id: s.live.device.name for s in visible}
        near = [entity.id for entity in nearest(home.catalog, name, lambda e: e.id in names)]
        raise ToolError(
            f"No MQTT device is named {name[:80]}. It may not be exposed to Assist.",
            speech=request.phrases.say("not_found", name=name[:80]),
            near=[names[id_] for id_ in near or list(names)[:_MOST_LISTED]],
        )

    async def _read(self, request: Request, name: str | None, hours: float) -> Result:
        home = self._index.view(request.caller)
        if name is None:
            return _device_list(self._visible(home))
        found = self._find(request, home, name)
        device = found.live.device
        data = _definition(device) | self._state_of(found.live)
        speech = _spoken_state(found, request)
        if device.state_topic and hours:
            data["history"] = await summarise(self._hub.history, device, hours)
        return Result(data, targets=(found.entity.id,), speech=speech)

    def _state_of(self, live: LiveDevice) -> Json:
        data: Json = {}
        if not self._hub.broker.connected:
            data["status"] = "The broker is not connected."
        elif live.offline:
            data["status"] = "offline"
        if not live.device.state_topic:
            return data | {"value": None, "note": "It takes commands, and reports no value."}
        if live.time is None:
            data |= {"value": None, "note": "Unknown: it has not reported a value."}
        else:
            data["value"], age = live.value, live.age
            if not (age and age.is_unknown):
                data["age_seconds"] = max(0, round(time.time() - live.time))
            if age:
                data["note"] = f"It may have changed since: {age.note()}. Say so."
        return data | (
            {"bad_payload_ignored": str(live.payload_error)} if live.payload_error else {}
        )

    def _plan_set(self, request: Request, name: str, given: object) -> Plan:
        home = self._index.view(request.caller)
        visible = self._find(request, home, name)
        live, entity = visible.live, visible.entity
        if not request.caller.may(POLICY_CONTROL, entity.id):
            speech = request.phrases.say("not_permitted", name=entity.name)
            raise ToolError(f"This user may not control {entity.name}.", speech=speech)
        try:
            value = live.accept(given)
        except TranslatedError as err:
            raise _refusal(request, entity, err) from err
        said = _spoken_value(live.device, value, request)
        verb = ("turn_on" if value else "turn_off") if isinstance(value, bool) else "set"
        # The entity carries the level too, but not while it is still being added.
        level = highest(live.device.approval, home.risk.level_of(home.state(entity), verb, {}))
        effect = Effect(entity.id, entity.name, "iot__set", {"value": value}, level, verb, said)

        async def run() -> Result:
            language = request.phrases.language
            before = snapshots(home.hass, [entity.id]) if live.device.state_topic else None
            try:
                observed = await live.command(value)
            except TranslatedError as err:
                if err.key != "unacknowledged":
                    raise _refusal(request, entity, err) from err
                unknown = (replace(effect, observed=Observed.UNKNOWN),)
                error = {"error": f"{err} Do not repeat the call."}
                return Result(error, True, unknown, speech=err.text(language))
            status = "unchanged" if observed is Observed.ALREADY else observed.value
            data = {"name": live.device.name, "status": status, "value": value}
            data |= {"note": _NOTES[observed]} if observed in _NOTES else {}
            sent = translate("mqtt", "sent", language, name=entity.name, value=said)
            speech = sent if observed is Observed.SENT else ""
            after = before and snapshots(home.hass, before)
            done = replace(effect, observed=observed, before=before, after=after)
            return Result(data, effects=(done,), speech=speech)

        return Plan((effect,), run)


def _keywords(visible: list[_Visible]) -> str:
    return " ".join([_KEYWORDS, *(name for each in visible for name in each.entity.names)])


def _refusal(request: Request, entity: Entity, cause: TranslatedError) -> ToolError:
    speech = translate(
        "mqtt", "cannot_set", request.phrases.language, name=entity.name, cause=cause
    )
    return ToolError(f"{entity.name}: {cause}", speech=speech)


def _definition(device: Device) -> Json:
    keys = ("name", "type", "access", "unit", "description", "min", "max", "choices")
    return {key: value for key in keys if (value := getattr(device, key)) not in (None, "", ())}


def _device_list(visible: list[_Visible]) -> Result:
    devices = [
        _definition(s.live.device)
        | ({"value": s.live.value} if s.live.device.state_topic else {})
        | ({"age": age.note()} if (age := s.live.age) else {})
        | ({} if s.live.reachable else {"status": "offline"})
        for s in visible[:_MOST_LISTED]
    ]
    more = [s.live.device.name for s in visible[_MOST_LISTED:]]
    return Result({"devices": devices} | ({"more": more} if more else {}))


def _spoken_value(device: Device, value: Value, request: Request) -> str:
    if isinstance(value, bool):
        return request.phrases.word("states", "on" if value else "off")
    number = f"{value:.15g}" if isinstance(value, float) else str(value)
    return f"{number}{' ' if device.unit[:1].isalpha() else ''}{device.unit}"


def _spoken_state(visible: _Visible, request: Request) -> str:
    live, name, phrases = visible.live, visible.entity.name, request.phrases
    if not live.device.state_topic:
        return translate("mqtt", "write_only", phrases.language, name=name)
    if live.value is None:
        key = "no_reading" if live.reachable else "is_offline"
        return translate("mqtt", key, phrases.language, name=name)
    value = _spoken_value(live.device, live.value, request)
    if age := live.age:
        offline = (
            "" if live.reachable else translate("mqtt", "is_offline", phrases.language, name=name)
        )
        return phrases.sentences([offline, age.sentence(phrases, name, value)])
    key = "reading" if live.reachable else "last_reading"
    return translate("mqtt", key, phrases.language, name=name, value=value)
