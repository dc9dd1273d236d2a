"""What is particular to WeCom. The suite for all platforms covers the rest."""

import asyncio
import copy
import json
import random
import sys
from pathlib import Path

import aiohttp
import pytest

from custom_components.achai.channels.bots.platforms import wecom
from custom_components.achai.channels.bots.platforms.base import ChatAddress, PlatformError
from custom_components.achai.channels.bots.platforms.wecom import CallbackReader

from .server import until
from .wecom_server import WecomServer

ANN = ChatAddress("private", "ann")


class Rig:
    def __init__(self, server, session):
        self.server, self.session = server, session
        self.bot, self.heard, self.task = self.client(), asyncio.Queue(), None

    def client(self, **changes):
        return wecom.Wecom(self.session, self.server.data | changes)

    async def listen(self):
        ready = asyncio.Event()
        self.task = asyncio.create_task(self.bot.listen(ready.set, self.heard.put_nowait))
        await until(ready.is_set)

    async def next(self):
        return await asyncio.wait_for(self.heard.get(), 10)

    async def reply(self):
        await self.server.say("ann", "hello")
        return self.bot.reply(await self.next())


async def failure(work):
    with pytest.raises(PlatformError) as caught:
        await asyncio.wait_for(work, 10)
    return caught.value


def text(content):
    return {"msgtype": "text", "text": {"content": content}}


@pytest.fixture
async def server(socket_enabled):
    async with WecomServer() as server:
        yield server
        assert not server.rejections


@pytest.fixture
async def rig(server):
    async with aiohttp.ClientSession() as session:
        await (rig := Rig(server, session)).listen()
        yield rig
        rig.task.cancel()
        await asyncio.gather(rig.task, return_exceptions=True)


async def test_the_official_sdk_talks_to_the_server(server):
    program = Path(__file__).with_name("wecom_sdk.py")
    arguments = server.url.replace("http", "ws"), server.bot_id, server.secret
    # With no environment, it knows no proxy.
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-I", program, *arguments, env={}, stdout=asyncio.subprocess.PIPE
    )
    try:
        await until(lambda: server.heartbeats, 30)
        await server.say("ann", "你好", picture=b"pixels")
        # Closing any sooner could lose the last acknowledgement, which the SDK waits for.
        assert await process.stdout.readline() == b"acknowledged\n"
        await server.replace()
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    seen = {"picture": "pixels", "complaints": [], "event": "disconnected_event"}
    assert json.loads(output) == seen
    assert server.texts("ann") == ["你好", "unasked"]
    assert server.shown[0].drafts == ["draft"]


async def test_a_check_leaves_the_running_bot_connected(rig):
    await rig.client().check()
    error = await failure(rig.client(secret="wrong").check())
    assert (error.key, error.permanent) == ("bad_credentials", True)
    assert str(error).endswith("invalid bot_id or secret (853000)")
    assert rig.server.logins == 1
    assert not rig.task.done()
    await rig.server.drop()
    await failure(rig.task)
    await rig.client().check()
    assert rig.server.logins == 2


@pytest.mark.parametrize(("code", "wait"), [(45009, 60), (-1, 0)])
async def test_other_refusals_of_a_login_pass_and_hold_no_secret(rig, code, wait):
    rig.server.login_error = code, "no room for s3cret"
    error = await failure(rig.client(secret="s3cret").check())
    assert (error.permanent, error.wait) == (False, wait)
    assert "s3cret" not in str(error)


async def test_silence_ends_the_connection(rig, monkeypatch):
    await rig.server.drop()
    assert (await failure(rig.task)).key == "dropped"
    monkeypatch.setattr(wecom, "PING_SECONDS", 0.05)
    await rig.listen()
    await until(lambda: rig.server.heartbeats > 3)
    rig.server.deaf = True
    assert (await failure(rig.task)).key == "silent"


async def test_it_stops_fighting_for_the_connection(rig):
    for _ in range(2):
        await rig.server.replace()
        error = await failure(rig.task)
        assert (error.key, error.permanent, error.wait) == ("wecom_replaced", False, 30)
        await rig.listen()
    await rig.server.replace()
    error = await failure(rig.task)
    assert (error.key, error.permanent) == ("wecom_contested", True)


async def test_rare_replacements_are_forgiven(rig, monkeypatch):
    monkeypatch.setattr(wecom, "CONTEST_SECONDS", 0)
    for _ in range(4):
        await rig.server.replace()
        assert not (await failure(rig.task)).permanent
        await rig.listen()


