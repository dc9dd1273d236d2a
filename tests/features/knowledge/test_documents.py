"""Adding, replacing, moving and removing documents."""

import asyncio
from pathlib import Path

import psutil
import pytest
from homeassistant.exceptions import ServiceValidationError, Unauthorized

from custom_components.achai.features.knowledge.knowledge import Knowledge
from custom_components.achai.features.knowledge.store import ChunkStore
from custom_components.achai.files.documents import child
from custom_components.achai.files.paths import open_real
from tests.features.mcp.rig import alive, until

LONG = "\n".join(f"# Part {n}\nNew valve {n}." for n in range(12))


async def test_a_text_is_found_with_its_title_and_heading(library):
    await library.add(title="Boiler", text="# Care\n## Pressure\nTop it up to 1.5 bar.")
    await library.add(title="洗衣机", text="每月清洗一次滤网。")
    (found,) = await library.search("bar", limit=1)
    assert (found["title"], found["heading"]) == ("Boiler", "Care > Pressure")
    assert (await library.search("滤网"))[0]["text"] == "每月清洗一次滤网。"


@pytest.fixture
def halfway(monkeypatch):
    """Hold indexing once, after the sixth chunk."""
    barrier, add = (asyncio.Event(), asyncio.Event()), ChunkStore.add

    async def held(self, source, title, chunks):
        await add(self, source, title, chunks)
        if chunks[-1].position == 5 and not barrier[0].is_set():
            barrier[0].set()
            await barrier[1].wait()

    monkeypatch.setattr(ChunkStore, "add", held)
    return barrier


async def test_a_file_added_again_is_replaced_without_a_gap(library, halfway):
    first = await library.add_file("a.md", "Old valve.", folder="Boiler")
    assert await library.add_file("a.md", LONG, wait=False) == first
    await halfway[0].wait()
    assert [found["text"] for found in await library.search("valve")] == ["Old valve."]
    assert 50 < (await library.status())["indexing"]["percent"] < 100
    halfway[1].set()
    await library.settle()
    assert len(await library.search("valve", limit=50)) == len(library.texts()) == 12
    assert [d["folder"] for d in await library.documents()] == ["Boiler"]


async def test_a_bad_new_version_leaves_the_old_one(library):
    await library.add_file("a.md", "Old valve.")
    with pytest.raises(ServiceValidationError, match="no text"):
        await library.add_file("a.md", "")
    assert await library.search("valve")


@pytest.mark.parametrize("changed", [False, True])
async def test_indexing_resumes_after_a_restart(library, halfway, changed):
    await library.add_file("a.md", LONG, wait=False)
    await library.add(text="Queued behind it.", wait=False)
    await halfway[0].wait()
    if changed:
        (library.workspace / "a.md").write_text(LONG.replace("New", "Big"))
    await library.house.restart()
    await library.settle()
    word = "Big" if changed else "New"
    expected = [f"Part {n}\n{word} valve {n}." for n in range(12)]
    assert library.texts() == [*expected, "Queued behind it."]
    assert library.house.sql("SELECT min(id) FROM passages") == [(7 if changed else 1,)]
    assert library.house.sql("SELECT * FROM drafts") == []


async def test_removing_a_document_halfway_ends_the_wait_and_erases_it(library, halfway):
    adding = asyncio.create_task(library.add(text=LONG))
    await halfway[0].wait()
    await library.do("remove_document", id=(await library.documents())[0]["id"])
    with pytest.raises(ServiceValidationError, match="removed"):
        await adding
    halfway[1].set()
    await library.settle()
    assert library.texts() == []


async def test_orphans_are_cleared_at_the_start(library):
    await library.add(text=LONG)
    library.house.sql("DELETE FROM documents")
    await library.house.restart()
    await library.settle()
    assert library.texts() == library.house.sql("SELECT * FROM chunks") == []


async def test_a_bad_document_is_reported_until_removed_and_stops_no_other(library):
    bad = await library.add_file("bad.docx", "nonsense", wait=False)
    await library.add(text="Good valve.")
    await library.house.restart()
    assert [d["state"] for d in await library.documents()] == ["failed", "ready"]
    (problem,) = (await library.act("reload"))["problems"]
    assert problem.startswith("bad.docx: The file is corrupt")
    await library.do("remove_document", id=bad)
    assert (await library.act("reload"))["problems"] == []


