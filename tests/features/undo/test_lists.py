"""Undo takes back what was done to a list's items, and touches no other item."""

from dataclasses import replace

import pytest
from homeassistant.helpers import entity_registry as er
from pytest_homeassistant_custom_component.common import MockConfigEntry

from tests.features.undo.test_undo import call, undo


@pytest.fixture
async def shopping(house):
    """Give the house with HA's own shopping list in place of the simulated one."""
    er.async_get(house.hass).async_remove("todo.shopping")
    entry = MockConfigEntry(domain="shopping_list")
    entry.add_to_hass(house.hass)
    assert await house.hass.config_entries.async_setup(entry.entry_id)
    await house.hass.async_block_till_done()
    await edit(house, "add_item", item="Rice")
    return house


async def edit(house, service, **data):
    data["entity_id"] = "todo.shopping_list"
    await house.hass.services.async_call("todo", service, data, blocking=True)


def items(house, entity_id="todo.shopping_list"):
    return house.hass.data["todo"].get_entity(entity_id).todo_items


def words(house):
    return sorted((item.summary, item.status) for item in items(house))


async def test_each_change_is_taken_back(shopping):
    await edit(shopping, "add_item", item="Tea")
    await edit(shopping, "update_item", item="Tea", status="completed")
    before, rice = words(shopping), items(shopping)[0]
    for sentence, reply in {
        "add figs to the shopping list": "Took Figs off Shopping list again.",
        "add milk, jam and eggs to the shopping list": "Took Eggs off",
        "check off rice from the shopping list": "Rice on Shopping list is as it was before.",
    }.items():
        await shopping.say(sentence)
        assert words(shopping) != before, sentence
        assert reply in await shopping.say("undo that")
        assert (words(shopping), items(shopping)[0]) == (before, rice)
    named = {"name": "Shopping list"}
    for tool, arguments in (
        ("todo__HassListRemoveItem", named | {"item": "rice"}),
        ("home__action", named | {"action": "remove_completed_items"}),
        ("home__action", named | {"action": "update_item", "data": {"item": "Tea", "rename": "T"}}),
        ("intent__HassShoppingListAddItem", {"item": "Salt"}),
        ("intent__HassShoppingListCompleteItem", {"item": "Rice"}),
    ):
        await call(shopping, tool, **arguments)
        assert words(shopping) != before, tool
        reply = await undo(shopping)
        assert words(shopping) == before, reply


async def test_what_somebody_changed_since_stays(shopping):
    await shopping.say("add milk to the shopping list")
    await edit(shopping, "update_item", item="Milk", rename="Oat milk")
    assert "has been changed or removed since" in await shopping.say("undo")
    await shopping.say("remove rice from the shopping list")
    await edit(shopping, "add_item", item="rice")
    assert await shopping.say("undo") == "Rice is on Shopping list again already."
    assert [item.summary for item in items(shopping)] == ["Oat milk", "rice"]


async def test_an_item_that_shares_its_id_with_an_older_one_stays(house):
    shopping = house.entities["todo.shopping"]

    async def add_with_text_as_id(item):
        shopping.set(todo_items=[*shopping.todo_items, replace(item, uid=item.summary)])

    shopping.async_create_todo_item = add_with_text_as_id
    data = {"item": "Rice"}
    await call(house, "home__action", name="Shopping List", action="add_item", data=data)
    assert "can't tell it from another" in (await undo(house))["speech"]
    assert len(items(house, "todo.shopping")) == 2


async def test_a_removed_item_keeps_its_details_and_a_renamed_list_is_followed(house):
    features = ["create_todo_item", "delete_todo_item"]
    features += ["set_due_date_on_item", "set_description_on_item"]
    await house.add("todo.chores", "Chores", attributes={"supported_features": features})
    data = {"item": "Bins", "due_date": "2027-01-15", "description": "Green"}
    await call(house, "home__action", name="Chores", action="add_item", data=data)
    before = items(house, "todo.chores")
    await call(house, "todo__HassListRemoveItem", name="Chores", item="bins")
    er.async_get(house.hass).async_update_entity("todo.chores", new_entity_id="todo.jobs")
    await house.hass.async_block_till_done()
    assert (await undo(house))["speech"] == "Put Bins back on Chores."
    assert [replace(item, uid=before[0].uid) for item in items(house, "todo.jobs")] == before
