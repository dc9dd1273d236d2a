"""Small files that swell are refused within a cap on memory, and large real ones are read."""

import json

import pytest
from homeassistant.exceptions import ServiceValidationError

from custom_components.achai.attachments.contents import content_of
from custom_components.achai.features.skills.install import unpack
from custom_components.achai.files.json_text import parse_json
from custom_components.achai.language import TranslatedError
from tests.attachments.pictures import encoded, opened
from tests.memory_cap import memory_cap

from .files import docx, drawn_pdf, paragraph, table, xlsx, zipped

LONG, CELL = "long " * 10_000, '<c t="s"><v>0</v></c>'
HEADER = b"long " * 8000
TEXT, MEMORY = "over 10 million characters", "limit of 100 MB"
SWELLING = {
    "wide.xlsx": (lambda: xlsx([CELL * 16_000], [LONG]), TEXT),
    "tall.xlsx": (lambda: xlsx([CELL] * 20_000, [LONG]), TEXT),
    "a.html": (lambda: b"<table><tr><th>%s<th>b" % HEADER + b"<tr><td>1<td>2" * 8000, TEXT),
    "a.csv": (lambda: b"%s,b\n" % HEADER + b"1,2\n" * 8000, TEXT),
    "a.md": (lambda: b"|%s|b|\n|-|-|\n" % HEADER + b"|1|2|\n" * 8000, TEXT),
    "table.docx": (lambda: docx(table((LONG, "b"), *[(1, 2)] * 8000)), TEXT),
    "run.docx": (lambda: docx(paragraph("a" * 90_000_000)), MEMORY),
    "spaces.docx": (lambda: docx(" " * 100_000_001), "limit for its kind is 100 MB"),
    "a.pdf": (lambda: drawn_pdf(f"({'a' * 70_000_000}) Tj"), MEMORY),
}


async def test_a_file_that_swells_is_refused_as_an_attachment():
    for name, (make, limit) in SWELLING.items():
        data = make()
        with memory_cap(), pytest.raises(TranslatedError, match=limit):
            await content_of(name, data)


async def test_a_file_or_text_that_swells_is_refused_as_a_document(unstarted):
    library = await unstarted.start({"chunk_tokens": 20_000})  # Cutting is the slow part.
    wide, text = (
        SWELLING["wide.xlsx"][0](),
        "|a" + " " * 40_000 + "a|b|\n|-|-|\n" + "|1|2|\n" * 8000,
    )
    with memory_cap():
        with pytest.raises(ServiceValidationError, match=TEXT):
            await library.add_file("a.xlsx", wide)
        with pytest.raises(ServiceValidationError, match=TEXT):
            await library.add(text=text)
    assert await library.documents() == []


async def test_large_documents_are_read_within_the_cap():
    rows = [{"name": f"Lamp {n}", "room": "客厅", "tags": ["a", "b"]} for n in range(140_000)]
    for name, data, start in (
        (
            "a.csv",
            ("Item,Note\r\n😀,x\r\n" + f"Lamp,{'tall ' * 30}\r\n" * 45_000).encode(),
            "Item: 😀",
        ),
        ("a.json", json.dumps(rows).encode(), "name: Lamp 0; room: 客厅\ntags: a; b"),
        ("a.docx", docx(table(("Item", "Price"), *[("Lamp", 12)] * 30_000)), "Item: Lamp"),
        ("a.yaml", b"a: &a [x, x]\nb: &b [*a, *a]\nc: [*b, *b]", "a: &a [x, x]\nb: &b [*a, *a]"),
    ):
        with memory_cap():
            assert (await content_of(name, data)).text.startswith(start)


async def test_a_page_too_large_to_parse_is_marked_and_the_rest_is_read():
    data = drawn_pdf(f"({'a' * 70_000_000}) Tj", "BT /F 9 Tf (Descale) Tj ET")
    text = (await content_of("a.pdf", data)).text
    assert text == "[Page 1]\n[This page is too complex to be read.]\n[Page 2]\nDescale"


async def test_the_largest_picture_takes_none_of_our_memory():
    data = encoded((6300, 6300), 0, mode="1")
    with memory_cap():
        assert opened((await content_of("a.png", data)).base64).size == (1024, 1024)


def test_a_skills_archive_and_an_import_are_refused_before_they_swell():
    many = zipped(dict.fromkeys(map(str, range(20_001)), ""))
    wide = zipped({"SKILL.md": "😀" + "\r\n" * 9_000_000})
    values = f"[{'[],' * 5_000_000}[]]"
    with memory_cap():
        for data, limit in ((many, "20 MB"), (wide, "1,000 kB")):
            with pytest.raises(TranslatedError, match=limit):
                unpack("a.zip", data)
        with pytest.raises(TranslatedError, match="too many values"):
            parse_json(values)
