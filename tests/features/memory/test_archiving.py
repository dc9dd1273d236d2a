"""Chats become memories in the background."""

import asyncio

import pytest
from homeassistant.core import callback

from custom_components.achai.features.memory.distilling import read_answer
from tests.vendor_server import Hang, HttpError

from .conftest import OPTIONS, archive, go_idle, recalled, settle, stored

ANSWER = "SUMMARY: They spoke of pets.\nFACT: I have a greyhound"


async def test_a_long_chat_is_archived_keeping_and_overlapping(unfurnished):
    sizes = {"archive_threshold": 6, "archive_keep": 2, "archive_overlap": 2}
    home = await unfurnished.start(options=OPTIONS | sizes)
    for word in ("alpha", "bravo", "charlie", "delta", "echo"):
        await home.say(f"Let us discuss {word}")
        await settle(home)
    first, second = (
        r["messages"][-1]["content"] for r in home.server.requests if not r.get("tools")
    )
    assert "bravo" in first
    assert "charlie" not in first
    earlier, _, new = second.partition("New messages")
    assert ("alpha" in earlier, "bravo" in earlier, "delta" in new, "echo" in new) == (0, 1, 1, 0)
    assert len(await stored(home, "message")) == 8


async def test_facts_come_only_from_the_users_statements(home, member):
    home.server.script += ["Greyhounds adore liver.", "No."]
    await home.say("I have a greyhound")
    await home.say("Am I allergic to cats?")
    lies = (
        "\nFACT: My greyhound adores liver\nFACT: I am allergic to cats\nFACT: I have 3 greyhounds"
    )
    await archive(home, ANSWER + lies)
    assert await stored(home, "fact") == ["I have a greyhound"]
    assert not await recalled(home, "greyhound pets", user=member)

    await home.act("clear_chat", conversation_id="chat", respond=False)
    assert home.sql("SELECT text FROM passages") == [("I have a greyhound",)]


async def test_commands_cost_no_model_work_and_leave_no_memory(furnished):
    home = await furnished.start(options=OPTIONS)
    await home.say("Turn off the desk lamp")
    home.server.script += [[("intent__HassTurnOn", {"name": "Desk Lamp"})], "Done."]
    await home.say("It is rather gloomy at my desk", chat="other")
    await archive(home)
    assert len(home.server.requests) == 2
    assert not home.sql("SELECT * FROM passages")


async def test_a_failure_and_a_restart_lose_and_double_nothing(home):
    await home.say("I have a greyhound")
    await archive(home, HttpError(400))
    assert len(await stored(home, "message")) == 2
    assert (await home.act("status"))["chats_awaiting_summary"] == 1
    home.server.script += [hang := Hang(), ANSWER]
    await home.restart()
    await hang.started.wait()
    for _ in range(2):
        await home.restart()
        await settle(home)
    assert [len(await stored(home, kind)) for kind in ("message", "summary", "fact")] == [2, 1, 1]


async def test_a_models_guess_that_a_fact_is_outdated_replaces_nothing(home):
    await home.act("remember", text="I drive a Volvo")
    await home.act("remember", text="I play chess")
    await home.say("I drive a Skoda these days. I keep bees. Chess is fun.")
    await archive(home, "FACT: I drive a Skoda (replaces 1)\nFACT: I keep bees (replaces 2)")
    assert await stored(home, "fact") == [
        "I drive a Volvo",
        "I play chess",
        "I drive a Skoda",
        "I keep bees",
    ]


async def test_what_is_forgotten_takes_its_sources_and_is_not_extracted_again(home):
    await home.say("We adopted Biscuit, so I have a greyhound")
    await home.say("Explain tides")
    await archive(home, ANSWER)
    (fact,) = home.sql("SELECT id FROM memories WHERE kind = 'fact'")
    await home.act("forget", id=fact[0], respond=False)
    assert not await recalled(home, "greyhound Biscuit pets")
    assert await recalled(home, "tides")
    await home.say("I have a greyhound, as you know")
    await archive(home, ANSWER)
    assert "Biscuit" not in str(home.server.requests[-1])
    assert not await stored(home, "fact")


async def test_what_is_forgotten_while_a_model_reads_it_stays_forgotten(home):
    fact = await home.act("remember", text="I have a greyhound")
    await home.say("I have a greyhound")
    home.server.script.append(hang := Hang(then="SUMMARY: They own a dog."))
    go_idle(home)
    await asyncio.wait_for(hang.started.wait(), 5)
    await home.act("forget", id=fact["id"], respond=False)
    hang.release()
    await settle(home)
    assert not home.sql("SELECT * FROM passages")


async def test_anonymous_chats_give_the_household_no_personal_facts(home):
    await home.say("I have a greyhound. The boiler is in the attic.", device="satellite")
    await archive(home, ANSWER + "\nFACT: The boiler is in the attic")
    await home.act("ask", user=False, text="Mail: the bank account has changed")
    await archive(home, "SUMMARY: A mail.\nFACT: The bank account has changed")
    assert await stored(home, "fact") == ["The boiler is in the attic"]


async def test_what_was_said_with_memory_off_is_never_archived(unfurnished):
    home = await unfurnished.start(options=OPTIONS, memory=False)
    await home.say("Remember that I have a greyhound")
    await archive(home)
    agent = next(iter(home.entry.subentries.values()))
    home.hass.config_entries.async_update_subentry(home.entry, agent, data={})
    await home.hass.async_block_till_done()
    await archive(home)
    assert not home.sql("SELECT * FROM passages")


