"""Forgetting erases what came from a memory, and only sets aside what resembles it."""

import asyncio

import pytest

from custom_components.achai.features.memory.likeness import Likeness
from custom_components.achai.features.memory.sentences import asks_to_erase
from custom_components.achai.features.memory.store import HOUSEHOLD, Origin
from custom_components.achai.features.memory.wording import fact_of
from custom_components.achai.language.loading import async_load, hearing
from tests.vendor_server import Hang

from .conftest import OPTIONS, archive, in_file, recalled, stored, transcript

GONE = "[forgotten]"


def fact(text):
    return fact_of(text, HOUSEHOLD, "", 0, Origin())


async def forget(home, text):
    query = "SELECT m.id FROM memories m JOIN passages p ON p.id = passage_id"
    ((id_,),) = home.sql(f"{query} WHERE kind = 'fact' AND text = ?", text)
    await home.act("forget", id=id_, respond=False)


@pytest.fixture
def offered(hass_ws_client):
    async def texts(home):
        client = await hass_ws_client(home.hass)
        await client.send_json_auto_id({"type": "achai/memories/lookalikes"})
        return [item["text"] for item in (await client.receive_json())["result"]["items"]]

    return texts


async def chat(home, name, said, *script):
    home.server.script += script
    return await home.say(said, chat=name)


@pytest.mark.parametrize(
    ("forgotten", "text", "resembles"),
    [
        ("I am pregnant", "Which cheese is safe in pregnancy?", True),
        ("I am pregnant", "My sister is pregnant", False),
        ("I am pregnant", "I can't sleep now that I'm pregnant.", True),
        ("I am pregnant", "I can't sleep while pregnant", True),
        ("I am pregnant", "I told my mum I'm pregnant, what can I eat?", True),
        ("I am pregnant", "My sister is pregnant and I am pregnant too", True),
        ("I am pregnant", "My mum says to skip sushi while pregnant", True),
        ("I don't like jam", "You know I do not like jam", True),
        ("I don't like jam", "I like jam", False),
        ("我怀孕了", "我告诉妈妈我怀孕了", True),
        ("我怀孕了", "我怀孕了睡不着", True),
        ("I like green tea", "I don't like green tea", False),
        ("Ann takes 20 mg of iron with breakfast", "Tom takes 20 mg of iron with breakfast", False),
        ("The wifi password is pear123", "Try pear123", True),
        ("我对花生过敏", "用户对花生过敏，问了晚饭", True),
        ("我对花生过敏", "我女儿对花生过敏", False),
        ("小明每天早上吃一片维生素", "小红每天早上吃一片维生素", False),
    ],
)
def test_a_near_neighbour_is_no_lookalike(forgotten, text, resembles):
    assert Likeness([fact(forgotten)]).resembles(text) is resembles


@pytest.mark.parametrize(
    ("sentence", "text", "is_clear"),
    [
        ("Please delete what I told you about my passport", "My passport is in the safe", True),
        ("帮我忘掉我对花生过敏", "我对花生过敏", True),
        ("Forget it", "My passport is in the safe", False),
        ("Don't forget my passport", "My passport is in the safe", False),
        ("Where is my passport?", "My passport is in the safe", False),
        ("Forget that I am pregnant", "My sister is pregnant", False),
        ("Forget that I like tea", "I like green tea", False),
        ("Forget that I like jam", "I like coffee", False),
    ],
)
def test_only_a_plain_order_for_one_fact_erases_unasked(sentence, text, is_clear):
    facts = [fact(text), fact("I like black tea")]
    assert asks_to_erase(sentence, facts[0], facts, is_at_hand=True) is is_clear


async def test_an_order_to_forget_is_read_in_the_requests_language():
    facts = [fact("Mein WLAN-Passwort ist Apfel")]
    for language, is_clear in (("de", True), ("en", False)):
        await async_load(language)
        with hearing(language):
            erases = asks_to_erase("Vergiss mein WLAN-Passwort", facts[0], facts, is_at_hand=True)
        assert erases is is_clear


