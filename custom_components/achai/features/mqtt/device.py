"""An MQTT device as it is defined, and the conversion of values to and from its payloads."""

import json
import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from homeassistant.const import Platform

from ...agent.effects import Level
from ...language import TranslatedError
from ...language.loading import Scope, derived
from ...language.text import fold
from ...language.tool_words import keyword_list

type Value = bool | int | float | str
type JsonPath = tuple[str, ...]


def key_of(name: str) -> str:
    """Return what identifies a device: its name, whatever the case, with spaces as underscores."""
    return re.sub(r"[\s_]+", "_", fold(name).strip())


@dataclass(frozen=True, slots=True)
class Device:
    """A device's definition. A device is one value, which is read, written or both."""

    name: str
    type: str
    """One of int, float, bool and string."""
    state_topic: str = ""
    """Empty if it is only written to."""
    command_topic: str = ""
    """Empty if it is only read."""
    unit: str = ""
    description: str = ""
    aliases: tuple[str, ...] = ()
    area: str = ""
    min: float | None = None
    max: float | None = None
    choices: tuple[Value, ...] = ()
    payload_on: str = "ON"
    payload_off: str = "OFF"
    json_path: JsonPath = ()
    availability_topic: str = ""
    qos: int = 0
    approval: Level = Level.ALLOW

    @property
    def key(self) -> str:
        """Return the key that its entity and its readings are stored under."""
        return key_of(self.name)

    @property
    def title(self) -> str:
        """Return its name as people say it."""
        spoken = " ".join(self.name.replace("_", " ").split())
        return spoken[:1].upper() + spoken[1:]

    @property
    def access(self) -> str:
        """Return "read", "write" or "read_write"."""
        if not self.command_topic:
            return "read"
        return "read_write" if self.state_topic else "write"

    @property
    def is_numeric(self) -> bool:
        """Return whether its values are numbers."""
        return self.type in ("int", "float")

    @property
    def platform(self) -> Platform:
        """Return the kind of entity that fits."""
        if self.type == "bool":
            return Platform.SWITCH if self.command_topic else Platform.BINARY_SENSOR
        if not self.command_topic:
            return Platform.SENSOR
        if self.choices:
            return Platform.SELECT
        return Platform.NUMBER if self.is_numeric else Platform.TEXT


LONGEST_TEXT = 255
"""The most that a state of Home Assistant holds."""

_MOST_BYTES = 256_000
_LARGEST_INT = 2**63 - 1  # SQLite's.
_NUMBER = re.compile(
    r"[+-]?(?:\d{1,400}(?:\.\d{0,400})?|\.\d{1,400})(?:[eE][+-]?\d{1,3})?", re.ASCII
)
_ON, _OFF = keyword_list("mqtt", "on", Scope.NAMES), keyword_list("mqtt", "off", Scope.NAMES)
_TRUTHS = derived(
    lambda: (
        dict.fromkeys(["true", "1", "1.0", *_ON()], True)
        | dict.fromkeys(["false", "0", "0.0", *_OFF()], False)
    )
)
_AVAILABILITY = derived(lambda: _TRUTHS() | {"online": True, "offline": False})


def convert(device: Device, given: object) -> Value:
    """Return what somebody gave as a value of the device, or raise `TranslatedError`."""
    if not isinstance(given, str | int | float):
        raise TranslatedError("mqtt", f"not_{device.type}", value=type(given).__name__)
    text = text_of(given)
    if device.type == "bool":
        word = text.strip().casefold()
        if (truth := _TRUTHS().get(word, _own_payloads(device).get(word))) is None:
            raise TranslatedError("mqtt", "not_bool", value=_quoted(text))
        return truth
    if not device.is_numeric:
        return _chosen(device, _string(text))
    number = _number(device.type, text.strip())
    if device.min is not None and number < device.min:
        raise TranslatedError("mqtt", "too_low", value=number, limit=device.min)
    if device.max is not None and number > device.max:
        raise TranslatedError("mqtt", "too_high", value=number, limit=device.max)
    return _chosen(device, number)


def read_payload(device: Device, payload: bytes) -> Value | None:
    """Return a message's value, or None if it has none. Raise `TranslatedError` for a bad one."""
    given: object = _decoded(payload)
    if given and device.json_path:
        given = _at(_parsed(str(given)), device.json_path)
    if given is None or given == "":
        return None
    if device.type == "bool" and isinstance(given, str | int | float):
        own = _own_payloads(device)
        if (word := text_of(given).casefold()) in own:
            return own[word]
        # Where 0 means on, there is no telling what "true" means.
        if any(_TRUTHS().get(known, truth) != truth for known, truth in own.items()):
            raise TranslatedError("mqtt", "not_bool", value=_quoted(word))
    return convert(device, given)


def read_availability(payload: bytes) -> bool | None:
    """Read `online` or `{"state": "online"}`. Raise for what cannot be decoded."""
    given: object = _decoded(payload)
    if str(given).startswith(("{", '"')):
        given = _parsed(str(given))
    if isinstance(given, dict):
        given = given.get("state", given.get("status"))
    return _AVAILABILITY().get(str(given).casefold())


def payload_of(device: Device, value: Value) -> str:
    """Return what to publish for a converted value."""
    if isinstance(value, bool):
        return device.payload_on if value else device.payload_off
    # Small firmwares do not read exponents.
    return f"{Decimal(repr(value)):f}" if isinstance(value, float) else str(value)


def text_of(value: Value) -> str:
    """Return a value as JSON writes it, without quotes."""
    if isinstance(value, bool):
        return "true" if value else "false"
    # Unlike `str`, this takes an integer of any length.
    return str(Decimal(value) if isinstance(value, int) else value)


def _own_payloads(device: Device) -> dict[str, bool]:
    return {device.payload_on.casefold(): True, device.payload_off.casefold(): False}


def _number(kind: str, text: str) -> int | float:
    if _NUMBER.fullmatch(text):
        if kind == "float" and math.isfinite(number := float(text)):
            return number
        exact = Decimal(text)
        if kind == "int" and abs(exact) <= _LARGEST_INT and exact == int(exact):
            return int(exact)
    raise TranslatedError("mqtt", f"not_{kind}", value=_quoted(text))


def _string(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise TranslatedError("mqtt", "too_long", limit=LONGEST_TEXT)
    if re.search("[\0\ud800-\udfff]", text):
        raise TranslatedError("mqtt", "not_utf8")
    return text


def _chosen(device: Device, value: Value) -> Value:
    if not device.choices or value in device.choices:
        return value
    alike = [c for c in device.choices if str(c).casefold() == str(value).strip().casefold()]
    if len(alike) != 1:
        choices = ", ".join(map(str, device.choices))
        raise TranslatedError("mqtt", "not_a_choice", value=_quoted(str(value)), choices=choices)
    return alike[0]


def _decoded(payload: bytes) -> str:
    if len(payload) > _MOST_BYTES:
        raise TranslatedError("mqtt", "too_long", limit=_MOST_BYTES)
    try:
        # Firmware in C often sends the end of its string too.
        return payload.decode().removeprefix("\ufeff").rstrip("\0").strip()
    except UnicodeError:
        raise TranslatedError("mqtt", "not_utf8") from None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        raise TranslatedError("mqtt", "payload_not_json") from None


def _at(value: Any, path: JsonPath) -> Any:
    for step in path:
        if isinstance(value, list) and re.fullmatch("[0-9]{1,9}", step):
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _quoted(text: str) -> str:
    return f'"{text[:40].encode(errors="replace").decode()}{"…" * (len(text) > 40)}"'
