"""`script/demo --say`, from a new folder to the states that the recorder kept."""

from pathlib import Path

import pytest

from tests.demo.launch import recorded_states, run, say


@pytest.fixture(scope="module")
def first_run(tmp_path_factory) -> tuple[Path, list[str], str]:
    folder = tmp_path_factory.mktemp("demo")
    sentences = ("turn off the kitchen lights", "unlock the front door", "yes")
    messages = ("tell the kitchen that dinner is ready", "remind me in 1 second to stretch")
    done = run(folder, *sentences, "turn on the floor lamp", "lock all the doors", *messages)
    return folder, done.stdout.splitlines(), done.stderr


def test_it_acts_with_no_model(first_run):
    folder, replies, _ = first_run
    assert "off" in replies[0].lower()
    assert recorded_states(folder, "light.kitchen_ceiling")[:2] == ["on", "off"]
    assert recorded_states(folder, "light.kitchen_counter")[:2] == ["on", "off"]
    assert set(recorded_states(folder, "light.living_room")) == {"on"}


def test_sentences_share_a_conversation(first_run):
    folder, replies, _ = first_run
    assert "?" in replies[1]
    assert recorded_states(folder, "lock.front_door")[:2] == ["locked", "unlocked"]


def test_its_home_has_vendors_names_and_child_locks(first_run):
    folder, _, _ = first_run
    assert recorded_states(folder, "light.floor_lamp")[:2] == ["off", "on"]
    assert recorded_states(folder, "lock.back_door")[:2] == ["unlocked", "locked"]
    assert set(recorded_states(folder, "lock.washer_child_lock")) == {"unlocked"}


def test_its_satellite_and_phone_show_what_arrives(first_run):
    _, _, notes = first_run
    assert "[Kitchen satellite] From Demo: dinner is ready" in notes
    assert "[Demo's phone] Reminder (stretch)" in notes


def test_a_later_run_takes_a_new_model_and_language(first_run):
    folder, _, _ = first_run
    replies = say(
        folder,
        "Quick, Achai: what might 1234 times 5678 be?",
        "我想看会儿书，所以麻烦你开一下台灯",
        flags=("--mock-model", "--language=zh-Hans"),
    )
    assert "scripted" in replies[0]
    assert "7006652" in replies[0]
    assert "模拟模型" in replies[1]
    assert "intent__HassTurnOn" in replies[1]
    assert recorded_states(folder, "light.desk_lamp")[-2:] == ["off", "on"]