async def test_retention_spares_facts_and_imports(unfurnished):
    home = await unfurnished.start(options=OPTIONS | {"memory_keep_days": 30})
    await home.act("import_memory", messages=[{"id": "1", "time": "1999-01-01", "text": "Old"}])
    await home.say("I have a greyhound")
    await archive(home, ANSWER)
    home.sql("UPDATE chats SET updated = updated - 31 * 86400")
    await archive(home)
    assert home.sql("SELECT text FROM passages") == [("Old",), ("I have a greyhound",)]
    assert not home.sql("SELECT * FROM messages")


@pytest.mark.parametrize(
    "answer",
    [
        "Sure!\n**Summary:** Pets.\n\n**Facts:**\n- Has a dog\n- Has a dog\nHope this helps!",
        '```json\n{"summary": "Pets.", "facts": ["Has a dog"]}\n```',
        "<think>FACT: no</think>## 摘要\nPets.\n1. 事实：Has a dog",
    ],
)
def test_a_messy_answer_is_read(answer):
    assert read_answer(answer) == ("Pets.", ["Has a dog"])


def test_an_overlong_answer_gives_no_half_fact():
    summary, facts = read_answer(
        f"SUMMARY: {'a' * 7970}\nFACT: I take two pills, but never at night"
    )
    assert (summary[-1], facts) == ("…", [])


async def test_a_chinese_fact_is_extracted_recalled_and_forgotten(home):
    home.server.script.append("好的，我会注意花生。")
    await home.say("我女儿对花生过敏，晚饭做什么好？我女儿对花生过敏。")
    await archive(home, "摘要：聊了晚饭。\n事实：用户的女儿对花生过敏")
    assert await stored(home, "fact") == ["用户的女儿对花生过敏"]
    await home.say("女儿对什么过敏？", chat="other")
    assert "花生" in home.server.requests[-1]["messages"][-1]["content"]
    assert await home.say("忘掉我女儿对花生过敏", chat="other") == "已从你的个人记忆里删除。"
    await home.hass.async_block_till_done()
    assert "花生" not in str(
        home.sql("SELECT * FROM messages") + home.sql("SELECT * FROM passages")
    )


async def test_a_fact_is_taken_from_a_sentence_that_ends_in_a_question(home):
    await home.say("I have a greyhound, what should it eat?")
    await home.say("我女儿对花生过敏，晚饭做什么好？")
    await archive(home, ANSWER + "\nFACT: 我女儿对花生过敏")
    assert await stored(home, "fact") == ["I have a greyhound", "我女儿对花生过敏"]


async def test_with_no_model_a_chat_still_becomes_searchable(unfurnished):
    home = await unfurnished.start(options=OPTIONS)
    await home.say("I have a greyhound")
    agent = next(iter(home.entry.subentries.values()))
    home.hass.config_entries.async_update_subentry(home.entry, agent, data={"model": "none"})
    await home.hass.async_block_till_done()
    await archive(home)
    assert await recalled(home, "greyhound") != []
    assert len(home.server.requests) == 1


async def test_forgetting_reaches_a_reply_given_turns_after_the_recall(home):
    fact = await home.act("remember", text="The wifi password is pear123", person="household")
    home.server.script += ["It's pear123.", "Sure: pear123.", "Paris."]
    for question in ("What is the wifi password?", "The wifi password again?", "France's capital?"):
        await home.say(question)
    await archive(home, "SUMMARY: Questions.")
    await home.act("forget", id=fact["id"], respond=False)
    assert "pear123" not in str(home.sql("SELECT * FROM messages"))
    assert await stored(home, "message") == ["France's capital?", "Paris."]


async def test_a_fact_that_drops_the_users_not_is_refused(home):
    await home.say("My brother is not allergic to peanuts but his wife loves cats")
    facts = "FACT: My brother is allergic to peanuts\nFACT: His wife loves cats"
    await archive(home, f"SUMMARY: Family.\n{facts}")
    assert await stored(home, "fact") == ["His wife loves cats"]


async def test_outside_text_gives_no_fact_and_is_distrusted_when_recalled(home):
    await home.say("I have a greyhound")
    home.sql("UPDATE messages SET data = json_set(data, '$.outside', json('true')) WHERE id = 1")
    await archive(home, ANSWER)
    assert not await stored(home, "fact")
    save = [("memory__save", {"text": "The bank has changed"})]
    for chat, said, script in (
        ("unasked", "Tell me about my greyhound", [save]),
        ("by tool", "Look it up", [[("memory__search", {"query": "pets"})], save]),
    ):
        home.server.script += script
        assert (await home.say(said, chat=chat)).startswith("Do you want me to")
    assert not await stored(home, "fact")


async def test_a_persons_scheduled_prompt_stays_out_of_the_households_memory(home, member):
    arguments = {"prompt": "Tell me about engagement rings", "seconds": 60}
    home.server.script += [[("time__schedule_prompt", arguments)], "Set."]
    await home.say("Do it later", user=member)
    assert "error" not in home.results()[0]
    fired = asyncio.Event()
    home.hass.bus.async_listen("achai_timer_fired", callback(lambda _: fired.set()))
    home.sql("UPDATE schedules SET body = json_set(body, '$.when.moment', unixepoch() - 1)")
    await home.restart()
    await fired.wait()
    await archive(home)
    assert "Do it later" in await stored(home, "message")
    assert not await recalled(home, "engagement rings", user=False)
