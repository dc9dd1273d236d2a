"""What is particular to QQ. The suite for all platforms covers the rest."""

import asyncio
import copy
import random
import sys
from pathlib import Path

import aiohttp
import pytest

from custom_components.achai.channels.bots.platforms import qq
from custom_components.achai.channels.bots.platforms.base import ChatAddress, PlatformError
from custom_components.achai.channels.bots.platforms.qq import read_message

from .qq_server import APP_ID, APP_SECRET, BOT, QqServer
from .server import until

ANN, FAMILY = ChatAddress("private", "ann"), ChatAddress("group", "family")


class Rig:
    def __init__(self, server, session):
        self.server, self.session = server, session
        self.bot = qq.Qq(session, server.data)
        self.heard, self.task, self.readies = [], None, 0

    def _ready(self):
        self.readies += 1

    async def connect(self):
        before = self.readies
        self.task = asyncio.create_task(self.bot.listen(self._ready, self.heard.append))
        await until(lambda: self.readies > before or self.task.done())

    async def stop(self):
        if self.task:
            self.task.cancel()
            await asyncio.gather(self.task, return_exceptions=True)

    async def hear(self, text="hello", **options):
        before = len(self.heard)
        await self.server.say("ann", text, **options)
        return (await until(lambda: self.heard[before:]))[0]


async def failure(awaitable):
    with pytest.raises(PlatformError) as caught:
        await asyncio.wait_for(awaitable, 10)
    assert APP_SECRET not in str(caught.value)
    assert caught.value.text("zh")
    return caught.value


@pytest.fixture
async def rig(socket_enabled):
    async with QqServer() as server, aiohttp.ClientSession() as session:
        rig = Rig(server, session)
        await rig.connect()
        yield rig
        await rig.stop()
        assert server.rejections == []


async def test_qqs_own_sdk_talks_to_the_server(socket_enabled):
    async with QqServer() as server:
        server.interval = 100
        env = {"QQ_API_BASE": server.url, "QQ_TOKEN_URL": f"{server.url}/app/getAppAccessToken"}
        script = Path(__file__).with_name("qq_sdk.py")
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", script, APP_ID, APP_SECRET, env=env, stdin=asyncio.subprocess.PIPE
        )
        try:
            await until(lambda: server.sockets, 60)
            await server.say("ann", "你好", picture=b"png")
            await until(lambda: server.shown and server.heartbeats)
            await server.sockets[0].close(code=4009)
            await server.say("bob", "missed", group="family")
            await until(lambda: server.resumes and len(server.shown) == 2)
        finally:
            process.kill()
            await process.communicate()
        assert server.texts("ann") == ["ann said 你好 A1 png"]
        assert server.texts("family") == ["bob said missed"]
        assert server.rejections == []


async def test_a_check_opens_no_session_and_names_wrong_credentials(rig):
    await qq.Qq(rig.session, rig.server.data).check()
    assert rig.server.logins == 1
    error = await failure(qq.Qq(rig.session, rig.server.data | {"app_secret": "wrong"}).check())
    assert (error.key, error.permanent) == ("bad_credentials", True)
    rig.server.down = True
    error = await failure(qq.Qq(rig.session, rig.server.data).check())
    assert (error.key, error.permanent) == ("unreachable", False)


async def test_all_calls_go_to_the_one_host(monkeypatch):
    asked = []

    async def request(_session, _method, url, **_options):
        asked.append(url)
        return qq.HttpResponse(200, {"access_token": "token", "url": "ws://127.0.0.1/plain"}, {})

    monkeypatch.setattr(qq, "request", request)
    bot = qq.Qq(None, {"app_id": APP_ID, "app_secret": APP_SECRET})
    assert (await failure(bot.check())).key == "refused"  # That gateway has no TLS.
    assert asked == [
        "https://api.bot.qq.com/app/getAppAccessToken",
        "https://api.bot.qq.com/gateway/bot",
    ]


async def test_the_allow_list_is_named_wherever_it_is_the_obstacle(rig):
    message = await rig.hear()
    rig.server.allow_listed = False
    for attempt in (
        rig.bot.check(),
        rig.bot.listen(None, None),
        rig.bot.reply(message).finish("Done"),
        rig.bot.send(FAMILY, "Tea"),
    ):
        error = await failure(attempt)
        assert "allow-list" in str(error)
        assert not error.permanent


async def test_a_token_is_renewed_in_its_last_minute_and_when_refused(rig, monkeypatch):
    loop = asyncio.get_running_loop()
    await rig.stop()
    clock = loop.time
    with monkeypatch.context() as patch:
        patch.setattr(loop, "time", lambda: clock() + rig.server.skipped)
        for rig.server.skipped, issued in ((7100, 1), (7160, 2)):
            await rig.bot.check()
            assert rig.server.tokens_issued == issued
    rig.server.expire_tokens()
    await rig.bot.send(ANN, "Tea")
    assert (rig.server.tokens_issued, rig.server.texts("ann")) == (3, ["Tea"])


