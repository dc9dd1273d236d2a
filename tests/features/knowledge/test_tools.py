"""What an agent can do with documents."""

from .test_documents import LONG

NOTE = {"title": "Bins", "text": "Bins go out on Monday."}


async def call(library, tool, **arguments):
    return (await library.house.call(f"knowledge__{tool}", **arguments))["result"]


async def test_the_search_tool_is_shown_only_once_there_are_documents(unstarted):
    library = await unstarted.start(reflexes=False)
    house = library.house
    await house.say("Hello")
    assert not [name for name in house.shown_tools() if "knowledge" in name]
    await library.add(title="Boiler", text=LONG)
    house.server.script = [[("knowledge__search", {"query": "valve 7"})]]
    await house.say("Hello again")
    (result,) = house.results()
    best = result["results"][0]
    assert (best["title"], best["heading"], best["chunk"]) == ("Boiler", "Part 7", 7)
    assert "Cite" in result["note"]
    assert {"knowledge__search", "knowledge__read"} <= {*house.shown_tools()}


async def test_an_agent_filters_lists_and_reads_within_its_bases(unstarted):
    library = await unstarted.start(knowledge_bases=["Home"])
    await library.add(title="Boiler", text=LONG, knowledge_base="Home")
    await library.add(title="Tap", text="A valve.", knowledge_base="Home", folder="Bath")
    hidden = await library.add(title="Plant", text="A valve.", knowledge_base="Work")
    found = (await call(library, "search", query="valve", limit=20))["results"]
    assert {each["title"] for each in found} == {"Boiler", "Tap"}
    assert len((await call(library, "search", query="valve", document="tap"))["results"]) == 1
    listed = (await call(library, "list"))["documents"]
    assert [each["folder"] for each in listed] == ["Home", "Home/Bath"]
    read = await call(library, "read", document="Boiler", chunk=3)
    assert [each["chunk"] for each in read["chunks"]] == [2, 3, 4]
    assert "error" in await call(library, "read", document=hidden)
    assert "error" in await call(library, "add", knowledge_base="Work", **NOTE)


async def test_a_member_adds_a_text_after_a_yes_and_nothing_else(library, member):
    house = library.house
    house.server.script = [[("knowledge__add", NOTE)]]
    assert "Bins" in await house.say("File this note away", user=member)
    assert await library.documents() == []
    await house.say("yes", user=member)
    assert await library.search("monday")
    (library.workspace / "a.txt").write_text("Valve.")
    house.server.script = [[("knowledge__add", NOTE), ("knowledge__add", {"path": "a.txt"})]]
    await house.say("File these away", user=member, chat="other")
    assert ["administrator" in result["error"] for result in house.results()] == [True, True]


async def test_only_the_file_that_an_admin_named_is_added_unasked(library):
    house = library.house
    (library.workspace / "a.txt").write_text("Valve.")
    for text, status in (("Keep data.txt", "needs_approval"), ("Keep a.txt.", "done")):
        house.server.script = [[("knowledge__add", {"path": "a.txt"})], "Kept."]
        assert (await house.act("ask", text=text))["status"] == status


async def test_an_admin_confirms_files_and_replacements_and_an_automation_cannot_add(library):
    house = library.house
    (library.workspace / "a.txt").write_text("Valve.")
    await house.act("call_tool", user=False, tool="knowledge__add", arguments=NOTE)
    assert house.statuses() == ["waiting"]
    assert (await call(library, "add", **NOTE))["status"] == "Added."
    for arguments in (NOTE, {"path": "a.txt"}):
        assert (await house.call("knowledge__add", **arguments))["status"] == "needs_approval"


async def test_a_model_is_told_what_is_wrong_and_a_long_list_comes_in_pages(library):
    house, titles = library.house, [f"{n:02} {'长' * 180}" for n in range(16)]
    assert "either a path or a text" in (await call(library, "add", title="Nothing"))["error"]
    assert (await call(library, "add", text="###", knowledge_base="Attic"))["title"] == "###"
    assert "has 1 chunks" in (await call(library, "read", document="###", chunk=1))["error"]
    (library.workspace / "blank.txt").write_text(" ")
    house.server.script = [[("knowledge__add", {"path": "blank.txt"})], "It is blank."]
    await house.say("Keep blank.txt")
    assert "no text" in house.results()[0]["error"]
    await library.add(path="blank.txt", wait=False)
    await library.settle()
    (failed,) = (await call(library, "list", folder="blank"))["documents"]
    assert failed["state"] == "The document has no text."

    ids = [await library.add(title=title, text="A valve.") for title in titles]
    first = await call(library, "list", folder="长")
    rest = await call(library, "list", folder="长", offset=first["next_offset"])
    assert [each["title"] for each in first["documents"] + rest["documents"]] == titles
    unclear = await call(library, "read", document="长")
    assert ("Name one" in unclear["error"], unclear["documents"][0]["id"]) == (True, ids[0])
    await house.change_agent(knowledge_bases=[])
    assert "no tool" in (await call(library, "list"))["error"]
