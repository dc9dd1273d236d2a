"""Reads and checks device definitions, from the file, the options, pasted JSON or a form."""

import difflib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...agent.effects import Level
from ...agent.encoding import Json
from ...files.json_text import parse_json, refuse_doubled_keys
from ...files.text import find, read_text
from ...language import TranslatedError
from ...problems import Problem
from .device import Device, JsonPath, Value, convert, key_of, text_of

KEYS = tuple(
    "name topic type access command_topic unit description aliases area min max choices "
    "payload_on payload_off json_path availability_topic qos approval".split()
)

_LONGEST = {"description": 500, "topic": 1000, "command_topic": 1000, "availability_topic": 1000}
_LONGEST_OTHER = 100
_OTHER_WORDS = {
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "str": "string",
    "readwrite": "read_write",
}
_STEP = re.compile(r"""\[(\d+)]|\["([^"]+)"]|\['([^']+)']|\.([^.\[\]]+)""")


def raw_devices(value: object) -> list[object]:
    """Return the definitions in a whole file, a list or one device, or raise `TranslatedError`."""
    if isinstance(value, Mapping):
        fields = {_key(key): item for key, item in value.items()}
        if "devices" in fields:
            value = fields["devices"]
        elif fields.keys() & {"name", "topic"}:
            return [value]
        elif not fields:
            return []
    if not isinstance(value, list | tuple):
        raise TranslatedError("mqtt", "no_devices")
    return list(value)


def name_of(raw: object) -> str:
    """Return the name in a definition, even a faulty one, or nothing."""
    items = raw.items() if isinstance(raw, Mapping) else ()
    name = next((value for key, value in items if _key(key) == "name"), "")
    return _tidy(name) if type(name) in (str, int) else ""


def parse_device(raw: object) -> Device:
    """Return the device, or raise `TranslatedError`. A blank value counts as not given."""
    refuse_doubled_keys(raw)
    fields = _fields(raw)
    if not any(character.isalnum() for character in _text(fields, "name")):
        raise TranslatedError("mqtt", "missing", key="name")
    kind = _word(fields, "type", ("int", "float", "bool", "string"))
    state_topic, command_topic = _topics(fields)
    if ("payload_on" in fields) != ("payload_off" in fields):
        raise TranslatedError(
            "mqtt", "missing", key="payload_off" if "payload_on" in fields else "payload_on"
        )
    device = Device(
        name=name_of(fields) or _text(fields, "name"),
        type=kind,
        state_topic=state_topic,
        command_topic=command_topic,
        unit=_text(fields, "unit").replace("℃", "°C").replace("℉", "°F"),
        description=_text(fields, "description"),
        aliases=tuple(dict.fromkeys(_text({"aliases": a}, "aliases") for a in _list(fields))),
        area=_text(fields, "area"),
        min=_limit(fields, "min"),
        max=_limit(fields, "max"),
        payload_on=_text(fields, "payload_on") or "ON",
        payload_off=_text(fields, "payload_off") or "OFF",
        json_path=_path(_text(fields, "json_path")),
        availability_topic=_topic(fields, "availability_topic"),
        qos=int(_word(fields, "qos", ("0", "1", "2"), "0")),
        approval=Level(_word(fields, "approval", ("allow", "confirm", "admin"), "allow")),
    )
    _check(device, fields)
    return replace(device, choices=_choices(device, fields))


def _check(device: Device, fields: Json) -> None:
    applies = {
        "min": device.is_numeric,
        "max": device.is_numeric,
        "choices": device.type != "bool",
        "payload_on": device.type == "bool",
        "json_path": bool(device.state_topic),
    }
    for key, fits in applies.items():
        if key in fields and not fits:
            raise TranslatedError(
                "mqtt", "misplaced", key=key, type=device.type, access=device.access
            )
    if device.min is not None and device.max is not None and device.min > device.max:
        raise TranslatedError("mqtt", "min_over_max")
    if device.payload_on.casefold() == device.payload_off.casefold():
        raise TranslatedError("mqtt", "same", one="payload_on", other="payload_off")
    if device.command_topic and device.command_topic == device.availability_topic:
        raise TranslatedError("mqtt", "same", one="command_topic", other="availability_topic")


def _key(key: object) -> str:
    return re.sub(r"[\s-]+", "_", str(key).strip().casefold())


def _tidy(value: Value) -> str:
    return unicodedata.normalize("NFC", " ".join(text_of(value).split()))


def _fields(raw: object) -> Json:
    if not isinstance(raw, Mapping):
        raise TranslatedError("mqtt", "not_a_device")
    fields: Json = {}
    for written, value in raw.items():
        if (key := _key(written)) == "comment" or key.startswith(("_", "//")):
            continue
        # A misspelt "approval" or "max" must not leave a device unguarded.
        if key not in KEYS:
            near = difflib.get_close_matches(key[:40], KEYS, 1, 0.55) or KEYS
            raise TranslatedError(
                "mqtt",
                "unknown_key",
                key=ascii(key)[1:-1] if _has_bad_characters(key) else key,
                keys=", ".join(near),
            )
        if key in fields:
            raise TranslatedError("mqtt", "key_twice", key=key)
        if value not in (None, [], ()) and not (isinstance(value, str) and not value.strip()):
            fields[key] = value
    return fields


def _has_bad_characters(text: str) -> bool:
    """Return whether MQTT or a log cannot carry the text. A broker drops clients that send it."""
    return any(unicodedata.category(character) in ("Cc", "Cs", "Cn") for character in text)


