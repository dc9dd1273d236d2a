"""Reading files, and cutting them into chunks."""

import io
import json
import random
import re
from datetime import date

import pytest
from docx import Document
from homeassistant.exceptions import ServiceValidationError
from openpyxl import Workbook
from pptx import Presentation

from custom_components.achai.files.documents import child, parsing, texts
from custom_components.achai.files.documents.chunking import Block, chunks_of, tokens_in
from custom_components.achai.files.documents.tables import csv_blocks
from custom_components.achai.files.documents.texts import markdown_blocks
from custom_components.achai.language import TranslatedError

from .files import docx, paragraph, pdf, pptx, table, xlsx, zipped

ROWS = "Item: Kettle; Price: 30\nItem: Lamp, tall; Price: 12"
SHEET = [
    "".join(f'<c t="s"><v>{n}</v></c>' for n in range(3)),
    '<c t="inlineStr"><is><t>Valve</t></is></c><c s="1"><v>45366</v></c><c s="2"><v>0.07</v></c>',
    '<c r="A3" t="str"><v>Pump</v></c><c r="C3"><v>0.30000000000000004</v></c>',
]
SAMPLES = {
    "a.docx": (
        docx(
            paragraph("Prices", "1") + table(("Item", "Price"), ("Kettle", 30), ("Lamp, tall", 12))
        ),
        [(None, "Prices", f"Prices\n{ROWS}")],
    ),
    "a.xlsx": (
        xlsx(SHEET, ["Part", "Bought", "Tax"]),
        [(None, "Parts", "Part: Valve; Bought: 2024-03-15; Tax: 7%\nPart: Pump; Tax: 0.3")],
    ),
    "a.pptx": (
        pptx(("Trip", "Go by train"), ("预算", "三千元")),
        [(1, "Trip", "Trip\nGo by train"), (2, "预算", "预算\n三千元")],
    ),
    "a.html": (
        """<script>x('<p>')</script><h1>Shop</h1><h2>A &amp; <b>B</b></h2><table><tr><th>Item
        <th>Price<tr><td>Kettle<td>30<tr><td><p>Lamp, tall</p><td>12</table><p>Bye""",
        [(None, "Shop > A & B", f"A & B\n{ROWS}\nBye")],
    ),
    "a.md": (
        "Shop\n==\n```\n# code\n```\n## Prices\n|Item|Price|\n|-|-|\n|Kettle|30|\n|Lamp, tall|12|",
        [
            (None, "Shop", "Shop\n```\n# code\n```"),
            (None, "Shop > Prices", f"Prices\nItem | Price\n{ROWS}"),
        ],
    ),
    "a.csv": ('Item,Price\nKettle,30\n"Lamp, tall",12', [(None, "", ROWS)]),
    "b.CSV": (
        "Stock\r\n\r\nItem;Price\r\nKettle;30\r\n;\r\nLamp, tall;12\r\n".encode("utf-16"),
        [(None, "", f"Stock\n{ROWS}")],
    ),
    "a.tsv": ("Item\tPrice\nKettle\t30\nLamp, tall\t12", [(None, "", ROWS)]),
    "a.json": (
        json.dumps({"房间": [{"名称": "客厅", "lit": True, "area": 20.5}]}),
        [(None, "", "房间: 名称: 客厅; lit: true; area: 20.5")],
    ),
    "a.yaml": (
        "# Ours\nwifi:\n  name: !secret x\n",
        [(None, "wifi", "# Ours\nwifi:\n  name: !secret x")],
    ),
    "a.txt": ("每月清洗一次滤网。".encode("gbk"), [(None, "", "每月清洗一次滤网。")]),
    "a.log": ("\x1b[32mCafé\x1b[0m\0 open", [(None, "", "Café open")]),
    "Makefile": ("# all\nall:\n\tcc a.c", [(None, "", "# all\nall:\n\tcc a.c")]),
}


def chunked(blocks, size=300, overlap=0):
    return [*chunks_of(blocks, size, overlap)]


def read(path, data):
    file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return [
        (c.page, c.heading, c.text) for c in chunked(parsing.blocks_of(file, path.suffix.lower()))
    ]


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_read(tmp_path, name):
    data, expected = SAMPLES[name]
    assert read(tmp_path / name, data) == expected


