"""The checks of hassfest and HACS, which are not packages that a test could run.

Each form that a flow's test meets is also checked for its texts, in `flows/forms.py`.
"""

import ast
import json
import re
import tomllib
from pathlib import Path

import pytest
from awesomeversion import AwesomeVersion
from homeassistant import components
from homeassistant.const import Platform
from homeassistant.const import __version__ as ha_version
from homeassistant.helpers.selector import validate_selector
from homeassistant.util.yaml import load_yaml_dict
from packaging.requirements import Requirement

from custom_components.achai.agent.model import Fault, ModelError
from custom_components.achai.features.base.flow import FormError
from tests.flows.forms import set_up

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "custom_components/achai"
MANIFEST = json.loads((FOLDER / "manifest.json").read_text())
ENGLISH = json.loads((FOLDER / "translations/en.json").read_text())
ACTIONS = load_yaml_dict(FOLDER / "services.yaml")
NODES = [node for path in FOLDER.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]


def flat(tree, prefix=""):
    if isinstance(tree, str):
        return {prefix: tree}
    return {
        path: text
        for key, branch in tree.items()
        for path, text in flat(branch, f"{prefix}/{key}").items()
    }


def placeholders(text):
    return set(re.findall(r"\{(\w+)\}", text))


def test_the_manifest_is_in_order():
    domain, name, *rest = MANIFEST
    assert (domain, name, rest) == ("domain", "name", sorted(rest))
    assert {"codeowners", "documentation", "iot_class", "issue_tracker"} <= set(rest)
    assert MANIFEST["domain"] == FOLDER.name
    assert MANIFEST["config_flow"]
    for needed in MANIFEST["dependencies"] + MANIFEST["after_dependencies"]:
        assert (Path(components.__file__).parent / needed / "manifest.json").is_file()


def test_the_manifest_names_each_integration_that_is_imported():
    package = "homeassistant.components"
    paths = {
        f"{node.module}.{name.name}"
        for node in NODES
        if isinstance(node, ast.ImportFrom)
        for name in node.names
    }
    imported = {path.split(".")[2] for path in paths if path.startswith(package)}
    declared = {*MANIFEST["dependencies"], *MANIFEST["after_dependencies"]}
    implemented = {path.stem for path in FOLDER.glob("*.py")}
    always_there = {"homeassistant", "persistent_notification", "websocket_api"}
    platforms = {*Platform, "timer_list"}  # One since HA 2026.12.
    assert "conversation" in imported
    assert imported - declared - implemented - always_there - platforms == set()


def test_every_rule_of_the_quality_scale_is_answered():
    theirs = load_yaml_dict(Path(components.__file__).parent / "anthropic/quality_scale.yaml")
    rules = load_yaml_dict(FOLDER / "quality_scale.yaml")["rules"]
    assert set(rules) >= set(theirs["rules"])
    for name, answer in rules.items():
        if answer != "done":
            assert answer["status"] in ("done", "exempt", "todo"), name
            assert answer["comment"], name


def test_the_manifest_agrees_with_the_project():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert MANIFEST["version"] == project["version"]
    for_the_client, rest = project["dependencies"][:2], project["dependencies"][2:]
    assert [Requirement(line).name for line in for_the_client] == ["aiohttp", "python-dotenv"]
    assert MANIFEST["requirements"] == rest
    for requirement in MANIFEST["requirements"]:  # An exact pin would fight Home Assistant's own.
        assert {spec.operator for spec in Requirement(requirement).specifier} == {">="}


def test_hacs_can_install_it():
    hacs = json.loads((ROOT / "hacs.json").read_text())
    assert hacs["name"] == MANIFEST["name"]
    assert AwesomeVersion(hacs["homeassistant"]) <= AwesomeVersion(ha_version)
    assert (FOLDER / "brand/icon.png").read_bytes().startswith(b"\x89PNG")
    assert not [path for path in FOLDER.rglob("*") if path.is_symlink()]


