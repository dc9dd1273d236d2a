"""Chats that outgrow their window."""

import asyncio
import os
import random
from itertools import pairwise

import pytest
from homeassistant.config_entries import ConfigSubentry
from homeassistant.exceptions import ServiceValidationError

from custom_components.achai.agent import running
from custom_components.achai.api import Level, async_register_tool, tool
from tests.agent.counting_server import FACT, Counting, kind_of, text_of
from tests.vendor_server import Hang, HttpError, VendorServer

WINDOW = 4096
ENGLISH = "We talked at length about the garden and what to plant there next spring. "
CHINESE = "我们详细聊了花园的事情，还有明年春天打算种些什么。"


@pytest.fixture(autouse=True)
def no_wait_for_quiet(monkeypatch):
    monkeypatch.setattr(running, "QUIET_SECONDS", 0)


@tool("log__read", level=Level.ALLOW)
async def read_log(context):
    """Read the log."""
    return {"lines": ENGLISH * 12}


class Chat:
    def __init__(self, house, vendor):
        self.house, self.vendor, self.turns = house, vendor, 0

    async def idle(self):
        for agent in self.house.entry.runtime_data.shared.agents.values():
            await agent.compressor.idle()

    async def say(self, text=ENGLISH * 12, *, wait=True, user=None):
        self.turns += 1
        text = f"FACT{self.turns} {text}"
        answer = await self.house.act("ask", user, text=text, conversation_id="c")
        assert answer["status"] == "done", answer["speech"]
        if wait:
            await self.idle()

    async def until(self, condition, **more):
        while not condition():
            assert self.turns < 60
            await self.say(**more)

    async def until_summarised(self, **more):
        await self.until(self.vendor.kinds, **more)

    async def checkpoints(self):
        return (await self.house.act("list_checkpoints", conversation_id="c"))["checkpoints"]

    def sent(self):
        return text_of(self.vendor.chats()[-1])

    def assert_each_fact_sent_once(self):
        assert FACT.findall(self.sent()) == [f"FACT{n + 1}" for n in range(self.turns)]


@pytest.fixture
def begin(furnished):
    async_register_tool(furnished.hass, read_log)

    async def start(declared=WINDOW, counting=None, **agent):
        vendor = Counting(furnished.server, **{"window": declared} | (counting or {}))
        agent = {"reflexes": False, "memory": False, "llm_hass_api": []} | agent
        await furnished.start({"context_tokens": declared}, {"embedding": "off"}, **agent)
        return Chat(furnished, vendor)

    return start


async def test_fast_is_one_request_and_spares_the_latest_messages(begin):
    chat = await begin(summary_mode="fast")
    await chat.until_summarised()
    await chat.say()
    assert chat.vendor.kinds() == ["write"]
    chat.assert_each_fact_sent_once()
    messages = chat.vendor.chats()[-1]["messages"]
    assert [m["role"] for m in messages] == ["system", *["user", "assistant"] * 3, "user"]
    assert messages[0] == chat.vendor.chats()[0]["messages"][0]
    assert "Summary: FACT1 " in messages[1]["content"]
    (checkpoint,) = await chat.checkpoints()
    assert checkpoint["method"] == "fast"
    assert checkpoint["tokens_after"] < checkpoint["tokens_before"] / 2
    assert chat.house.sql("SELECT count(*) FROM messages") == [(chat.turns * 2,)]


@pytest.mark.parametrize(
    ("checks", "kinds", "method"),
    [
        ([], ["write", "check"], "iterative"),
        (["Not OK: the cat is missing.", "ok"], ["write", "check"] * 2, "iterative"),
        (["The cat is missing."] * 3, ["write", "check"] * 3 + ["write"], "fast"),
        ([HttpError(400)], ["write", "check", "write"], "fast"),
    ],
)
async def test_iterative_checks_its_draft_and_falls_back(begin, checks, kinds, method):
    chat = await begin()
    chat.vendor.checks = list(checks)
    await chat.until_summarised()
    assert chat.vendor.kinds() == kinds
    if len(checks) > 1:
        assert "cat is missing" in text_of(chat.house.server.requests[chat.turns + 2])
    assert [c["method"] for c in await chat.checkpoints()] == [method]


async def test_disabled_drops(begin):
    chat = await begin(summary_mode="disabled")
    for _ in range(20):
        await chat.say()
    assert not chat.vendor.kinds()
    assert not chat.vendor.refused
    assert "FACT1 " not in chat.sent()
    assert {(c["method"], c["summary"]) for c in await chat.checkpoints()} == {("drop", "")}


async def test_old_results_go_first_and_the_latest_three_stay(begin):
    chat = await begin()
    while not chat.house.sql("SELECT 1 FROM checkpoints"):
        chat.house.server.script = [[("log__read", {})], "Read."]
        await chat.say("Read the log")
    await chat.say("Thanks")
    assert not chat.vendor.kinds()
    whole = ["garden" in str(result) for result in chat.house.results()]
    assert whole == [False] * (chat.turns - 4) + [True] * 3
    chat.assert_each_fact_sent_once()


