"""What is stored stays with its entity, whose id may be renamed and given to another."""

import pytest
from homeassistant.helpers import entity_registry as er

from tests.features.schedule.test_scheduler import only_id, statuses


async def take_over(home, entity_id, name, state, *, removed=False):
    """Rename or remove an entity, and give its id and name to a new one."""
    registry, domain = er.async_get(home.hass), entity_id.partition(".")[0]
    if removed:
        registry.async_remove(entity_id)
    else:
        registry.async_update_entity(entity_id, new_entity_id=f"{domain}.moved", name="Moved")
    await home.hass.async_block_till_done()
    await home.add(f"{domain}.newcomer", name, state=state)
    registry.async_update_entity(f"{domain}.newcomer", new_entity_id=entity_id)
    await home.hass.async_block_till_done()


async def test_an_approved_command_follows_its_lock_across_a_restart(home):
    await home.say("unlock the front door in 5 minutes")
    await home.say("yes")
    assert await home.hass.config_entries.async_unload(home.entry.entry_id)
    await take_over(home, "lock.front", "Front Door", "locked")
    assert await home.hass.config_entries.async_setup(home.entry.entry_id)
    await home.wait(minutes=5)
    assert (home.state("lock.moved"), home.state("lock.front")) == ("unlocked", "locked")


async def test_a_command_of_the_first_release_follows_and_can_be_moved(home):
    await home.say("turn off the desk lamp in 5 minutes")
    new = "outside held registered since retry retry_before granted[0].undo granted[0].registered"
    paths = ", ".join(f"'$.{key}'" for key in new.split())
    home.sql(f"UPDATE schedules SET body = json_remove(body, {paths})")
    await home.down_for(seconds=1)
    await take_over(home, "light.desk", "Desk Lamp", "on")
    await home.down_for(seconds=1)
    await home.call("time__change", id=only_id(home), seconds=60)
    await home.wait(minutes=1)
    assert (home.state("light.moved"), home.state("light.desk")) == ("off", "on")


async def test_nothing_lands_on_the_successor_of_a_removed_entity(home):
    await home.say("turn off the desk lamp in 5 minutes")
    await home.say("set the desk lamp to 20%")
    await take_over(home, "light.desk", "Desk Lamp", "on", removed=True)
    assert "no longer in Home Assistant" in await home.say("undo")
    await home.wait(minutes=5)
    assert (home.state("light.desk"), statuses(home)) == ("on", ["failed"])
    assert "no longer in Home Assistant" in await home.say("list my schedules")


async def test_undo_follows(home):
    await home.say("turn off the desk lamp")
    await take_over(home, "light.desk", "Desk Lamp", "off")
    await home.say("undo")
    assert (home.state("light.moved"), home.state("light.desk")) == ("on", "off")


@pytest.mark.parametrize(("name", "moved"), [("lock.front", "unlocked"), ("Front Door", "locked")])
async def test_a_waiting_approval_never_lands_on_another_entity(home, name, moved):
    arguments = {"tool": "intent__HassTurnOff", "arguments": {"name": name}}
    await home.act("call_tool", conversation_id="c", **arguments)
    await take_over(home, "lock.front", "Front Door", "locked")
    await home.act("ask", text="yes", conversation_id="c")
    assert (home.state("lock.moved"), home.state("lock.front")) == (moved, "locked")
