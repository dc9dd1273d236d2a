"""The commands of knowledge bases."""

# ruff: noqa: F811

import asyncio
from pathlib import Path

import pytest
from homeassistant.exceptions import HomeAssistantError
from homeassistant.setup import async_setup_component

from custom_components.achai.features.knowledge import websocket as knowledge
from custom_components.achai.features.knowledge.knowledge import Knowledge
from custom_components.achai.features.knowledge.reading import DocumentReader
from custom_components.achai.language import TranslatedError
from tests.features.knowledge.conftest import library, unstarted  # noqa: F401
from tests.uploading import Client


@pytest.fixture
async def client(library, hass, hass_ws_client, hass_client):
    assert await async_setup_component(hass, "file_upload", {})
    return Client(await hass_ws_client(), await hass_client())


def kept(library):
    return [*Path(library.house.hass.config.path("achai", "uploads")).glob("*")]


async def test_a_member_is_refused(library, hass_ws_client, hass_read_only_access_token):
    member = Client(await hass_ws_client(access_token=hass_read_only_access_token), None)
    ours = {
        "knowledge/folders": {},
        "knowledge/documents": {},
        "knowledge/upload": {"file_id": "x"},
        "knowledge/chunks": {"document_id": "x"},
    }
    assert len(ours) == len(knowledge.COMMANDS) - 1  # Every user may open a passage.
    for command, fields in ours.items():
        assert await member.send(command, **fields) == "unauthorized"


async def test_uploads_replace_by_name_page_by_title_and_leave_no_file(library, client):
    first = await client.add("b.md", b"old")
    assert (await client.add("b.md", b""))["code"] == "empty"
    assert await library.search("old")
    assert (await client.add("b.md", "# 一\n甲\n# 二\n乙".encode("gbk"))) == first | {"chunks": 2}
    await client.add("A.txt", b"other")
    page = await client.send("knowledge/documents", limit=1)
    rest = await client.send("knowledge/documents", limit=1, cursor=page["next"])
    assert [d["title"] for d in page["items"] + rest["items"]] == ["A.txt", "b.md"]
    assert rest["next"] is None
    chunks = await client.send("knowledge/chunks", document_id=first["document_id"], limit=1)
    assert (chunks["items"][0]["text"], chunks["next"]) == ("一\n甲", 1)
    assert await client.send("knowledge/documents", knowledge_base="none") == "no_base"
    await library.settle()
    assert not kept(library)


async def test_an_upload_outlasts_a_restart(library, client, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(DocumentReader, "read_file", lambda *_: asyncio.Event().wait())
        await client.add("a.md", b"walrus", until=("queued",))
    await library.house.restart()
    await library.settle()
    assert await library.search("walrus")
    assert not kept(library)


async def test_a_replacement_renames_and_moves_only_when_it_succeeds(library):
    await library.add_file("a.md", "walrus", title="Old", folder="Here")
    with pytest.raises(HomeAssistantError):
        await library.add_file("a.md", "", title="New", folder="There")
    assert [(d["title"], d["folder"]) for d in await library.documents()] == [("Old", "Here")]
    await library.add_file("a.md", "seal", title="New", folder="There")
    assert [(d["title"], d["folder"]) for d in await library.documents()] == [("New", "There")]


async def test_two_adds_of_one_title_at_once_make_one_document(library):
    knowledge = library.house.entry.runtime_data.shared.get(Knowledge)
    judged_as_new = await knowledge.prepare(title="Same", text="three")
    ids = await asyncio.gather(*(library.add(title="Same", text=text) for text in ("one", "two")))
    assert len(set(ids)) == len(await library.documents()) == 1
    with pytest.raises(TranslatedError, match="already there"):
        await knowledge.add(judged_as_new)


async def test_a_failing_disk_is_named_and_leaves_no_upload_behind(library, client, monkeypatch):
    house, refusal = library.house, "BEGIN SELECT RAISE(FAIL, 'disk is full'); END"
    folder = Path(house.hass.config.path("achai", "uploads"))
    with monkeypatch.context() as patched:
        patched.setattr(knowledge, "MOST_MEGABYTES", 0)
        assert (await client.add("a.md", b"walrus"))["code"] == "upload_too_large"
    folder.touch()
    assert "File exists" in (await client.add("a.md", b"walrus"))["message"]
    folder.unlink()
    house.sql(f"CREATE TRIGGER no BEFORE INSERT ON documents {refusal}")
    assert (await client.add("a.md", b"walrus"))["type"] == "error"
    assert (kept(library), await library.documents()) == ([], [])
    house.sql("DROP TRIGGER no")

    house.sql(f"CREATE TRIGGER no BEFORE INSERT ON passages {refusal}")
    assert "disk is full" in (await client.add("a.md", b"walrus"))["message"]
    (waiting,) = kept(library)
    assert "disk is full" in (await client.add("b.md", b"seal"))["message"]
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    house.sql("DROP TRIGGER no")
    waiting.rename(folder / "left-by-a-crash.md")
    await house.restart()
    await library.settle()
    lost, added = await library.documents()
    assert ("Upload it again" in lost["error"], added["chunks"], kept(library)) == (True, 1, [])
