"""A model's requests are undone whole, and a model can undo."""

UNLOCK = ("intent__HassTurnOff", {"name": "Front Door"})
COFFEE, LAMP = (("intent__HassTurnOn", {"name": name}) for name in ("Coffee Maker", "Floor Lamp"))


async def test_a_request_and_what_followed_its_yes_are_undone_together(house):
    before = house.snapshot()
    house.server.script = [[COFFEE, UNLOCK], [LAMP], "Welcome."]
    await house.say("I'm home")
    assert "home__undo" not in house.shown_tools()
    await house.say("yes")
    assert len(house.changed_since(before)) == 3
    await house.say("undo")
    assert not house.changed_since(before)


async def test_the_id_of_the_yes_names_the_request_too(house):
    await house.act("ask", text="unlock the front door", conversation_id="c")
    await house.act("ask", text="yes", conversation_id="c", request_id="yes")
    await house.act("ask", text="turn off the desk lamp", conversation_id="c")
    await house.act("undo", request_id="yes")
    assert (house.state("lock.front"), house.state("light.desk")) == ("locked", "off")


async def test_a_model_undoes_the_request_before_its_own(house):
    await house.say("turn off the desk lamp")
    house.server.script = [[COFFEE, ("home__undo", {})], "Done."]
    await house.say("I need coffee, and undo whatever happened in the study")
    assert "home__undo" in house.shown_tools()
    assert (house.state("light.desk"), house.state("switch.coffee")) == ("on", "on")


async def test_a_user_who_lost_the_right_cannot_undo(house, member):
    await house.say("turn off the desk lamp", user=member)
    await house.hass.auth.async_update_user(member, group_ids=["system-read-only"])
    assert await house.say("undo", user=member) == "You aren't allowed to control Desk Lamp."
    assert house.state("light.desk") == "off"
