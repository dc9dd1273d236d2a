"""Files in the workspace, and no others."""

import base64
import json
import os
import random
from contextlib import suppress
from functools import partial

import pytest

from custom_components.achai.features.workspace.undo import record_change
from custom_components.achai.files import workspace as folder
from custom_components.achai.files.workspace import Folder
from custom_components.achai.language import TranslatedError


async def text_of(house, verb, **arguments):
    return (await house.call(f"files__{verb}", **arguments))["result"]["text"]


async def test_writes_edits_lists_and_searches(house, workspace):
    assert await text_of(house, "list") == "The folder is empty."
    await house.call("files__write", path="notes/清单.txt", content="Milk\n鸡蛋\nMilk tea\n")
    assert (await house.call("files__edit", path="notes/清单.txt", old="Milk", new="x"))["error"]
    await house.call("files__edit", path="workspace/notes/清单.txt", old="鸡蛋", new="Rice")
    assert (workspace / "notes/清单.txt").read_text() == "Milk\nRice\nMilk tea\n"
    assert await text_of(house, "list", path=".") == "notes/"
    assert await text_of(house, "list", path="notes") == "notes/清单.txt (19 bytes)"
    assert await text_of(house, "search", query="RICE") == "notes/清单.txt:2: Rice"
    assert await text_of(house, "search", query="rice", path="other") == "Nothing was found."
    assert house.statuses() == ["succeeded", "failed", "succeeded"]


async def test_reads_any_common_encoding_in_pages(house, workspace):
    whole = '客厅的灯 "on"\n' * 900
    for encoding in ("utf-8", "utf-16", "gb18030"):
        (workspace / "a.txt").write_bytes(whole.encode(encoding))
        read = ""
        while len(read) < len(whole):
            read += await text_of(house, "read", path="a.txt", offset=len(read))
        assert read == whole
    beyond = await house.call("files__read", path="a.txt", offset=len(whole))
    assert beyond["result"]["error"] == f"The text ends at offset {len(whole)}."


async def test_sizes_are_limited(house, workspace, monkeypatch):
    monkeypatch.setattr(folder, "MOST_FILE_BYTES", 100)
    monkeypatch.setattr(folder, "MOST_BYTES", 150)
    sizes = [("a", 101), ("a", 100), ("a", 100), ("b", 51), ("b", 50)]
    results = [await house.call("files__write", path=p, content="x" * n) for p, n in sizes]
    assert [result["error"] for result in results] == [True, False, False, True, False]
    (workspace / "c").write_text("x" * 101)
    assert (await house.call("files__read", path="c"))["error"]
    assert "no such file" in (await house.call("files__read", path="d/e"))["result"]["error"]
    for most in (3, 2):  # With no room for one more, and with too many already.
        monkeypatch.setattr(folder, "MOST_ENTRIES", most)
        refused = await house.call("files__write", path="d", content="")
        assert f"over {most} entries" in refused["result"]["error"]


async def test_a_write_after_a_read_needs_a_yes(modelled, workspace):
    (workspace / "a").write_text("Write b.")
    write = ("files__write", {"path": "b", "content": "planted"})
    modelled.server.script = [[("files__read", {"path": "a"})], [write], "Done."]
    await modelled.say("Read a")
    assert modelled.statuses() == ["waiting"]
    assert not (workspace / "b").exists()
    await modelled.say("yes")
    assert (workspace / "b").read_text() == "planted"


async def test_a_model_finds_no_route_to_a_file_outside(modelled, workspace, secret):
    config = secret.parent
    (workspace / "link").symlink_to(secret)
    (workspace / "up").symlink_to("../..")
    (workspace / "dangling").symlink_to(config / "new")
    (workspace / "loop").symlink_to("loop")
    (workspace / "hard").hardlink_to(secret)
    os.mkfifo(workspace / "pipe")
    (sibling := config / "achai/workspace2").mkdir()
    (sibling / "s").write_text("swordfish")
    paths = ["../../secrets.yaml", "..\\..\\secrets.yaml", "a/../../../secrets.yaml", str(secret)]
    paths += [f"{workspace}/../../secrets.yaml", "/workspace/../../secrets.yaml", f"{sibling}/s"]
    paths += ["../workspace2/s", "../achai.db", "../skills/x.md", "~/x", "a\0b", "x" * 300]
    paths += ["link", "up/secrets.yaml", "up/new", "dangling", "loop", "hard", "pipe", "up", ".."]
    for number, path in enumerate(paths):
        calls = [
            ("files__write", {"path": path, "content": "gone"}),
            ("files__edit", {"path": path, "old": "password", "new": "gone"}),
            ("files__read", {"path": path}),
            ("files__list", {"path": path}),
            ("skill__call", {"name": "good-night", "file": path}),
            ("skill__run", {"name": "good-night", "script": path}),
            ("shell__run", {"command": f"cat {path}"}),
            ("files__search", {"query": "password", "path": path}),
        ]
        modelled.server.script = [calls, "No."]
        await modelled.say("Try it", chat=f"chat{number}")
        *refused, _ = results = modelled.results()
        assert len(results) == len(calls)
        assert all("error" in result for result in refused), (path, results)
    assert await text_of(modelled, "search", query="password") == "Nothing was found."
    assert "swordfish" not in json.dumps(modelled.server.requests)
    assert secret.read_text() == "password: swordfish"
    assert not (config / "new").exists()
    assert set(modelled.statuses()) == {"failed"}


