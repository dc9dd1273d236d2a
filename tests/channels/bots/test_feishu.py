"""What is particular to Feishu. The suite for all platforms covers the rest."""

import asyncio
import copy
import json
import random
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest

from custom_components.achai.channels.bots.platforms import feishu
from custom_components.achai.channels.bots.platforms.base import ChatAddress, PlatformError
from custom_components.achai.channels.bots.platforms.feishu_frames import (
    Frame,
    Reassembler,
    decode,
    encode,
)
from custom_components.achai.channels.bots.platforms.web import RateLimiter

from .feishu_server import APP_ID, APP_SECRET, BOT, CARDS, READ, SEND, FeishuServer, error
from .server import until

ANN, FAMILY = ChatAddress("private", "ann"), ChatAddress("group", "family")
SDK = (sys.executable, Path(__file__).with_name("feishu_sdk.py"))


class Rig:
    def __init__(self, server, session):
        self.server, self.session = server, session
        self.bot = feishu.Feishu(session, server.data)
        self.heard, self.task = [], None

    async def connect(self):
        ready = asyncio.Event()
        self.task = asyncio.create_task(self.bot.listen(ready.set, self.heard.append))
        await until(lambda: ready.is_set() or self.task.done())

    async def stop(self):
        self.task.cancel()
        await asyncio.gather(self.task, return_exceptions=True)
        await until(lambda: not self.server.sockets)

    async def hear(self, text="hello", **options):
        return await self._next(self.server.say("ann", text, **options))

    async def hear_kind(self, kind, content, **more):
        return await self._next(
            self.server.push(self.server.event("om", "ann", kind, content, **more))
        )

    async def _next(self, delivery):
        before = len(self.heard)
        await delivery
        return (await until(lambda: self.heard[before:]))[0]


async def failure(awaitable):
    with pytest.raises(PlatformError) as caught:
        await asyncio.wait_for(awaitable, 10)
    assert APP_SECRET not in str(caught.value)
    assert "ticket" not in str(caught.value)
    assert caught.value.text("zh")
    return caught.value


@pytest.fixture
async def rig(socket_enabled, monkeypatch):
    monkeypatch.setattr(feishu, "RETRY_SECONDS", (0, 0))
    monkeypatch.setattr(feishu, "DRAFT_SECONDS", 0)
    async with FeishuServer() as server, aiohttp.ClientSession() as session:
        rig = Rig(server, session)
        await rig.connect()
        yield rig
        await rig.stop()
        assert server.rejections == []


async def test_feishus_own_sdk_talks_to_the_server(socket_enabled):
    async with FeishuServer() as server:
        server.piece_bytes = 200
        process = await asyncio.create_subprocess_exec(
            *SDK, "echo", server.url, APP_ID, APP_SECRET, env={"PYTHONDONTWRITEBYTECODE": "1"}
        )
        try:
            await until(lambda: server.heartbeats or process.returncode, 60)
            id_ = await server.say("ann", "你好")
            await server.say("ann", "你好", id_=id_)
            await server.say("ann", "", picture=b"png")
            await until(lambda: len(server.acknowledged) == 3)
            await server.drop()
            await until(lambda: server.logins == 2)
            await server.say("bob", "hello", group="family")
            await until(lambda: len(server.acknowledged) == 4)
        finally:
            process.kill()
            await process.wait()
        assert server.texts("ann") == ["ann said 你好", "ann said png"]
        assert server.texts("family") == ["bob said Achai hello"]
        assert server.shown[-1].drafts == ["…", "bob"]
        assert server.rejections == []


def test_frames_are_written_and_read_as_the_sdk_does():
    chance, frames, described = random.Random(9), [], []

    def text():
        return "".join(chance.choices("a_\0é灯😀", k=chance.choice((0, 1, 5, 130))))

    for _ in range(200):
        sequence, log = (chance.getrandbits(chance.choice((0, 7, 8, 63, 64))) for _ in "12")
        service, method = chance.getrandbits(31), chance.randrange(2)
        headers = {text(): text() for _ in range(chance.randrange(5))}
        payload = chance.randbytes(chance.choice((0, 1, 127, 128, 17_000)))
        names = {6: "payload_encoding", 7: "payload_type", 9: "LogIDNew"}
        texts = {number: text() for number in names if chance.random() < 0.5}
        others = {number: value.encode() for number, value in texts.items()}
        frames.append(Frame(method, service, headers, payload, sequence, log, others))
        fields = {"SeqID": sequence, "LogID": log, "service": service, "method": method}
        fields["headers"] = [{"key": key, "value": value} for key, value in headers.items()]
        described.append(fields | {"payload": payload.hex()} | {names[n]: texts[n] for n in texts})
    asked = json.dumps([*zip(described, (encode(frame).hex() for frame in frames), strict=True)])
    done = subprocess.run(
        [*SDK, "frames"], input=asked.encode(), stdout=subprocess.PIPE, check=True
    )
    written, read = json.loads(done.stdout)
    assert read == described
    assert [decode(bytes.fromhex(data)) for data in written] == frames


