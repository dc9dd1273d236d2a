"""The chat page, and the Markdown that it shows."""

import asyncio
import re
from pathlib import Path

from playwright.async_api import expect

from tests.panel.visit import MARKUP, NARROW, assert_no_markup, screenshots
from tests.vendor_server import Hang, HttpError, Say, chunk

EVENING = """The **Floor Lamp** is on. Before you settle in:

| Room | Device | Now |
|---|---|---|
| Kitchen | Window | **Open** |
| Lounge | AC | Cooling |

Shall I turn off the other lights?"""

MARKDOWN = {
    "# A\n### B": "<h3>A</h3><h5>B</h5>",
    "*a* **b** ***c*** ~~d~~": (
        "<p><em>a</em> <strong>b</strong> <em><strong>c</strong></em> <del>d</del></p>"
    ),
    "**灯（客厅）**已打开\n好": "<p><strong>灯（客厅）</strong>已打开<br>好</p>",
    r"light.floor_lamp_2 2*3*4 \*a\* **b": "<p>light.floor_lamp_2 2*3*4 *a* **b</p>",
    "`*a*` ``b`c``": "<p><code>*a*</code> <code>b`c</code></p>",
    "```yaml\n# a\n\n<b>": "<pre><code># a\n\n&lt;b&gt;</code></pre>",
    "1. a\n   - b\n\n2. c": "<ol><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ol>",
    "> a\n\n---": "<blockquote><p>a</p></blockquote><hr>",
    "a | b\n--|--\n1 | 2\\|3": (
        "<div><table><thead><tr><th>a</th><th>b</th></tr></thead>"
        "<tbody><tr><td>1</td><td>2|3</td></tr></tbody></table></div>"
    ),
    "[*a*](https://a.test/b_(c))": '<p><a href="https://a.test/b_(c)"><em>a</em></a></p>',
    "http://a.test/b_c.": '<p><a href="http://a.test/b_c">http://a.test/b_c</a>.</p>',
    "![a](https://a.test/x)": '<p><a href="https://a.test/x">a</a></p>',
    "[a](javascript:b()) [c](//d)": "<p>[a](javascript:b()) [c](//d)</p>",
}


class ChatPage:
    def __init__(self, page):
        self.page = page
        self.box = page.locator(".composer textarea")
        self.turns = page.locator(".chat .turn")
        self.last = self.turns.last
        self.chats = page.locator("nav.chats").get_by_role("link")
        self.spoken = page.locator(".chat > [role=status]")
        self.dialog = page.locator("achai-panel dialog")

    async def press(self, name, within=None):
        scope = within or self.page.locator(".chat-page")
        await scope.get_by_role("button", name=name, exact=True).click()

    async def send(self, text):
        await self.box.fill(text)
        await self.box.press("Enter")

    async def ends_with(self, text):
        await expect(self.last).to_contain_text(text)
        await expect(self.page.locator(".chat.busy")).to_have_count(0)

    async def hand_over(self, event, name):
        """Paste or drop a file."""
        await self.box.evaluate(
            """(box, [type, name]) => {
              const data = new DataTransfer();
              data.items.add(new File([`Text of ${name}`], name, { type: "text/plain" }));
              const init = { bubbles: true, clipboardData: data, dataTransfer: data };
              box.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, init));
            }""",
            [event, name],
        )


async def happens(event):
    await asyncio.wait_for(event.wait(), 20)


async def test_an_admin_talks_steers_and_corrects(web, house, member, visit):
    await house.converse("turn off the desk lamp", user=member)
    await house.converse("Is the coffee maker on?", chat="coffee")
    await house.converse("Close the lounge curtains", chat="curtains")
    chat = ChatPage(await visit())
    await expect(chat.chats).to_have_count(2)
    await expect(chat.page.get_by_text("How can I help?")).to_be_visible()
    await screenshots(chat.page, "chat-welcome")
    await streams_and_approves(chat, house)
    await regenerates_and_edits(chat, house)
    await overwrites_only_what_was_shown(chat, house)
    await loses_no_text(chat, house)
    await approves_as_an_admin(chat, house)
    await keeps_the_list(chat)


