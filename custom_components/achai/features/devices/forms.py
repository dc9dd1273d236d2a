"""The device tools as a small model sees them: one for each verb that a person says."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from homeassistant.core import State
from homeassistant.util import dt as dt_util

from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.model import ToolSpec
from ...agent.shortlist import Form
from ...agent.tool import ToolError
from ...home.catalog import Catalog, Entity
from ...home.verbs import ADD_ITEM, COMPLETE_ITEM, REMOVE_ITEM, VERBS, media, motion, settings
from ...home.verbs.power import turn_off, turn_on
from ...home.verbs.verb import OutOfRangeError
from ...language.text import words

_TEXT, _WHOLE, _NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
_POWERED = (
    "light switch fan climate media_player humidifier water_heater input_boolean siren remote "
    "automation group"
)
_GET_ITEMS, _GET_EVENTS = "todo__get_items", "calendar__get_events"
_UPCOMING, _AHEAD = "upcoming", timedelta(days=60)
_RANGES = ["today", "tomorrow", "week", "next week", _UPCOMING]
_RANGES += ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_PLAYER, _OPENS, _ROBOTS = "media_player", "cover valve", "vacuum lawn_mower"


@dataclass(frozen=True, slots=True)
class PlainVerb:
    """One use of a tool."""

    name: str
    description: str
    tool: str
    domains: str
    value: tuple[str, Json] | None = None
    """The one argument beside the name."""
    given: Json = field(default_factory=dict)
    """Arguments that the verb itself says."""
    options: str = ""
    """The attribute that lists what the value can be."""
    basic: bool = False
    """It is shown even for a sentence that has no word beyond a device and "on", "open" or such."""

    @property
    def slot(self) -> str:
        """Return the argument for the device. Beside an item, "name" would be taken for that."""
        return "list" if self.domains == "todo" else "name"

    @property
    def way(self) -> object:
        """Return "up" or "down" if it makes a step."""
        return next(map(_way, self.given.values()), "")

    def fits(self, state: State) -> bool:
        """Return whether the entity can do it."""
        if state.domain not in self.domains.split():
            return False
        if self.options:
            return bool(state.attributes.get(self.options))
        if self.tool not in VERBS:
            return True
        sample = {self.value[0]: "white" if self.value[1] is _TEXT else 50} if self.value else {}
        try:
            return VERBS[self.tool].step(state, **self.given, **sample) is not None
        except OutOfRangeError, ToolError:
            return True


_V, _LIGHT = PlainVerb, settings.light_set.name
_VOLUME, _HEAT = media.change_volume.name, settings.set_temperature.name
# The order counts. A model takes "open", "start" or "turn_on" for a first step if it comes early.
PLAIN_VERBS = (
    _V("resume", "Resume", media.unpause.name, _PLAYER),
    _V("pause", "Pause", media.pause.name, _PLAYER),
    _V("turn_on", "Turn on", turn_on.name, _POWERED, basic=True),
    _V("turn_off", "Turn off", turn_off.name, _POWERED, basic=True),
    _V("close", "Close", turn_off.name, _OPENS, basic=True),
    _V("open", "Open", turn_on.name, _OPENS, basic=True),
    _V("unlock", "Unlock", turn_off.name, "lock", basic=True),
    _V("lock", "Lock", turn_on.name, "lock", basic=True),
    _V(
        "activate",
        "Activate, run or press",
        turn_on.name,
        "scene script button input_button",
        basic=True,
    ),
    _V("return_to_base", "Return to base", motion.dock.name, _ROBOTS, basic=True),
    _V("pause_work", "Pause", media.pause.name, _ROBOTS),
    _V("stop", "Stop", turn_off.name, _ROBOTS, basic=True),
    _V("start", "Start", turn_on.name, _ROBOTS, basic=True),
    _V("clean_area", "Clean one room", motion.clean_area.name, "vacuum", ("area", _TEXT)),
    _V("set_brightness", "Set brightness in percent", _LIGHT, "light", ("brightness", _WHOLE)),
    _V("set_color", "Set color", _LIGHT, "light", ("color", _TEXT)),
    _V("brighten", "Make brighter", _LIGHT, "light", given={"brightness_step": 20}),
    _V("dim", "Make dimmer", _LIGHT, "light", given={"brightness_step": -20}),
    _V(
        "set_position",
        "Set position in percent",
        motion.set_position.name,
        _OPENS,
        ("position", _WHOLE),
    ),
    _V("stop_moving", "Stop moving", motion.stop.name, "cover"),
    _V("set_speed", "Set speed in percent", settings.fan_speed.name, "fan", ("percentage", _WHOLE)),
    _V(
        "set_temperature",
        "Set temperature",
        _HEAT,
        "climate water_heater",
        ("temperature", _NUMBER),
    ),
    _V(
        "set_mode",
        "Set mode",
        settings.set_mode.name,
        "climate",
        ("hvac_mode", _TEXT),
        options="hvac_modes",
    ),
    _V(
        "set_fan_mode",
        "Set fan mode",
        settings.set_fan_mode.name,
        "climate",
        ("fan_mode", _TEXT),
        options="fan_modes",
    ),
    _V(
        "set_humidity",
        "Set humidity",
        settings.set_humidity.name,
        "humidifier",
        ("humidity", _WHOLE),
    ),
    _V(
        "set_value",
        "Set value",
        settings.set_value.name,
        "number input_number",
        ("value", _NUMBER),
        basic=True,
    ),
    _V("next_track", "Skip to the next track", media.next_track.name, _PLAYER),
    _V("previous_track", "Go back to the previous track", media.previous_track.name, _PLAYER),
    _V(
        "set_volume",
        "Set volume in percent",
        media.set_volume.name,
        _PLAYER,
        ("volume_level", _WHOLE),
    ),
    _V("volume_up", "Make louder", _VOLUME, _PLAYER, given={"volume_step": "up"}),
    _V("volume_down", "Make quieter", _VOLUME, _PLAYER, given={"volume_step": "down"}),
    _V("mute", "Mute", media.mute.name, _PLAYER),
    _V("unmute", "Unmute", media.unmute.name, _PLAYER),
    _V(
        "play",
        "Search for music and play it",
        media.search_and_play.name,
        _PLAYER,
        ("search_query", _TEXT),
    ),
    _V("add_item", "Add an item to a list", ADD_ITEM, "todo", ("item", _TEXT), basic=True),
    _V("complete_item", "Mark an item as done", COMPLETE_ITEM, "todo", ("item", _TEXT)),
    _V("remove_item", "Remove an item from a list", REMOVE_ITEM, "todo", ("item", _TEXT)),
)


def form_of(
    catalog: Catalog,
    verb: PlainVerb,
    choices: Mapping[str, Json],
    states: Sequence[State],
    *,
    closed: bool,
) -> Form:
    """Make a verb's form. `choices` maps each name to its slots. If `closed`, no other will do."""
    # A lone name is left out, so that the server finds these tools in its cache for any device.
    only = next(iter(choices.values())) if closed and len(choices) == 1 else None
    slot = verb.slot
    properties: Json = {slot: _TEXT | ({"enum": [*choices]} if closed and not only else {})}
    if verb.value:
        options = [str(o) for state in states for o in state.attributes.get(verb.options) or ()]
        enum = {"enum": [*dict.fromkeys(options)]} if options else {}
        properties[verb.value[0]] = verb.value[1] | enum
    known = {name.casefold(): slots for name, slots in choices.items()}

    def arguments(written: Json) -> Json:
        name = written.get(slot) or written.get("name")
        slots = known.get(str(name).casefold().strip())
        # Where the resolver is to ask which, the model's own pick would be a guess.
        if only and not slots and ("name" not in only or words(str(name)) not in catalog.named):
            slots = only
        if not slots:
            # Not every server enforces an enum, and "close" must never unlock a lock.
            domains = {state.domain for state in states} if not name else verb.domains.split()
            slots = {"name": name, "domain": sorted(domains)}
            slots |= {key: written[key] for key in ("area", "floor") if key in written}
        return (
            {key: written[key] for key in properties if key in written and key != slot}
            | slots
            | verb.given
        )

    def makes(wanted: Json) -> bool:
        if verb.value:
            return verb.value[0] in wanted
        if verb.given:
            return all(_way(wanted.get(key)) == _way(step) for key, step in verb.given.items())
        return wanted.get("name") in [name for s in states for name in (s.name, s.entity_id)]

    return Form(_spec(verb.name, verb.description, properties), verb.tool, arguments, makes)