@pytest.mark.parametrize("failure", [HttpError(400), " "])
async def test_a_failed_summary_loses_nothing(begin, failure):
    chat = await begin(summary_mode="fast")
    chat.vendor.writes = [failure] * 99
    await chat.until(lambda: chat.turns and "FACT1 " not in chat.sent())
    assert not chat.vendor.refused
    chat.vendor.writes = []
    await chat.say()
    await chat.say()
    chat.assert_each_fact_sent_once()


async def test_a_checkpoint_survives_a_restart_and_keeps_the_prefix(begin):
    chat = await begin()
    await chat.until_summarised()
    await chat.say()
    await chat.house.restart()
    await chat.say()
    before, after = (body["messages"] for body in chat.vendor.chats()[-2:])
    assert after[: len(before)] == before
    assert "Summary:" in chat.sent()


async def test_reverting_brings_the_originals_back(begin):
    chat = await begin()
    await chat.until_summarised()
    (checkpoint,) = await chat.checkpoints()
    answer = await chat.house.act("revert_checkpoint", conversation_id="c")
    assert answer == {"reverted": [checkpoint["id"]]}
    await chat.say("Hello")
    assert "Summary:" not in chat.sent()
    chat.assert_each_fact_sent_once()


async def test_reverting_takes_the_later_checkpoints_too(begin):
    chat = await begin(summary_mode="fast")
    await chat.until(lambda: len(chat.vendor.kinds()) == 3)
    third, second, first = (c["id"] for c in await chat.checkpoints())
    answer = await chat.house.act("revert_checkpoint", conversation_id="c", checkpoint_id=second)
    assert answer == {"reverted": [second, third]}
    assert [c["id"] for c in await chat.checkpoints()] == [first]
    await chat.say()
    await chat.say()
    chat.assert_each_fact_sent_once()
    assert not chat.vendor.refused


async def test_checkpoints_are_their_callers_and_go_with_the_chat(begin, member):
    chat = await begin()
    await chat.until_summarised()
    (checkpoint,) = await chat.checkpoints()
    for action, more in (
        ("list_checkpoints", {}),
        ("revert_checkpoint", {}),
        ("revert_checkpoint", {"checkpoint_id": checkpoint["id"]}),
    ):
        with pytest.raises(ServiceValidationError):
            await chat.house.act(action, member, conversation_id="c", **more)
    await chat.house.act("clear_chat", respond=False, conversation_id="c")
    assert not chat.house.sql("SELECT * FROM checkpoints")


async def test_a_summary_gives_way_to_a_turn_which_is_neither_lost_nor_doubled(begin):
    chat = await begin(summary_mode="fast")
    await chat.until_summarised()
    chat.vendor.writes = [hang := Hang()]
    await until_hanging(chat, hang)
    await chat.say()
    await hang.left.wait()
    await chat.say()
    chat.assert_each_fact_sent_once()


async def until_hanging(chat, hang):
    started = asyncio.create_task(hang.started.wait())
    while not started.done():
        await chat.say(wait=False)
        idle = asyncio.create_task(chat.idle())
        await asyncio.wait([started, idle], return_when=asyncio.FIRST_COMPLETED)
        idle.cancel()


async def test_a_summary_built_on_a_deleted_one_is_not_stored(begin):
    chat = await begin(summary_mode="fast")
    await chat.until_summarised()
    chat.vendor.writes = [hang := Hang(then="The old secret.")]
    await until_hanging(chat, hang)
    chat.house.sql("DELETE FROM checkpoints")
    hang.release()
    await chat.idle()
    assert not await chat.checkpoints()


async def test_a_summary_of_words_erased_meanwhile_is_not_stored(begin):
    chat = await begin(summary_mode="fast")
    chat.vendor.writes = [hang := Hang(then="The old secret.")]
    await until_hanging(chat, hang)
    chat.house.sql("UPDATE messages SET text = 'Erased.' WHERE turn = 0")
    hang.release()
    await chat.idle()
    assert not await chat.checkpoints()


async def test_unloading_ends_a_summary_and_the_next_turn_takes_it_up(begin):
    chat = await begin(summary_mode="fast")
    chat.vendor.writes = [hang := Hang()]
    await until_hanging(chat, hang)
    await chat.house.restart()
    await hang.left.wait()
    await chat.say()
    await chat.say()
    assert "Summary:" in chat.sent()
    chat.assert_each_fact_sent_once()


async def test_an_overflow_compresses_and_retries_without_a_second_effect(begin):
    chat = await begin(32768, llm_hass_api="assist")
    for _ in range(10):
        await chat.say()
    chat.house.server.script = [
        [("intent__HassTurnOn", {"name": "Floor Lamp"})],
        HttpError(400, code="context_length_exceeded"),
        "On.",
    ]
    await chat.say("Lamp")
    assert [kind_of(body) for body in chat.house.server.requests[-3:]] == ["chat", "write", "chat"]
    chat.assert_each_fact_sent_once()
    assert chat.house.statuses() == ["succeeded"]
    assert [c["method"] for c in await chat.checkpoints()] == ["fast"]