def test_a_damaged_frame_is_refused_or_can_be_acknowledged():
    chance, refused = random.Random(9), 0
    whole = encode(Frame(1, 7, {"type": "event", "sum": "2", "seq": "1"}, b"{}", 300, 2**63))
    for _ in range(3000):
        data, at = bytearray(whole), chance.randrange(len(whole))
        data[at : at + chance.choice((0, 1, 3, 99))] = chance.randbytes(chance.randrange(4))
        try:
            frame = decode(bytes(data))
            Reassembler().join(frame)
        except ValueError:
            refused += 1
        else:
            assert decode(encode(frame)) == frame
    assert 0 < refused < 3000


def piece(event, count, index, payload=b"x"):
    return Frame(1, 7, {"message_id": event, "sum": str(count), "seq": str(index)}, payload)


def test_pieces_join_in_any_order():
    chance = random.Random(9)
    for _ in range(50):
        events = {
            name: [chance.randbytes(3) for _ in range(chance.randint(1, 9))] for name in "abc"
        }
        frames = [piece(n, len(e), i, part) for n, e in events.items() for i, part in enumerate(e)]
        chance.shuffle(frames)
        joined = filter(None, map(Reassembler().join, frames))
        assert sorted(joined) == sorted(map(b"".join, events.values()))


def test_waiting_pieces_are_bounded():
    pieces = Reassembler()
    for frame in (piece("a", 2, 2), piece("a", 10**9, 0), piece("a", 2, 0, bytes(2_000_001))):
        with pytest.raises(ValueError, match=r"no place|too large"):
            pieces.join(frame)
    for number in range(9):
        pieces.join(piece(str(number), 2, 0))
    assert pieces.join(piece("8", 2, 1)) == b"xx"
    assert pieces.join(piece("0", 2, 1)) is None


async def test_a_check_opens_no_connection_and_names_what_is_wrong(rig):
    async def cause(**changes):
        found = await failure(feishu.Feishu(rig.session, rig.server.data | changes).check())
        return found.key, found.permanent

    await feishu.Feishu(rig.session, rig.server.data).check()
    assert rig.server.logins == 1
    assert await cause(app_secret="wrong") == ("bad_credentials", True)
    rig.server.has_bot = False
    assert await cause() == ("feishu_no_bot", False)
    rig.server.allow_listed = False
    assert await cause() == ("feishu_allow_list", False)
    rig.server.down = True
    assert await cause() == ("unreachable", False)


@pytest.mark.parametrize(
    ("region", "host"), [("feishu", "open.feishu.cn"), ("lark", "open.larksuite.com")]
)
async def test_the_region_chooses_the_host(monkeypatch, region, host):
    asked = set()

    async def request(_session, _method, url, **_options):
        asked.add(url.split("/")[2])
        body = {"code": 0, "tenant_access_token": "t", "expire": 7200, "bot": {"open_id": BOT}}
        return feishu.HttpResponse(
            200, body | {"data": {"URL": "ws://127.0.0.1/?service_id=1"}}, {}
        )

    monkeypatch.setattr(feishu, "request", request)
    bot = feishu.Feishu(None, {"app_id": APP_ID, "app_secret": APP_SECRET, "region": region})
    assert "no TLS" in str(await failure(bot.listen(None, None)))
    assert asked == {host}


async def test_a_refused_handshake_is_explained(rig):
    rig.server.most_connections = 1
    found = await failure(rig.bot.listen(None, None))
    assert (found.key, found.permanent, found.wait) == ("feishu_connections", False, 120)
    rig.server.most_connections, rig.server.forbidden = 50, True
    found = await failure(rig.bot.listen(None, None))
    assert (found.key, found.permanent) == ("refused", True)