def _text(fields: Json, key: str) -> str:
    value, longest = fields.get(key, ""), _LONGEST.get(key, _LONGEST_OTHER)
    if not isinstance(value, str | int | float):
        raise TranslatedError("mqtt", "bad_text", key=key, limit=longest)
    # Topics, paths and payloads are compared byte for byte.
    exact = key.endswith(("topic", "path")) or key.startswith("payload")
    text = text_of(value).strip() if exact else _tidy(value)
    if len(text) > longest or _has_bad_characters(text):
        raise TranslatedError("mqtt", "bad_text", key=key, limit=longest)
    return text


def _word(fields: Json, key: str, allowed: tuple[str, ...], default: str = "") -> str:
    word = _key(_text(fields, key)).replace("/", "_").removesuffix(".0") or default
    if not word:
        raise TranslatedError("mqtt", "missing", key=key)
    if (word := _OTHER_WORDS.get(word, word)) not in allowed:
        raise TranslatedError(
            "mqtt", "bad_word", key=key, value=fields[key], allowed=", ".join(allowed)
        )
    return word


def _topic(fields: Json, key: str) -> str:
    if {"+", "#"} & set(topic := _text(fields, key)):
        raise TranslatedError("mqtt", "wildcard", key=key)
    return topic


def _topics(fields: Json) -> tuple[str, str]:
    """Return the topic that is read and the one that is written."""
    topic, command = _topic(fields, "topic"), _topic(fields, "command_topic")
    access = _word(fields, "access", ("read", "write", "read_write"), "read")
    if access == "write" and (topic or command):
        return "", command or topic
    if not topic:
        raise TranslatedError("mqtt", "missing", key="topic")
    if access == "read" and command:
        raise TranslatedError(
            "mqtt", "misplaced", key="command_topic", type=fields["type"], access=access
        )
    if access == "read_write" and not command:
        raise TranslatedError("mqtt", "missing", key="command_topic")
    if topic == command:  # Our own command would come back as the device's answer.
        raise TranslatedError("mqtt", "same", one="topic", other="command_topic")
    return topic, command


def _list(fields: Json, key: str = "aliases") -> list[Any]:
    value = fields.get(key, [])
    if isinstance(value, str):
        value = [part.strip() for part in re.split("[,，、]", value)]
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if not isinstance(item, str) or item.strip()]


def _limit(fields: Json, key: str) -> float | None:
    if key not in fields:
        return None
    try:
        number = float(convert(Device(key, "float"), fields[key]))
    except TranslatedError as err:
        raise TranslatedError("mqtt", "bad_field", key=key, cause=err) from None
    return int(number) if number.is_integer() else number


def _choices(device: Device, fields: Json) -> tuple[Value, ...]:
    try:
        return tuple(dict.fromkeys(convert(device, item) for item in _list(fields, "choices")))
    except TranslatedError as err:
        raise TranslatedError("mqtt", "bad_field", key="choices", cause=err) from None


def _path(text: str) -> JsonPath:
    """Read `a.b[0]["c.d"]`, which may begin with `$` or `value_json`."""
    if not text:
        return ()
    rest = re.sub(r"^(?:\$|value_json)(?=[.\[])", "", text)
    rest = rest if rest.startswith((".", "[")) else f".{rest}"
    steps = list(_STEP.finditer(rest))
    if "".join(step[0] for step in steps) != rest or "{" in rest:
        raise TranslatedError("mqtt", "bad_path", path=text)
    return tuple(step[step.lastindex or 0] for step in steps)


FILE = "iot_config.json"


@dataclass(slots=True)
class Definitions:
    """What one source defines, by key."""

    names: dict[str, str] = field(default_factory=dict)
    """The names of all devices, including those with a faulty definition."""
    devices: dict[str, Device] = field(default_factory=dict)
    problems: list[tuple[str, Problem]] = field(default_factory=list)
    complete: bool = True
    """Every name is known, so a device that is not among them was removed on purpose."""

    def overridden_by(self, winner: Definitions) -> Definitions:
        """Merge both. `winner` wins even where it is faulty, as it may be the stricter one."""
        return Definitions(
            self.names | winner.names,
            {k: d for k, d in self.devices.items() if k not in winner.names} | winner.devices,
            [p for p in self.problems if p[0] not in winner.names] + winner.problems,
            self.complete and winner.complete,
        )


def read_file(folder: Path, before: Definitions) -> Definitions:
    """Read the file; this blocks. While it is broken, the definitions from `before` stay."""
    if (path := find(folder, FILE)) is None:
        return Definitions()
    try:
        return _read(raw_devices(parse_json(read_text(path))), path.name)
    except TranslatedError as err:
        return Definitions(before.names, before.devices, [("", Problem(path.name, err))], False)


def read_option(value: object, source: str) -> Definitions:
    """Read the devices in the entry's options."""
    try:
        return _read(raw_devices(value or []), source)
    except TranslatedError as err:
        return Definitions(problems=[("", Problem(source, err))], complete=False)


def _read(raws: list[object], source: str) -> Definitions:
    found = Definitions()
    for number, raw in enumerate(raws, 1):
        name = name_of(raw).encode(errors="replace").decode()
        key = key_of(name)
        try:
            if key in found.names:
                raise TranslatedError("mqtt", "name_twice")
            device = parse_device(raw)
            name, key = device.name, device.key
            found.devices[key] = device
        except TranslatedError as err:
            found.problems.append((key, Problem(f"{source}, {name or f'#{number}'}", err)))
        if key:
            found.names.setdefault(key, name)
        else:
            found.complete = False
    return found
