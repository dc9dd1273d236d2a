"""Replies that are made without a model."""

from custom_components.achai.agent.model import Fault
from custom_components.achai.agent.phrasebook import ENGLISH, phrasebook_for


def test_every_fault_of_a_model_can_be_spoken():
    assert set(Fault) <= ENGLISH.data["failure"].keys()


def test_the_reply_follows_the_script_of_the_text_and_then_the_pipeline():
    expected = {
        ("开灯", "en"): "zh",
        ("打开 floor lamp", "en"): "zh",
        ("lights on", "zh-Hans"): "en",
        ("OK", "zh-Hans"): "zh-Hans",
        ("OK", "en-GB"): "en",
        ("電気をつけて", "zh"): "en",
        ("消灯", "ja"): "ja",
        ("Licht an", "de"): "de",
    }
    assert {row: phrasebook_for(*row).language for row in expected} == expected
