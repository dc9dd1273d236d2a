"""The blueprints are installed, and the user's changes are kept."""

import shutil
from pathlib import Path

from homeassistant.components.automation.helpers import async_get_blueprints

from custom_components.achai.features import blueprints


async def test_only_unedited_copies_are_updated(unfurnished, monkeypatch, tmp_path):
    bundled = shutil.copytree(blueprints.BUNDLED, tmp_path / "bundled")
    monkeypatch.setattr(blueprints, "BUNDLED", bundled)
    house = await unfurnished.start()
    folder = Path(house.hass.config.path("blueprints/automation/achai"))
    cache = async_get_blueprints(house.hass)
    found = await cache.async_get_blueprints()
    assert len(found) == 5
    for blueprint in found.values():
        assert all(" / " in field["name"] for field in blueprint.inputs.values())

    (folder / "ring_timer.yaml").write_text("mine")
    (folder / "ask_and_notify.yaml").unlink()
    for source in bundled.iterdir():
        source.write_text(source.read_text("utf-8").replace("Achai: ", "New: "), "utf-8")
    await house.restart()
    assert (folder / "ring_timer.yaml").read_text() == "mine"
    assert not (folder / "ask_and_notify.yaml").exists()
    assert (await cache.async_get_blueprint("achai/morning_briefing.yaml")).name.startswith("New")
    states = (await house.act("status"))["blueprints"]
    assert (states["ring_timer.yaml"], states["ask_and_notify.yaml"]) == ("edited", "deleted")


async def test_an_unwritable_folder_is_a_problem_until_it_is_mended(unfurnished):
    obstacle = Path(unfurnished.hass.config.path("blueprints"))
    obstacle.write_text("")
    house = await unfurnished.start()
    (problem,) = (await house.act("reload"))["problems"]
    assert problem.startswith("blueprints/automation/achai: Achai could not")
    obstacle.unlink()
    assert not (await house.act("reload"))["problems"]
    assert len(list(obstacle.rglob("*.*"))) == 5