async def streams_and_approves(chat, house):
    lamp = [("intent__HassTurnOn", {"name": "Floor Lamp"})]
    reply = Hang(chunk(content=EVENING[:29]), then=EVENING[29:])
    house.server.script = [Say(thinking="Reading needs the lamp.", calls=lamp), reply]
    await chat.send("Get the lounge ready for reading")
    await expect(chat.last.locator("strong")).to_have_text("Floor Lamp")
    await expect(chat.last.locator("summary")).to_have_text(
        [re.compile("Thought for"), re.compile("Floor Lamp")]
    )
    await expect(chat.last.get_by_text("Reading needs the lamp.")).to_be_hidden()
    await expect(chat.spoken).to_be_empty()
    await expect(chat.page).to_have_url(re.compile(r"/achai/chat/\d+$"))
    reply.release()
    await chat.ends_with("Shall I turn off")
    await expect(chat.spoken).to_contain_text("The Floor Lamp is on.")
    await expect(chat.last.get_by_role("cell", name="Open")).to_be_visible()

    await chat.send("Unlock the front door")
    await chat.ends_with("This needs your approval")
    await expect(chat.last.locator("summary")).to_have_text(["Unlock Front Door", "Exact call"])
    await screenshots(chat.page, "chat")
    assert house.state("lock.front") == "locked"
    await chat.press("Approve")
    await expect(chat.page.get_by_text("Unlock Front Door · Done").first).to_be_visible()
    assert house.state("lock.front") == "unlocked"
    await chat.press("Undo", chat.turns.first)
    await chat.ends_with("Floor Lamp")
    assert house.state("light.floor_lamp") == "off"
    for turn in (chat.turns.first, chat.last):
        await expect(turn.get_by_role("button", name="Undo", exact=True)).to_have_count(0)
    await chat.send("Close the lounge curtains")
    await chat.ends_with("already")
    await chat.send("Undo that")
    await chat.ends_with("nothing to undo")
    await expect(chat.last.locator(".outcomes")).to_have_count(0)


async def regenerates_and_edits(chat, house):
    call = [("homeassistant__GetLiveContext", {"name": MARKUP})]
    house.server.script = [Say(thinking=MARKUP, calls=call), f"First {MARKUP}", "Second", "Third"]
    await chat.send(f"A poem {MARKUP}")
    await chat.ends_with(f"First {MARKUP}")
    await expect(chat.last.locator("summary").last).to_contain_text(MARKUP)
    await assert_no_markup(chat.page)
    await chat.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    await chat.press("Copy the reply", chat.last)
    assert await chat.page.evaluate("navigator.clipboard.readText()") == f"First {MARKUP}"

    await chat.press("Regenerate", chat.last)
    await chat.press("Regenerate", chat.dialog)
    await chat.ends_with("2 / 2")
    await chat.press("Edit the message", chat.last)
    await chat.dialog.get_by_label("Message").fill("  ")
    await chat.press("Send", chat.dialog)
    await expect(chat.dialog).to_contain_text("The message is empty")
    await chat.dialog.get_by_label("Message").fill("A song")
    await chat.dialog.get_by_label("Overwrite").check()
    await chat.press("Send", chat.dialog)
    await chat.ends_with("Third")
    await expect(chat.last).to_contain_text(re.compile("A song.*2 / 2"))
    await chat.press("Previous version")
    await chat.ends_with("First")
    await expect(chat.last.get_by_label("Previous version")).to_be_focused()


async def overwrites_only_what_was_shown(chat, house):
    ((conversation_id,),) = house.sql("SELECT conversation_id FROM chats WHERE channel = 'panel'")
    count, alert = await chat.turns.count(), chat.page.locator(".composer [role=alert]")
    poem, going = chat.turns.nth(count - 1), chat.dialog.get_by_role("listitem")

    async def in_another_tab(text):
        await chat.page.locator("home-assistant").evaluate(
            """(app, fields) => new Promise((resolve) => app.hass.connection.subscribeMessage(
              (event) => event.type === "done" && resolve(), { type: "achai/ask", ...fields }))""",
            {"text": text, "conversation_id": conversation_id},
        )

    async def choose_overwrite():
        await chat.press("Regenerate", poem)
        await chat.dialog.get_by_label("Overwrite").check()

    stopped, unlock = Hang(), [("intent__HassTurnOn", {"name": "Garage Door"})]
    house.server.script = ["Elsewhere", stopped, unlock, "Fourth", "Late", "Fifth"]
    await in_another_tab(f"From a phone {MARKUP}")
    await choose_overwrite()
    await expect(going).to_contain_text(["First", f"From a phone {MARKUP}"])
    await screenshots(chat.page, "chat-overwrite")
    await chat.press("Regenerate", chat.dialog)
    await happens(stopped.started)
    await expect(poem).to_contain_text("First")
    await chat.press("Stop")
    await expect(alert).to_contain_text("Nothing was overwritten")
    await chat.ends_with("Elsewhere")

    await choose_overwrite()
    await chat.press("Regenerate", chat.dialog)
    await chat.ends_with("This needs your approval")
    await chat.page.reload()
    await chat.ends_with("Nothing above is overwritten")
    await expect(poem).to_contain_text("First")
    await expect(chat.turns).to_have_count(count + 2)
    await chat.press("Approve")
    await chat.ends_with("Fourth")
    assert not house.sql("SELECT 1 FROM messages WHERE text = 'Elsewhere'")
    await house.hass.services.async_call(
        "cover", "close_cover", {"entity_id": "cover.garage"}, True
    )

    await choose_overwrite()
    await in_another_tab("While the dialog was open")
    await chat.press("Regenerate", chat.dialog)
    await chat.ends_with("Fifth")
    await expect(chat.page.get_by_text("the old version was kept").first).to_be_visible()
    await chat.press("Previous version")
    await chat.ends_with("Late")