@pytest.mark.parametrize("language", sorted(p.stem for p in FOLDER.glob("translations/*.json")))
def test_a_translation_is_whole_and_well_formed(language):
    texts = flat(json.loads((FOLDER / f"translations/{language}.json").read_text()))
    assert {path: placeholders(text) for path, text in texts.items()} == {
        path: placeholders(text) for path, text in flat(ENGLISH).items()
    }
    for path, text in texts.items():
        assert re.fullmatch(r"(/[a-z0-9]+([_-][a-z0-9]+)*)+", path)
        assert text == text.strip() != "", path
        # HTML, web addresses, references, quoted placeholders and stray braces are all refused.
        assert not re.search(r"<\w|://\w|www\.|\[%key|'\{\w+\}'", text), path
        assert not re.search(r"[{}]", re.sub(r"\{\w+\}", "", text)), path


def test_the_texts_of_flows_have_the_shape_that_hassfest_asks():
    subentries = ENGLISH["config_subentries"].values()
    for flow in subentries:
        assert flow["entry_type"]
        assert flow["initiate_flow"]["user"]
    repairs = [issue["fix_flow"] for issue in ENGLISH["issues"].values() if "fix_flow" in issue]
    of_a_flow = {"step", "error", "abort", "progress", "create_entry", "flow_title"}
    of_a_form = {"description", "data", "data_description"}
    of_a_step = {"title", "menu_options", "menu_option_descriptions", "submit", "sections"}
    for flow in (ENGLISH["config"], ENGLISH["options"], *subentries, *repairs):
        assert set(flow) <= of_a_flow | {"entry_type", "initiate_flow"}
        for step in flow["step"].values():
            assert set(step) <= of_a_form | of_a_step
            assert set(step.get("data_description", ())) == set(step.get("data", ()))
            for section in step.get("sections", {}).values():
                assert set(section) <= of_a_form | {"name"}
    for selector in ENGLISH["selector"].values():
        assert set(selector) <= {"choices", "options", "unit_of_measurement", "fields"}
    assert all(set(exception) == {"message"} for exception in ENGLISH["exceptions"].values())


def test_every_error_of_a_form_has_a_text():
    faults = {FormError.of(ModelError(fault)).errors["base"] for fault in Fault}
    agent, model = (ENGLISH["config_subentries"][kind] for kind in ("conversation", "model"))
    for flow in (ENGLISH["config"], model, ENGLISH["issues"]["invalid_key"]["fix_flow"]):
        assert faults <= set(flow["error"])
    named = {
        node.args[0].value
        for node in NODES
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "FormError"
    }
    assert named
    assert named <= {
        *agent["error"],
        *model["error"],
        *ENGLISH["config_subentries"]["bot"]["error"],
    }


def test_every_exception_and_repair_has_a_text():
    named = {
        node.value.value
        for node in NODES
        if isinstance(node, ast.keyword)
        and node.arg == "translation_key"
        and isinstance(node.value, ast.Constant)
    }
    named |= {
        node.args[1].value
        for node in NODES
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") == "error"
        and isinstance(node.args[1], ast.Constant)
    }
    sections = [ENGLISH["exceptions"], ENGLISH["issues"], ENGLISH["selector"]]
    sections += ENGLISH.get("entity", {}).values()
    assert named
    assert named <= {key for section in sections for key in section}
    for issue in ENGLISH["issues"].values():
        assert set(issue) in ({"title", "description"}, {"title", "fix_flow"})


def test_every_action_has_texts_selectors_and_an_icon():
    icons = json.loads((FOLDER / "icons.json").read_text())["services"]
    assert set(ACTIONS) == set(ENGLISH["services"]) == set(icons)
    for name, action in ACTIONS.items():
        texts, fields = ENGLISH["services"][name], (action or {}).get("fields", {})
        assert re.fullmatch(r"mdi:[a-z-]+", icons[name]["service"])
        assert set(fields) == set(texts.get("fields", ()))
        for described in (texts, *texts.get("fields", {}).values()):
            assert {"name", "description"} <= set(described)
        for field in fields.values():
            validate_selector(field["selector"])


async def test_the_described_actions_are_the_registered_ones(core):
    await set_up(core)
    assert set(core.services.async_services_for_domain("achai")) == set(ACTIONS)
