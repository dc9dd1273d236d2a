"""Gather the definitions from the file and from the options."""

from dataclasses import dataclass, field
from pathlib import Path

from ...files.json_text import parse_json
from ...files.text import find, read_text
from ...language import TranslatedError
from ...problems import Problem
from .definition import name_of, parse_device, raw_devices
from .device import Device, key_of

FILE = "iot_config.json"


@dataclass(slots=True)
class Definitions:
    """What one source defines, by key."""

    names: dict[str, str] = field(default_factory=dict)
    """Those of the faulty devices too."""
    devices: dict[str, Device] = field(default_factory=dict)
    problems: list[tuple[str, Problem]] = field(default_factory=list)
    complete: bool = True
    """Every name is known, so a device that is not among them was removed on purpose."""

    def under(self, winner: Definitions) -> Definitions:
        """Return both together. A faulty winner wins too, as it may be the stricter one."""
        return Definitions(
            self.names | winner.names,
            {k: d for k, d in self.devices.items() if k not in winner.names} | winner.devices,
            [p for p in self.problems if p[0] not in winner.names] + winner.problems,
            self.complete and winner.complete,
        )


def read_file(folder: Path, before: Definitions) -> Definitions:
    """Read the file, which blocks. While it is broken, what it defined before goes on."""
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