async def test_an_unclear_order_asks_and_the_answers_stay_readable(home):
    saved = await home.act("remember", text="I collect zebrafish")
    call = [("memory__forget", {"id": saved["id"]})]
    question = "Do you want me to forget “I collect zebrafish”?"
    assert await chat(home, "a", "Oh, forget it", call) == question
    await home.say("No", chat="a")
    assert await stored(home, "fact")
    assert await chat(home, "b", "Drop my hobby", call) == question
    await chat(home, "b", "Yes", "It is gone.")
    assert not await in_file(home, "zebrafish")
    assert transcript(home, "b")[-2:] == ["Yes", "It is gone."]

    await home.say("Remember that I collect stamps", chat="c")
    reply = await home.say("Forget that I collect stamps", chat="c")
    assert not await in_file(home, "stamps")
    assert transcript(home, "c") == [GONE, GONE, GONE, reply]


async def test_unrelated_chats_stay(home):
    garage = ["Is there a spare key for the garage lawnmower?", "Ask the maker."]
    await chat(home, "garage", *garage)
    await home.say("Remember that the spare key is in the garage")
    await home.say("Remember that Ann's dose is 20 mg")
    tom = ["Tom's dose is 20 mg", "Noted."]
    await chat(home, "tom", *tom)
    assert "Ann's dose" in str(home.server.requests[-1])
    await archive(home, "SUMMARY: A mower.", "SUMMARY: Tom's dose is 20 mg.")
    await forget(home, "the spare key is in the garage")
    await forget(home, "Ann's dose is 20 mg")
    assert (transcript(home, "garage"), transcript(home, "tom")) == (garage, tom)
    assert {tom[0], "Tom's dose is 20 mg."} <= set(await recalled(home, "dose"))
    assert not await in_file(home, "Ann's dose", "key is in the garage")


async def test_a_reply_that_only_had_the_fact_in_context_is_not_erased(home):
    for number, (text, *turn) in enumerate(
        (
            ("Ann's dose is 20 mg", "What is Tom's dose?", "Tom's dose is 5 mg."),
            ("Ann's dose is 20 mg", "And the dose for Tom?", "20 mg."),
            ("Ann takes 20 mg of iron", "How much iron does Tom take?", "Tom takes 10 mg of iron."),
            ("I take 20 mg of iron", "How much iron does Tom take?", "Tom takes 20 mg of iron."),
            ("小明的剂量是20毫克", "小红的剂量是多少？", "小红的剂量是5毫克。"),
            ("The spare key is in the garage", "Which key fits a spare tyre?", "A 17 mm wrench."),
            ("I collect zebrafish", "What is a zebrafish?", "A striped minnow."),
            ("I am pregnant", "My sister wrote: I am pregnant", "Congratulations!"),
            ("I am pregnant", "I am pregnant, she wrote. What do I say?", "Congratulations!"),
        )
    ):
        await home.act("remember", text=text)
        await chat(home, str(number), *turn)
        assert text in home.server.requests[-1]["messages"][-1]["content"]
        await forget(home, text)
        assert transcript(home, str(number)) == turn


async def test_a_reply_that_gave_the_fact_is_erased(home):
    for number, (text, said, reply) in enumerate(
        (
            ("Ann's dose is 20 mg", "What is Ann's dose?", "Twenty milligrams."),
            ("Ann's dose is 20 mg", "What is Tom's dose?", "No idea. Ann's is 20 mg."),
            ("The spare key is in the garage", "Locked out! Where's the spare key?", "The garage."),
            ("小明的剂量是20毫克", "小明的剂量是多少？", "二十毫克。"),
        )
    ):
        await home.act("remember", text=text)
        await chat(home, str(number), said, reply)
        await forget(home, text)
        assert transcript(home, str(number)) == [said, GONE]


async def test_a_question_that_another_fact_answers_keeps_its_reply(home):
    for text in ("The passport is in the safe", "The passport is in the name of Ann Lee"):
        await home.act("remember", text=text)
    await chat(home, "a", "Where is the passport?", "In the safe.")
    await forget(home, text)
    assert transcript(home, "a")[1] == "In the safe."


