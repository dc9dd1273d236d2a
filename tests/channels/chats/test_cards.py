"""What a chat's turns say of effects and verdicts, and what its search finds."""

from tests.channels.chats.chatting import Chatter


async def test_an_effect_is_named_for_what_it_does(house, member, hass_ws_client):
    me = Chatter(await hass_ws_client(house.hass))
    house.server.script = [[("intent__HassTurnOff", {"name": "front door"})], "Done."]
    asked = await me.start(text="Let the plumber in")
    assert me.events[0]["chat_id"] == asked["chat_id"]
    await me.go_on(approval_id=asked["approval_id"], approve=True)
    for language, line in (("en", "Unlock Front Door"), ("zh-Hans", "解锁Front Door")):
        turns = (await me.chats("get", chat_id=me.chat_id, language=language))["items"]
        calls = [step for turn in turns for step in turn["steps"] if step["type"] == "call"]
        assert [call["lines"] for call in calls] == [[line], [line]]
        assert [*turns[0]["lines"].values()] == [[line]]
    house.server.script = [[("messages__tell", {"text": "He is in", "person": member.name})], "Hm."]
    await me.start(text="Pass the news on")
    ((line,),) = (await me.turns())[0]["lines"].values()
    assert line.endswith("“He is in”")


async def test_a_withdrawn_question_is_told_from_a_denied_one(house, hass_ws_client):
    me = Chatter(await hass_ws_client(house.hass))
    done = await me.start(text="turn off the desk lamp")
    asked = await me.go_on(text="unlock the front door")
    await me.chats("undo", chat_id=me.chat_id, request_id=done["request_id"])
    (receipt,) = (await me.send("achai/receipts/list", query="withdrawn"))["items"]
    assert (receipt["id"], receipt["withdrawn"]) == (asked["receipts"][0]["id"], True)
    assert [turn["withdrawn"] for turn in await me.turns()] == [[], [receipt["id"]], []]


async def test_a_verdict_is_no_message_and_names_the_admin(house, hass_ws_client):
    await house.hass.auth.async_update_user(house.owner, name="Alex")
    me = Chatter(await hass_ws_client(house.hass))
    for action, fields, line in (
        ("deny", {}, "Denied by Alex"),
        ("deny", {"user": False}, "Denied by an automation"),
        ("approve", {"user": False, "user_id": house.owner.id}, "Approved by Alex"),
    ):
        asked = await house.act("ask", False, text="unlock the front door", conversation_id=line)
        await house.act(action, approval_id=asked["approval_id"], **fields)
        receipt = (await me.send("achai/receipts/list", query=line))["items"][0]
        assert receipt["verdict"] == line
        me.chat_id = receipt["chat_id"]
        assert [turn["verdict"] for turn in await me.turns()] == [None, line]
    house.sql("UPDATE receipts SET verdict = NULL")  # As 0.1.0 left them.
    old = (await me.chats("get", chat_id=me.chat_id, language="zh-Hans"))["items"][-1]
    assert old["verdict"] == "由管理员批准"
    await me.start(text=old["text"])
    assert [turn["verdict"] for turn in await me.turns()] == [None]


async def test_search_finds_kept_versions_in_any_case_and_a_blank_edit_is_refused(
    house, hass_ws_client
):
    me = Chatter(await hass_ws_client(house.hass))
    house.server.script = ["Try the École in der Straße.", "Ask a neighbour."]
    await me.start(text="Where can I learn French?")
    await me.redo(0, text="Who teaches?")
    for query in ("école", "ÉCOLE neighbour", "e\u0301cole", "ecole", "STRASSE", "french"):
        assert await me.titles(query=query) == ["Who teaches?"], query
    assert not await me.titles(query="école spanish")
    assert (await me.redo(0, text=" \n", keep=False))["code"] == "blank_edit"
    assert len((await me.turns())[0]["versions"]) == 2
