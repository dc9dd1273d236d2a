"""Overwriting a reply: nothing goes until its replacement is whole, and nothing unseen."""

import pytest

from tests.vendor_server import Hang, HttpError, Say, chunk

from .chatting import Chatter

GARAGE = [("intent__HassTurnOn", {"name": "Garage Door"})]
UNLOCK = [("intent__HassTurnOff", {"name": "Front Door"})]
OLD = ["Name an animal", "Name another"]


@pytest.fixture
async def me(house, hass_ws_client):
    me = Chatter(await hass_ws_client(house.hass))
    house.server.script += ["A quokka.", "A wombat."]
    await me.start(text=OLD[0])
    await me.go_on(text=OLD[1])
    return me


@pytest.fixture
async def tab(house, me, hass_ws_client):
    tab = Chatter(await hass_ws_client(house.hass))
    tab.chat_id = me.chat_id
    return tab


def stored(house):
    return {text for (text,) in house.sql("SELECT text FROM messages")}


async def end_of(client):
    while (event := (await client.client.receive_json())["event"])["type"] != "done":
        pass
    return event


async def test_a_redo_that_falls_short_leaves_the_chat_as_it_was(house, me):
    for number, (script, edit) in enumerate(
        [
            ([HttpError(400, "No.")], {}),
            ([HttpError(400, "No.")], {"text": "Name a fish"}),
            ([Hang(chunk(content="A pla"))], {"timeout": 1}),
            ([""], {}),
            ([Say("Take two tablets, but never with", cut=True)], {}),
        ],
        2,
    ):
        house.server.script = script
        done = await me.redo(0, keep=False, **edit)
        assert (done["status"], done["overwritten"]) == ("failed", False)
        first, second = await me.turns()
        assert [turn["steps"][-1]["text"] for turn in (first, second)] == ["A quokka.", "A wombat."]
        assert len(first["versions"]) == number
    house.server.script = ["A numbat."]
    assert (await me.redo(0, keep=False))["overwritten"]
    assert await me.texts() == OLD[:1]
    assert not stored(house) & {"A quokka.", "A wombat."}


@pytest.mark.parametrize("keep", [True, False])
async def test_a_crash_during_a_redo_would_find_the_chat_as_it_was(house, me, tab, keep):
    tables = ("SELECT * FROM chats", "SELECT * FROM messages")
    before, (first, _) = [*map(house.sql, tables)], await me.turns()
    house.server.script = [hang := Hang(then="A numbat.")]
    await me.send("achai/ask", chat_id=me.chat_id, redo=first["turn_id"], keep=keep)
    await hang.started.wait()
    assert "quokka" not in str(house.server.requests[-1])
    assert [*map(house.sql, tables)] == before
    assert await tab.texts() == OLD

    await tab.send("achai/ask", chat_id=me.chat_id, text="Meanwhile")
    hang.release()
    await end_of(me)
    await end_of(tab)
    assert await me.texts() == [OLD[0], "Meanwhile"]


async def test_turns_that_a_client_has_not_seen_are_never_erased(house, me, tab):
    first, second = [turn["turn_id"] for turn in await me.turns()]
    await tab.go_on(text="From a phone")
    await tab.redo(2, text="From a tablet")
    going = (await tab.chats("get", chat_id=me.chat_id, following=second))["following"]
    assert [(turn["text"], turn["current"]) for turn in going] == [
        (OLD[1], True),
        ("From a phone", False),
        ("From a tablet", True),
    ]
    assert going[0]["reply"] == "A wombat."
    assert await me.chats("get", chat_id=me.chat_id, following=999) == "turn_gone"

    all_ids, before = [turn["turn_id"] for turn in going], stored(house)
    for seen in ({}, {"seen": []}, {"seen": [second, all_ids[2]]}):
        done = await me.go_on(redo=first, keep=False, **seen)
        assert (done["status"], done["overwritten"]) == ("done", False)
        assert stored(house) >= before
    assert (await me.go_on(redo=first, keep=False, seen=all_ids))["overwritten"]
    assert not stored(house) & {"A quokka.", "From a phone", "From a tablet"}


async def test_an_overwrite_that_asks_ends_only_after_the_last_yes(house, me):
    house.server.script = [GARAGE, UNLOCK, "Both are open."]
    await me.redo(0, text="Let the courier in", keep=False)
    page = await me.chats("get", chat_id=me.chat_id)
    assert ([t["text"] for t in page["items"]], page["pending"]["text"]) == (
        OLD,
        "Let the courier in",
    )
    await house.restart()
    second = await me.go_on(text="yes")
    assert (second["status"], await me.texts()) == ("needs_approval", OLD)
    await me.go_on(approval_id=second["approval_id"], approve=True)
    assert "courier" in str(house.server.requests[-1])
    assert "quokka" not in str(house.server.requests[-1])
    assert await me.texts() == ["Let the courier in", "yes", "Yes"]
    assert "A quokka." not in stored(house)
    assert (await me.chats("get", chat_id=me.chat_id))["pending"] is None


async def test_an_overwrite_that_is_refused_or_left_erases_nothing(house, me):
    texts = list(OLD)
    for answer, added in (("no", []), ("Tell me a joke", ["Tell me a joke"])):
        house.server.script = [GARAGE]
        await me.redo(0, keep=False)
        await me.go_on(text=answer)
        texts += added
        assert await me.texts() == texts
        assert (await me.chats("get", chat_id=me.chat_id))["pending"] is None
    assert (house.statuses(), house.state("cover.garage")) == (["denied"] * 2, "closed")


@pytest.mark.parametrize("moved_on", [False, True])
async def test_an_admins_verdict_ends_an_overwrite_unless_the_chat_moved_on(
    house, me, tab, moved_on
):
    house.server.script = [GARAGE]
    done = await me.redo(0, text="Let the courier in", keep=False)
    house.sql("UPDATE receipts SET level = 'admin'")
    house.sql("INSERT INTO approvals (id, receipt_id) SELECT approval_id, id FROM receipts")
    if moved_on:
        await tab.go_on(text="From a phone")
    await house.act("approve", approval_id=done["approval_id"])
    assert house.state("cover.garage") == "open"
    assert (await me.texts())[:-1] == (
        [*OLD, "From a phone"] if moved_on else ["Let the courier in"]
    )
    assert ("A quokka." in stored(house)) == moved_on
