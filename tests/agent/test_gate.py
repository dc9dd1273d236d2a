"""Nothing risky unasked, nothing twice, everything on record."""

import asyncio
import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from homeassistant.helpers import entity_registry as er
from pytest_homeassistant_custom_component.common import async_capture_events

from custom_components.achai.agent.tool import Plan, Result, Tool
from custom_components.achai.api import Level, async_register_tool, tool
from tests.channels.chats.chatting import Chatter

UNLOCK = [("intent__HassTurnOff", {"name": "Front Door"})]
NO_ARGUMENTS = {"type": "object", "properties": {}}


async def test_unlocking_runs_on_a_plain_yes(house):
    asked = async_capture_events(house.hass, "achai_approval_requested")
    for yes in ["yes", "Yes, please.", "OK", "go ahead", "是的", "好的。", "確認"]:
        result = await house.converse("unlock the front door", chat=yes)
        assert result.response.speech["plain"]["speech"] == "Do you want me to unlock Front Door?"
        assert result.continue_conversation
        assert (house.state("lock.front"), house.statuses()) == ("locked", ["waiting"])
        assert [(e.data["level"], e.data["summary"]) for e in asked] == [
            ("confirm", "unlock Front Door")
        ]
        assert "Front Door" in await house.say(yes, chat=yes)
        assert (house.state("lock.front"), house.statuses()) == ("unlocked", ["succeeded"]), yes
        house.entities["lock.front"].set(is_locked=True)
        house.sql("DELETE FROM receipts")
        asked.clear()
    assert not house.server.requests


async def test_any_other_reply_drops_the_question(house):
    replies = [
        "no",
        "不要",
        "yes?",
        "yes but later",
        "yesterday",
        "不是的",
        "好吗",
        "not ok",
        "please",
    ]
    for count, reply in enumerate(replies, 1):
        for text in ("unlock the front door", reply, "yes"):
            await house.say(text, chat=reply)
        assert (house.state("lock.front"), house.statuses()) == ("locked", ["denied"] * count), (
            reply
        )


async def test_a_stored_call_is_never_read_as_a_yes(house):
    await house.act("ask", text="unlock the front door", conversation_id="a")
    await house.act("call_tool", tool="ok", conversation_id="a")
    assert (house.state("lock.front"), house.statuses()) == ("locked", ["denied"])


async def test_only_the_same_caller_in_the_same_chat_confirms(house, member):
    asked = await house.act("ask", text="unlock the front door", conversation_id="a")
    assert (asked["status"], len(asked["approval_id"])) == ("needs_approval", 32)
    await house.act("ask", text="yes", conversation_id="b")
    await house.act("ask", member, text="yes", conversation_id="a")
    await house.act("ask", False, text="yes", conversation_id="a")
    await house.say("yes", chat="a")
    assert house.state("lock.front") == "locked"
    await house.restart()
    await house.act("ask", text="yes", conversation_id="a")
    assert house.state("lock.front") == "unlocked"


async def test_a_yes_runs_the_call_once(house):
    await house.speak("unlock the front door")
    await house.speak("yes")
    house.entities["lock.front"].set(is_locked=True)
    await house.speak("yes")
    assert house.state("lock.front") == "locked"


async def test_a_question_expires(house, freezer):
    await house.say("unlock the front door")
    freezer.tick(timedelta(seconds=121))
    assert "expired" in await house.say("yes")
    assert (house.state("lock.front"), house.statuses()) == ("locked", ["expired"])


async def test_a_yes_does_not_carry_over_to_another_device(modelled):
    modelled.server.script = [UNLOCK]
    await modelled.say("Let me in")
    er.async_get(modelled.hass).async_update_entity("lock.front", name="Old Door")
    await modelled.add("lock.safe", "Front Door", state="locked")
    await modelled.say("yes")
    assert {modelled.state("lock.front"), modelled.state("lock.safe")} == {"locked"}
    assert modelled.statuses() == ["failed"]


async def test_an_automation_cannot_confirm(house):
    response = await house.act("ask", False, text="unlock the front door", conversation_id="a")
    assert response["status"] == "needs_approval"
    assert "an administrator's approval to unlock Front Door" in response["speech"]
    await house.act("ask", False, text="yes", conversation_id="a")
    assert (house.state("lock.front"), house.statuses()) == ("locked", ["waiting"])


async def test_what_needs_an_admin_waits(modelled):
    ran = []

    @tool("test__wipe", level=Level.ADMIN)
    async def wipe(context):
        """Wipe."""
        ran.append(True)

    async_register_tool(modelled.hass, wipe)
    assert (await modelled.call("test__wipe"))["status"] == "needs_approval"
    assert (ran, modelled.statuses()) == ([], ["waiting"])