async def loses_no_text(chat, house):
    cut_off = Hang()
    house.server.script = [HttpError(400, MARKUP), cut_off]
    await chat.send("A riddle")
    await chat.ends_with("A riddle")
    await expect(chat.last.locator(".markdown")).to_contain_text("model")
    await chat.press("Why", chat.last)
    await chat.press("Close", chat.dialog)

    await chat.send("A limerick")
    await happens(cut_off.started)
    await chat.page.locator("home-assistant").evaluate("app => app.hass.connection.socket.close()")
    await happens(cut_off.left)
    await expect(chat.page.locator(".composer [role=alert]")).to_contain_text("was cut off")
    await chat.ends_with("Stopped.")
    await expect(chat.last).to_contain_text("A limerick")
    await expect(chat.box).to_have_value("")


async def approves_as_an_admin(chat, house):
    await house.act("ask", False, text="open the garage door", conversation_id="automation")
    await chat.page.get_by_role("switch", name="Everyone").check()
    await chat.chats.filter(has_text="desk lamp").click()
    await expect(chat.page.get_by_text("This is the chat of Member")).to_be_visible()
    await expect(chat.box).to_have_count(0)
    await expect(chat.last.get_by_label("Regenerate")).to_have_count(0)
    await chat.chats.filter(has_text="garage").click()
    await chat.press("Approve")
    await expect(chat.page.get_by_text("Open Garage Door · Done").first).to_be_visible()
    await expect(chat.last.locator(".verdict")).to_contain_text("Approved by")
    await expect(chat.last.locator(".bubble")).to_have_count(0)
    assert house.state("cover.garage") == "open"


async def keeps_the_list(chat):
    await chat.page.get_by_label("Search chats").fill("poem")
    await expect(chat.chats).to_have_count(1)
    await chat.chats.click()
    await chat.press("Rename chat")
    await chat.dialog.get_by_label("Title").fill(MARKUP)
    await chat.press("Rename", chat.dialog)
    await expect(chat.chats).to_contain_text(MARKUP)
    await assert_no_markup(chat.page)
    await chat.press("Delete chat")
    await chat.press("Delete", chat.dialog)
    await expect(chat.page.get_by_text("No chat has these words")).to_be_visible()
    await expect(chat.page.get_by_text("How can I help?")).to_be_visible()


async def test_a_member_on_a_phone_writes_stops_and_leaves(web, house, member, visit):
    await house.converse("turn off the desk lamp", chat="the owner")
    for number in range(22):
        await house.converse(f"set the floor lamp to {number + 1}%", user=member)
    chat = ChatPage(await visit(user=member, language="zh-Hans"))
    await chat.page.set_viewport_size(NARROW)
    await chat.press("对话列表")
    await expect(chat.chats).to_have_count(1)
    await expect(chat.page.locator(".chats").get_by_role("switch")).to_have_count(0)
    await chat.chats.click()
    await expect(chat.turns).to_have_count(20)
    await expect(chat.last).to_be_in_viewport()
    await chat.press("显示更早的消息")
    await expect(chat.turns).to_have_count(22)
    await expect(chat.turns.nth(2)).to_be_in_viewport()

    await composes(chat, house)
    await follows_and_stops(chat, house)
    await chat.send("unlock the front door")
    await chat.press("拒绝")
    await expect(chat.page.get_by_text("已拒绝").first).to_be_visible()
    await chat.ends_with("")
    assert house.state("lock.front") == "locked"

    left, closed = Hang(), Hang()
    house.server.script = [left, closed]
    await chat.send("讲个故事")
    await happens(left.started)
    await chat.page.get_by_role("link", name="记忆", exact=True).click()
    await happens(left.left)
    await house.add_subentry("conversation", MARKUP, prompt="You are a bard.")
    await chat.page.get_by_role("link", name="对话", exact=True).click()
    await chat.page.get_by_role("combobox", name="代理").select_option(index=1)
    await assert_no_markup(chat.page)
    await chat.send("再讲一个")
    await happens(closed.started)
    assert "You are a bard." in str(house.server.requests[-1])
    await chat.page.close()
    await happens(closed.left)