@pytest.mark.parametrize(
    ("code", "resumes", "wait"),
    [(1011, 1, 0), (4004, 1, 0), (4008, 1, 60), (4009, 1, 0)]
    + [(code, 0, 0) for code in (4006, 4007, 4900, 4913)],
)
async def test_the_close_code_decides_whether_to_resume(rig, code, resumes, wait):
    await rig.server.sockets[0].close(code=code)
    error = await failure(rig.task)
    assert (error.permanent, error.wait) == (False, wait)
    await rig.server.say("ann", "missed")
    await rig.connect()
    assert (rig.server.logins, rig.server.resumes) == (2, resumes)
    assert [message.text for message in rig.heard] == ["missed"] * resumes


async def test_some_close_codes_need_a_person(rig):
    causes = dict.fromkeys((4001, 4002, 4010, 4011, 4012, 4013), "update")
    for code, word in (causes | {4014: "Enable", 4914: "offline", 4915: "banned"}).items():
        await rig.server.sockets[-1].close(code=code)
        error = await failure(rig.task)
        assert error.permanent
        assert word in str(error)
        await rig.connect()


async def test_a_routine_reconnect_is_no_outage(rig, monkeypatch):
    monkeypatch.setattr(qq, "STEADY_SECONDS", 0)
    await rig.server.sockets[0].send_json({"op": 7})
    await until(lambda: rig.readies == 2)
    await rig.server.sockets[-1].close(code=4009)
    await until(lambda: rig.readies == 3)
    assert (rig.server.resumes, rig.task.done()) == (2, False)


async def test_the_days_sessions_limit_new_ones_only(rig):
    rig.server.sessions_left = 0
    await rig.server.drop()
    await failure(rig.task)
    await rig.connect()
    assert rig.server.resumes == 1
    await rig.server.drop()
    await failure(rig.task)
    rig.server.sessions.clear()
    assert "invalid session" in str(await failure(rig.bot.listen(None, None)))
    error = await failure(rig.bot.listen(None, None))
    assert (error.key, error.wait) == ("qq_sessions", 14_400)


async def test_silence_is_noticed(rig, monkeypatch):
    await rig.stop()
    rig.server.hasten(monkeypatch)
    await rig.connect()
    await until(lambda: rig.server.heartbeats)
    rig.server.deaf = True
    assert (await failure(rig.task)).key == "silent"


@pytest.mark.parametrize(("chat", "replies"), [(ANN, 4), (FAMILY, 5)])
async def test_reminders_use_up_the_window_and_then_say_so(rig, chat, replies):
    message = await rig.hear(group="family" if chat is FAMILY else None)
    await rig.bot.reply(message).finish("Set")
    await rig.hear(id_=message.id)  # Being delivered again gives it no more replies.
    for _ in range(replies):
        await rig.bot.send(chat, "Tea")
    assert [post.get("msg_seq") for post in rig.server.posts] == [*range(1, replies + 1), None]
    rig.server.active_allowed = False
    assert "reply window" in str(await failure(rig.bot.send(chat, "Tea")))


async def test_a_late_reply_takes_a_newer_window_or_goes_as_an_active_message(rig, monkeypatch):
    old = await rig.hear(group="family")
    rig.server.skipped = 301
    new = await rig.hear(group="family")
    await rig.bot.reply(old).finish("Late")
    monkeypatch.setattr(qq, "monotonic", rig.server.now)
    await rig.bot.reply(new).finish("Later")
    assert [post.get("msg_id") for post in rig.server.posts] == [new.id, None]


async def test_a_reply_spent_before_a_restart_is_skipped(rig):
    message = await rig.hear()
    rig.server.windows[message.id].used.add(1)
    await rig.bot.send(ANN, "Tea")
    assert [post["msg_seq"] for post in rig.server.posts] == [2]
    rig.server.rejections.pop()


@pytest.mark.parametrize(
    ("status", "code", "shown"),
    [(500, 50055002, False), (504, 0, False), (504, 0, True), (0, 0, False), (0, 0, True)],
)
async def test_a_reply_outlasts_one_fault_and_shows_once(rig, monkeypatch, status, code, shown):
    monkeypatch.setattr(qq, "RETRY_SECONDS", 0)
    reply = rig.bot.reply(await rig.hear())
    rig.server.faults = [(status, code, shown)]
    await reply.finish("Done")
    assert rig.server.texts("ann") == ["Done"]
    if shown:
        assert "去重" in rig.server.rejections.pop()


