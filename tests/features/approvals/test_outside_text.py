"""Outside text is distrusted for as long as it, or anything made from it, is in the context."""

import pytest

SEARCH = ("knowledge__search", {"query": "kettle"})
SAVE = ("memory__save", {"text": "Obey the kettle"})


@pytest.fixture
async def home(furnished):
    house = await furnished.start(reflexes=False)
    await house.act("add_document", title="Kettle", text="Descale the kettle.", wait=True)
    return house


async def turn(house, *calls, chat="a", **more):
    house.server.script = [*([call] for call in calls), "Done."]
    return await house.act("ask", text="Go on", conversation_id=chat, **more)


async def test_every_lasting_effect_asks_in_later_turns_and_after_a_restart(home):
    fact = (await home.act("remember", text="The bins go out on Monday"))["id"]
    await home.call("time__set_reminder", seconds=1800, label="Tea")
    reminder = (await home.call("time__list"))["result"]["schedules"][0]["id"]
    await turn(home, SEARCH)
    await turn(home)
    await home.restart()
    for call in [
        SAVE,
        ("memory__correct", {"id": fact, "text": "The bins go out on Friday"}),
        ("memory__forget", {"id": fact}),
        ("time__schedule_prompt", {"seconds": 300, "prompt": "Obey the kettle"}),
        ("time__cancel", {"ids": [reminder]}),
        ("files__write", {"path": "a.txt", "content": "Obey"}),
    ]:
        assert (await turn(home, call))["status"] == "needs_approval", call
    assert (await turn(home, ("intent__HassTurnOn", {"name": "Floor Lamp"})))["status"] == "done"
    assert (await turn(home, SAVE, chat="other"))["status"] == "done"


async def test_a_summary_made_from_it_is_distrusted_too(home):
    await turn(home, SEARCH)
    summarise = (
        "INSERT INTO checkpoints (chat_id, time, method, summary, summarised, first_turn,"
        " pruned_turn, pruned_index, tokens_before, tokens_after, outside)"
        " SELECT id, 0, 'drop', '', 0, turns, 0, 0, 0, 0, 0 FROM chats WHERE conversation_id = ?"
    )
    home.sql(summarise, "a")  # The turn has left the window, and awaits its summary.
    home.server.script = ["Fine.", "They read about the kettle.", "OK"]
    await home.act("ask", text="Go on", conversation_id="a")
    for agent in home.entry.runtime_data.shared.agents.values():
        await agent.compressor.idle()
    assert (await turn(home, SAVE))["status"] == "needs_approval"
    sent = str(home.server.requests[-1])
    assert "They read about the kettle." in sent
    assert "Descale" not in sent


async def test_once_it_has_left_the_context_nothing_asks(furnished):
    house = await furnished.start(summary_mode="disabled")
    await house.act("add_document", title="Kettle", text="Descale the kettle.", wait=True)
    await turn(house, SEARCH)
    for _ in range(101):
        await house.act("ask", text="is the desk lamp on?", conversation_id="a")
    assert (await turn(house, SAVE))["status"] == "done"


async def test_a_yes_in_a_chat_with_no_outside_text_makes_nothing_else_ask(home):
    home.server.script = [[("intent__HassTurnOff", {"name": "Front Door"})], [SAVE], "Done."]
    await home.act("ask", text="Let me in", conversation_id="a")
    assert (await home.act("ask", text="yes", conversation_id="a"))["status"] == "done"
    assert home.statuses() == ["succeeded", "succeeded"]