async def test_the_bots_own_mention_is_taken_out(rig):
    for said, meant in [
        ("@小柴 开灯", "开灯"),
        ("开灯@小柴", "开灯"),
        ("@Bob @小柴 hello", "@Bob hello"),
        ("@小柴 write to ann@example.com", "write to ann@example.com"),
        ("@My Home\u2005lights on", "lights on"),
        ("@小柴", ""),
    ]:
        await rig.server.deliver("ann", text(said), group="g")
        message = await rig.next()
        assert (message.text, message.chat, message.mentioned) == (meant, ("group", "g"), True)
    await rig.server.say("ann", "@Bob is here")
    assert (await rig.next()).text == "@Bob is here"


async def test_each_kind_of_message_is_read(rig):
    server = rig.server
    for content, words, files in [
        ({"msgtype": "voice", "voice": {"content": "关灯"}}, "关灯", []),
        ({"msgtype": "image", "image": server.sealed(b"x" * 32)}, "", [b"x" * 32]),
        ({"msgtype": "video", "video": server.sealed(b"film")}, "", []),
        (text("yes") | {"quote": text("Unlock it?")}, "yes", [b"Unlock it?"]),
        (text("?") | {"quote": {"msgtype": "image", "image": server.sealed(b"p")}}, "?", [b"p"]),
    ]:
        await server.deliver("ann", content)
        message = await rig.next()
        assert (message.text, [await e.fetch() for e in message.files]) == (words, files)
    await server.deliver("ann", {"msgtype": "file", "file": server.sealed(b"doc", "说明.docx")})
    data = await (await rig.next()).files[0].fetch()
    assert (data, data.name) == (b"doc", "说明.docx")


async def test_a_file_that_cannot_be_had_says_why(rig):
    good = rig.server.sealed(b"pixels")
    rig.server.files["cut"] = b"not a whole block", ""
    for change, key in [
        ({"aeskey": "short"}, "wecom_undecryptable"),
        ({"aeskey": "钥匙"}, "wecom_undecryptable"),
        ({"url": f"{rig.server.url}/files/cut"}, "wecom_undecryptable"),
        ({"url": f"{rig.server.url}/files/expired"}, "download_failed"),
    ]:
        await rig.server.deliver("ann", {"msgtype": "image", "image": good | change})
        assert (await failure((await rig.next()).files[0].fetch())).key == key


async def test_a_long_answer_streams_and_comes_in_parts(rig):
    reply = await rig.reply()
    await reply.show("字" * 8000)
    await reply.finish("字" * 8000)
    assert len(rig.server.shown[0].drafts) == 1
    assert len(rig.server.shown) == 2
    assert "".join(rig.server.texts("ann")) == "字" * 8000


@pytest.mark.parametrize("known", [True, False])
async def test_an_answer_outlasts_the_streams_window(rig, monkeypatch, known):
    rig.server.stream_seconds = 0
    if known:
        monkeypatch.setattr(wecom, "STREAM_SECONDS", 0)
    reply = await rig.reply()
    await reply.show("Wait")
    await reply.finish("Done")
    assert rig.server.texts("ann") == ["Done"]
    assert rig.server.commands.count("aibot_respond_msg") == (1 if known else 2)


@pytest.mark.parametrize("forgotten", [True, False])
async def test_an_answer_waits_for_the_connection_to_return(rig, forgotten):
    reply = await rig.reply()
    await rig.server.drop()
    await failure(rig.task)
    if forgotten:
        rig.server.callbacks.clear()
    await reply.show("Wait")
    finishing = asyncio.create_task(reply.finish("Done"))
    await rig.listen()
    await finishing
    assert rig.server.texts("ann") == ["Done"]


async def test_a_lost_subscription_ends_the_connection_and_the_answer_follows(rig):
    reply = await rig.reply()
    rig.server.sockets.clear()
    finishing = asyncio.create_task(reply.finish("Done"))
    error = await failure(rig.task)
    assert (error.key, error.permanent) == ("dropped", False)
    await rig.listen()
    await finishing
    assert rig.server.texts("ann") == ["Done"]


