"""script/bench on a data set of a few cases, whose right verdicts are known."""

import json
import re
import subprocess

import pytest

from benchmarks import BenchError
from benchmarks.datasets import load
from benchmarks.homes import generated_home
from benchmarks.speech import VOICES, transcripts_file
from demo import ROOT

LAMP, PLUG = "light.kitchen_lamp", "switch.kitchen_plug"
CASE = {
    "id": "both",
    "home": "home",
    "sentence": "Turn off the kitchen lamp and plug",
    "expect_changes": {LAMP: {"state": "off"}, PLUG: {"state": "off"}},
}


def turning_off(*names: str) -> dict:
    calls = [{"name": "HassTurnOff", "arguments": {"name": f"Kitchen {name}"}} for name in names]
    return {"dataset": "own", "case": "both", "rounds": [calls]}


def test_replay_tells_right_from_idle_partial_and_wrong(tmp_path):
    dataset = {"language": "en", "homes": {"home": generated_home(10)}, "cases": [CASE]}
    records = [
        *[turning_off("Lamp", "Plug")] * 4,
        *[turning_off("Trampoline")] * 3,
        *[turning_off("Lamp")] * 2,
        turning_off("Lamp", "Plug", "Blind"),
    ]
    (tmp_path / "own.json").write_text(json.dumps(dataset))
    (tmp_path / "model-calls.json").write_text(json.dumps({"records": records}))
    command = [ROOT / "script/bench", "replay", "--data", tmp_path, "--sets", "own"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout.strip().splitlines()[2:] == [
        "| Achai, reflexes off | 10 | 5 | 3 | 2 | 0 | 0 | 0 |",  # It holds the call for the blind.
        "| llama_cpp | 10 | 4 | 3 | 2 | 0 | 1 | 0 |",
    ], done.stderr


def test_heard_says_the_cached_transcript_and_judges_by_what_was_spoken(tmp_path):
    heard = {
        CASE["sentence"]: "Turn off the kitchen lamp and the kitchen plug.",
        "Kitchen lamp and plug off": "Close the kitchen blind.",
    }
    cases = [CASE | {"sentence": sentence} for sentence in heard]
    dataset = {"language": "en", "homes": {"home": generated_home(10)}, "cases": cases}
    (tmp_path / "own.json").write_text(json.dumps(dataset))
    lines = [*map(json.dumps, heard.items()), '["Cut short", "Cu']
    transcripts_file(tmp_path, VOICES[0]).write_text("\n".join(lines))
    command = [ROOT / "script/bench", "heard", "--data", tmp_path, "--sets", "own", "--achai-only"]
    command += ["--cache", tmp_path, "--voices", VOICES[0]]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "| Achai | 2 | 1 of 2 (50.0%) | 1 | 0 | 0 | 0 |" in done.stdout, done.stderr
    assert not (tmp_path / "environment").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "Cannot read"),
        ("{", "is not JSON"),
        ('{"language": "en"}', "lacks homes, cases"),
        ('{"language": "en", "homes": {}, "cases": [{"id": "1"}]}', "Case 1 .* lacks home"),
        ('{"language": "en", "homes": {}, "cases": []}', "No case"),
    ],
)
def test_a_bad_data_set_is_named_with_the_cause(tmp_path, text, cause):
    if text:
        (tmp_path / "own.json").write_text(text)
    with pytest.raises(BenchError, match=cause):
        load(tmp_path, ["own"], re.compile(""))