async def composes(chat, house):
    await chat.box.fill("总结")
    await chat.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    await chat.box.press("Shift+Enter")
    await chat.box.press_sequentially("ok")
    await expect(chat.box).to_have_value("总结\nok")
    picked = {"name": "picked.txt", "mimeType": "text/plain", "buffer": b"Text of picked.txt"}
    await chat.page.locator(".composer [type=file]").set_input_files(picked)
    await chat.hand_over("paste", "pasted.txt")
    await chat.hand_over("drop", "dropped.txt")

    await screenshots(chat.page, "chat-member")
    await chat.page.set_viewport_size(NARROW)

    await chat.page.route("**/api/file_upload", lambda route: route.fulfill(status=500), times=1)
    await chat.box.press("Enter")
    await expect(chat.page.locator(".composer [role=alert]")).to_contain_text("上传失败")
    await expect(chat.box).to_have_value("总结\nok")
    await chat.ends_with("22%")
    await chat.box.press("Enter")
    await chat.ends_with("scripted answer")
    for name in ("picked.txt", "pasted.txt", "dropped.txt"):
        assert f"Text of {name}" in str(house.server.requests[-1])
        await expect(chat.last).to_contain_text(name)
    await chat.press("重新生成", chat.last)
    await chat.dialog.get_by_label("请重新添加").set_input_files(picked)
    await chat.press("重新生成", chat.dialog)
    await chat.ends_with("2 / 2")
    assert "Text of picked.txt" in str(house.server.requests[-1])
    await chat.press("编辑消息", chat.last)
    await chat.press("发送", chat.dialog)
    await chat.ends_with("3 / 3")
    assert "picked.txt" not in str(house.server.requests[-1])


async def follows_and_stops(chat, house):
    lines = "".join(f"Line {number}.\n\n" for number in range(40))
    reply = Hang(chunk(content=lines), then="The end.")
    endless = Hang(chunk(content="Once upon a time. "))
    house.server.script = [reply, endless]
    await chat.send("写点长的")
    await expect(chat.last.get_by_text("Line 39.")).to_be_in_viewport()
    await chat.last.get_by_text("Line 0.").scroll_into_view_if_needed()
    await expect(chat.page.get_by_label("跳到最新消息")).to_be_visible()
    reply.release()
    await chat.ends_with("The end.")
    await expect(chat.last.get_by_text("Line 0.")).to_be_in_viewport()
    await chat.press("跳到最新消息")
    await expect(chat.last.get_by_text("The end.")).to_be_in_viewport()

    await chat.send("再来")
    await expect(chat.last).to_contain_text("Once upon")
    await chat.send("turn on the study fan")
    await expect(chat.last).to_contain_text("Study Fan")
    assert not endless.left.is_set()
    await chat.press("停止")
    await happens(endless.left)
    await chat.ends_with(re.compile("再来.*Once upon a time.*已停止", re.DOTALL))
    await expect(chat.turns.filter(has_text="turn on the study fan")).to_have_count(1)


async def test_markdown_is_drawn_safely_whatever_it_holds(web, house, visit):
    page = await visit()
    checks = await asyncio.to_thread(Path(__file__).with_name("markdown_checks.js").read_text)
    await page.locator(".chat-page").wait_for()
    styles = await page.locator("achai-panel link[href$='kit/base.css']").get_attribute("href")
    module = styles.replace("base.css", "markdown.js")
    drawn, faults = await page.evaluate(checks, [module, list(MARKDOWN), MARKUP])
    assert dict(zip(MARKDOWN, drawn, strict=True)) == MARKDOWN
    assert not faults