def _way(step: object) -> object:
    return ("up" if step > 0 else "down") if isinstance(step, int | float) else step


def reading_forms(entities: Sequence[Entity], *, dated: bool) -> list[Form]:
    """Return forms for the lists and calendars among some entities, whose states say too little."""
    forms = []
    if lists := {entity.name: entity.id for entity in entities if entity.domain == "todo"}:
        spec = _spec("read_list", "Get the items of a list", {"name": _TEXT | {"enum": [*lists]}})
        forms.append(Form(spec, _GET_ITEMS, lambda a: {"todo_list": a.get("name")}))
    if not dated and any(entity.domain == "calendar" for entity in entities):
        spec = _spec("get_events", "Get calendar events", {"when": _TEXT | {"enum": _RANGES}})
        forms.append(Form(spec, _GET_EVENTS, _range))
    return forms


def _range(written: Json) -> Json:
    if (when := written.get("when")) != _UPCOMING:
        return {"range": when}
    today = dt_util.now().date()
    return {"start": str(today), "end": str(today + _AHEAD)}


def _spec(name: str, description: str, properties: Json) -> ToolSpec:
    schema = {"type": "object", "properties": properties, "required": [*properties]}
    return ToolSpec(name, description, schema)


def writer(catalog: Catalog) -> Callable[[Call, Sequence[str]], Call | None]:
    """Return a function that writes a device tool's call under its plain verb."""

    def written(call: Call, targets: Sequence[str]) -> Call | None:
        entities = [catalog.entities[id_] for id_ in targets if id_ in catalog.entities]
        for verb in PLAIN_VERBS if entities else ():
            key = verb.value[0] if verb.value else None
            if (
                verb.tool == call.tool
                and entities[0].domain in verb.domains.split()
                and (key is None or key in call.arguments)
                and verb.given.items() <= call.arguments.items()
            ):
                name = ", ".join(entity.name for entity in entities[:4])
                value = {key: call.arguments[key]} if key else {}
                return replace(call, tool=verb.name, arguments={verb.slot: name} | value)
        return None

    return written