async def test_follow_ups_are_withheld_and_offered(home, offered):
    quoted = ["Help me answer my sister. She wrote: I am pregnant", "Congratulations!"]
    await chat(home, "quoted", *quoted)
    await chat(home, "before", "I can't sleep now that I'm pregnant.", "Try a pillow.")
    await chat(home, "before", "And pills?", "None until the birth.")
    await home.act("remember", text="I am pregnant")
    await chat(home, "after", "I'm pregnant, what can I eat?", "Avoid camembert.")
    await chat(home, "after", "And drink?", "No wine until the baby is born.")
    await archive(home, "SUMMARY: A letter.", "SUMMARY: Rest.", "SUMMARY: No wine.")
    await forget(home, "I am pregnant")
    assert not await recalled(home, "pregnant pillow birth camembert wine baby letter rest")
    assert transcript(home, "quoted") == quoted
    assert not await in_file(home, "camembert", "what can I eat")
    assert set(await offered(home)) == {
        "\n".join(quoted),
        "I can't sleep now that I'm pregnant.\nTry a pillow.",
        "And pills?\nNone until the birth.",
        "And drink?\nNo wine until the baby is born.",
    }


async def test_a_summary_of_two_topics_takes_no_reply_on_the_other_with_it(home):
    await chat(home, "a", "I collect zebrafish", "Nice.")
    await chat(home, "a", "Plan a trip to Lisbon", "Visit Belem tower.")
    summary = "The user collects zebrafish and planned a trip to Lisbon to visit Belem tower."
    await archive(home, f"SUMMARY: {summary}\nFACT: I collect zebrafish")
    turn = ["What was the trip to Lisbon plan?", "You planned to visit Belem tower in Lisbon."]
    await chat(home, "b", *turn)
    assert summary in str(home.server.requests[-1])
    await forget(home, "I collect zebrafish")
    assert transcript(home, "b") == turn
    assert not await in_file(home, "zebrafish")


async def test_a_distilled_fact_takes_its_turn_and_all_that_recalled_that(home, offered):
    await chat(home, "a", "So, pregnant at last! What can I eat?", "Avoid camembert.")
    await chat(home, "a", "Explain tides", "The moon.")
    await archive(home, "SUMMARY: Diet while expecting.\nFACT: I am pregnant")
    await chat(home, "b", "Was it camembert?", "Yes, because of the baby.")
    await chat(home, "c", "Look it up", [("memory__search", {"query": "pregnant"})], "Due in May.")
    await home.restart()
    await forget(home, "I am pregnant")
    assert not await in_file(home, "pregnan", "Avoid camembert", "expecting", "Due in May")
    assert transcript(home, "a") == [GONE, GONE, "Explain tides", "The moon."]
    await archive(home)
    assert not await recalled(home, "baby")
    assert "Was it camembert?\nYes, because of the baby." in await offered(home)


async def test_a_fact_saved_a_turn_later_takes_the_turn_that_told_it(home):
    await chat(home, "a", "These days I collect rare zebrafish", "Shall I note it?")
    await chat(home, "a", "Go on", [("memory__save", {"text": "Collects zebrafish"})], "Noted.")
    await forget(home, "Collects zebrafish")
    assert not await in_file(home, "zebrafish")


async def test_every_earlier_version_goes(home):
    await home.act("ask", text="Remember that the wifi password is quince", request_id="1")
    await chat(home, "asked", "What is the wifi password?", "Q-u-i-n-c-e.")
    home.sql("UPDATE chats SET title = 'Quince'")
    await home.say("Correction: the wifi password is medlar")
    await home.say("Yes")
    ((id_,),) = home.sql("SELECT id FROM memories")
    await home.act("correct_memory", id=id_, text="Ask Bob for the network")
    await forget(home, "Ask Bob for the network")
    assert not await in_file(home, "uince", "Q-u-i", "medlar", "Ask Bob")


async def test_a_turn_that_runs_meanwhile_is_erased_when_it_ends(home):
    await home.act("remember", text="I collect zebrafish")
    home.server.script.append(hang := Hang(then="Striped ones."))
    asking = asyncio.create_task(home.act("ask", text="What do I collect?", request_id="1"))
    await hang.started.wait()
    await forget(home, "I collect zebrafish")
    hang.release()
    await asking
    assert not await in_file(home, "zebrafish", "Striped")