async def test_effects_behind_a_question_wait_with_it_and_the_model_then_goes_on(modelled):
    on = [("intent__HassTurnOn", {"name": name}) for name in ("Coffee Maker", "Floor Lamp")]
    modelled.server.script = [[on[0], *UNLOCK, on[1]], UNLOCK, "All done."]
    assert await modelled.say("I'm home") == (
        "Turned on the Coffee Maker. Do you want me to unlock Front Door, and turn on Floor Lamp?"
    )
    assert modelled.state("light.floor_lamp") == "off"
    assert await modelled.say("yes") == "All done."
    assert "not repeated" in modelled.results()[-1]["error"]
    assert modelled.state("light.floor_lamp") == "on"
    assert modelled.statuses() == ["succeeded"] * 3


async def test_a_receipt_is_committed_before_its_effect(modelled):
    seen, finished = [], async_capture_events(modelled.hass, "achai_action")

    @tool("test__note", level=Level.ALLOW)
    async def note(context, text: str):
        """Look at the receipts."""
        seen.extend(modelled.sql("SELECT id = ?, status FROM receipts", context.key))

    async_register_tool(modelled.hass, note)
    (receipt,) = (await modelled.call("test__note", text="private"))["receipts"]
    assert seen == [(True, "started")]
    assert (receipt["status"], receipt["arguments"]) == ("succeeded", {"text": "private"})
    assert finished[0].data["id"] == receipt["id"]
    assert "private" not in json.dumps(finished[0].data)


async def test_nothing_runs_if_its_receipt_cannot_be_written(house):
    house.sql("CREATE TRIGGER full BEFORE INSERT ON receipts BEGIN SELECT RAISE(FAIL, 'full'); END")
    assert "database" in await house.say("turn on the floor lamp")
    assert house.state("light.floor_lamp") == "off"


async def test_codes_reach_no_model_transcript_or_receipt(modelled):
    for text in [
        "Unlock the side door with 4821",
        "the alarm code is four eight two one, switch it off",
        "门锁密码是４８２１，开一下",
        "用四八二一撤防",
        "open the front door with 4821",
        "turn off the alarm, 4821",
        "the pin is 4821",
        "开门 4821",
        "解除警报 4821",
    ]:
        call = {"name": "Front Door", "action": "unlock", "data": {"code": "7395"}}
        await modelled.say(text, chat=text)
        assert "[code]" in modelled.server.requests[-1]["messages"][-1]["content"]
        modelled.server.script = [[("home__action", call)], "No."]
        await modelled.say("Try", chat=text)
        stored = str(modelled.sql("SELECT text, data FROM messages"))
        assert not any(code in stored for code in ("4821", "7395", "４８２１", "eight", "四八"))
        assert not modelled.statuses()


async def test_other_numbers_are_left_alone(modelled):
    for text in ["My zip code is 94110", "Set an alarm for 0630", "wifi密码是12345678"]:
        await modelled.say(text, chat=text)
        assert modelled.server.requests[-1]["messages"][-1]["content"].endswith(text)


@pytest.mark.parametrize("channel", ["assist", "action"])
async def test_a_yes_sent_before_the_question_approves_nothing(house, channel):
    async def say(text):
        if channel == "assist":
            return await house.say(text)
        return (await house.act("ask", text=text, conversation_id="a"))["speech"]

    _, reply = await asyncio.gather(say("unlock the front door"), say("yes"))
    assert "came before my question" in reply
    assert (house.state("lock.front"), house.statuses()) == ("locked", ["denied"])


async def test_a_call_that_may_have_run_is_not_repeated(modelled):
    ran = []

    @tool("test__feed", level=Level.ALLOW, timeout=0.05)
    async def feed(context):
        """Feed."""
        ran.append(True)
        await asyncio.Event().wait()

    async_register_tool(modelled.hass, feed)
    modelled.server.script = [[("test__feed", {})], [("test__feed", {})], "Hm."]
    await modelled.say("Feed the cat")
    assert (ran, modelled.statuses()) == ([True], ["unknown"])


async def test_a_call_that_waited_with_a_question_is_not_repeated_after_it(modelled):
    louder = ("media_player__HassSetVolumeRelative", {"volume_step": "up"})
    modelled.server.script = [[*UNLOCK, louder], [louder], "Done."]
    await modelled.say("I'm home")
    await modelled.say("yes")
    assert modelled.state("media_player.speaker", "volume_level") == 0.4


