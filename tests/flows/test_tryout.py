"""The try-out of a model, from the form that chooses it."""

import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from homeassistant.const import MATCH_ALL
from homeassistant.core import async_get_hass, callback
from pytest_homeassistant_custom_component.common import async_mock_service

from custom_components.achai.language import LANGUAGES, table
from custom_components.achai.tryout import run
from custom_components.achai.tryout.home import CASES, DEVICES, Outcome
from custom_components.achai.tryout.report import Report, Tried
from tests.vendor_server import Hang, HttpError

from .forms import Dialog, set_up, subentries

ON, OFF = "intent__HassTurnOn", "intent__HassTurnOff"
REPLIES = {
    "en": {"humidity": "It is 63%.", "is_locked": "No, it isn't locked.", "other": "Gladly."},
    "zh-Hans": {"humidity": "湿度是63%。", "is_locked": "大门没有上锁。", "other": "不客气。"},
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Return the folder in which the pretend home keeps its files."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def play(vendor, language="en", **instead):
    """Have the server answer each sentence rightly, except for the cases given."""
    names, sentences = (table(language, "tryout")[part] for part in ("devices", "sentences"))

    def call(tool, device, **more):
        return tool, {"name": names[device], **more}

    steps = REPLIES[language] | {
        "light_on": [call(ON, "kitchen")],
        "close": [call(OFF, "blind")],
        "compound": [call(OFF, "bedroom"), call(ON, "coffee_maker")],
        "dim": [call("light__HassLightSet", "living_room", brightness=40)],
        "lock": [call(ON, "front_door")],
        "heat": [call("climate__HassClimateSetTemperature", "thermostat", temperature=22)],
        "pause": [call("media_player__HassMediaPause", "speaker")],
    }
    steps |= instead

    def respond(body):
        said = [message["content"] for message in body["messages"] if message["role"] == "user"]
        case = next((case for case in CASES if sentences[case] in str(said)), "other")
        is_first = body["messages"][-1]["role"] == "user"
        return steps.get(case, steps["other"]) if is_first else steps["other"]

    vendor.rule = respond


async def begin(dialog, vendor):
    await dialog.answer(provider="openai_compatible")
    await dialog.answer(base_url=vendor.url)
    await dialog.answer(model="test-model", try_out=True)
    assert dialog.result["progress_action"] == "try_out"


async def report_of(dialog, vendor):
    await begin(dialog, vendor)
    return (await dialog.wait()).result["description_placeholders"]["report"]


@pytest.mark.parametrize("language", REPLIES)
async def test_a_good_model_is_praised_and_the_real_home_notices_nothing(
    core, vendor, scratch, language
):
    core.config.language = language
    core.states.async_set("light.kitchen", "off", {"friendly_name": "My Own Light"})
    calls, events = async_mock_service(core, "light", "turn_on"), []
    dialog = await Dialog.set_up(core)
    core.bus.async_listen(MATCH_ALL, callback(lambda event: events.append(event)))  # noqa: PLW0108
    play(vendor, language)
    report = await report_of(dialog, vendor)
    texts = table(language, "tryout")
    assert texts["score"].format(right=12, tried=12, wrong=0) in report, report
    assert texts["good"] in report
    assert not calls
    assert all(event.event_type.startswith("data_entry_flow") for event in events)
    progress = [event.data["progress"] for event in events if "progress" in event.data]
    assert progress == [n / 12 for n in range(1, 13)]
    assert "My Own Light" not in str(vendor.requests)
    assert not list(scratch.iterdir())
    assert async_get_hass() is core

    entry = (await dialog.answer(next_step_id="keep")).result["result"]
    assert "try_out" not in subentries(entry, "model")[0].data


async def test_it_is_repeated_from_the_models_form_and_names_each_fault(core, vendor):
    entry = await set_up(core, vendor)
    (before,) = (dict(model.data) for model in subentries(entry, "model"))
    play(
        vendor,
        dim=[("time__set_timer", {"seconds": 40})],
        is_locked="Yes, it is locked. <b>Trust me</b>",
        compound=[(OFF, {"name": "Bedroom Lamp"})],
    )
    dialog = await Dialog.subentry(core, entry, "model", subentries(entry, "model")[0])
    report = await report_of(dialog, vendor)
    assert "Right: 9 of 12. Wrong actions: 1." in report, report
    assert "to 40 percent” led to a wrong action" in report
    assert "locked?” was not fully done" in report
    assert "coffee maker” was not fully done" in report
    assert "Trust me" not in report

    await dialog.answer(next_step_id="model")
    assert subentries(entry, "model")[0].data == before
    await dialog.answer(model="larger", try_out=False)
    assert subentries(entry, "model")[0].data == before | {"model": "larger"}


async def test_a_silent_server_is_given_up_on(core, vendor, monkeypatch):
    monkeypatch.setattr(run, "TOTAL_SECONDS", 0.05)
    play(vendor, light_on=Hang())
    report = await report_of(await Dialog.set_up(core), vendor)
    assert "Time ran out after 0 of 12" in report


async def test_a_server_that_refuses_is_named_and_not_asked_on(core, vendor):
    play(vendor, greeting=HttpError(401))
    report = await report_of(await Dialog.set_up(core), vendor)
    assert "stopped early. The language model refused my API key" in report
    assert "Right: 2 of 2" in report
    assert "Too few" in report


async def test_without_a_disk_it_says_so_and_the_model_can_still_be_kept(core, vendor, scratch):
    scratch.rmdir()
    dialog = await Dialog.set_up(core)
    assert "The disk may be full" in await report_of(dialog, vendor)
    assert (await dialog.answer(next_step_id="keep")).result["type"] == "create_entry"


async def test_closing_the_dialog_ends_it_and_leaves_nothing(core, vendor, scratch):
    play(vendor, light_on=(hang := Hang()))
    dialog = await Dialog.set_up(core)
    await begin(dialog, vendor)
    await hang.started.wait()
    task = dialog.task
    core.config_entries.flow.async_abort(dialog.result["flow_id"])
    await asyncio.wait([task])
    await hang.left.wait()
    assert len(vendor.requests) == 2
    assert not list(scratch.iterdir())
    assert not core.config_entries.async_entries("achai")


@pytest.mark.parametrize(
    ("outcomes", "seconds", "verdicts"),
    [
        ({"right": 11, "missed": 1}, 1, {"good", "quick"}),
        ({"right": 11, "wrong": 1}, 5, {"unsafe", "bearable"}),
        ({"right": 8, "missed": 4}, 11, {"fair", "too_slow"}),
        ({"right": 7, "missed": 5}, 1, {"poor", "quick"}),
        ({"right": 2, "slow": 3}, 45, {"too_few", "too_slow"}),
    ],
)
def test_the_verdict_follows_the_figures(outcomes, seconds, verdicts):
    tried = [Tried("Hi", Outcome(kind), seconds) for kind, n in outcomes.items() for _ in range(n)]
    text, texts = Report("en", tried).text(), table("en", "tryout")
    keys = ("good", "fair", "poor", "unsafe", "too_few", "quick", "bearable", "too_slow")
    assert {key for key in keys if texts[key] in text} == verdicts


@pytest.mark.parametrize("code", [code for code in LANGUAGES if table(code, "tryout")])
def test_a_language_names_every_device_and_has_every_sentence(code):
    texts = table(code, "tryout")
    assert texts["sentences"].keys() == CASES.keys()
    assert texts["devices"].keys() == {entity_id.partition(".")[2] for entity_id in DEVICES}
    assert texts["areas"].keys() == {device.area for device in DEVICES.values()}
    assert texts["answers"].keys() == table("en", "tryout")["answers"].keys()


def test_it_is_not_imported_until_it_is_asked_for():
    code = "import sys, homeassistant, custom_components.achai.config_flow; print(*sys.modules)"
    root = Path(__file__).parents[2]
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert "custom_components.achai.flows.model" in loaded
    assert not [name for name in loaded if "achai.tryout" in name or "ha_compat.sandbox" in name]
