"""Listing, replaying, settling and pruning receipts, and what the logbook shows of them."""

import asyncio
from types import SimpleNamespace

import pytest
from homeassistant.components.repairs import repairs_flow_manager
from homeassistant.exceptions import ServiceValidationError, Unauthorized
from homeassistant.helpers import issue_registry as ir
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_capture_events

from custom_components.achai import logbook
from tests.flows.forms import TEXTS, Dialog


def repairs(house, kind):
    return [name for _, name in ir.async_get(house.hass).issues if name.startswith(kind)]


async def listed(house, **fields):
    return (await house.act("list_receipts", **fields))["receipts"]


async def interrupt(house):
    await house.act("ask", text="turn off the desk lamp", request_id="lost")
    house.sql("UPDATE receipts SET status = 'started'")
    house.sql("UPDATE requests SET response = NULL")
    await house.restart()
    return (await listed(house, status="unknown"))[0]["id"]


async def test_admins_list_receipts_newest_first(house, member):
    await house.act("ask", text="turn off the desk lamp", request_id="one")
    asked = await house.act("ask", text="unlock the front door")
    waiting, done = await listed(house)
    assert waiting["approval_id"] == asked["approval_id"]
    assert (done["targets"], done["status"]) == (["light.desk"], "succeeded")
    assert await listed(house, request_id="one") == [done]
    assert await listed(house, status="waiting") == await listed(house, limit=1) == [waiting]
    with pytest.raises(Unauthorized):
        await house.act("list_receipts", user=member)


async def test_a_request_id_acts_once_concurrently_and_after_a_restart(house):
    fields = {"text": "turn off the desk lamp", "request_id": "one"}
    answers = await asyncio.gather(*(house.act("ask", **fields) for _ in range(5)))
    await house.restart()
    answers.append(await house.act("ask", **fields))
    assert sum(not answer["replayed"] for answer in answers) == 1
    assert all(a | {"replayed": True} == answers[-1] for a in answers)
    assert house.statuses() == ["succeeded"]
    with pytest.raises(ServiceValidationError):
        await house.act("ask", text="turn on the desk lamp", request_id="one")


async def test_a_response_that_cannot_be_kept_is_given_and_its_request_not_run_again(house):
    house.sql("CREATE TRIGGER no BEFORE UPDATE ON requests BEGIN SELECT RAISE(FAIL, 'full'); END")
    fields = {"text": "turn off the desk lamp", "request_id": "one"}
    assert [(await house.act("ask", **fields))["status"] for _ in range(2)] == ["done", "unknown"]
    assert house.statuses() == ["succeeded"]


async def test_only_risky_calls_and_request_ids_wait_for_the_disk(furnished):
    house, seen = await furnished.start(), []
    await house.entry.runtime_data.shared.database.run(
        lambda sql: sql.set_trace_callback(seen.append)
    )

    def synced(statement):
        index = next(i for i, text in enumerate(seen) if text.startswith(statement))
        return any("synchronous = FULL" in text for text in seen[max(index - 3, 0) : index])

    await house.say("turn off the desk lamp")
    assert not synced("INSERT INTO receipts")
    await house.say("unlock the front door")
    await house.say("yes")
    assert synced("UPDATE receipts SET status = 'started'")
    await house.act("ask", text="turn on the desk lamp", request_id="one")
    assert synced("INSERT INTO requests")


async def test_an_interrupted_request_is_not_repeated_and_is_settled_once(house, member):
    receipt_id = await interrupt(house)
    again = await house.act("ask", text="turn off the desk lamp", request_id="lost")
    assert (again["status"], [r["id"] for r in again["receipts"]]) == ("unknown", [receipt_id])
    assert repairs(house, "unknown_outcome")
    fields = {"respond": False, "receipt_id": receipt_id, "status": "failed"}
    with pytest.raises(Unauthorized):
        await house.act("reconcile", user=member, **fields)
    await house.act("reconcile", **fields)
    assert (house.statuses(), repairs(house, "unknown_outcome")) == (["failed"], [])
    for wrong in ({"status": "succeeded"}, {"receipt_id": "none"}):
        with pytest.raises(ServiceValidationError):
            await house.act("reconcile", **fields | wrong)


async def test_the_repair_outlasts_a_restart_and_its_flow_settles_it(house):
    assert await async_setup_component(house.hass, "repairs", {})
    await interrupt(house)
    await house.restart()
    (issue_id,) = repairs(house, "unknown_outcome")
    flows = repairs_flow_manager(house.hass)
    menu = await flows.async_init("achai", context={"issue_id": issue_id})
    assert "Desk Lamp" in menu["description_placeholders"]["targets"]
    await flows.async_configure(menu["flow_id"], {"next_step_id": "succeeded"})
    assert (house.statuses(), repairs(house, "unknown_outcome")) == (["succeeded"], [])