async def test_a_turn_stopped_while_its_receipt_is_written_leaves_none_started(house):
    await house.say("what time is it")
    with closing(sqlite3.connect(house.hass.config.path("achai", "achai.db"))) as other:
        await house.act("ask", text="what time is it", conversation_id="a")
        other.execute("BEGIN IMMEDIATE")
        house.hass.loop.call_later(0.6, other.rollback)
        await house.act("ask", text="turn on the floor lamp", conversation_id="a", timeout=0.4)
    assert (house.state("light.floor_lamp"), house.statuses()) == ("off", ["failed"])


async def test_a_code_given_with_a_yes_is_hidden(house):
    await house.say("unlock the front door")
    await house.say("yes, 4821")
    assert "4821" not in str([house.sql("SELECT text FROM messages"), house.server.requests])


async def test_a_model_that_gives_up_on_its_call_has_failed(modelled):
    missing = ("intent__HassTurnOn", {"name": "Sauna"})
    modelled.server.script = [[missing], "I could not.", [missing], "Which one?"]
    assert (await modelled.act("ask", text="Sauna on"))["status"] == "failed"
    assert (await modelled.act("ask", text="Sauna on"))["status"] == "done"


async def test_a_silent_model_hides_no_failure_of_its_last_round(modelled):
    calls = [("intent__HassTurnOn", {"name": name}) for name in ("Sauna", "Floor Lamp")]
    modelled.server.script = [calls, ""]
    assert "I can't find Sauna" in await modelled.say("Both on")


async def test_a_failing_database_never_acts_unrecorded_or_hides_what_was_done(house):
    def fail(event, how="FAIL, 'full'"):
        house.sql("DROP TRIGGER IF EXISTS t")
        house.sql(f"CREATE TRIGGER t BEFORE {event} ON receipts BEGIN SELECT RAISE({how}); END")

    fail("INSERT")
    assert "database" in await house.say("unlock the front door")
    house.sql("DROP TRIGGER t")
    await house.say("yes")
    assert (house.state("lock.front"), house.statuses()) == ("locked", [])

    await house.say("unlock the front door")
    fail("UPDATE", "IGNORE")  # The claim changes no row, as when another has settled it.
    await house.say("yes")
    assert house.state("lock.front") == "locked"

    fail("UPDATE")
    assert await house.say("turn on the floor lamp", chat="b") == "Turned on the Floor Lamp."
    assert (house.state("light.floor_lamp"), house.statuses()[-1]) == ("on", "started")


async def test_a_yes_does_nothing_once_the_agent_is_read_only(house):
    await house.say("unlock the front door")
    await house.change_agent(read_only=True)
    await house.say("yes")
    assert (house.state("lock.front"), house.statuses()) == ("locked", ["failed"])


async def test_a_tool_that_breaks_while_planning_and_a_flood_of_calls_run_nothing(modelled):
    async def plan(context, arguments):
        raise KeyError("private")

    async_register_tool(modelled.hass, Tool("test__broken", "Break.", lambda: NO_ARGUMENTS, plan))
    flood = [("test__broken", {}), *[("test__missing", {})] * 99]
    modelled.server.script = [[*flood, ("intent__HassTurnOn", {"name": "Floor Lamp"})], "Hm."]
    await modelled.say("Go")
    first, *_, last = (result["error"] for result in modelled.results())
    assert first == "test__broken failed with KeyError."
    assert "may make 100 calls" in last
    assert (modelled.state("light.floor_lamp"), modelled.statuses()) == ("off", [])


async def test_a_redo_asks_before_a_reworded_repeat(modelled, hass_ws_client):
    fed = []

    async def plan(context, arguments):
        async def run():
            fed.append(arguments["food"])
            return Result({})

        return Plan((), run)

    schema = {"type": "object", "properties": {"food": {"type": "string"}}}
    async_register_tool(modelled.hass, Tool("test__feed", "Feed.", lambda: schema, plan))
    me = Chatter(await hass_ws_client(modelled.hass))
    for name, first, second in [
        ("todo__HassListAddItem", {"item": "tea"}, {"item": "some tea"}),
        ("test__feed", {"food": "fish"}, {"food": "tuna"}),
    ]:
        modelled.server.script = [[(name, first)], "Done."]
        await me.start(text="See to it")
        modelled.server.script = [[(name, second)], "Done."]
        asked = await me.redo(0)
        assert asked["status"] == "needs_approval", name
    assert (modelled.state("todo.shopping"), fed) == ("2", ["fish"])
    await me.go_on(approval_id=asked["approval_id"], approve=True)
    assert fed == ["fish", "tuna"]
