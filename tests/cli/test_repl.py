"""The chat, on a terminal."""

from tests.vendor_server import Hang, Say, chunk

QUESTION = "[y/N] "


async def test_a_chat_streams_stops_recovers_and_is_remembered(achai, house, cut):
    async with achai.terminal() as terminal:
        await terminal.until("\n> ")
        assert "▸ intent__HassTurnOff" in await terminal.enter("turn off the desk lamp")
        await terminal.enter("/undo")
        assert house.state("light.desk") == "on"

        house.server.script.append(hang := Hang(chunk(content="Once \x1b[2Jupon")))
        await terminal.enter("tell me a story", until="Once [2Jupon")
        terminal.ctrl_c()
        await terminal.until("\n> ")
        await hang.left.wait()

        house.server.script += [[("intent__HassTurnOn", {"name": "Floor Lamp"})], hang := Hang()]
        terminal.press("make it cosy\r")
        await hang.started.wait()
        cut()
        assert "succeeded  intent__HassTurnOn light.floor_lamp" in await terminal.until("\n> ")
        assert len(house.server.requests) == 3

        cut()
        house.server.script.append(Say("The end.", thinking="Hm."))
        shown = await terminal.enter(" a secret")
        assert (shown.count("Thinking"), shown.count("The end.")) == (1, 1)
        assert "cosy" in str(house.server.requests[-1])
        for line in ("the door code is 482913", "482913"):
            await terminal.enter(line)
        await terminal.enter("/new")
        await terminal.enter("afresh")
        assert "cosy" not in str(house.server.requests[-1])
        await house.add_subentry("conversation", "Cook", prompt="You cook.")
        assert "conversation.cook" in await terminal.enter("/agent cook")
        await terminal.enter("what is for dinner")
        assert "You cook." in str(house.server.requests[-1])
        assert "/undo" in await terminal.enter(f"/typo {achai.token}")
        terminal.press("\x04")
        assert await terminal.process.wait() == 0
    assert b"\x1b[2m" in terminal.shown
    history = achai.folder / ".local/state/achai/history"
    assert history.stat().st_mode & 0o777 == 0o600
    assert history.read_text().startswith("turn off the desk lamp\n/undo\n")
    assert "secret" not in history.read_text()
    assert "482913" not in history.read_text()
    assert "afresh" in history.read_text()
    assert achai.token not in history.read_text()


async def test_approvals_show_the_call_and_take_only_a_fresh_yes(achai, furnished):
    house = await furnished.start(options={"admin": {"entities": ["switch.coffee"]}})
    (achai.folder / "typed").write_text("unlock the front door\n")
    async with achai.terminal("--history=typed", NO_COLOR="1") as terminal:
        await terminal.until("\n> ")
        shown = await terminal.enter("\x1b[A\ry", until=QUESTION)
        assert "lock.front" in shown.partition("your approval")[2]
        await terminal.enter("")
        assert house.state("lock.front") == "locked"
        await terminal.enter("unlock the front door", until=QUESTION)
        await terminal.enter("y")
        assert house.state("lock.front") == "unlocked"

        assert "administrator's" in await terminal.enter("turn on the coffee maker", QUESTION)
        await terminal.enter("yes")
        assert house.state("switch.coffee") == "on"
        await terminal.enter("turn off the coffee maker", until=QUESTION)
        terminal.press("\x04")
        assert await terminal.process.wait() == 0
    assert house.statuses() == ["denied", "succeeded", "succeeded", "denied"]
    assert b"\x1b[2m" not in terminal.shown