async def test_only_allowed_files_are_read(library, tmp_path_factory):
    config, outside = library.house.hass.config, tmp_path_factory.mktemp("outside") / "a.txt"
    outside.write_text("Valve.")
    (library.workspace / "link.txt").symlink_to(outside)
    for path in (str(outside), "link.txt", "../achai.db"):
        with pytest.raises(ServiceValidationError, match="not in an allowed folder"):
            await library.add(path=path)
    config.allowlist_external_dirs = {str(outside.parent), config.config_dir}
    await library.add(path="link.txt")
    library.workspace.parents[1].joinpath(".storage").mkdir(exist_ok=True)
    for name in ("secrets.yaml", ".storage/auth"):
        await asyncio.to_thread(Path(config.path(name)).write_text, "a: b")
    for path in ("secrets.yaml", ".storage/auth", "../achai.db", "../achai.db-wal"):
        with pytest.raises(ServiceValidationError, match="never read"):
            await library.add(path=path)
    for path in ("missing.txt", str(outside.parent), "a\0b"):
        with pytest.raises(ServiceValidationError, match="no file"):
            await library.add(path=path)


async def test_folders_are_made_renamed_moved_and_removed(library):
    id_ = await library.add(text="Valve.", knowledge_base="Home", folder="A/B")
    await library.do("create_folder", knowledge_base="home", folder="AB")
    await library.do("move_folder", knowledge_base="Home", folder="A", to_folder="C/D")
    await library.do("move_folder", knowledge_base="Home", folder="C", to_knowledge_base="Work")
    await library.house.restart()
    bases = (await library.act("list_documents"))["knowledge_bases"]
    assert bases == {"Home": ["AB"], "Work": ["C", "C/D", "C/D/B"]}
    assert await library.search("valve", knowledge_base="Home") == []
    assert await library.search("valve", knowledge_base="Work")
    for action, fields, message in (
        ("move_folder", {"folder": "C", "to_folder": "C/X"}, "into itself"),
        ("move_folder", {"folder": "C/D", "to_folder": "C"}, "already there"),
        ("move_folder", {"folder": "Z", "to_folder": "Y"}, "no folder"),
        ("remove_folder", {}, "still holds"),
    ):
        with pytest.raises(ServiceValidationError, match=message):
            await library.do(action, knowledge_base="Work", **fields)
    await library.do("move_document", id=id_, knowledge_base="Home", folder="AB")
    await library.do("remove_folder", knowledge_base="Work")
    assert library.house.entry.runtime_data.shared.get(Knowledge).names == ["Home"]
    assert await library.documents(knowledge_base="Home", folder="AB")


async def test_a_text_replaces_only_one_of_the_title_given(library):
    assert await library.add(text="Notes\nOne.") != await library.add(text="Notes\nTwo.")
    assert await library.add(text="A.", title="T") == await library.add(text="B.", title="T")


async def test_members_search_and_only_admins_change(library, member):
    await library.add(text="Valve.")
    assert await library.search("valve", user=member)
    with pytest.raises(Unauthorized):
        await library.add(text="Mine.", user=member)


async def test_a_huge_line_loses_no_word(library):
    await library.add_file("a.txt", "word " * 25_000)
    assert " ".join(library.texts()).split() == ["word"] * 25_000


async def test_a_removed_document_is_read_no_further(library, monkeypatch, tmp_path):
    (endless := tmp_path / "endless.py").write_text("import time; time.sleep(600)")
    with monkeypatch.context() as patched:
        patched.setattr(child, "_MAIN", endless)
        id_ = await library.add_file("a.txt", "Valve.", wait=False)
        await until(lambda: running(endless))
    await library.do("remove_document", id=id_)
    await library.add(title="Next", text="Tap.")
    assert library.texts() == ["Tap."]
    assert not running(endless)


def running(program):
    return any(
        str(program) in each.cmdline() for each in psutil.Process().children() if alive(each.pid)
    )


def test_a_link_put_in_after_the_check_is_not_followed(tmp_path):
    (real := tmp_path.resolve() / "real").mkdir()
    (real / "a.txt").write_text("Valve.")
    (real / "b.txt").symlink_to(real / "a.txt")
    (real / "folder").symlink_to(real)
    with open_real(real / "a.txt") as file:
        assert file.read() == b"Valve."
    for path in (real / "b.txt", real / "folder/a.txt", real):
        with pytest.raises(OSError, match=r"symbolic|Not a"):
            open_real(path)


async def test_documents_that_come_at_once_keep_their_order(library):
    texts = [f"Valve {n}." for n in range(8)]
    await asyncio.gather(*(library.add(text=text, wait=False) for text in texts))
    await library.house.restart()
    await library.settle()
    assert library.texts() == texts
