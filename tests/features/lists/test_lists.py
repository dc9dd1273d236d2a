"""Lists with no model, and their tools."""

import asyncio
import random

import pytest
from homeassistant.components.todo import TodoItem

from custom_components.achai.features.base.sentences import Said
from custom_components.achai.features.lists.items import split
from tests.house import LIST

SHOPPING, TASKS = "todo.shopping", "todo.tasks"


def parts(text, shopping=True, has=()):
    return split(Said.of(text), [TodoItem(each, each) for each in has], shopping=shopping)


def items(house, entity_id=SHOPPING):
    found = house.entities[entity_id].todo_items
    return [item.summary + "✓" * (item.status == "completed") for item in found]


@pytest.mark.parametrize(
    ("shopping", "table"),
    [
        (
            True,
            """milk|eggs; mac and cheese; mac and cheese|milk; bread|half and half; fish & chips;
            salt and vinegar crisps; tomato and basil soup; milk|tomato soup; bread|orange juice;
            red and green peppers; Ben and Jerry's; a card for mum and dad; a bag of rice|eggs;
            water filter|paint; two and a half kilos of flour""",
        ),
        (False, "call mum and dad; wash and dry the car; call the vet|pay the rent; laundry|taxes"),
    ],
)
def test_and_parts_items_unless_they_are_one_thing(shopping, table):
    for row in map(str.strip, table.split(";")):
        assert parts(row.replace("|", " and "), shopping) == row.split("|")


def test_commas_quotes_and_the_list_itself_decide_first():
    assert parts("tea, mac and cheese, and some jam") == ["tea", "mac and cheese", "jam"]
    assert parts("1,5 l milk") == ["1,5 l milk"]
    assert parts('"milk and honey"') == parts("milk and honey", has=["Milk and honey"])
    assert parts('"milk and honey"') == ["milk and honey"]
    assert parts("fish and chips", has=["Fish", "Chips"]) == ["fish", "chips"]
    assert parts("egg, eggs") == ["eggs"]
    assert parts("鸡蛋和牛奶、澳洲和牛跟调和油") == ["鸡蛋", "牛奶", "澳洲和牛", "调和油"]
    assert parts("给爸爸和妈妈打电话", shopping=False) == ["给爸爸和妈妈打电话"]


def test_no_word_of_an_item_is_lost_or_made_up():
    chance, pool = (
        random.Random(16),
        "milk mac cheese and , call the red İ ß 牛奶 和 、 🥚 2".split(),
    )
    for _ in range(500):
        said = chance.choices(pool, k=chance.randint(1, 6))
        found = " ".join(parts(" ".join(said), chance.random() < 0.5)).split()
        joints = {"and", ",", "和", "、", "the"}  # An item does not keep its article.
        assert not found or set(found) - joints == set(said) - joints, said


ENGLISH = """
add milk and eggs to the shopping list => Added 2 items to the Shopping List: milk and eggs.
Put an egg and jam on my grocery list. => The Shopping List already has an egg. Added jam to the Shopping List.
add mac and cheese too => Added mac and cheese to the Shopping List, as one item.
add call the plumber to my to-do list => Added call the plumber to Tasks.
please add Go to IKEA to the list => Which list: Shopping List or Tasks?
the second => Added Go to IKEA to Tasks.
what chores do we have to do => On Tasks: Call the plumber and Go to IKEA.
who do I need to call? => On Tasks: Call the plumber.
tick off the plumber => Ticked off the plumber on Tasks.
cross milk and rice off the shopping list => Ticked off milk on the Shopping List. Ticked off rice on the Shopping List.
is milk on the shopping list? => No, I don't see milk on the Shopping List.
add milk to the groceries => Added milk to the Shopping List.
do we have milk on the shopping list => Yes, the Shopping List has Milk.
take mac and cheese off the list => Removed mac and cheese from the Shopping List.
remove tea from the shopping list => I can't find tea on the Shopping List.
what do we need to buy? => On the Shopping List: Milk, Eggs and Jam.
how many things are on my task list => Tasks has 1 item.
clear the completed items from the shopping list => Do you want me to delete 1 ticked item from Shopping List?
yes => Deleted 1 ticked item from the Shopping List.
read me my shopping list => On the Shopping List: Milk, Eggs and Jam.
"""  # noqa: E501
NOT_ENGLISH = """
add tea to the garden list
add tea to Tom's shopping list
add tea to the shopping list upstairs
add it to the shopping list
don't add tea to the shopping list
add tea tomorrow to the shopping list
add tea, sorry, coffee to the shopping list
add tea to the shopping list and soap to the to-do list
add the ingredients for pancakes to the shopping list
remove jam and tea from the shopping list
delete the shopping list
clear the garden list
add tea too
"""
CHINESE = """
把牛奶和鸡蛋加到购物清单 => 已往购物清单加了2项：牛奶和鸡蛋。
在购物清单里加一下牛奶吧 => 购物清单里已经有牛奶了。
再加酱油 => 已把酱油加到购物清单。
把给爸爸和妈妈打电话加到待办 => 已把给爸爸和妈妈打电话作为一项加到待办事项。
把牛奶划掉 => 已勾掉购物清单里的牛奶。
从购物清单里删掉酱油 => 已从购物清单删除酱油。
购物清单里有鸡蛋吗？ => 有，购物清单里有鸡蛋。
还要买什么 => 购物清单里有Rice和鸡蛋。
我的待办有几项 => 待办事项里有1项。
清空清单 => 哪个清单：购物清单还是待办事项？
购物清单 => 确定要删除购物清单里的3项吗？
"""
NOT_CHINESE = """
把茶加到旅行清单
把茶加到小明的购物清单
别把茶加到购物清单
购物清单加茶了吗
购物清单加上茶然后关灯
把它加到购物清单
"""


