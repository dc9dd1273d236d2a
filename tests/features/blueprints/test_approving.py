"""Only a chosen admin's phone settles an approval."""

from .conftest import automate


async def test_only_a_chosen_admins_phone_settles_an_approval(house, phone_of, member):
    hass = house.hass
    other = await hass.auth.async_create_user("Other", group_ids=["system-admin"])
    owners, members, others = [await phone_of(user) for user in (house.owner, member, other)]
    hass.states.async_set("person.owner", "home", {"user_id": house.owner.id})
    hass.states.async_set("person.member", "home", {"user_id": member.id})
    hass.states.async_set("person.child", "home")
    admins = ["person.owner", "person.member", "person.child"]
    await automate(hass, approve_from_phone={"admins": admins, "phone": owners.id})

    async def ask(text):
        answer = await house.act("ask", text=text, user=False)
        await hass.async_block_till_done()
        return answer["approval_id"], owners.shown[-1]["data"]["actions"]

    approval_id, (approve, _) = await ask("Unlock the front door")
    assert "unlock Front Door" in owners.shown[0]["message"]
    assert "intent__HassTurnOff {" in owners.shown[0]["message"]

    data = {"approval_id": approval_id, "level": "admin", "summary": "turn on a lamp"}
    await members.fire("achai_approval_requested", **data)
    await others.press(approve, user_id=house.owner.id)  # An admin, but not chosen.
    hass.bus.async_fire("mobile_app_notification_action", {"action": approve["action"]})
    await hass.async_block_till_done()
    assert len(owners.shown) == 1
    await members.press(approve, user_id=house.owner.id)  # Chosen, but no admin.
    assert house.statuses() == ["waiting"]
    assert not members.shown

    await owners.press(approve)
    assert house.state("lock.front") == "unlocked"
    assert "Front Door" in owners.shown[-1]["message"]
    await owners.press(approve)
    assert "Nothing was done" in owners.shown[-1]["message"]

    _, (_, deny) = await ask("Open the garage door")
    await owners.press(deny)
    assert house.statuses() == ["succeeded", "denied"]

    for n in range(8):
        await house.add(
            f"lock.n{n}", f"Side gate {n} by the tall hedge behind an old shed", "study", "locked"
        )
    house.server.script += [[("intent__HassTurnOff", {"area": "Study", "domain": ["lock"]})]]
    _, buttons = await ask("Let the gardener in")
    assert "Too long" in owners.shown[-1]["message"]
    assert [button["title"] for button in buttons] == ["Deny / 拒绝"]
