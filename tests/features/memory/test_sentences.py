"""Remembering and forgetting with no model."""

import random

import pytest
from pytest_homeassistant_custom_component.common import async_capture_events

from custom_components.achai.features.memory.distilling import read_answer
from custom_components.achai.features.memory.likeness import Likeness
from custom_components.achai.features.memory.sentences import (
    read_correction,
    read_forget,
    read_remember,
)
from custom_components.achai.features.memory.store import HOUSEHOLD, Origin
from custom_components.achai.features.memory.wording import fact_of

from .conftest import recalled, stored


@pytest.mark.parametrize(
    ("sentence", "text", "shared"),
    [
        ("Remember that I don't like olives.", "I don't like olives", False),
        ("Could you remember that I'm vegan?", "I'm vegan", False),
        ("please remember my shoe size is 42", "my shoe size is 42", False),
        ("Remember that I cook for the family", "I cook for the family", False),
        ("Remember for the household that bin day is Monday", "bin day is Monday", True),
        ("Remember that bin day is Monday, for everyone", "bin day is Monday", True),
        ("记住我对花生过敏。", "我对花生过敏", False),
        ("請幫我記住：我不吃香菜", "我不吃香菜", False),
        ("帮全家记住，备用钥匙在花盆下面", "备用钥匙在花盆下面", True),
    ],
)
def test_facts_are_read(sentence, text, shared):
    new_fact = read_remember(sentence)
    assert (new_fact.text, new_fact.for_household, new_fact.sure) == (text, shared, True)


def test_tasks_questions_and_negations_are_no_facts():
    for sentence in (
        "Remember to buy milk at five",
        "Do you remember that I like tea",
        "Remember that I like tea?",
        "Don't remember that I like tea",
        "remember that time we went to Rome",
        "Remember that for me",
        "Remember that I like tea and turn off the lights",
        "Don't forget that I like tea",
        "Forget that",
        "Remember that I'm cold so turn up the heating",
        "Remember that restaurant we went to last week",
        "Remember that I like tea. What should I drink",
        "记住这个亮度",
        "记住当前灯光状态",
        "记下来发给我",
        "记住我不吃辣，推荐几个菜",
        "记住了吗",
        "记住五点买牛奶",
        "记住明天提醒我开会",
        "不要记住我的生日",
        "你记住我的生日了没有",
        "忘记wifi密码了",
    ):
        assert not read_remember(sentence), sentence
        assert not read_forget(sentence), sentence


def test_no_text_breaks_the_readers():
    pieces = ["remember that ", "记住", "forget that ", "FACT:", "SUMMARY", '{"facts":', "[", "]"]
    pieces += [
        "}",
        "1",
        "\n",
        " is ",
        "密码是",
        "(replaces ",
        "?",
        ".",
        "I ",
        "İ",
        "\0",
        " ",
        "tea",
    ]
    chance = random.Random(5)
    for _ in range(2000):
        text = "".join(chance.choices(pieces, k=chance.randrange(9)))
        if new_fact := read_remember(text):
            assert new_fact.text in " ".join(text.split())
        read_forget(text)
        assert all(read_answer(text)[1])
        read_correction(f"Actually, {text}")
        like = Likeness([fact_of(text, HOUSEHOLD, "", 0, Origin())])
        assert all(like.clues)
        assert not like.is_about_another(text, text)
        assert not like.is_repeated_in(text, text)
        assert not like.is_stated_by(f"She wrote: {text}")
        like.resembles(text)


async def test_the_reply_says_whose_memory_and_events_say_nothing(modelless, member):
    events = async_capture_events(modelless.hass, "achai_action")
    assert (
        await modelless.say("Remember that I take insulin")
        == "I've saved that to your personal memory."
    )
    assert await modelless.say("帮全家记住周一倒垃圾") == "已记在家庭记忆里。"
    assert "household" in await modelless.say("Remember that Tom is a cat", chat="s", device="hall")
    assert await recalled(modelless, "insulin 垃圾", user=member) == ["周一倒垃圾"]
    assert len(events) == 3
    assert "insulin" not in str([event.data for event in events])


async def test_a_correction_never_replaces_someone_elses(modelless, member):
    for user, day in ((None, "1 May"), (member, "2 May")):
        await modelless.say(f"Remember for everyone that my birthday is {day}", chat=day, user=user)
        await modelless.say(f"Remember that the deadline is {day}", chat=day, user=user)
    for sentence in ("Correction: my birthday is 3 May", "Correction: the deadline is 3 May"):
        assert "1 May" in await modelless.say(sentence)
        await modelless.say("Yes")
    assert [text[-5:] for text in await stored(modelless, "fact")] == ["2 May"] * 2 + ["3 May"] * 2


async def test_forgetting_by_words_needs_exactly_one_fact(modelless, member):
    for fact in ("I like green tea", "I like black tea", "I don't like jam"):
        await modelless.say(f"Remember that {fact}")
    assert "More than one" in await modelless.say("Forget that I like tea")
    assert "don't have" in await modelless.say("Forget that I like jam")
    assert "don't have" in await modelless.say(
        "Forget that I like green tea", chat="m", user=member
    )
    assert "erased that" in await modelless.say("Forget that I like green tea")
    assert await stored(modelless, "fact") == ["I like black tea", "I don't like jam"]


async def test_a_door_code_is_not_remembered(modelless):
    assert "codes" in await modelless.say("Remember that the door code is 4821")
    assert not await stored(modelless, "fact")


async def test_asking_to_forget_a_household_fact_leaves_no_copy(modelless):
    for _ in range(2):
        await modelless.say("Remember for everyone that the wifi password is pear123")
    await modelless.say("Forget that the wifi password is pear123")
    await modelless.hass.async_block_till_done()
    assert "pear123" not in str(modelless.sql("SELECT * FROM messages"))


@pytest.mark.parametrize(
    ("fact", "sentence"),
    [("wifi密码是abc123", "忘记wifi密码"), ("The heating is gas", "Ok forget the heating")],
)
async def test_what_may_be_no_order_to_erase_goes_to_the_model(home, fact, sentence):
    await home.act("remember", text=fact)
    await home.say(sentence)
    assert await stored(home, "fact") == [fact]


def test_a_fact_that_ends_in_the_household_is_not_cut_and_shared():
    new_fact = read_remember("Remember that I buy the groceries for the household")
    assert new_fact.text == "I buy the groceries for the household"
    assert not new_fact.for_household
    assert not new_fact.sure


async def test_only_a_plain_order_erases_and_it_erases_both_copies(modelless):
    for fact in ("wifi密码是abc123", "Ann owes Bob 20", "The bin is green"):
        await modelless.act("remember", text=fact)
    await modelless.act("remember", text="The bin is green", person="household")
    assert "忘掉" in await modelless.say("忘记wifi密码")
    await modelless.say("Forget that Bob owes Ann 20")
    await modelless.say("Forget that the bin is green")
    assert await stored(modelless, "fact") == ["wifi密码是abc123", "Ann owes Bob 20"]