async def test_an_answer_that_was_not_saved_can_be_given_again_but_counts_once(house):
    hass, texts = house.hass, TEXTS["issues"]["unknown_outcome"]["fix_flow"]
    assert await async_setup_component(hass, "repairs", {})
    await interrupt(house)
    (issue_id,) = repairs(house, "unknown_outcome")
    flows, context = repairs_flow_manager(hass), {"issue_id": issue_id}
    stopped, refused, saved, late, reopened = [
        Dialog(flows, texts, await flows.async_init("achai", context=context)) for _ in range(5)
    ]
    await hass.config_entries.async_unload(house.entry.entry_id)
    assert (await stopped.answer(next_step_id="failed")).result["reason"] == "not_saved"
    await house.restart()
    house.sql("CREATE TRIGGER no BEFORE UPDATE ON receipts BEGIN SELECT RAISE(FAIL, 'full'); END")
    assert (await refused.answer(next_step_id="failed")).result["reason"] == "not_saved"
    assert (house.statuses(), repairs(house, "unknown_outcome")) == (["unknown"], [issue_id])
    house.sql("DROP TRIGGER no")

    events, describers = async_capture_events(hass, "achai_action"), {}
    assert (await saved.answer(next_step_id="failed")).result["type"] == "create_entry"
    assert (await late.answer(next_step_id="succeeded")).result["reason"] == "settled"
    assert (await flows.async_configure(reopened.result["flow_id"]))["reason"] == "settled"
    assert (house.statuses(), repairs(house, "unknown_outcome")) == (["failed"], [])
    logbook.async_describe_events(hass, lambda _, kind, it: describers.update({kind: it}))
    hass.states.async_remove("conversation.achai")
    assert [describers["achai_action"](event) for event in events] == [
        {
            "name": "Achai",
            "message": "failed to turn off Desk Lamp, as an administrator found",
        }
    ]


async def test_a_call_that_is_cut_short_raises_the_repair_at_once(house):
    async def hang(**_):
        began.set()
        await asyncio.Event().wait()

    began, house.entities["light.desk"].async_turn_off = asyncio.Event(), hang
    turn = asyncio.create_task(house.act("ask", text="turn off the desk lamp", conversation_id="c"))
    await began.wait()
    await house.act("cancel", respond=False, conversation_id="c")
    assert (await turn)["status"] == "unknown"
    await listed(house)
    assert repairs(house, "unknown_outcome")


@pytest.mark.parametrize(("days", "kept"), [(30, False), (60, True), (0, True)])
async def test_old_receipts_and_request_ids_go_unless_they_are_open(furnished, days, kept):
    house = await furnished.start(options={"receipts_keep_days": days})
    await interrupt(house)
    await house.act("ask", text="turn on the desk lamp", request_id="done")
    await house.act("ask", text="unlock the front door", request_id="waits")
    for table in ("receipts", "requests"):
        house.sql(f"UPDATE {table} SET time = time - 45 * 86400")
    await house.restart()
    assert house.statuses() == ["unknown", *["succeeded"] * kept, "waiting"]
    assert len(house.sql("SELECT * FROM requests")) == 2 + kept


async def test_the_logbook_names_agent_user_and_devices_but_no_words(house):
    describers = {}
    logbook.async_describe_events(house.hass, lambda _, kind, it: describers.update({kind: it}))
    events = async_capture_events(house.hass, "achai_action")
    await house.say("turn off the desk lamp")
    await house.hass.async_block_till_done()
    (event,) = events
    assert event.context.user_id == house.owner.id
    private = {"target": "my_diary.txt", "action": "add", "verb": "add", "observed": "sent"}
    data = event.data | {"effects": [*event.data["effects"], private]}
    assert describers["achai_action"](SimpleNamespace(data=data)) == {
        "name": "Achai",
        "entity_id": "conversation.achai",
        "message": "turned off the Desk Lamp",
    }
    for text in (
        "turn off the desk lamp",
        "unlock the front door",
        "no",
        "unlock the front door",
        "yes",
        "set the floor lamp to 40%",
        "turn on the desk lamp in 5 minutes",
        "remember that I take insulin",
        "set a timer for 5 minutes",
        "undo that",
    ):
        await house.say(text)
    await house.hass.async_block_till_done()
    assert [describers["achai_action"](event)["message"] for event in events[1:]] == [
        "did not need to turn off Desk Lamp",
        "was not allowed to unlock Front Door",
        "unlocked the Front Door",
        "set the Floor Lamp to …",
        "scheduled a command",
        "saved a memory",
        "set a timer",
        "undid a request",
    ]
    house.hass.config.language = "zh-Hans"
    assert describers["achai_action"](events[3])["message"] == "已解锁Front Door"
    # 0.1.0's events have no verbs.
    data = events[3].data | {"effects": [{"target": "lock.front", "observed": "changed"}]}
    assert describers["achai_action"](SimpleNamespace(data=data))["message"] == "已控制Front Door"


@pytest.mark.parametrize("asked", [True, False])
async def test_after_a_crash_a_yes_answers_only_a_question_that_was_put(house, asked):
    await house.say("unlock the front door")
    if not asked:
        house.sql("DELETE FROM messages")
    await house.restart()
    await house.say("yes")
    assert (house.state("lock.front") == "unlocked") is asked


async def test_a_clock_that_jumps_a_year_ahead_and_back_erases_nothing(house, freezer):
    fields = {"text": "turn off the desk lamp", "request_id": "one"}
    await house.act("ask", **fields)
    for days in (365, -365):
        freezer.tick(days * 86400)
        await house.restart()
    assert house.statuses() == ["succeeded"]
    assert (await house.act("ask", **fields))["replayed"]