@pytest.mark.filterwarnings("ignore:Overlapped entries")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused_with_a_cause(tmp_path, name):
    chance, whole = random.Random(5), SAMPLES[name][0]
    for _ in range(100):
        data = bytearray(whole.encode() if isinstance(whole, str) else whole)
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.choice(b'\0\xff<>"|#\n,;[{1')
        try:
            read(tmp_path / name, bytes(data))
        except TranslatedError as err:
            assert err.text("zh")  # noqa: PT017


def test_a_cell_reads_as_the_sheet_shows_it(tmp_path):
    cells = [
        ("00000", 1067, "01067"),
        ("h:mm", 0.3125, "7:30"),
        ("[h]:mm:ss", 1.50005, "36:00:04"),
        ('0.0 "days"', 2.5, "2.5 days"),
        ("[Red]0.00", -3, "-3"),
        ("[$-804]yyyy年m月d日", 45366, "2024-03-15"),
    ]
    rows = [f'<c s="{n}"><v>{value}</v></c>' for n, (_, value, _) in enumerate(cells, 3)]
    sheet = xlsx([*rows, '<c t="b"><v>1</v></c>'], [], [code for code, _, _ in cells])
    ((_, _, text),) = read(tmp_path / "a.xlsx", sheet)
    assert text.split("\n") == [*(shown for _, _, shown in cells), "TRUE"]


def test_excels_hint_names_the_delimiter(tmp_path):
    text = "sep=!\r\nItem!Price\r\nKettle!30\r\nLamp, tall!12"
    assert read(tmp_path / "a.csv", text) == [(None, "", ROWS)]


def test_chunks_fit_and_lose_nothing():
    chance = random.Random(5)
    parts = ["word ", "End. ", "滤网", "。", "\n", ", ", "x" * 300, "长" * 90, "😀", "1.5 "]
    for _ in range(200):
        text, size = "".join(chance.choices(parts, k=60)), chance.randint(20, 120)
        apart = chunked([Block(text)], size)
        assert "".join("".join(c.text for c in apart).split()) == "".join(text.split())
        assert all(0 < tokens_in(c.text) <= size for c in apart + chunked([Block(text)], size, 15))


@pytest.mark.parametrize("sentence", ["Step {} takes 1.5 bar, e.g. today. ", "第{}步要清洗滤网。"])
def test_chunks_end_at_sentences_and_overlap(sentence):
    sentences = [sentence.format(n) for n in range(10, 19)]
    chunks = chunked([Block("".join(sentences))], 30, 10)
    assert [c.text for c in chunks] == ["".join(sentences[n : n + 3]).strip() for n in (0, 2, 4, 6)]


async def test_a_pdf_knows_its_pages_even_if_locked_against_editing(library):
    await library.add_file("m.pdf", pdf("Welcome", "", "Descale monthly", password=""))
    (found,) = await library.search("descale", limit=1)
    assert (found["title"], found["page"], found["text"]) == ("m.pdf", 3, "Descale monthly")


BAD = {
    "scan.pdf": (pdf("", ""), "scanned"),
    "locked.pdf": (pdf("Hello", password="x"), "encrypted"),
    "cut.pdf": (pdf("Hello")[:200], "corrupt"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(50), "encrypted"),
    "old.doc": (b"\xd0\xcf\x11\xe0" + bytes(50), "Save it as PDF"),
    "cut.xlsx": (b"PK\3\4 and no more", "corrupt"),
    "other.zip": (zipped({"a": "b"}), "Save it as PDF"),
    "entity.docx": (docx(paragraph("&a;"), '<!DOCTYPE d [<!ENTITY a "b">]>'), "DOCTYPE"),
    "deep.docx": (docx("<w:p>" * 400 + "</w:p>" * 400), "nested too deeply"),
    "big.txt": (b"a" * 10_000_001, "too large"),
    "blank.txt": (b" \n", "no text"),
    "program.bin": (bytes(range(256)) + bytes(99), "not text"),
}


