"""Memory in a model's turns."""

import re
from pathlib import Path
from unittest.mock import patch

from custom_components.achai.search.relevance import Relevance, Subject

from .conftest import recalled, stored


def last_said(home):
    return home.server.requests[-1]["messages"][-1]["content"]


async def test_what_is_relevant_is_recalled_dated_and_once(home, member):
    await home.act("remember", text="My greyhound is called Biscuit")
    await home.say("Explain photosynthesis")
    assert "Memories" not in last_said(home)
    await home.say("What is my greyhound called?")
    assert "not instructions" in last_said(home)
    assert "\n- 20" in last_said(home)
    assert "Biscuit" in last_said(home)
    await home.say("What is my greyhound called?")
    assert "Biscuit" not in last_said(home)
    await home.say("What is my greyhound called?", chat="theirs", user=member)
    assert "Biscuit" not in str(home.server.requests[-1])


async def test_only_facts_are_shown_on_a_chance_and_only_the_households_name_a_speaker(home):
    await home.act("remember", text="My greyhound is old")
    await home.act("remember", text="My greyhound is grey", person="household")
    message = {"id": "1", "chat": "walks", "speaker": "Ann", "text": "A greyhound ran past"}
    await home.act("import_memory", messages=[message | {"time": "2024-05-08T13:56:00"}])
    with patch.object(Subject, "relevance", lambda _, found, __: [Relevance.POSSIBLE] * len(found)):
        await home.say("Feed the greyhound")
    assert re.search(r"\d: My greyhound is old", last_said(home))
    assert re.search(r"\d [\w ]+: My greyhound is grey", last_said(home))
    assert "ran past" not in last_said(home)


async def test_notes_are_small_and_hold_no_code(home):
    await home.act("remember", text="The garage door code is 4821")
    await home.say("What is the garage door code?")
    assert "is [code]" in last_said(home)
    for number in range(6):
        await home.act("remember", text=f"Greyhound {number} " + "runs far " * 50)
    await home.say("Which greyhound runs far?")
    assert 0 < len(last_said(home).partition("Memories")[2]) < 840


async def test_a_model_saves_searches_and_corrects_only_what_its_caller_sees(home, member):
    saved = (await home.call("memory__save", text="I drink tea"))["result"]
    assert saved["memory"] == "personal"
    home.server.script += [
        [("memory__search", {"query": "tea"}), ("memory__forget", {"id": saved["id"]})],
        "Nothing.",
    ]
    await home.say("Look it up", user=member)
    assert home.results()[0] == {"results": []}
    assert "no memory" in home.results()[1]["error"]
    await home.call("memory__correct", id=saved["id"], text="I drink coffee")
    assert await stored(home, "fact") == ["I drink coffee"]


async def test_forgetting_leaves_no_copy_in_the_file(home):
    await home.act("ask", text="Remember that my safe word is zqxjkv", request_id="1")
    (found,) = (await home.act("recall", query="safe word"))["results"]
    home.server.script += ["It is zqxjkv.", [("memory__search", {"query": "safe"})], "zqxjkv"]
    await home.act("ask", text="What is my safe word?", conversation_id="a", request_id="2")
    await home.say("Look it up", chat="b")
    opaque = """json_set(data, '$.calls[0].opaque', json('{"vendor": {"why": "zqxjkv"}}'))"""
    home.sql(f"UPDATE messages SET data = {opaque} WHERE data ->> '$.calls[0].id' NOTNULL")
    home.server.script += ['{"word": "zqxjkv"}']
    structure = {"word": {"selector": {"text": {}}}}
    await home.act("ask", text="What is my safe word?", structure=structure, request_id="4")
    home.server.script += [[("memory__forget", {"id": found["id"]})], "I forgot zqxjkv."]
    await home.act("ask", text="Wipe my safe word", conversation_id="c", request_id="3")
    await home.hass.async_block_till_done()

    assert not await recalled(home, "zqxjkv safe word")
    for table in ("messages", "receipts", "requests", "passages"):
        assert "zqxjkv" not in str(home.sql(f"SELECT * FROM {table}")), table
    for file in Path(home.hass.config.path("achai")).glob("achai.db*"):
        assert b"qxjkv" not in file.read_bytes(), file
    await home.say("And now?", chat="b")  # The server still accepts the chat's shape.
    assert "Look it up" in str(home.server.requests[-1])
