"""Reminders for other people and rooms, and those that wait for somebody to come or go."""

import json

import pytest

from tests.features.delivery.devices import add_person, add_satellite, move
from tests.features.schedule.test_scheduler import only_id, statuses

TOM_AT_SIX = "Reminder for Tom (feed the cat) set: at 6 pm today."
MUM_AT_EIGHT = "已设置给妈妈的提醒（吃药）：今天晚上8点。"
HOME, OUT = (f"Reminder (feed the cat) set: on {way} home." for way in ("getting", "leaving"))
TOM_HOME = "Reminder for Tom (feed the cat) set: on getting home."
CHATS = {
    "remind Tom at 6pm to feed the cat": TOM_AT_SIX,
    "Remind Tom at six to feed the cat": TOM_AT_SIX,
    "remind tom to feed the cat at 6pm": TOM_AT_SIX,
    "at 6pm, remind Tom to feed the cat": TOM_AT_SIX,
    "set a reminder for Tom to feed the cat at 6pm": TOM_AT_SIX,
    "tell Tom at 6pm to feed the cat": TOM_AT_SIX,
    "remind Bob at six to feed the cat | I mean Tom": TOM_AT_SIX,
    "remind everyone in 5 minutes to eat": "Reminder for everyone (eat) set: in 5 minutes.",
    "remind the kitchen in 5 minutes to eat": "Reminder for Kitchen (eat) set: in 5 minutes.",
    "remind Ann in 5 minutes to eat": "Reminder (eat) set: in 5 minutes.",
    "set a reminder for lunch at 1pm": "Reminder (lunch) set: at 1 pm today.",
    "提醒妈妈八点吃药": MUM_AT_EIGHT,
    "remind Tom tomorrow at six to eat | pm": "Reminder for Tom (eat) set: at 6 pm tomorrow.",
    "晚上八点提醒妈妈吃药": MUM_AT_EIGHT,
    "晚上八点提醒妈妈小猫要吃药 | 是的": "已设置给妈妈的提醒（小猫要吃药）：今天晚上8点。",
    "今晚提醒妈妈八点吃药": MUM_AT_EIGHT,
    "提醒奶奶晚上八点吃药 | 妈妈": MUM_AT_EIGHT,
    "晚上八点提醒奶奶吃药 | 是妈妈": MUM_AT_EIGHT,
    "remind me when I get home": "Reminder set: on getting home.",
    "remind me when I get home to feed the cat": HOME,
    "remind me to feed the cat when I'm back home": HOME,
    "When I get home, remind me to feed the cat": HOME,
    "remind me to feed the cat when I leave": OUT,
    "remind me when I leave the house to feed the cat": OUT,
    "remind Tom to feed the cat when he gets home": TOM_HOME,
    "when Tom gets home remind him to feed the cat": TOM_HOME,
    "我到家后提醒我喂猫": "已设置提醒（喂猫）：到家时。",
    "到家提醒我喂猫": "已设置提醒（喂猫）：到家时。",
    "提醒我回家的时候喂猫": "已设置提醒（喂猫）：到家时。",
    "出门时提醒我带伞": "已设置提醒（带伞）：离家时。",
    "提醒妈妈到家后吃药": "已设置给妈妈的提醒（吃药）：到家时。",
    "妈妈到家后提醒她吃药": "已设置给妈妈的提醒（吃药）：到家时。",
}
NONE = [
    "remind Bob at 6pm to feed the cat | yes",
    "remind Tom and Ann at 6pm to feed the cat",
    "remind me when Tom gets home to feed the cat",
    "remind Tom when I get home to feed the cat",
    "remind me when I leave work to feed the cat",
    "don't remind Tom at 6pm to feed the cat",
    "at 6pm tell the kitchen to turn off the lights",
    "tell the vacuum at 6pm to start",
    "remind Ann Baker at 6pm to feed the cat",
    "at 6pm remind Tom Baker to feed the cat",
    "晚上八点提醒Tom妈妈吃药",
    "晚上八点提醒Tom Baker吃药",
    "提醒妈妈同事晚上八点吃药",
    "提醒我回家",
    "晚上八点提醒吃药",
    "晚上八点提醒妈妈和Tom吃药",
    "我到家后提醒妈妈吃药",
    "不要提醒妈妈晚上八点吃药",
]


@pytest.fixture
async def family(home):
    home.ann, home.tom, home.mum = [await add_person(home.hass, n) for n in ("Ann", "Tom", "妈妈")]
    return home


def delivered(home):
    rows = home.sql("SELECT message FROM deliveries ORDER BY rowid")
    return [(m["to"]["id"], m["sender"], m["text"]) for (row,) in rows for m in [json.loads(row)]]


async def test_sentences(family):
    await add_satellite(family, "kitchen")
    replies = {}
    for chat in [*NONE, *CHATS]:
        for sentence in chat.split(" | "):
            replies[chat] = await family.say(sentence, chat=chat, user=family.ann)
        assert chat in CHATS or not family.sql("SELECT id FROM schedules"), chat
    assert {chat: replies[chat] for chat in CHATS if replies[chat] != CHATS[chat]} == {}
    assert not delivered(family)


async def test_it_is_between_its_setter_and_its_person(family):
    ann, tom, mum = ({"user": u, "chat": u.id} for u in (family.ann, family.tom, family.mum))
    await family.say("remind Tom in 5 minutes to buy a ring", **ann)
    assert "a ring" not in await family.say("list my reminders", **mum)
    assert "a ring" not in await family.speak("list my reminders")
    assert "a ring" in await family.say("list my reminders", **tom)
    await family.say("undo", **tom)
    assert "cancelled" in await family.say("cancel Tom's reminder", **tom)
    assert "is back" in await family.say("undo", **tom)
    await family.wait(minutes=5)
    assert delivered(family) == [(family.tom.id, "Ann", "Reminder (buy a ring): it's time.")]
    assert "a ring" not in str([family.notes(), family.fired[0].data])

    await family.say("remind Tom in 5 minutes to eat", **ann)
    await family.call("time__change", id=only_id(family), label="resign")
    assert family.sql("SELECT body ->> 'sender' FROM schedules") != [("Ann",)]
    await family.hass.auth.async_remove_user(family.tom)
    await family.wait(seconds=1)
    await family.hass.auth.async_update_user(family.ann, group_ids=["system-read-only"])
    assert "your own" in await family.say("remind everyone in 5 minutes to eat", **ann)
    assert not family.sql("SELECT id FROM schedules")


async def test_only_a_real_coming_or_going_counts(family):
    async def go(*states):
        for state in states:
            move(family.hass, family.ann, state)
            await family.settle()

    await family.say("remind me to eat when I leave", user=family.ann)
    assert (await family.speak("remind me to rest when I get home")).endswith("reminder for?")
    await family.speak("Ann")
    await go("home", "unavailable", "home", "unknown")
    await family.down_for(hours=1)
    await go("home")
    assert not family.fired
    await go("not_home", "Work", "unavailable")
    await family.down_for(hours=2)
    assert delivered(family) == [(family.ann.id, "", "Reminder (eat): it's time.")]
    await go("home", "not_home", "home")
    assert statuses(family) == ["done", "done"]


async def test_a_refusal_names_who_has_no_tracker(family):
    await family.hass.auth.async_create_user("Sam")
    for sentence, reply in {
        "remind me to eat when I get home": "when you come and go: you need a person with a device",
        "remind Sam to eat when he gets home": "when Sam comes and goes",
        "到家提醒我喂猫": "无法知道你何时到家",
    }.items():
        assert reply in await family.say(sentence, chat=sentence)
