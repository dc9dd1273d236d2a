"""The manual's examples run, its links lead somewhere, and its reference is whole."""

import json
import re
import shlex
from pathlib import Path

from homeassistant.core import Context
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.script import Script
from homeassistant.util.yaml import parse_yaml

from achai_cli.flags import read_flags
from benchmarks.arguments import parse_arguments
from benchmarks.datasets import load
from custom_components.achai import const
from custom_components.achai.features.mqtt.hub import MqttHub
from custom_components.achai.providers.vendors import VENDORS
from demo.options import build_parser
from tests.attachments.pictures import add_camera, encoded
from tests.broker import broker  # noqa: F401
from tests.features.delivery.devices import add_satellite
from tests.features.knowledge.files import pdf

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README*.md"), *(ROOT / "docs").rglob("*.md")]


def examples(language, page=None):
    pages = [ROOT / "docs" / f"{page}.md"] if page else PAGES
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [found for path in pages for found in pattern.findall(path.read_text())]


def defined_by(source):
    exec(source, names := {})
    return names


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for target in re.findall(r'(?:\]\(|src=")(?!https?:)([^)" ]+)', page.read_text()):
            name, _, anchor = target.partition("#")
            path = page.parent / name if name else page
            if not path.exists():
                broken.append((page.name, target))
            elif anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                slugs = {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
                broken += [(page.name, target)] * (anchor not in slugs)
    assert not broken


def test_both_readmes_list_every_page():
    for readme in ROOT.glob("README*.md"):
        listed = set(re.findall(r"\(docs/([\w-]+\.md)", readme.read_text()))
        assert listed == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_the_reference_names_every_action_event_and_option():
    actions = parse_yaml((ROOT / "custom_components/achai/services.yaml").read_text())
    events = [value for name, value in vars(const).items() if name.startswith("EVENT_")]
    page = (ROOT / "docs/actions.md").read_text()
    assert not [name for name in (*actions, *events) if f"`{name}`" not in page]
    keys = [value for name, value in vars(const).items() if name.startswith("CONF_")]
    names = ("options", "models", "agents", "bots")
    pages = "".join((ROOT / f"docs/{name}.md").read_text() for name in names)
    assert not [key for key in keys if f"`{key}`" not in pages]


async def test_the_actions_in_the_examples_run(furnished, tmp_path):
    workspace, skill = tmp_path / "achai/workspace", tmp_path / "achai/skills/reports"
    for path, data in {
        workspace / "boiler.pdf": pdf("Bleed the radiators."),
        workspace / "invoices/march.pdf": pdf("One kettle."),
        skill / "SKILL.md": b"---\nname: reports\ndescription: Reports.\n---\nReport.",
        skill / "scripts/summary.py": b"print(1)",
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    house, hass = await furnished.start({"vision": True}, {"shell": True}), furnished.hass
    await add_satellite(house, "kitchen")
    await house.add_subentry("ai_task_data", "Achai AI Task")
    for name in ("porch", "drive"):
        await add_camera(house, f"camera.{name}", name, encoded(kind="JPEG"))
    await house.act("ask", text="turn on the floor lamp", request_id="evening-lights")
    waiting = await house.act("ask", text="unlock the front door", user=False)
    event = {"data": waiting, "context": {"user_id": house.owner.id}}
    house.server.rule = lambda body: json.dumps(
        {"cars": 2} if "cars" in json.dumps(body["messages"][-1]) else {"windows": ["Kitchen"]}
    )

    results = {}
    # A bot's example runs with the bots' tests.
    for example in (text for text in examples("yaml") if re.search("action: (?!notify)", text)):
        script = Script(hass, cv.SCRIPT_SCHEMA(parse_yaml(example)), "An example", "script")
        ran = await script.async_run({"trigger": {"event": event}}, Context(house.owner.id))
        for name in re.findall(r"response_variable: (\w+)", example):
            results[name] = ran.variables[name]
            assert results[name].get("status", "done") == "done", example
    assert results["result"]["data"] == {"cars": 2}
    states = map(house.state, ("light.ceiling", "light.floor_lamp", "lock.front"))
    assert list(states) == ["off", "off", "unlocked"]
    assert "greyhound" in (await house.act("recall", query="greyhound"))["results"][0]["text"]
    assert (await house.act("search_knowledge", query="radiators"))["results"]


async def test_the_example_files_load(furnished, broker, tmp_path):  # noqa: F811
    (folder := tmp_path / "achai").mkdir()
    (folder / "iot_config.json").write_text(examples("json", "mqtt")[0])
    servers = json.loads(examples("json", "mcp")[0])
    recipes = servers["mcpServers"]["recipes"]  # Its address is in the reader's home.
    recipes |= {"url": "http://127.0.0.1:1/mcp", "api_key": "key"}
    (folder / "mcp_config.json").write_text(json.dumps(servers))
    house = await furnished.start(options=broker.options)
    status = await house.act("status")
    assert len(house.entry.runtime_data.shared.get(MqttHub).file_devices) == 3
    assert not [text for text in (await house.act("reload"))["problems"] if "MCP" not in text]
    assert {server["name"] for server in status["servers"]} == {"recipes", "pantry"}
    assert "invalid" not in {server["state"] for server in status["servers"]}
    await house.hass.config_entries.async_unload(house.entry.entry_id)


async def test_the_examples_of_extending_work(furnished, monkeypatch):
    tool, provider, channel = map(defined_by, examples("python", "extending"))
    monkeypatch.setitem(VENDORS, "example", provider["EXAMPLE"])
    house = await furnished.start({"provider": "example"})
    assert await tool["async_setup_entry"](house.hass, house.entry)
    house.server.script = [[("feeder__feed", {"grams": 20})], "Fed."]
    (agent,) = house.entry.runtime_data.shared.agents.values()
    shown = []
    for text, status in (("feed the cat", "needs_approval"), ("yes", "done")):
        heard = channel["hear"](agent, "conversation.achai", house.owner, text, shown.append)
        assert await heard == status
    assert "".join(shown).endswith("Fed.")
    assert house.results() == [*house.results()[:-1], {"fed": 20}]
    assert house.server.requests[0]["enable_thinking"] is False


def test_the_commands_in_the_examples_take_their_flags(tmp_path):
    parsers = {
        "achai": read_flags,
        "script/demo": build_parser().parse_args,
        "script/bench": parse_arguments,
    }
    tried = set()
    for line in "".join(examples("sh")).replace("DIR", str(tmp_path)).splitlines():
        program, *flags = shlex.split(line.partition(" < ")[0], comments=True) or [""]
        if program in parsers:
            parsers[program](flags)  # It exits on a flag that it does not know.
            tried.add(program)
    assert tried == parsers.keys()


def test_the_example_of_a_data_set_loads(tmp_path):
    (tmp_path / "mine.json").write_text(examples("json", "development")[0])
    (dataset,) = load(tmp_path, ["mine"], re.compile(""))
    assert len(dataset.cases) == 2
