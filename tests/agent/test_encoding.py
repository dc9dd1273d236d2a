"""The JSON that goes on the wire and into the database."""

import json
from datetime import UTC, date, datetime, time
from pathlib import PurePosixPath
from types import MappingProxyType

import pytest

from custom_components.achai.agent.effects import Effect, Level, Observed
from custom_components.achai.agent.encoding import encode, plain
from custom_components.achai.agent.request import ChatKey


@pytest.mark.parametrize(
    "value",
    [
        Effect("light.a", "台灯", "light.turn_on", {"rgb": (1, 2)}, observed=Observed.SENT),
        [Level.ADMIN, ChatKey("a", "b", "c", "d"), {1}, MappingProxyType({"a": None})],
        [datetime(2026, 1, 2, 3, 4, 5, 6, UTC), date(2026, 1, 2), time(3, 4), time(3, tzinfo=UTC)],
        [float("nan"), float("inf"), 21.5, 1e-9, b"bytes", PurePosixPath("/a"), '"\n\0'],
        "half of an emoji: \ud83d",
        2**70,
        {1: "a number", None: "nothing", Level.ALLOW: "an enum"},
    ],
    ids=["dataclass", "containers", "times", "scalars", "surrogate", "huge", "keys"],
)
def test_any_value_is_written_as_its_plain_form(value):
    assert json.loads(encode(value).encode()) == plain(value)


def test_the_json_is_compact_and_readable():
    assert encode({"name": "台灯", "at": [1, 2.5]}) == '{"name":"台灯","at":[1,2.5]}'