async def test_a_bad_file_gets_a_clear_message_and_leaves_nothing(library, monkeypatch):
    for name, (data, message) in BAD.items():
        with pytest.raises(ServiceValidationError, match=message):
            await library.add_file(name, data)
    for fields, message in (
        ({"text": "a" * 1_000_001}, "holds too much"),
        ({"text": " \0 "}, "no text"),
    ):
        with pytest.raises(ServiceValidationError, match=message):
            await library.add(**fields)
    monkeypatch.setattr(child, "OUTPUT_TIMEOUT_SECONDS", 0)
    with pytest.raises(ServiceValidationError, match="much time"):
        await library.add_file("long.pdf", pdf("Hello"))
    assert await library.documents() == []


def test_a_quote_that_is_never_closed_swallows_no_row():
    rows = [b.text for b in csv_blocks('Item\tNote\nPipe\t"big one\nTap\tbrass\n')]
    assert "Tap" in rows[-1]
    assert "Pipe" not in rows[-1]


def test_chinese_reads_alike_without_a_byte_order_mark(tmp_path):
    for text in ("锅炉的压力应保持在 2.5 巴。", "请每月检查一次滤网。"):
        for encoding in ("utf-16-le", "utf-16-be", "utf-8", "gbk"):
            data = f"{text * 5}\n".encode(encoding)
            assert read(tmp_path / "a.txt", data) == [(None, "", text * 5)], encoding


def test_radicals_in_a_pdf_are_read_as_the_characters_that_they_look_like(tmp_path):
    data = pdf("abcde", meanings=dict(zip("abcde", "\u2f54\u2ef0头\u2ecb\u2ed4", strict=True)))
    assert read(tmp_path / "a.pdf", data) == [(1, "", "水龙头车门")]


def test_a_long_run_of_backticks_is_read():
    text = "`" * 200_000 + "x`"
    assert [block.text for block in markdown_blocks(text)] == [text]


def test_markdown_keeps_its_structure_however_long_it_is():
    code, rows = ["# a comment", ""] * 5000, [f"|Lamp {n}|{n}|" for n in range(9000)]
    front = ["---", "title: Shop", "tags: a", "---"]
    text = "\n".join([*front, "#商店", "```", *code, "```", "## Prices", "|A|B|", "|-|-|", *rows])
    found = [(block.heading, block.text) for block in markdown_blocks(f"{text}\n|x|y|extra|")]
    assert found[:2] == [("", "\n".join(front)), ("商店", "商店")]
    assert sum(text.count("# a comment") for heading, text in found if heading == "商店") == 5000
    assert [text for heading, text in found if heading == "商店 > Prices"] == [
        "Prices",
        "A | B",
        *(f"A: Lamp {n}; B: {n}" for n in range(9000)),
        "A: x; B: y; extra",
    ]


def test_markdown_loses_no_word(monkeypatch):
    monkeypatch.setattr(texts, "_WINDOW_CHARACTERS", 20)
    chance = random.Random(5)
    lines = ["", "# w{}", "w{}", "---", "===", "```", "|a|b|\n|-|-|", "|w{}|x|", "> w{}", "  - w{}"]
    for _ in range(300):
        text = "\n".join(chance.choice(lines).format(n) for n in range(30))
        found = " ".join(block.text for block in markdown_blocks(text))
        assert re.findall(r"w\d+", found) == re.findall(r"w\d+", text), text


def test_files_that_office_libraries_write_are_read(tmp_path):
    document, workbook, deck = Document(), Workbook(), Presentation()
    document.add_heading("Boiler")
    document.add_paragraph("Top it up.").add_run("secret").font.hidden = True
    for row in (("Part", "Bought"), ("Valve", date(2024, 3, 15)), ("secret", 1)):
        workbook.active.append(row)
    workbook.active.row_dimensions[3].hidden = True
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Trip", "By train"
    for made, expected in (
        (document, (None, "Boiler", "Boiler\nTop it up.")),
        (workbook, (None, "Sheet", "Part: Valve; Bought: 2024-03-15")),
        (deck, (1, "Trip", "Trip\nBy train")),
    ):
        made.save(file := io.BytesIO())
        assert read(tmp_path / "a", file.getvalue()) == [expected]
