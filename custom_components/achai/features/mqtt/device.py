"""A device as its definition describes it."""

import re
from dataclasses import dataclass

from homeassistant.const import Platform

from ...agent.effects import Level
from ...language.text import fold

type Value = bool | int | float | str
type JsonPath = tuple[str, ...]


def key_of(name: str) -> str:
    """Return what identifies a device: its name, whatever the case, with spaces as underscores."""
    return re.sub(r"[\s_]+", "_", fold(name).strip())


@dataclass(frozen=True, slots=True)
class Device:
    """One value on MQTT."""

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
        """Return what its entity and its readings are kept under."""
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