async def test_a_reply_waits_for_the_acknowledgement_of_a_cancelled_draft(rig):
    reply = await rig.reply()
    rig.server.acking.clear()
    showing = asyncio.create_task(reply.show("Wait"))
    await until(lambda: rig.server.shown)
    showing.cancel()
    finishing = asyncio.create_task(reply.finish("Done"))
    await asyncio.sleep(0.05)
    assert not rig.server.texts("ann")
    rig.server.acking.set()
    await finishing
    assert [shown.text for shown in rig.server.shown] == ["Done"]


async def test_drafts_leave_room_for_answers(rig, monkeypatch):
    monkeypatch.setattr(wecom, "DRAFT_STEP", 0)
    reply = await rig.reply()
    for count in range(100):
        await reply.show(f"Draft {count}")
    await reply.finish("Done")
    await rig.bot.send(ANN, "Reminder")
    assert len(rig.server.shown[0].drafts) == 20
    assert rig.server.texts("ann") == ["Done", "Reminder"]


async def test_a_send_over_the_rate_waits(rig):
    await rig.reply()
    for _ in range(30):
        await rig.bot.send(ANN, "Ring")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(rig.bot.send(ANN, "Ring"), 0.05)
    assert len(rig.server.shown) == 30


async def test_a_send_that_fails_says_why(rig, monkeypatch):
    assert (await failure(rig.bot.send(ANN, "Ring"))).key == "wecom_limited"
    await rig.reply()
    rig.server.acking.clear()
    monkeypatch.setattr(wecom, "SEND_WAIT", 0)
    with monkeypatch.context() as patch:
        patch.setattr(wecom, "ACK_SECONDS", 0.02)
        assert (await failure(rig.bot.send(ANN, "Ring"))).key == "wecom_unconfirmed"
    sending = asyncio.create_task(rig.bot.send(ANN, "Cut off"))
    await until(lambda: "Cut off" in rig.server.texts("ann"))
    await rig.server.drop()
    assert (await failure(sending)).key == "wecom_unconfirmed"
    assert (await failure(rig.bot.send(ANN, "Ring"))).key == "wecom_offline"


async def test_text_is_not_taken_for_markup(rig):
    said = "<@all> @所有人 <font color=red>x</font> <think> ![](http://127.0.0.1/) 1 < 2"
    await (await rig.reply()).finish(said)
    await rig.bot.send(ANN, said)
    for shown in rig.server.texts("ann"):
        assert shown.replace("\u200b", "") == said
        assert not any(mark in shown for mark in ("<@", "@all", "@所", "<f", "</", "<t", "!["))


async def test_damaged_frames_do_no_harm(rig):
    image = {"msgtype": "image", "image": rig.server.sealed(b"pixels")}
    body = {
        "msgid": "m",
        "chattype": "group",
        "chatid": "g",
        "from": {"userid": "ann"},
        "msgtype": "mixed",
        "mixed": {"msg_item": [text("@Achai hi"), image]},
        "quote": text("so"),
        "create_time": 1_700_000_000,
        "event": {"eventtype": "enter_chat"},
    }
    whole = {"cmd": "aibot_msg_callback", "headers": {"req_id": "r"}, "body": body}
    junk = [None, True, -1, 10**400, 1.5, "", "\ud800", "@" * 99, [], [[]], {}, {"content": 1}]
    chance, socket = random.Random(9), rig.server.sockets[0]
    for _ in range(500):
        node = frame = copy.deepcopy(whole)
        while True:
            key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not isinstance(node[key], dict | list) or chance.random() < 0.2:
                break
            node = node[key]
        node[key] = chance.choice(junk)
        if message := CallbackReader(rig.session).read(frame):
            assert f"{message.id}{message.sender}{message.chat.id}{message.text}".encode()
        await socket.send_json(frame)
        await socket.send_str(json.dumps(frame)[: chance.randrange(200)])
        await socket.send_bytes(chance.randbytes(20))
    await rig.server.say("ann", "still here")
    while (await rig.next()).text != "still here":
        pass


async def test_no_draft_is_sent_twice_or_after_a_refusal_and_no_empty_answer(rig):
    await (await rig.reply()).finish("")
    reply = await rig.reply()
    for _ in range(2):
        await reply.show("Wait")
    assert [shown.drafts for shown in rig.server.shown] == [["Wait"]]
    reply = await rig.reply()
    rig.server.callbacks.clear()
    for draft in ("One", "One, two"):
        await reply.show(draft)
    assert rig.server.commands.count("aibot_respond_msg") == 2
    await reply.finish("Done")
    assert rig.server.texts("ann") == ["Done"]
