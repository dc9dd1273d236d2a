"""Removing a feature is deleting its folder and its line."""

import json
import subprocess
import sys
from pathlib import Path

import grimp
from homeassistant.setup import async_setup_component

from custom_components.achai import runtime
from custom_components.achai.features.devices import DevicesFeature
from custom_components.achai.runtime import FEATURES

PACKAGE = "custom_components.achai"


async def test_lights_work_and_locks_ask_without_any_one_feature(furnished, monkeypatch):
    light = {"action": "light.turn_on", "target": {"entity_id": "light.desk"}}
    config = {"script": {"study": {"alias": "Study time", "sequence": [light]}}}
    assert await async_setup_component(furnished.hass, "script", config)
    furnished.expose("script.study")
    house = await furnished.start(options={"admin": {"entities": ["light.desk"]}})
    for left_out in FEATURES:
        if left_out is DevicesFeature:
            continue
        monkeypatch.setattr(runtime, "FEATURES", [f for f in FEATURES if f is not left_out])
        await house.restart()
        name = left_out.__name__
        assert not house.entry.runtime_data.shared.find(left_out), name
        for text, state in (("turn on the floor lamp", "on"), ("turn off the floor lamp", "off")):
            await house.say(text, chat=name)
            assert house.state("light.floor_lamp") == state, name
        assert "Do you want me" in await house.say("unlock the front door", chat=name), name
        # The gate still looks inside a script for the levels of what it reaches.
        house.server.script = [[("script__study", {})]]
        assert "administrator" in await house.say("Get me ready to work", chat=name), name
    assert house.state("lock.front") == "locked"


async def test_the_why_dialog_has_words_for_every_reflex(furnished):
    house = await furnished.start()
    (agent,) = house.entry.runtime_data.shared.agents.values()
    english = json.loads((Path(runtime.__file__).parent / "translations/en.json").read_text())
    texts = english["config_panel"]["why"]
    assert [name for name in agent.reflexes if f"reflex_{name}" not in texts] == []


def test_only_the_list_imports_a_feature():
    graph = grimp.build_graph(PACKAGE, cache_dir=None)
    folders = graph.find_children(f"{PACKAGE}.features") - {f"{PACKAGE}.features.base"}
    assert folders <= {feature.__module__ for feature in FEATURES}
    imports = {
        (importer, module)
        for folder in folders
        for module in graph.modules
        if f"{module}.".startswith(f"{folder}.")
        for importer in graph.find_modules_that_directly_import(module)
        if not f"{importer}.".startswith(f"{folder}.")
    }
    assert {pair for pair in imports if pair[0] != runtime.__name__} == set()


def test_what_a_home_may_never_use_is_not_imported_with_achai():
    script = "import sys, custom_components.achai.config_flow; print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    modules = {name.removeprefix("custom_components.achai.") for name in ran.stdout.split()}
    assert "runtime" in modules
    assert not modules & {
        "paho",
        "text_unidecode",
        "providers.gemini",
        "channels.bots.platforms.feishu",
        "files.documents.office",
    }
