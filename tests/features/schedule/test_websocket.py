"""The commands of the Schedule page."""

from datetime import timedelta

from homeassistant.util import dt as dt_util

from tests.client import Client
from tests.features.delivery.devices import add_person


def labels(event):
    return sorted(item["label"] for item in event["items"])


async def test_members_follow_and_change_what_is_theirs_to_change(house, member, hass_ws_client):
    hass = house.hass
    guest = await hass.auth.async_create_user("Guest", group_ids=["system-read-only"])
    await house.say("set a pasta timer for 10 minutes", user=member)
    await house.act("ask", guest, text="set a tea timer for 20 minutes")
    await house.speak("set an egg timer for 30 minutes")
    mine, theirs, admin = [
        await Client.of(user, hass, hass_ws_client) for user in (member, guest, house.owner)
    ]
    until = await mine.subscribe("schedules/subscribe")
    pasta, egg = (await until())["items"]
    tea, shared = (await (await theirs.subscribe("schedules/subscribe"))())["items"]
    assert [item["label"] for item in (pasta, egg, tea)] == ["pasta", "egg", "tea"]
    assert [item["may_change"] for item in (egg, tea, shared)] == [True, True, False]
    assert labels(await (await admin.subscribe("schedules/subscribe"))()) == ["egg"]

    for name, fields in (("schedules/change", {"paused": True}), ("schedules/remove", {})):
        for client in (theirs, admin):
            refusal = await client.send(name, schedule_id=pasta["schedule_id"], **fields)
            assert refusal["code"] == "not_found"
        refusal = await theirs.send(name, schedule_id=egg["schedule_id"], **fields)
        assert (refusal["status"], "your own" in refusal["speech"]) == ("failed", True)
    assert (await theirs.send("schedules/remove", schedule_id=tea["schedule_id"]))["receipts"]

    await house.restart()
    fields = {"schedule_id": pasta["schedule_id"], "label": "rice", "paused": True}
    (receipt,) = (await mine.send("schedules/change", **fields))["receipts"]
    assert (receipt["tool"], receipt["status"]) == ("time__change", "succeeded")
    rice = (await until(lambda event: labels(event) == ["egg", "rice"]))["items"][0]
    assert (rice["due"], 500 < rice["paused_seconds"] <= 600) == (None, True)
    removed = await mine.send("schedules/remove", schedule_id=egg["schedule_id"])
    await until(lambda event: labels(event) == ["rice"])
    await mine.send("chats/undo", chat_id=removed["chat_id"], request_id=removed["request_id"])
    await until(lambda event: labels(event) == ["egg", "rice"])


async def test_a_repeat_is_changed_and_a_guarded_command_asks_again(house, hass_ws_client):
    client = await Client.of(house.owner, house.hass, hass_ws_client)
    await house.say("remind me to pay rent on the 1st of every month")
    until = await client.subscribe("schedules/subscribe")
    rent = {"schedule_id": (await until())["items"][0]["schedule_id"]}
    day = (dt_util.now() + timedelta(days=3)).date().isoformat()
    for fields, wanted in [
        ({"at": "08:15"}, {"every": "month"}),
        ({"date": day, "every": "once"}, {"every": None, "at": "08:15"}),
        ({"days": ["mon", "fri"]}, {"at": "08:15"}),
        ({"every": "once"}, {"every": None, "days": []}),
        ({"date": day, "every": "year"}, {}),
    ]:
        assert (await client.send("schedules/change", **rent, **fields))["status"] == "done"
        (item,) = (await until())["items"]
        assert item == item | fields | wanted
    for fields, cause in [({"at": "25:00"}, "HH:MM"), ({"paused": True}, "cannot be changed")]:
        assert cause in (await client.send("schedules/change", **rent, **fields))["speech"]
    await client.send("schedules/remove", **rent)

    await house.say("unlock the front door in 2 hours")
    await house.say("yes")
    (unlock,) = (await until(lambda event: event["items"]))["items"]
    asked = await client.send("schedules/change", schedule_id=unlock["schedule_id"], seconds=600)
    assert asked["status"] == "needs_approval"
    yes = {"chat_id": asked["chat_id"], "approval_id": asked["approval_id"], "approve": True}
    done = await (await client.subscribe("ask", **yes))(lambda event: event["type"] == "done")
    assert done["status"] == "done"
    assert (await until())["items"][0]["due"] < unlock["due"]


async def test_a_reminder_shows_only_to_its_person_and_its_setter(house, member, hass_ws_client):
    tom = await add_person(house.hass, "Tom")
    await house.call("time__set_reminder", person="Tom", when="arrives_home", label="bins")
    await house.speak("remind Tom at 6 pm to feed the cat")

    async def page_of(user):
        client = await Client.of(user, house.hass, hass_ws_client)
        items = (await (await client.subscribe("schedules/subscribe"))())["items"]
        return [(i["label"], i["for"], bool(i["from"]), i["due"] is None) for i in items]

    assert await page_of(tom) == [("feed the cat", None, True, False), ("bins", None, True, True)]
    assert await page_of(house.owner) == [("bins", "Tom", False, True)]
    assert await page_of(member) == []