async def test_a_window_smaller_than_declared_is_learnt(begin):
    chat = await begin(32768, {"window": 3000})
    for _ in range(40):
        await chat.say()
    assert [kind_of(body) for body in chat.vendor.refused].count("chat") == 1
    chat.assert_each_fact_sent_once()


async def test_summaries_keep_to_the_agents_own_window(begin):
    chat = await begin(32768, {"window": WINDOW}, context_tokens=WINDOW, summary_mode="fast")
    await chat.until(lambda: len(chat.vendor.kinds()) == 3)
    chat.house.sql("DELETE FROM checkpoints")
    await chat.say()
    await chat.say()
    assert not chat.vendor.refused
    chat.assert_each_fact_sent_once()


async def test_a_separate_model_with_a_small_window_summarises_in_parts(begin):
    chat = await begin(8192, summary_model="small")
    async with VendorServer() as server:
        small = Counting(server, 2048)
        data = {"provider": "openai_compatible", "base_url": server.url, "model": "s"}
        subentry = ConfigSubentry(
            data=data | {"context_tokens": 2048},
            subentry_id="small",
            subentry_type="model",
            title="Small",
            unique_id=None,
        )
        chat.house.hass.config_entries.async_add_subentry(chat.house.entry, subentry)
        await chat.house.hass.async_block_till_done()
        await chat.say(ENGLISH * 150)
        await chat.until(small.kinds)
        await chat.say()
    assert small.kinds().count("write") > 3
    assert not small.refused
    assert not chat.vendor.kinds()
    chat.assert_each_fact_sent_once()


async def test_reflexes_alone_cost_no_model_work(begin):
    chat = await begin(reflexes=True, llm_hass_api="assist")
    for _ in range(105):
        await chat.house.act("ask", text="is the kitchen window open", conversation_id="c")
    await chat.idle()
    assert not chat.house.server.requests
    await chat.say("Tell me a joke")
    assert not chat.vendor.refused
    assert not chat.vendor.kinds()


@pytest.mark.parametrize(("per_character", "usage"), [(0.6, True), (2.5, True), (1.0, False)])
async def test_chinese_fills_the_window_as_the_server_counts_it(begin, per_character, usage):
    chat = await begin(counting={"per_character": per_character, "usage": usage})
    for _ in range(25):
        await chat.say(CHINESE * 8)
    assert not chat.vendor.refused
    assert max(chat.vendor.sizes) > WINDOW * 0.45
    chat.assert_each_fact_sent_once()


async def test_a_long_chat_never_exceeds_its_window(begin):
    """Set ACHAI_LONG_CHAT to 1000 for the full length."""
    turns = int(os.environ.get("ACHAI_LONG_CHAT", "100"))
    chat = await begin(8192, {"per_character": 1.6}, llm_hass_api="assist")
    house, chance = chat.house, random.Random(5)
    for number in range(turns):
        calls = [("log__read", {})] * chance.choice([0, 0, 0, 1, 2])
        house.server.script = [calls, "Read."] if calls else ["Noted."]
        text = chance.choice([ENGLISH, CHINESE, '{"id":[17,4.5]}']) * chance.randint(1, 20)
        text += f" FACT{number}" * (number % 25 == 0)
        assert (await house.act("ask", text=text, conversation_id="c"))["status"] == "done"
        if number % 200 < 150:  # At other times, the turns leave no pause for a summary.
            await chat.idle()
        if number == turns // 2:
            await house.restart()
    await chat.idle()
    await house.act("ask", text="And so?", conversation_id="c")
    assert not chat.vendor.refused
    assert set(FACT.findall(chat.sent())) == {f"FACT{n}" for n in range(0, turns, 25)}
    requests = [body["messages"] for body in chat.vendor.chats()]
    breaks = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(requests))
    assert breaks <= house.sql("SELECT count(*) FROM checkpoints")[0][0] < turns / 3
    assert len({messages[0]["content"] for messages in requests}) == 1


@pytest.mark.parametrize("item", [CHINESE, {"id": "a.b", "at": [1.5, "x"]}], ids=["zh", "json"])
async def test_a_result_larger_than_the_window_is_cut_to_fit(begin, item):
    @tool("log__dump", level=Level.ALLOW)
    async def dump(context):
        """Dump the log."""
        return {"lines": [item] * 400}

    chat = await begin(2048)
    async_register_tool(chat.house.hass, dump)
    await chat.say()
    chat.house.server.script = [[("log__dump", {})], "Long."]
    await chat.say("Dump it")
    assert chat.vendor.chats()[-1]["messages"][-1]["content"].endswith('"Cut."}')
    await chat.say()
    await chat.say()
    assert not chat.vendor.refused
    chat.assert_each_fact_sent_once()