@pytest.mark.parametrize(
    ("language", "name", "chat", "declined", "left"),
    [
        ("en", "Tasks", ENGLISH, NOT_ENGLISH, ["Milk", "Eggs", "Jam"]),
        ("zh-CN", "待办事项", CHINESE, NOT_CHINESE, ["Rice", "牛奶✓", "鸡蛋"]),
    ],
    ids=["en", "zh"],
)
async def test_a_chat_about_lists(unfurnished, language, name, chat, declined, left):
    house = unfurnished
    await house.furnish(language)
    await house.add(TASKS, name, attributes=LIST | {"todo_items": []})
    await house.start(model=False)
    rows = [row.split(" => ") for row in chat.strip().splitlines()]
    found = [(said, await house.say(said), wanted) for said, wanted in rows]
    assert not (wrong := [f"{s} => {got}" for s, got, wanted in found if got != wanted]), wrong
    receipts = house.statuses()
    for said in declined.strip().splitlines():
        assert (await house.converse(said, chat=said)).response.error_code, said
    assert (items(house), house.statuses()) == (left, receipts)


async def test_a_task_never_lands_on_the_only_list_if_that_is_for_shopping(furnished):
    house = await furnished.start(model=False)
    for said in ("add call the plumber to my to-do list", "add call the plumber to my tasks"):
        assert (await house.converse(said)).response.error_code
    assert items(house) == ["Rice"]


async def test_no_call_doubles_an_item(house):
    calls = (house.call("todo__HassListAddItem", item=text) for text in ("Tomatoes", "a tomato"))
    await asyncio.gather(*calls, house.call("todo__HassListAddItem", item="RICE"))
    assert len(items(house)) == 2


async def test_clearing_asks_and_can_be_undone(house):
    await house.say("add tea, figs and jam to the list")
    await house.say("tick off tea")
    before = items(house)
    assert "delete 4 items" in await house.say("clear the shopping list")
    await house.say("add soap to the list", chat="another")
    assert "Something has changed" in await house.say("yes")
    await house.say("undo", chat="another")
    await house.say("empty my list")
    await house.say("yes")
    assert items(house) == []
    assert await house.say("undo that") == "Put 4 items back on Shopping List."
    assert items(house) == before
    await house.say("add tea to the list")
    assert items(house) == ["Rice", "Tea", "Figs", "Jam"]
    await house.say("undo")
    assert items(house) == before


async def test_a_user_reads_only_their_lists_and_changes_none(furnished, hass_read_only_user):
    house = await furnished.start(model=False)
    await house.add(TASKS, "Tasks", attributes=LIST)
    guest = hass_read_only_user
    guest.mock_policy({"entities": {"entity_ids": {SHOPPING: {"read": True}}}})
    assert await house.say("what's on the list", user=guest) == "On the Shopping List: Rice."
    for said in ("what's on my to-do list", "add rice to the list", "clear the list"):
        assert (await house.converse(said, user=guest)).response.error_code, said


async def test_several_commands_in_one_message(furnished):
    house = await furnished.start(model=False)
    await house.say("add figs to the shopping list\nadd kale to the shopping list")
    assert items(house)[-2:] == ["Figs", "Kale"]
    await house.say("add jam to the shopping list and remove figs from the shopping list")
    assert items(house)[-2:] == ["Kale", "Jam"]
    await house.say("add oil to the shopping list and remove the stain from the carpet")
    assert items(house)[-2:] == ["Kale", "Jam"]