async def test_pings_follow_the_servers_pace_and_notice_silence(rig, monkeypatch):
    await rig.stop()
    rig.server.hasten(monkeypatch)
    await rig.connect()
    await until(lambda: rig.server.heartbeats >= 3)
    rig.server.deaf = True
    assert (await failure(rig.task)).key == "silent"


async def test_a_split_event_that_was_missed_comes_again_and_is_acknowledged(rig):
    await rig.server.drop()
    assert (await failure(rig.task)).key == "dropped"
    rig.server.piece_bytes, rig.server.ack_seconds = 50, 0.1
    rig.server.redelivery_seconds = (0,) * 100
    id_ = await rig.server.say("ann", "打开客厅的灯" * 20)
    await rig.connect()
    await until(lambda: rig.server.acknowledged)
    assert {(said.id, said.chat, said.text) for said in rig.heard} == {
        (id_, ANN, "打开客厅的灯" * 20)
    }


async def test_other_events_and_other_bots_are_acknowledged_and_ignored(rig):
    read, robot = (rig.server.event("om", "ann", "text", {"text": "hi"}) for _ in "12")
    read["header"]["event_type"] = "im.message.message_read_v1"
    robot["event"]["sender"]["sender_type"] = "bot"
    await rig.server.push(read)
    await rig.server.push(robot)
    await until(lambda: len(rig.server.acknowledged) == 2)
    assert rig.heard == []


async def test_only_a_mention_of_this_bot_counts(rig):
    said = await rig.hear("开灯", group="family")
    assert (said.chat, said.sender, said.text, said.mentioned) == (FAMILY, "ann", "开灯", True)
    bob = [{"key": "@_user_1", "id": {"open_id": "bob"}, "name": "Bob"}]
    content = {"text": "@_all @_user_1 @_user_10"}
    said = await rig.hear_kind("text", content, group="family", mentions=bob)
    assert (said.text, said.mentioned) == ("@all @Bob @_user_10", False)


async def test_rich_text_is_read_as_plain_text(rig):
    link = {"tag": "a", "text": "this", "href": "https://example.com"}
    post = {"title": "Look", "content": [[{"tag": "text", "text": "at "}, link], [{"tag": "hr"}]]}
    for content in (post, {"zh_cn": post}):
        assert (await rig.hear_kind("post", content)).text == "Look\nat this (https://example.com)"
    said = await rig.hear_kind("sticker", {"file_key": "a"})
    assert (said.text, said.files) == ("", ())


async def test_pictures_and_files_are_fetched_with_a_good_token(rig):
    said = await rig.hear("what is it", group="family", picture=b"png")
    assert (said.text, said.mentioned) == ("what is it", True)
    rig.server.expire_tokens()
    assert await said.files[0].fetch() == b"png"
    content = {"file_key": rig.server.keep("om", "file", b"pdf"), "file_name": "a.pdf"}
    (file,) = (await rig.hear_kind("file", content)).files
    assert (file.name, await file.fetch()) == ("a.pdf", b"pdf")
    rig.server.scopes.remove(READ)
    found = await failure(file.fetch())
    assert found.key == "feishu_scope"
    assert str(found).endswith(READ)


async def test_a_reply_streams_in_one_card(rig):
    said = await rig.hear(group="family")
    reply = rig.bot.reply(said)
    for draft in (" ", "The", "The", "The light"):
        await reply.show(draft)
    assert rig.server.texts("family") == []
    await reply.finish("The light is on.")
    (shown,) = rig.server.shown
    assert (shown.drafts, shown.text) == (["The", "The light"], "The light is on.")
    assert shown.finished
    assert rig.server.posts[0]["quoting"] == said.id


async def test_without_the_right_to_cards_replies_arrive_whole(rig, caplog):
    rig.server.scopes.remove(CARDS)
    for text in ("one", "two"):
        reply = rig.bot.reply(await rig.hear())
        await reply.show(text[0])
        await reply.finish(text)
    assert rig.server.texts("ann") == ["one", "two"]
    assert caplog.text.count(f"publish a new version: {CARDS}") == 1


@pytest.mark.parametrize("mishap", ["timed out", "answer lost", "card gone"])
async def test_the_text_arrives_once_whatever_happens_to_the_card(rig, mishap):
    reply = rig.bot.reply(await rig.hear())
    await reply.show("d")
    if mishap == "timed out":
        rig.server.shown[0].finished = True
    elif mishap == "card gone":
        rig.server.cards.clear()
    await reply.show("do")
    rig.server.lost_answers = int(mishap == "answer lost")
    await reply.finish("done")
    assert rig.server.texts("ann") == ["done"]