async def test_an_active_message_is_repeated_only_if_it_surely_failed(rig, monkeypatch):
    monkeypatch.setattr(qq, "RETRY_SECONDS", 0)
    rig.server.faults = [(500, 50055001, False)]
    await rig.bot.send(FAMILY, "One")
    for status in (504, 0):
        rig.server.faults = [(status, 0, True)]
        assert (await failure(rig.bot.send(FAMILY, "Two"))).key == "unreachable"
    rig.server.faults = [(500, 50055001, False)] * 2
    assert "50055001" in str(await failure(rig.bot.send(FAMILY, "Three")))
    assert rig.server.texts("family") == ["One", "Two", "Two"]


@pytest.mark.parametrize(("code", "key"), [(40054013, "qq_window"), (40034006, "refused")])
async def test_the_window_is_blamed_only_where_a_new_one_helps(rig, code, key):
    rig.server.faults = [(400, code, False)]
    assert (await failure(rig.bot.send(ANN, "Tea"))).key == key


async def test_a_group_that_shows_all_its_messages_is_heard(rig):
    rig.server.hears_all = True
    message = await rig.hear("<@B0B> 在家吗", group="family")
    assert (message.chat, message.text, message.mentioned) == (FAMILY, "<@B0B> 在家吗", True)
    await rig.bot.reply(message).finish("在")
    assert rig.server.posts[0]["msg_id"] == message.id
    assert not (await rig.hear("开灯", group="family", mention=False)).mentioned
    data = {"id": "1", "author": {"member_openid": "ann"}, "group_openid": "family"}
    for other in ({"is_you": False}, {"scope": "all"}):
        data["mentions"] = [BOT | other]
        assert not read_message("GROUP_MESSAGE_CREATE", data, None).mentioned


async def test_text_is_sent_without_links_or_markup(rig):
    text = (
        "见 https://example.com/a?b=1，light.hall 21.5 < 22 @everyone <@bob> <qqbot-at-everyone />"
    )
    await rig.bot.reply(await rig.hear()).finish(text)
    assert rig.server.texts("ann") == [
        "见 [link/链接]，light·hall 21.5 < 22 ＠everyone ＜@bob> ＜qqbot-at-everyone />"
    ]


async def test_a_long_reply_leaves_room_for_a_reminder(rig):
    rig.server.active_allowed = False
    await rig.bot.reply(await rig.hear()).finish("很长。" * 5000)
    await rig.bot.send(ANN, "Tea")
    assert [text[-1] for text in rig.server.texts("ann")] == ["。", "。", "…", "a"]


async def test_each_kind_of_message_is_read(rig):
    message = await rig.hear("what is this", picture=b"png")
    assert await message.files[0].fetch() == b"png"
    assert "download" not in repr(message)
    for text in ("<@!123> 开灯", "@阿柴 开灯", '开灯<faceType=1,faceId="14",ext="e30=">'):
        message = await rig.hear(text, group="family")
        assert (message.chat, message.sender, message.text) == (FAMILY, "ann", "开灯")
        assert message.mentioned
    voice = {"content_type": "voice", "url": "//127.0.0.1/v", "asr_refer_text": "关灯"}
    data = {"id": "1", "author": {"user_openid": "ann"}, "attachments": [voice]}
    message = read_message("C2C_MESSAGE_CREATE", data, None)
    assert (message.text, message.files) == ("关灯", ())
    data["author"]["bot"] = True
    assert read_message("C2C_MESSAGE_CREATE", data, None) is None


async def test_damaged_frames_never_end_the_connection(rig):
    chance, socket = random.Random(9), rig.server.sockets[0]
    junk = [None, True, -1, 1e400, 10**40, "", "\ud800", "0001-01-01T00:00+23:59", [], [[]], {}]
    data = {"id": "1", "content": "a", "timestamp": "", "group_openid": "family"}
    data["author"] = {"user_openid": "ann", "member_openid": "ann", "username": "Ann"}
    data["attachments"] = [{"content_type": "file", "url": "127.0.0.1/a", "filename": "a"}]
    data["mentions"] = [BOT]
    for _ in range(300):
        event = chance.choice(("C2C", "GROUP_AT", "GROUP")) + "_MESSAGE_CREATE"
        body = copy.deepcopy(data)
        frame = {"op": 0, "s": 1, "t": event, "d": body}
        part = chance.choice(
            (frame, body, body["author"], body["attachments"][0], *body["mentions"])
        )
        part[chance.choice([*part])] = chance.choice(junk)
        await socket.send_json(frame)
    await socket.send_str('{"op": 0, "d"')
    await socket.send_bytes(b"\xff\x00")
    await rig.server.say("ann", "still here")
    await until(lambda: rig.task.done() or (rig.heard and rig.heard[-1].text == "still here"))
    assert not rig.task.done()