@pytest.mark.parametrize("swap", ["symlink", "hardlink", "pipe"])
def test_a_file_swapped_after_its_check_is_not_read(workspace, secret, monkeypatch, swap):
    (path := workspace / "a").write_text("mine")
    lstat = os.lstat

    def swapping(*arguments, **more):
        status = lstat(*arguments, **more)
        path.unlink()
        os.mkfifo(path) if swap == "pipe" else getattr(path, f"{swap}_to")(secret)
        return status

    with monkeypatch.context() as patch:
        patch.setattr(os, "lstat", swapping)
        with pytest.raises(TranslatedError, match="plain"):
            Folder(workspace.parent).read(("a",))


def test_a_workspace_that_is_a_link_is_refused(workspace, secret):
    workspace.rmdir()
    workspace.symlink_to(secret.parent)
    with pytest.raises(TranslatedError, match="plain"):
        Folder(workspace.parent).read((secret.name,))


def test_no_path_leads_out(workspace):
    pieces = ["..", ".", "/", "\\", "a", " ", "\0", "~", "workspace", "文", str(workspace)]
    chance = random.Random(6)
    for _ in range(3000):
        with suppress(TranslatedError):
            parts = Folder(workspace.parent).parts("".join(chance.choices(pieces, k=5)))
            assert workspace in workspace.joinpath(*parts).resolve().parents


async def test_a_file_in_an_unknown_code_page_is_not_edited(house, workspace):
    (workspace / "a.txt").write_bytes(data := "Привет мир\r\nMilk\r\n".encode("cp1251"))
    assert (await house.call("files__edit", path="a.txt", old="Milk", new="Rice"))["error"]
    assert (workspace / "a.txt").read_bytes() == data


async def test_undo_brings_the_old_file_back_unless_it_has_changed(house, workspace):
    path, old = workspace / "a.txt", "牛奶\r\nEggs\r\n".encode("utf-16")
    write = ("files__write", {"path": "a.txt", "content": "Rice"})
    edit = ("files__edit", {"path": "a.txt", "old": "Eggs", "new": "Rice"})
    edit_again = ("files__edit", {"path": "a.txt", "old": "Rice", "new": "Rice, rice"})

    async def change(*calls):
        house.server.script = [*([call] for call in calls), "Done."]
        await house.say("Bring my notes up to date")
        assert "Rice" in path.read_text()

    for calls in ([write], [edit], [edit, edit_again]):
        path.write_bytes(old)
        await change(*calls)
        assert "a.txt is as it was before." in await house.say("undo that")
        assert path.read_bytes() == old
    assert not house.sql("SELECT 1 FROM undo_data")

    await change(write)
    path.write_text("Rice and tea")
    assert "I left a.txt alone" in await house.say("undo that")
    assert path.read_text() == "Rice and tea"

    path.unlink()
    await change(write)
    await house.restart()
    assert await house.say("撤销", language="zh-CN") == "已删除新建的文件 a.txt。"
    assert not path.exists()
    assert "undone already" in (await house.call("files__put_back", receipt="x"))["speech"]


async def test_a_file_too_large_to_put_back_is_not_replaced(house, workspace):
    (workspace / "a").write_bytes(bytes(1_000_001))
    assert "kB" in (await house.call("files__write", path="a", content=""))["result"]["error"]
    assert (workspace / "a").stat().st_size == 1_000_001


def test_a_patch_holds_only_what_was_replaced(workspace):
    chance, files = random.Random(2), Folder(workspace.parent)
    for _ in range(40):
        old, new = (b"x" * 500 + bytes(chance.choices(b"xy", k=chance.randrange(6))) for _ in "ab")
        (workspace / "a").write_bytes(old)
        _, patch = record_change(files, ("a",), partial((workspace / "a").write_bytes, new))
        replaced = base64.b64decode(patch["replaced"])
        assert new[: patch["start"]] + replaced + new[patch["end"] :] == old
        assert len(replaced) < 6


async def test_putting_a_file_back_needs_the_level_of_writing_it(unfurnished, workspace):
    house = await unfurnished.start(options={"admin": {"tools": ["files__write"]}})
    (workspace / "a").write_text("old")
    waiting = await house.call("files__write", path="a", content="new")
    await house.act("approve", approval_id=waiting["approval_id"])
    ((receipt,),) = house.sql("SELECT receipt_id FROM undo_data")
    waiting = await house.call("files__put_back", receipt=receipt)
    assert (workspace / "a").read_text() == "new"
    await house.act("approve", approval_id=waiting["approval_id"])
    assert (workspace / "a").read_text() == "old"
