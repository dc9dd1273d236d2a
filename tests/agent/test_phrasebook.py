"""Every language has every sentence."""

import re

from custom_components.achai.agent.model import Fault
from custom_components.achai.agent.phrasebook import CHINESE, ENGLISH


def blanks(text):
    return set(re.findall(r"\{(\w+)\}", text)) - {"is"}


def test_both_languages_have_the_same_sentences_with_the_same_blanks():
    for section in ("say", "failure", "observed", "counts"):
        english, chinese = ENGLISH.data[section], CHINESE.data[section]
        assert {k: blanks(v) for k, v in english.items()} == {
            k: blanks(v) for k, v in chinese.items()
        }
    assert ENGLISH.data["verbs"].keys() == CHINESE.data["verbs"].keys()
    for verb, forms in ENGLISH.data["verbs"].items():
        for form in ("do", "did"):
            assert blanks(forms[form]) == blanks(CHINESE.data["verbs"][verb][form])


def test_every_fault_of_a_model_can_be_spoken():
    assert set(Fault) <= ENGLISH.data["failure"].keys()
