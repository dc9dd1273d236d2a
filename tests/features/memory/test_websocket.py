"""Memories, as their page reads them."""

from functools import partial

from aiohttp import FormData
from homeassistant.setup import async_setup_component


async def send(client, name, **fields):
    await client.send_json_auto_id({"type": f"achai/memories/{name}", **fields})
    reply = await client.receive_json()
    return reply["result"] if reply["success"] else reply["error"]


async def texts(client, **fields):
    return [item["text"] for item in (await send(client, "list", **fields))["items"]]


async def test_a_member_learns_nothing_of_anothers_memory(
    house, hass_ws_client, hass_read_only_user, hass_read_only_access_token
):
    admin = await hass_ws_client(house.hass)
    member = await hass_ws_client(house.hass, hass_read_only_access_token)
    await house.act("remember", text="The present is in the attic")
    await house.say("remember for everyone that the bins go out on Monday")
    await house.say("记住我喜欢绿茶", user=hass_read_only_user, chat="theirs")
    mine, shared = (await send(member, "list"))["items"]
    assert (mine["owner"], mine["source"]) == (hass_read_only_user.id, "told")
    assert mine["chat_id"]
    assert (shared["owner"], shared["chat_id"]) == ("household", None)
    assert (await send(admin, "list", owner="household"))["items"][0]["chat_id"]
    assert (await send(member, "list", limit=2))["next"] is None
    assert await send(member, "list", query="attic") == {"items": [], "next": None}
    refusals = [await send(member, "list", owner=o) for o in (house.owner.id, "none", "everyone")]
    assert refusals == [{"code": "unauthorized", "message": "Unauthorized"}] * 3
    assert await texts(member, query="绿茶") == [mine["text"]]
    assert await texts(member, query="MONDAY bin", kind="fact") == [shared["text"]]
    assert not await texts(member, kind="summary")
    assert mine["text"] not in await texts(admin)
    assert await texts(admin, owner=hass_read_only_user.id) == [mine["text"]]
    page = await send(admin, "list", owner="everyone", limit=2)
    rest = await texts(admin, owner="everyone", cursor=page["next"])
    assert rest == ["The present is in the attic"]


async def test_a_file_is_imported_once_and_a_bad_one_not_at_all(
    furnished, hass_ws_client, hass_client
):
    assert await async_setup_component(furnished.hass, "file_upload", {})
    await furnished.start()
    client, http = await hass_ws_client(furnished.hass), await hass_client()

    async def upload(text, encoding="utf-8"):
        form = FormData()
        form.add_field("file", text.encode(encoding), filename="memory.json")
        return await send(client, "import", **await (await post(data=form)).json())

    post = partial(http.post, "/api/file_upload")
    good = '{"id": "a", "text": "猫叫咪咪"}'
    bad = await upload(f'[{good}, {{"id": "b", "text": "b", "time": "soon"}}]')
    assert "Item 2 of “messages” has a fault in “time”" in bad["message"]
    assert not await texts(client)
    assert await upload(f'{{"messages": [{good}]}}', "utf-16") == {"imported": 1, "skipped": 0}
    assert await upload(f"[{good}]") == {"imported": 0, "skipped": 1}
    assert (await send(client, "list"))["items"][0]["source"] == "imported"
