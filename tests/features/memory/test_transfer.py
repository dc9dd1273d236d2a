"""A file of memories is read, or refused with a cause."""

import json
import random
from contextlib import suppress

import pytest

from custom_components.achai.features.memory.actions import read_file
from custom_components.achai.language import TranslatedError


@pytest.mark.parametrize(
    ("data", "key"),
    [
        (b"", "not_json"),
        (b"{}", "not_an_export"),
        (b"7", "not_an_export"),
        (b'{"messages": [7]}', "bad_item"),
        (b'{"messages": [{"id": "a"}]}', "bad_field"),
        (b'{"messages": [], "forgotten": [{}]}', "bad_field"),
    ],
)
def test_a_bad_file_has_a_cause(data, key):
    with pytest.raises(TranslatedError) as raised:
        read_file(data)
    assert raised.value.key == key


def test_no_file_fails_in_any_other_way():
    chance = random.Random(8)
    keys = ["id", "text", "time", "kind", "turns", "user_id", "chat", "speaker", "other"]
    values = [None, True, 1e999, -1, "", "fact", "\ud800", "0001-01-01", "2026-01-01", [1, 2], {}]
    for _ in range(500):
        item = {"id": "a", "text": "b"} | {chance.choice(keys): chance.choice(values) for _ in "ab"}
        data = json.dumps({"messages": [item]}).encode()
        with suppress(TranslatedError):
            read_file(data[: chance.choice([None, None, chance.randrange(len(data))])])
