"""Listing, reading and arranging chats."""

import random
from pathlib import Path

from custom_components.achai.agent.storage import Checkpoint
from custom_components.achai.features.approvals.queue import Approvals
from custom_components.achai.store import chat_list

from .chatting import Chatter


async def test_chats_are_listed_searched_and_kept_to_their_owner(
    house, hass_ws_client, hass_read_only_access_token, monkeypatch
):
    monkeypatch.setattr(chat_list, "_MESSAGES_WALKED", 3)
    admin = Chatter(await hass_ws_client(house.hass))
    member = Chatter(await hass_ws_client(house.hass, hass_read_only_access_token))
    await admin.start(text="Plan my week. It is 100% full")
    await member.start(text="A secret")
    await house.say("讲个故事。要有熊猫")
    assert await admin.titles() == ["讲个故事。", "Plan my week."]
    for query in ("WEEK full", "%"):
        assert await admin.titles(query=query) == ["Plan my week."]
    assert await admin.titles(query="熊猫") == ["讲个故事。"]
    assert not await admin.titles(query="secret")
    assert not await admin.titles(agent_id="conversation.other")
    page = await admin.chats("list", everyone=True, limit=2)
    assert [chat["own"] for chat in page["items"]] == [True, False]
    assert await admin.titles(everyone=True, cursor=page["next"]) == ["Plan my week."]

    assert await member.titles() == ["A secret"]
    assert await member.chats("list", everyone=True) == "unauthorized"
    changes = {"rename": {"title": "x"}, "choose": {"turn_id": 1}, "undo": {"request_id": "r"}}
    for name, fields in (changes | {"get": {}, "delete": {}}).items():
        assert await member.chats(name, chat_id=admin.chat_id, **fields) == "chat_gone"
    for name, fields in changes.items():
        assert await admin.chats(name, chat_id=member.chat_id, **fields) == "chat_of_another"
    assert (await member.start(chat_id=admin.chat_id, text="Hi"))["code"] == "chat_gone"
    assert (await admin.start(chat_id=member.chat_id, text="Hi"))["code"] == "chat_of_another"
    assert (await member.go_on(redo=1))["code"] == "turn_gone"
    assert (await admin.chats("get", chat_id=member.chat_id))["items"][0]["text"] == "A secret"

    await member.chats("rename", chat_id=member.chat_id, title=" Gift  ideas ")
    assert await member.titles(query="gift") == ["Gift ideas"]
    await member.chats("delete", chat_id=member.chat_id)
    await admin.start(chat_id=page["items"][0]["chat_id"], text="再讲一个")
    assert len(await admin.titles(everyone=True)) == len(await admin.turns()) == 2
    newest = await admin.chats("get", chat_id=admin.chat_id, limit=1)
    older = await admin.chats("get", chat_id=admin.chat_id, cursor=newest["next"])
    assert ([turn["number"] for turn in older["items"]], older["next"]) == ([0], None)


async def test_any_order_of_edits_and_choices_leaves_the_branch_expected(house, hass_ws_client):
    me, dice = Chatter(await hass_ws_client(house.hass)), random.Random(8)
    await me.start(text="t0")
    paths, current = {(await me.turns())[0]["turn_id"]: ("t0",)}, ("t0",)
    for step in range(1, 40):
        move, target = dice.choice(["say", "keep", "drop", "choose"]), dice.choice([*paths])
        path, text = paths[target], f"t{step}"
        below = [id_ for id_, other in paths.items() if other[: len(path)] == path]
        if move == "choose":
            await me.chats("choose", chat_id=me.chat_id, turn_id=target)
            current = current if current[: len(path)] == path else paths[max(below)]
        else:
            redo = {} if move == "say" else {"redo": target, "keep": move == "keep"}
            await me.go_on(text=text, **redo)
            current = (*(path[:-1] if redo else current), text)
            paths = {k: v for k, v in paths.items() if move != "drop" or k not in below}
        turns = await me.turns()
        paths[turns[-1]["turn_id"]] = current
        assert [(turn["number"], turn["text"]) for turn in turns] == [*enumerate(current)]
        siblings = sorted(k for k, v in paths.items() if v[:-1] == current[:-1])
        assert turns[-1]["versions"] == siblings
        assert house.sql("SELECT count(*) FROM messages") == [(2 * len(paths),)]


