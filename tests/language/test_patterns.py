"""Regular expressions in language files."""

import pytest

from custom_components.achai.language.patterns import Patterns

FIRST = {
    "cue": "stop",
    "rules": {"the": "the |my ", "thing": "{the}?(?P<kind>{kind})"},
    "patterns": {"stop": "stop {thing}(?P<loud>!{1,2})?"},
    "words": {"kind": {"a.m. alarm": "alarm"}},
}
SECOND = {
    "cue": "aus",
    "patterns": {"stop": ["(?P<kind>{kind}) aus"]},
    "words": {"kind": {"wecker": "alarm"}},
}


def test_a_further_language_needs_only_its_file():
    patterns = Patterns(FIRST, SECOND)
    assert list(patterns.fullmatches("stop", "wecker aus")) == [{"kind": "wecker"}]
    assert list(patterns.fullmatches("stop", "stop my wecker!!")) == [
        {"kind": "wecker", "loud": "!!"}
    ]
    assert patterns.cue.search("wecker aus")
    assert not patterns.search("left_out", "wecker aus")


def test_words_are_matched_as_plain_text():
    assert Patterns(FIRST).matches("stop", "stop a.m. alarm")
    assert not Patterns(FIRST).matches("stop", "stop army alarm")
    assert not Patterns(FIRST).matches("stop", "stop axmx alarm")


def test_a_misspelt_reference_is_named():
    with pytest.raises(ValueError, match="named thnig"):
        Patterns({"patterns": {"stop": "stop {thnig}"}}).compiled()
