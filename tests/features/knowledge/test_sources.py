"""A reply names the passages that it rests on, and they can be opened."""

# ruff: noqa: E501

import json
import random
from dataclasses import replace

from custom_components.achai.features.knowledge.attribution import (
    MOST_SOURCES,
    Quote,
    language_of,
    passages_used,
)
from tests.client import Client

from .conftest import Library
from .files import pdf, pptx, xlsx

PAGES = [
    "Have the boiler serviced every year by an engineer. The warranty lasts five years.",
    "Error F22 means that the water pressure is too low.\nOpen the filling valve until the gauge shows 1.5 bar, and then press reset.",
    "Error F28 means that ignition failed. Check that the gas supply is open.",
    "The drip tray can be washed in a dishwasher. Rinse the filter under warm water each month.",
    "错误代码E4表示排水管堵塞。请关闭电源，清理排水泵的过滤网，然后重新启动。",
    "滤芯的使用寿命为六个月，到期后指示灯会闪烁。",
]
F22 = "What does error F22 mean?"
LOW = "It means that the water pressure is too low."
# The question, the search, the reply, and the pages that it rests on.
REPLIES = [
    (F22, "F22", LOW, [2]),
    (F22, "F22", "Low pressure.", [2]),
    (F22, "F22", "Your system's pressure has dropped. Top it up to 1.5 bar, then reset it.", [2]),
    (F22, "F22", "Try this:\n1. Open the filling valve.\n2. Wait.\n3. Press reset.", [2]),
    ("And F22 and F28?", "F22 F28", "F22 is low water pressure, F28 a failed ignition or no gas supply.", [2, 3]),
    ("How long is the warranty?", "warranty", "Five years.", [1]),
    ("Can the drip tray go in the dishwasher?", "drip tray dishwasher", "Yes, it can.", [4]),
    ("What is F99?", "F99", "I couldn't find F99 in the manual, but F28 means that ignition failed.", [3]),
    (F22, "F22", "See page 2 of boiler.pdf.", [2]),
    ("Was heißt F22?", "error F22", "Der Wasserdruck ist zu niedrig. Fülle auf 1,5 bar auf.", [2]),
    ("Wie reinige ich das Sieb?", "rinse filter", "Spüle es monatlich mit warmem Wasser ab.", [4]),
    ("F28是什么意思？", "F28", "点火失败了，请检查燃气是否打开。", [3]),
    ("E4是什么意思？", "E4", "排水管堵了，先断电，再清理过滤网。", [5]),
    ("濾芯能用多久？", "濾芯", "六個月。", [6]),
    ("What is E4?", "E4", "The drain pipe is blocked. Clean the pump's filter.", [5]),
    # Retrieved, but not used.
    ("What is F99?", "error F99", "I couldn't find anything about error F99 in the boiler manual.", []),
    (F22, "F22", "I don't know.", []),
    (F22, "F22", "Sorry, the documents have no information on that.", []),
    (F22, "F22", "Which appliance do you mean, the boiler or the dishwasher?", []),
    (F22, "F22", "This is the scripted answer.", []),
    ("Who wrote Emma?", "Emma", "Jane Austen wrote it, over five years before she died.", []),
    ("How do I descale a kettle?", "descale kettle", "The manual does not cover it. Boil vinegar and water in it, wait an hour and rinse it.", []),
    ("Can the jug go in the oven?", "jug oven", "No.", []),
    ("How is the cellar?", "cellar", "The cellar's gas valve is open.", []),
    ("Was heißt F22?", "error F22", "Dazu habe ich in der Anleitung leider nichts gefunden.", []),
    ("Wer schrieb Emma?", "Emma author", "Das war Jane Austen, und es ist ein Roman.", []),
    ("E9是什么意思？", "E9", "抱歉，说明书里没有找到错误代码E9。", []),
    ("滤芯多少钱？", "滤芯 价格", "一般在一百元左右，可以去网上看看。", []),
]  # fmt: skip


def test_a_reply_rests_on_the_passages_whose_words_it_has():
    wrong = []
    for question, query, reply, pages in REPLIES:
        quotes = [Quote("boiler.pdf", n, text, n + 1, query=query) for n, text in enumerate(PAGES)]
        language = language_of(reply, "en")
        uses = passages_used(reply, language, question, "Cellar gas valve: open", quotes)
        if (found := sorted(use.quote.page for use in uses)) != pages:
            wrong.append((reply, found))
    assert not wrong


def test_any_reply_and_any_title_can_be_judged():
    rng = random.Random(1)
    pieces = [*" ".join(PAGES).split(), *"?.,:\n*([\\页", "page", "9" * 5000, "²", "第2页", ""]
    for _ in range(200):
        title, heading, text, reply = (
            " ".join(rng.choices(pieces, k=rng.randrange(most))) for most in (3, 3, 40, 20)
        )
        quote = Quote(title, 0, text, rng.choice([None, 2]), heading, rng.choice([None, text]))
        quotes = [replace(quote, chunk=n) for n in range(5)]
        assert len(passages_used(reply, language_of(reply, "en"), F22, "", quotes)) <= MOST_SOURCES


def answers(house, reply, query="F22 F28"):
    house.server.script = [[("knowledge__search", {"query": query})], reply]