async def test_what_was_made_of_replaced_turns_goes_with_them(house, hass_ws_client):
    me, chats = Chatter(await hass_ws_client(house.hass)), house.entry.runtime_data.shared.chats
    house.server.script += ["Hello.", "A quokka!", "Fine."]
    await me.start(text="Let us chat")
    await me.go_on(text="Which animal smiles, a wombat?", request_id="r")
    await me.go_on(text="Thanks a lot")
    summary = Checkpoint(summary="About a quokka", summarised=2, first_turn=2)
    assert await chats.add_checkpoint(me.chat_id, summary)
    house.sql("INSERT INTO archives VALUES (?, 3, 3)", me.chat_id)
    await me.redo(1, text="Name a fish", keep=False)
    assert not await chats.add_checkpoint(me.chat_id, summary)
    assert await me.texts() == ["Let us chat", "Name a fish"]
    assert len(house.server.requests[-1]["messages"]) == 4
    assert house.sql("SELECT indexed, distilled FROM archives") == [(1, 1)]
    stored = b"".join(p.read_bytes() for p in Path(house.hass.config.path("achai")).glob("*.db*"))
    assert b"quokka" not in stored
    assert b"wombat" not in stored


async def test_forgetting_reaches_old_versions_and_titles(house, hass_ws_client):
    me = Chatter(await hass_ws_client(house.hass))
    await me.start(text="remember that my bike lock is under the blue pot")
    await me.redo(0, text="turn off the desk lamp")
    await me.chats("rename", chat_id=me.chat_id, title="My bike lock is under the blue pot")
    ((fact,),) = house.sql("SELECT id FROM memories WHERE kind = 'fact'")
    await house.act("forget", respond=False, id=fact)
    assert "blue pot" not in str(house.sql("SELECT * FROM messages"))
    assert await me.titles() == await me.texts() == ["turn off the desk lamp"]


async def test_approvals_that_go_with_their_turn_leave_the_count(furnished, hass_ws_client):
    house = await furnished.start(model=False)
    me, approvals = (
        Chatter(await hass_ws_client(house.hass)),
        house.entry.runtime_data.shared.get(Approvals),
    )

    async def waiting():
        await house.hass.async_block_till_done()
        return approvals.status()["waiting_approvals"]

    async def ask_an_admin():
        await me.go_on(text="unlock the front door")
        house.sql("UPDATE receipts SET level = 'admin' WHERE status = 'waiting'")
        house.sql(
            "INSERT INTO approvals SELECT approval_id, id FROM receipts WHERE status = 'waiting'"
        )
        approvals.recount()
        assert await waiting() == 1

    await me.start(text="One")
    (first,) = await me.turns()
    await ask_an_admin()
    await me.redo(0, text="Two")
    assert await waiting() == 0
    await ask_an_admin()
    await me.chats("choose", chat_id=me.chat_id, turn_id=first["turn_id"])
    assert await waiting() == 0
    await ask_an_admin()
    await me.chats("delete", chat_id=me.chat_id)
    assert await waiting() == 0


async def test_a_chat_opens_in_a_home_with_no_receipt_yet(house, hass_ws_client):
    me = Chatter(await hass_ws_client(house.hass))
    house.server.script += [[("homeassistant__GetLiveContext", {})], "All is well."]
    await me.start(text="Should I worry about anything?")
    assert not house.statuses()
    assert [step["type"] for step in (await me.turns())[0]["steps"]] == ["call", "text"]