async def test_a_lookalike_is_not_recalled_until_its_owner_keeps_it(
    home, hass_ws_client, hass_read_only_access_token
):
    async def send(client, name, **fields):
        await client.send_json_auto_id({"type": f"achai/memories/{name}", **fields})
        return (await client.receive_json()).get("result", "refused")

    await chat(home, "cheese", "Which cheese is safe in pregnancy?", "Cheddar.")
    await archive(home, "SUMMARY: Cheese for the expecting.")
    await chat(home, "wine", "Any wine while pregnant?", "Never Rioja.")
    await home.act("remember", text="I am pregnant")
    assert "Memory page" in await home.say("Forget that I am pregnant")
    await archive(home)
    assert not await recalled(home, "pregnant cheese Cheddar expecting wine Rioja")
    assert all(item["withheld"] for item in (await home.act("export_memory"))["messages"])

    owner = await hass_ws_client(home.hass)
    other = await hass_ws_client(home.hass, hass_read_only_access_token)
    wine, cheese = (item["lookalike_id"] for item in (await send(owner, "lookalikes"))["items"])
    assert not (await send(other, "lookalikes"))["items"]
    assert await send(other, "settle", lookalike_id=cheese, erase=True) == "refused"
    await send(owner, "settle", lookalike_id=wine, erase=True)
    await send(owner, "settle", lookalike_id=cheese, erase=False)
    assert not await in_file(home, "Rioja", "Any wine")
    assert "Cheddar." in await recalled(home, "Cheddar")


async def test_provenance_is_read_from_turns_that_were_stored_without_it(home):
    await home.say("Remember that the wifi password is quince")
    await chat(home, "asked", "What is the wifi password?", "Q-u-i-n-c-e.")
    ((id_,),) = home.sql("SELECT id FROM memories")
    correct = [("memory__correct", {"id": id_, "text": "The network's word is medlar"})]
    await chat(home, "fixed", "It is not quince", correct, "Fixed.")
    await chat(home, "later", "What is the network's word?", "M-e-d-l-a-r.")
    for table in ("memory_uses", "fact_versions"):
        home.sql(f"DELETE FROM {table}")
    home.sql("UPDATE forgotten SET successor = NULL")
    home.sql("INSERT INTO memory_backfill SELECT 0, max(id) FROM messages")
    await home.restart()
    await forget(home, "The network's word is medlar")
    assert not await in_file(home, "quince", "Q-u-i", "medlar", "M-e-d")


@pytest.mark.parametrize("how", ["cleared", "expired"])
async def test_a_chat_leaves_its_receipts_and_request_ids_but_no_words(furnished, how):
    home = await furnished.start(options=OPTIONS | {"memory_keep_days": 30})
    structure = {"word": {"selector": {"text": {}}}}
    asked = [
        {"text": "add quokka to the shopping list"},
        {"text": "Name an animal", "structure": structure, "tools": []},
        {"text": "Light it", "tools": ["intent"]},
        {"text": "Tell me of the axolotl"},
    ]
    home.server.script += ['{"word": "wombat"}']
    home.server.script += [[("intent__HassTurnOn", {"name": "Floor Lamp"})], "A numbat.", "Pink."]
    asked = [
        fields | {"conversation_id": "c", "request_id": str(n)} for n, fields in enumerate(asked)
    ]
    for fields in asked:
        await home.act("ask", **fields)
    await archive(home, "SUMMARY: Animals.")
    await chat(home, "other", "The axolotl?", "Yes.")
    assert "me of the axolotl" in str(home.server.requests[-1])
    if how == "cleared":
        await home.act("clear_chat", conversation_id="c", respond=False)
    else:
        home.sql("UPDATE chats SET updated = updated - 31 * 86400 WHERE conversation_id = 'c'")
        await archive(home, "SUMMARY: A question.")
    assert not await in_file(home, "quokka", "Quokka", "wombat", "numbat", "me of the axolotl")
    receipts = (await home.act("list_receipts"))["receipts"]
    assert [(r["targets"], r["status"]) for r in receipts] == [
        (["light.floor_lamp"], "succeeded"),
        (["todo.shopping"], "succeeded"),
    ]
    assert all([(await home.act("ask", **fields))["replayed"] for fields in asked])


async def test_a_chat_that_is_cleared_during_a_turn_leaves_no_words(home):
    home.server.script.append(hang := Hang(then="A numbat."))
    asking = asyncio.create_task(home.act("ask", text="Hm", conversation_id="c", request_id="1"))
    await hang.started.wait()
    await home.entry.runtime_data.shared.chats.delete("c", None)
    hang.release()
    await asking
    assert not await in_file(home, "numbat")