async def test_a_reply_to_a_recalled_message_goes_to_its_group(rig):
    said = await rig.hear(group="family")
    rig.server.recalled.add(said.id)
    await rig.bot.reply(said).finish("done")
    assert rig.server.texts("family") == ["done"]


async def test_a_send_is_repeated_after_a_passing_fault_and_shows_once(rig):
    rig.server.refusals, rig.server.lost_answers = [error(230020, "frequency limit")], 1
    await rig.bot.send(ANN, "once")
    assert (rig.server.refusals, rig.server.lost_answers) == ([], 0)
    assert rig.server.texts("ann") == ["once"]


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        ((99991403, "This month's API call quota has been exceeded", 429), "feishu_quota"),
        ((99991400, "frequency limit", 429, {"x-ogw-ratelimit-reset": "90"}), "feishu_rate"),
        ((230013, "Bot has NO availability to this user."), "feishu_not_available"),
        ((230028, "The messages do NOT pass the audit."), "refused"),
    ],
)
async def test_a_refusal_that_will_not_pass_soon_is_named_and_not_repeated(rig, refusal, cause):
    rig.server.refusals = [error(*refusal)]
    assert (await failure(rig.bot.send(ANN, "hello"))).key == cause
    assert rig.server.shown == []


async def test_a_missing_group_or_permission_is_named(rig):
    assert (await failure(rig.bot.send(FAMILY, "hello"))).key == "feishu_not_in_group"
    rig.server.scopes.remove(SEND)
    assert str(await failure(rig.bot.send(ANN, "hello"))).endswith(SEND)


@pytest.mark.parametrize("letter", ["灯", "😀", '"', "\x01a"])
async def test_long_text_fits_its_card_and_messages(rig, letter):
    text = letter * (16_000 // len(letter.encode()))
    reply = rig.bot.reply(await rig.hear())
    await reply.show(text)
    await reply.finish(text)
    assert rig.server.shown[0].drafts
    assert "".join(rig.server.texts("ann")).count(letter[-1]) == text.count(letter[-1])


async def test_a_burst_keeps_to_the_rate_of_a_chat(rig, monkeypatch):
    # Time runs five times as fast for both sides.
    count, seconds = feishu.CHAT_RATE
    monkeypatch.setattr(rig.bot, "_rate", RateLimiter(count, seconds / 5))
    clock = rig.server.now
    start = clock()
    monkeypatch.setattr(rig.server, "now", lambda: start + (clock() - start) * 5)
    for number in range(7):
        await rig.bot.send(ANN, str(number))
    assert rig.server.texts("ann") == [*"0123456"]


async def test_text_stays_text(rig):
    text = '<at user_id="all"></at> <b>x</b> [bank](https://example.com) "}]} 1 < 2'
    await rig.bot.send(ANN, text)
    reply = rig.bot.reply(await rig.hear())
    await reply.show(text)
    await reply.finish(text)
    message, card = rig.server.texts("ann")
    assert "<at" not in message
    assert message.replace("\u200b", "") == card == text


async def test_damaged_events_never_end_the_connection(rig):
    chance, socket = random.Random(9), rig.server.sockets[0]
    junk = [None, True, -1, 1e400, "9" * 400, "", "\ud800", [], [[]], [[1]], [{}], {}, {"a": 1}]
    mentions = [{"key": "@_user_1", "id": {"open_id": BOT}, "name": "Achai"}]
    for _ in range(300):
        span = {"tag": chance.choice(("text", "at", "img")), "text": "a", "image_key": "k"}
        content = {"title": "", "text": "a", "file_key": "k", "content": [[span]]}
        kind, group = chance.choice(("text", "post", "file")), chance.choice((None, "family"))
        event = rig.server.event("om", "ann", kind, {}, group, mentions=copy.deepcopy(mentions))
        sender, message = event["event"].values()
        message["content"] = content
        parts = (event, event["event"], sender, message, message["mentions"][0], content, span)
        part = chance.choice(parts)
        part[chance.choice([*part])] = chance.choice(junk)
        message["content"] = json.dumps(message["content"])
        await rig.server.push(event)
    await socket.send_str("{}")
    await socket.send_bytes(b"\xff\x00")
    await rig.server.say("ann", "still here")
    await until(lambda: rig.task.done() or (rig.heard and rig.heard[-1].text == "still here"))
    assert not rig.task.done()
    assert all(said.sender == "ann" and "\ud800" not in said.text for said in rig.heard)
