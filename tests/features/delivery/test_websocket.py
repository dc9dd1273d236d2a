"""What a member may see and choose of messages, in the panel."""

from pytest_homeassistant_custom_component.common import async_mock_service

from custom_components.achai.features.delivery.reach import MOST_TESTS_A_MINUTE
from tests.client import Client

from .conftest import NO_QUIET_HOURS, notifications
from .devices import settle


async def test_a_member_chooses_and_tests_only_their_own_ways(
    phone_of, furnished, member, hass_ws_client
):
    hass = furnished.hass
    phone, tablet = [await phone_of(member, name) for name in ("Pixel", "Tablet")]
    other = await phone_of(furnished.owner, "Other")
    mail, siren = [async_mock_service(hass, "notify", name) for name in ("mail", "siren")]
    house = await furnished.start(options=NO_QUIET_HOURS | {"reach": {member.id: ["notify.mail"]}})
    runtime = house.entry.runtime_data
    client, admin = [await Client.of(user, hass, hass_ws_client) for user in (member, house.owner)]
    listed, admins = await client.send("reach/list"), await admin.send("reach/list")
    ways = {way["name"]: way for way in listed["ways"]}
    assert (sorted(ways), listed["others"]) == (["Pixel", "Tablet", "notify.mail"], [])
    assert admins["others"] == ["notify.mail", "notify.siren"]

    (theirs,) = admins["ways"]
    for name in (theirs["notifier"], "notify.mobile_app_other", "notify.siren", "notify.notify"):
        assert (await client.send("reach/set", notifier=name, chosen=True))[
            "code"
        ] == "not_your_way"
    for way_id in (theirs["way_id"], "notify:notify.siren", f"bot:{house.owner.id}"):
        assert (await client.send("reach/test", way_id=way_id))["code"] == "not_your_way"
    taken = await admin.send("reach/set", notifier=ways["Pixel"]["notifier"], chosen=True)
    assert taken["code"] == "not_your_way"

    await client.send("reach/set", notifier="notify.mail", chosen=False)
    await client.send("reach/set", notifier=ways["Tablet"]["notifier"], chosen=True)
    await house.act("tell", person=member.id, text="one")
    await client.send("reach/set", notifier="notify.mail", chosen=True)
    await house.act("tell", person=member.id, text="two")
    assert (len(tablet.shown), len(mail), phone.shown) == (2, 1, [])
    assert house.entry.runtime_data is runtime

    pixel = {"way_id": ways["Pixel"]["way_id"]}
    assert await client.send("reach/test", **pixel) is None
    assert phone.texts == ["This is a test. Achai can reach Member here."]
    phone.status = 500
    codes = [(await client.send("reach/test", **pixel))["code"] for _ in range(MOST_TESTS_A_MINUTE)]
    assert codes[-2:] == ["test_failed", "too_many"]
    assert other.shown == siren == []

    await client.send("reach/set", notifier="notify.mail", chosen=False)
    flow = await hass.config_entries.options.async_init(house.entry.entry_id)
    for answer in ({"next_step_id": "reach"}, {"user": member.id}, {"notifiers": []}):
        await hass.config_entries.options.async_configure(flow["flow_id"], answer)
    revoked = await client.send("reach/set", notifier="notify.mail", chosen=True)
    assert revoked["code"] == "not_your_way"


async def test_a_message_is_listed_for_its_sender_and_recipient(house, member, hass_ws_client):
    hass = house.hass
    ann = await hass.auth.async_create_user("Ann", group_ids=["system-users"])
    clients = [await Client.of(user, hass, hass_ws_client) for user in (member, ann, house.owner)]
    got, sent = [await client.subscribe("messages/subscribe") for client in clients[:2]]
    key = (await house.act("tell", ann, person=member.id, text="I am late"))["id"]
    for client in clients[1:]:
        await client.send("messages/seen", ids=[key, "none"])
    assert not (await house.act("get_message", id=key))["seen"]
    assert (await (await clients[2].subscribe("messages/subscribe"))())["items"] == []
    (mine,) = (await got(lambda event: any(item["text"] for item in event["items"])))["items"]
    assert (mine["text"], mine["received"]) == ("From Ann: I am late", True)

    await clients[0].send("messages/seen", ids=[key])
    (hers,) = (await sent(lambda event: any(item["seen"] for item in event["items"])))["items"]
    assert (hers["text"], hers["received"], hers["chat_id"]) == ("I am late", False, None)
    await settle(hass)
    assert not notifications(hass)
    await clients[0].send("chats/delete", chat_id=mine["chat_id"])
    (erased,) = (await (await clients[0].subscribe("messages/subscribe"))())["items"]
    assert erased["text"] is None
