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


def imported(**fields):
    messages = [{"id": "a", "text": "b"} | fields]
    ((entry,), _) = read_file(json.dumps({"version": 2, "Messages": messages}).encode())
    return entry


def test_extra_keys_are_left_out_and_known_ones_are_read_in_any_spelling():
    entry = imported(mood="glad", chat=None, Speaker="Ann", userId="u1", date="2024-05-08")
    assert entry == imported(speaker="Ann", user_id="u1", time="2024-05-08")


@pytest.mark.parametrize(
    ("iso", "spellings"),
    [
        ("2024-05-08", ["2024/05/08", "2024.5.8", "08.05.2024", "2024年5月8日", "8. Mai 2024"]),
        ("2024-05-23", ["5/23/2024", "23/05/2024", "Thursday, May 23rd, 2024", "23-MAY-2024"]),
        ("2024-05-08T13:56", ["2024/5/8 1:56 PM", "2024年5月8日 下午1:56", "2024/05/08T13:56:00"]),
        ("2024-05-08T13:56Z", [1715176560, "1715176560000", "Wed, 08 May 2024 15:56:00 +0200"]),
    ],
)
def test_a_time_is_read_however_it_is_spelled(iso, spellings):
    for spelling in spellings:
        assert imported(time=spelling).time == imported(time=iso).time, spelling


def test_a_date_that_reads_two_ways_is_refused_with_both():
    with pytest.raises(TranslatedError, match=r"05/08/2024.*2024-05-08 or 2024-08-05"):
        imported(time="05/08/2024")
