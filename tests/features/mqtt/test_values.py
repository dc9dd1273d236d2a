"""Definitions, values and payloads, with no broker."""

import json
import math
import random
from contextlib import suppress

import pytest

from custom_components.achai.features.mqtt.definition import KEYS, parse_device, raw_devices
from custom_components.achai.features.mqtt.device import (
    convert,
    payload_of,
    read_availability,
    read_payload,
)
from custom_components.achai.language import TranslatedError

TYPES = {"int": int, "float": float, "bool": bool, "string": str}
BITS = [
    *'{}[]":,.-+e 0019\0²٣水',
    "NaN",
    "1e999",
    "null",
    "true",
    "ON",
    '"a"',
    r'"\ud800"',
    "9" * 30,
]


def device(kind="int", **more):
    return parse_device({"name": "d", "topic": "t", "type": kind} | more)


def test_values_are_converted_or_refused():
    for kind, given, value in [
        ("int", "900", 900),
        ("int", 900.0, 900),
        ("int", "9007199254740993", 9007199254740993),
        ("float", " -1.5e2 ", -150.0),
        ("bool", "On", True),
        ("bool", 0, False),
        ("string", 7, "7"),
    ]:
        assert repr(convert(device(kind), given)) == repr(value)
    for kind, refused in {
        "int": [2.5, "2.5", True, "1_000", "1,000", "0x10", 2**63, 10**5000, None, ""],
        "float": ["nan", math.inf, "1e999", "21,5", False, [1]],
        "bool": [2, "maybe", ""],
        "string": ["x" * 256, {}, "\ud800"],
    }.items():
        for given in refused:
            with pytest.raises(TranslatedError):
                convert(device(kind), given)


def test_paths_and_own_payloads_are_followed():
    payload = b'{"ENERGY": {"Power": [3, 4]}, "a.b": "5"}'
    paths = {"ENERGY.Power[1]": 4, "$.ENERGY.Power.0": 3, '["a.b"]': 5, "ENERGY.Power[2]": None}
    assert {path: read_payload(device(json_path=path), payload) for path in paths} == paths
    inverted = device("bool", payload_on=0, payload_off=1)
    assert (read_payload(inverted, b"0"), payload_of(inverted, True)) == (True, "0")


def test_a_faulty_definition_is_told_its_cause():
    for change, key in [
        ({"name": " "}, "missing"),
        ({"type": "colour"}, "bad_word"),
        ({"topic": "t/#"}, "wildcard"),
        ({"topic": "t\0"}, "bad_text"),
        ({"access": "read_write"}, "missing"),
        ({"access": "read_write", "command_topic": "t"}, "same"),
        ({"command_topic": "c"}, "misplaced"),
        ({"min": 2, "max": 1}, "min_over_max"),
        ({"choices": [1, 2.5]}, "bad_field"),
        ({"qos": 3}, "bad_word"),
        ({"approval": "read"}, "bad_word"),
        ({"json_path": "{{ value_json.a }}"}, "bad_path"),
        ({"Topic": "u"}, "key_twice"),
    ]:
        with pytest.raises(TranslatedError) as caught:
            device(**change)
        assert caught.value.key == key, change


def test_a_file_a_list_and_one_device_read_alike():
    one = {"Name": "d", "TOPIC": "t", "type": "Integer", "qos": 0.0, "unit": "", "aliases": []}
    for value in (one, [one], {"Devices": [one]}):
        assert list(map(parse_device, raw_devices(value))) == [device()]


def test_any_payload_gives_a_value_of_the_type_or_a_cause():
    rng = random.Random(4)
    devices = [device(kind, json_path=path) for kind in TYPES for path in ("", "a", "a[0]")]
    for _ in range(1500):
        text = "".join(rng.choices(BITS, k=rng.randint(0, 4)))
        shapes = [text, f'{{"a":{text}}}', f'{{"a":[{text}]}}', "[" * 5000]
        payload = rng.choice([rng.randbytes(4), *(shape.encode() for shape in shapes)])
        with suppress(TranslatedError):
            assert read_availability(payload) in (True, False, None)
        for each in devices:
            with suppress(TranslatedError):
                if (value := read_payload(each, payload)) is not None:
                    assert type(value) is TYPES[each.type]
                    json.dumps(value, allow_nan=False, ensure_ascii=False).encode()


def test_what_is_sent_reads_back_the_same():
    rng = random.Random(5)
    devices = {cls: device(kind) for kind, cls in TYPES.items()}
    for _ in range(500):
        number = rng.uniform(-1, 1) * 10.0 ** rng.randint(-30, 30)
        for value in (number, rng.randint(-(2**62), 2**62), rng.random() < 0.5, f"水{number}"):
            each = devices[type(value)]
            assert read_payload(each, payload_of(each, convert(each, value)).encode()) == value


def test_any_definition_gives_a_device_or_a_cause():
    rng = random.Random(6)
    junk = [*BITS, None, True, -1, 2.5, math.nan, 10**400, [], [None], [[1]], {}, "write", "bool"]
    for _ in range(3000):
        with suppress(TranslatedError):
            device(**{key: rng.choice(junk) for key in rng.sample(KEYS, 2)})