async def test_a_reply_is_followed_by_what_it_does_not_name(furnished):
    library = await Library(furnished).start(reflexes=False)
    house = library.house
    await library.add_file("gas_boiler.pdf", pdf(*PAGES[:4]))
    await library.add_file("Drill.pptx", pptx(("Hi", "Welcome"), ("Fire", "Meet at the oak tree.")))
    await library.add_file("Stock.xlsx", xlsx(['<c t="s"><v>0</v></c>'], ["Fuses: attic shelf"]))
    await library.add(title="[Pool](http://a.test)", text="# Care\n## Salt\nAdd a sack in May.")
    named = "Source: gas_boiler.pdf, page 2."
    both = f"{LOW} With F28, check the gas supply, as ignition failed."
    for number, (query, reply, footnote) in enumerate(
        [
            ("F22 F28", LOW, named),
            ("F22 F28", both, "Source: gas_boiler.pdf, pages 2 and 3."),
            ("F22", f"{LOW} (gas_boiler.pdf, p. 2)", ""),
            ("F22", f"The gas boiler manual says so on page 2. {LOW}", ""),
            ("F22", f"According to the gas boiler manual, {LOW}", "See page 2."),
            ("F22", f"{LOW} That is in gas_boiler.pdf, page 7.", "See page 2."),
            ("F22", f"{LOW} That is on page 2.", "Source: gas_boiler.pdf."),
            ("F22", "The gas boiler has too low a water pressure.", named),
            ("F22", "I could not find it.", ""),
            ("F22", "Der Druck ist zu niedrig, er muss 1,5 bar sein.", "Quelle: gas_boiler.pdf, Seite 2."),
            ("F22", "水压太低了，请加到1.5巴。", "来源：《gas_boiler.pdf》第 2 页。"),
            ("fire", "Meet at the oak tree.", "Source: Drill.pptx, slide 2."),
            ("fuses", "On the attic shelf.", "Source: Stock.xlsx, sheet “Parts”."),
            ("salt", "Add one sack.", "Source: (Pool)(a.test), “Salt”."),
        ]
    ):  # fmt: skip
        answers(house, reply, query)
        answer = await house.act("ask", text="What about it?", conversation_id=str(number))
        assert answer["speech"] == f"{reply}\n\n{footnote}".strip()
        assert ("sources" in answer) == ("find" not in reply)

    answers(house, f"{LOW} Shall I go on?")
    result = await house.converse(F22, chat="spoken", device=house.satellite)
    assert result.response.speech["plain"]["speech"].endswith("Source: gas boiler, page 2.")
    assert result.continue_conversation

    answers(house, LOW)
    assert (await house.say(F22)).endswith(named)
    house.server.script = ["Ignition failed, so check the gas supply.", "You are welcome."]
    assert (await house.say("And F28?")).endswith("gas_boiler.pdf, page 3.")
    assert await house.say("That helps a lot") == "You are welcome."
    assert "Source" not in json.dumps(house.server.requests[-1])


async def test_a_member_opens_a_source_as_its_document_is_now(library, member, hass_ws_client):
    house = library.house
    await library.add(title="boiler.pdf", text="Another F22.", knowledge_base="Work")
    document = await library.add_file("boiler.pdf", pdf(*PAGES[:4]))
    answers(house, LOW)
    (source,) = (await house.act("ask", text=F22, user=member))["sources"]
    assert (source["id"], source["title"], source["page"]) == (document, "boiler.pdf", 2)
    await house.restart()
    client = await Client.of(member, house.hass, hass_ws_client)
    (chat,) = (await client.send("chats/list"))["items"]
    (turn,) = (await client.send("chats/get", chat_id=chat["chat_id"]))["items"]
    assert turn["sources"] == [source]

    async def opened():
        fields = {key: source[key] for key in ("title", "chunk", "checksum")}
        found = await client.send("knowledge/passage", document_id=document, **fields)
        if "code" in found:
            return found["code"]
        return found["changed"], [(item["page"], item["cited"]) for item in found["items"]]

    assert await opened() == (False, [(1, False), (2, True), (3, False), (4, False)])
    await library.add_file("boiler.pdf", pdf(PAGES[1], PAGES[0]))
    assert await opened() == (False, [(1, True), (2, False)])
    await library.add_file("boiler.pdf", pdf("F22 is harmless."))
    assert await opened() == (True, [(1, False)])
    await library.do("remove_document", id=document)
    assert await opened() == "source_removed"
    await library.add_file("boiler.pdf", pdf(PAGES[1]))
    assert await opened() == (False, [(1, True)])


async def test_the_surroundings_of_a_passage_repeat_nothing(library, hass_ws_client):
    lines = [f"Sentence number {n} is about valve{n} and nothing else." for n in range(150)]
    await library.add(title="Long", text=" ".join(lines))
    (found,) = await library.search("valve 70", limit=1)
    client = await Client.of(library.house.owner, library.house.hass, hass_ws_client)
    fields = {"document_id": found["id"], "chunk": found["chunk"], "checksum": found["checksum"]}
    items = (await client.send("knowledge/passage", **fields))["items"]
    assert [item["text"] for item in items if item["cited"]] == [found["text"]]
    assert len(items) == 5
    assert " ".join(item["text"] for item in items) in " ".join(lines)
