"""The commands of skills, MCP servers and MQTT devices."""

import random
import time
from contextlib import suppress

import pytest
from homeassistant.setup import async_setup_component

from custom_components.achai.features.mqtt.history import MOST_POINTS
from custom_components.achai.features.mqtt.store import Reading
from custom_components.achai.features.skills.install import unpack
from custom_components.achai.language import TranslatedError
from tests.features.knowledge.files import zipped
from tests.features.mcp.rig import write
from tests.features.mqtt.conftest import PUMP, TEMP, broker, site  # noqa: F401
from tests.features.skills.writing import library, put, text_of
from tests.uploading import Client


@pytest.fixture
async def client(unfurnished, hass, hass_ws_client, hass_client):
    assert await async_setup_component(hass, "file_upload", {})
    await unfurnished.start(options={"skills_dirs": ["shared"]})
    return Client(await hass_ws_client(), await hass_client())


async def test_a_bundled_skill_is_edited_as_a_copy_and_switched(client):
    name = {"name": "good-night"}
    text = (await client.send("skills/get", **name))["text"]
    assert await client.send("skills/delete", **name) == "not_own"
    assert await client.send("skills/save", text=text_of("leaving-home"), **name) == "renamed"
    assert await client.send("skills/save", text=text) == "exists"
    assert (await client.send("skills/save", text=f"{text}More.", **name))["source"] == "own"
    await client.send("skills/switch", enabled=False, **name)
    await client.send("skills/delete", **name)
    after = await client.send("skills/get", **name)
    assert (after["source"], after["enabled"], after["text"]) == ("bundled", False, text)


async def test_a_zip_takes_the_place_of_a_skill_and_its_files(client, unfurnished):
    async def send(files, **more):
        file_id = await client.upload("tea.zip", zipped(files))
        return await client.send("skills/upload", file_id=file_id, **more)

    plain, skill = put(unfurnished, "tea.md", "Boil."), {"top/tea/SKILL.md": text_of("tea")}
    assert await send(skill) == "exists"
    await send(skill | {"top/tea/old.txt": "x"}, replace=True)
    await send(skill | {"top/tea/a/b.txt": "x", "top/tea/.env": "x", "top/c": "x"}, replace=True)
    assert await send(skill | {"top/tea/../x": "x"}, replace=True) == "bad_archive"
    assert await send(skill | {"top/other/SKILL.md": "x"}, replace=True) == "one_skill"
    found = {str(p.relative_to(plain.parent)) for p in plain.parent.rglob("*") if p.is_file()}
    assert found == {"tea/SKILL.md", "tea/a/b.txt"}
    await client.send("skills/delete", name="tea")
    assert not [*plain.parent.iterdir()]

    theirs = put(unfurnished, "tea/notes.txt", "Not a skill's.")
    assert await send(skill, replace=True) == "same_name"
    put(unfurnished, "tea.md", "Boil.")
    assert await send(skill, replace=True) == "same_name"
    await client.send("skills/delete", name="tea")
    assert (plain.exists(), theirs.read_text()) == (False, "Not a skill's.")
    put(unfurnished, "coffee", "A file where the folder would go.")
    assert await client.send("skills/save", text=text_of("coffee")) == "unwritable"


async def test_a_skill_of_another_folder_is_copied_with_its_files(client, unfurnished):
    put(unfurnished, "../../shared/tea/notes.txt", "x")
    theirs = put(unfurnished, "../../shared/tea/SKILL.md", "Boil.")
    await library(unfurnished).reload()
    await client.send("skills/save", name="tea", text="Steep.")
    copy = await client.send("skills/get", name="tea")
    assert (copy["source"], copy["files"], theirs.read_text()) == ("own", ["notes.txt"], "Boil.")


def test_a_damaged_zip_is_read_or_refused_with_a_cause():
    chance, whole = random.Random(8), zipped({"a/SKILL.md": text_of("a"), "a/b/c.txt": "x" * 99})
    for _ in range(1500):
        data = bytearray(whole)
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(4, len(data))] = chance.randrange(256)
        with suppress(TranslatedError):
            files = unpack("a.zip", bytes(data)).files
            assert not any(name.startswith((".", "/")) or "/." in name for name in files)


async def test_a_server_that_did_not_load_has_its_cause_and_no_key(client, unfurnished):
    servers = {"bad": {}, "gone": {"command": "no-such-program", "env": {"KEY": "s3cret-value"}}}
    write(unfurnished, "mcp_config.json", {"mcpServers": servers})
    await unfurnished.act("reload")
    listed = (await client.send("mcp/servers"))["servers"]
    states = {server["name"]: server["state"] for server in listed if server["problems"]}
    assert states == {"bad": "invalid", "gone": "failed"}
    assert "s3cret" not in str(listed)


async def test_a_history_is_bounded_and_keeps_its_extremes(site, hass_ws_client):  # noqa: F811
    await site.start(TEMP, PUMP)
    for n in range(1000):
        site.hub.history.add(Reading("living_room_temp", time.time() - 3000 + n * 3, n))
        site.hub.history.add(Reading("garden_pump", time.time() - 3000 + n * 3, "on"))
    client = Client(await hass_ws_client(), None)
    points = (await client.send("iot/history", name="Living room temp", hours=1))["points"]
    assert len(points) <= MOST_POINTS
    assert (points[0]["min"], points[-1]["max"]) == (0, 999)
    assert len((await client.send("iot/history", name="garden_pump"))["points"]) == MOST_POINTS
    assert await client.send("iot/history", name="nothing") == "unknown_device"
