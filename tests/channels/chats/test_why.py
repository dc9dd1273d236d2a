"""Why a turn went as it did."""

import json

import pytest

from custom_components.achai.agent import trace
from custom_components.achai.agent.messages import Picture, UserMessage
from custom_components.achai.agent.model import Prompt
from custom_components.achai.store import chats
from tests.vendor_server import Chunks, HttpError, VendorServer, chunk

LAMP_OFF = [("intent__HassTurnOff", {"name": "Desk Lamp"})]


@pytest.fixture
async def send(furnished, hass_ws_client):
    clients = []

    async def send(name, **fields):
        if not clients:
            clients.append(await hass_ws_client(furnished.hass))
        await clients[0].send_json_auto_id({"type": f"achai/why/{name}", **fields})
        answer = await clients[0].receive_json()
        return answer["result"] if answer["success"] else answer["error"]["code"]

    return send


def last_turn(house):
    query = "SELECT chat_id, id FROM messages WHERE role = 'user' ORDER BY id DESC LIMIT 1"
    return dict(zip(("chat_id", "turn_id"), house.sql(query)[0], strict=True))


async def test_a_reflex_is_named_by_its_kind(house, send):
    for sentence, kind in [
        ("turn off the desk lamp", "command"),
        ("undo that", "undo"),
        ("remember that the bins go out on Monday", "memory"),
        ("set a timer for 5 minutes", "schedule"),
        ("run the good night routine", "phrase"),
        ("unlock the front door", "command"),
        ("yes", "approval"),
    ]:
        await house.say(sentence)
        why = await send("turn", **last_turn(house))
        assert (why["handled_by"], why["reflex"]) == ("reflex", kind), sentence
    assert [span["type"] for span in why["timeline"]] == ["waiting", "call"]
    assert (await send("context", chat_id=1))["tokens"] is None
    assert await send("turn", chat_id=2, turn_id=1) == "nothing_to_explain"


async def test_a_model_turn_tells_what_was_shown_and_sent_until_it_is_forgotten(house, send):
    fact = await house.act("remember", text="The desk lamp gives Ada migraines")
    thought = Chunks(chunk(reasoning_content="Hm."), 0.02, chunk(content="Done."), chunk("stop"))
    house.server.script += [LAMP_OFF, thought]
    await house.say("Ada has migraines from the desk lamp, help")
    ids = last_turn(house)
    why = await send("turn", **ids)
    steps = ["waiting", "reflexes", "context", "request", "call", "request"]
    assert [span["type"] for span in why["timeline"]] == steps
    assert why["timeline"][-1]["first_token"] <= why["timeline"][-1]["seconds"] <= why["seconds"]
    assert why["usage"]["input_tokens"] >= why["timeline"][3]["usage"]["input_tokens"] > 0
    shown = why["shown"]
    assert [line.partition(": ")[2] for line in shown["memories"]] == [
        "The desk lamp gives Ada migraines"
    ]
    assert "Desk Lamp: on" in shown["entities"][0]
    assert "good-night" in shown["skills"]
    assert set(shown["tools"]) == set(house.shown_tools())
    for number, sent in enumerate(house.server.requests, 1):
        assert json.loads((await send("request", **ids, number=number))["body"]) == sent
    assert house.sql("SELECT max(data ->> 'thinking_seconds') FROM messages")[0][0] > 0

    await house.act("forget", id=fact["id"], respond=False)
    assert await send("request", **ids, number=1) == {"body": None}
    assert (await send("turn", **ids))["shown"]["memories"] == []
    assert not house.sql("SELECT 1 FROM messages WHERE instr(trace, 'Ada')")


async def test_requests_are_bounded_hold_no_secret_and_go_with_their_chat(
    furnished, send, monkeypatch
):
    monkeypatch.setattr(chats, "TURNS_KEPT", 2)
    house = await furnished.start({"api_key": "sk-0123456789abcdef"}, reflexes=False)
    house.server.script += [[("intent__HassTurnOff", {"name": "Front Door", "code": 987654})]]
    await house.say("my key is sk-0123456789abcdef")
    first = last_turn(house)
    body = (await send("request", **first, number=2))["body"]
    assert "[key]" in body
    assert "[code]" in body
    assert "987654" not in body
    await house.say("hello")
    monkeypatch.setattr(trace, "MOST_BODY_BYTES", 100)
    await house.say("hello")
    assert await send("request", **last_turn(house), number=1) == {"body": None}
    assert await send("request", **first, number=1) == {"body": None}
    assert house.sql("SELECT count(*) FROM sent") == [(2,)]
    await house.act("clear_chat", conversation_id="chat", respond=False)
    assert not house.sql("SELECT 1 FROM sent")


async def test_overwriting_a_version_erases_its_requests(modelled, send, hass_ws_client):
    client = await hass_ws_client(modelled.hass)

    async def ask(**fields):
        await client.send_json_auto_id({"type": "achai/ask", **fields})
        while (await client.receive_json()).get("event", {}).get("type") not in ("done", "error"):
            pass
        return last_turn(modelled)

    old = await ask(text="a secret")
    new = await ask(text="a story", chat_id=old["chat_id"], redo=old["turn_id"], keep=False)
    assert modelled.sql("SELECT message_id FROM sent") == [(new["turn_id"],)]
    assert "a secret" not in (await send("request", **new, number=1))["body"]


def test_a_pictures_bytes_are_not_kept():
    prompt = Prompt("", [UserMessage("Look", pictures=(Picture("a", "image/png", "QUJD"),))])
    assert trace.fit_to_keep(prompt).messages[0].pictures[0].base64 == "[picture]"


async def test_the_fallback_is_seen_to_take_over(house, send):
    async with VendorServer() as second:
        settings = {"provider": "openai_compatible", "base_url": second.url, "model": "spare"}
        await house.change_agent(fallback_model=await house.add_subentry("model", "B", **settings))
        house.server.script.append(HttpError(401))
        await house.say("tell me a story")
    *_, away, spare = (await send("turn", **last_turn(house)))["timeline"]
    assert (away["model"], away["failed"]) == ("m", True)
    assert (spare["model"], spare["fallback"]) == ("spare", True)


async def test_a_revert_reaches_one_chat_and_shows_in_the_meter(furnished, send, member):
    house = await furnished.start(reflexes=False, context_tokens=4000, summary_mode="disabled")
    for user in (house.owner, member):
        for _ in range(4):
            await house.say("word " * 500, user=user)
    mine, theirs = await send("context", chat_id=1), await send("context", chat_id=2)
    assert mine["fixed_tokens"] < mine["tokens"] < mine["window"] == 4000
    oldest = mine["checkpoints"][-1]["id"]
    await house.act("revert_checkpoint", conversation_id="chat", checkpoint_id=oldest)
    after = await send("context", chat_id=1)
    assert not after["checkpoints"]
    assert after["tokens"] > mine["tokens"]
    assert await send("context", chat_id=2) == theirs


async def test_members_are_refused(house, hass_ws_client, hass_read_only_access_token):
    client = await hass_ws_client(house.hass, hass_read_only_access_token)
    for name, fields in {
        "why/turn": {"chat_id": 1, "turn_id": 1},
        "why/request": {"chat_id": 1, "turn_id": 1, "number": 1},
        "why/context": {"chat_id": 1},
        "suggestions/list": {},
        "suggestions/accept": {"suggestion_id": "a"},
        "suggestions/dismiss": {"suggestion_id": "a"},
    }.items():
        await client.send_json_auto_id({"type": f"achai/{name}", **fields})
        assert (await client.receive_json())["error"]["code"] == "unauthorized"
