"""Where schedules and undo meet approvals."""

from custom_components.achai.const import CONF_ALLOW, CONF_CONFIRM


async def set_levels(home, levels):
    options = home.entry.options | levels
    home.hass.config_entries.async_update_entry(home.entry, options=options)
    await home.hass.async_block_till_done()
    await home.restart()


async def test_allowing_the_undo_tool_does_not_let_it_unlock(home):
    await set_levels(home, {CONF_ALLOW: {"tools": ["home__undo"]}})
    for text in ("unlock the front door", "yes", "lock the front door"):
        await home.say(text)
    await home.say("undo that")
    assert (home.state("lock.front"), home.statuses()[-1]) == ("locked", "waiting")


async def test_an_approval_after_the_named_time_does_not_move_it_to_tomorrow(home):
    asked = await home.act("ask", user=False, text="unlock the front door at 12:30pm")
    await home.wait(minutes=45)
    receipt = await home.act("approve", approval_id=asked["approval_id"])
    await home.wait(hours=23, minutes=45)
    assert (receipt["status"], home.state("lock.front")) == ("failed", "locked")


async def test_a_level_for_something_else_does_not_make_a_delayed_lock_ask(home):
    await set_levels(home, {CONF_CONFIRM: {"entities": ["light.desk"]}})
    for text in ("lock the front door", "close the garage door", "unlock the front door"):
        await home.say(f"{text} in 5 minutes")
    assert home.statuses() == ["succeeded", "succeeded", "waiting"]
