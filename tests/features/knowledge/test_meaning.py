"""A document's values keep their labels, units and meaning."""

import csv
import io
import random
from pathlib import Path

import pytest
from docx import Document
from openpyxl import Workbook
from openpyxl.styles import Font
from pptx import Presentation
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, NameObject, read_object

from custom_components.achai.files.documents.parsing import blocks_of

from .files import docx, pdf, table


def lines(name, data):
    if hasattr(data, "save"):
        data.save(file := io.BytesIO())
    else:
        file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    texts = (block.text for block in blocks_of(file, Path(name).suffix))
    return [line for text in texts for line in text.splitlines() if line]


def workbook(rows, *merges):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for merge in merges:
        book.active.merge_cells(merge)
    return book


def in_each_format(text):
    rows = [row.split(",") for row in text.split("\n")]
    html = "".join(f"<tr><td>{'<td>'.join(row)}" for row in rows)
    yield lines("a.csv", text)
    yield lines("a.docx", docx(table(*rows)))
    yield lines("a.xlsx", workbook(rows))
    yield lines("a.html", f"<table>{html}</table>")


@pytest.mark.parametrize(
    "text",
    [
        "Rent,$900\nPower,$80",
        "Miete,900 €\nStrom,80 €",
        "房租,900元\n电费,80元",
        "Monday,Bins\nTuesday,Recycling",
        "Landlord,Bob\nRent,$900\nPower,$80",
        "Name,Ann\nAge,42\nPhone,555 0100",
        "Boiler,2019\nRoof,2005",
        "Water,included,monthly\nRent,900,monthly",
        "Lamp,Living room\nFan,Office",
        "Ann,,ann@example.com\nBob,Hall,bob@example.com",
    ],
)
def test_a_table_with_no_header_keeps_its_rows(text):
    for found in in_each_format(text):
        assert found == text.replace(",", "; ").split("\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ITEM,PRICE\nRent,$900", ["ITEM: Rent; PRICE: $900"]),
        ("Name,Room\nLamp,Hall", ["Name: Lamp; Room: Hall"]),
        ("设备,购买日期\n灯,2024年5月8日", ["设备: 灯; 购买日期: 2024年5月8日"]),
        ("Bill,2023,2024\nRent,900,950", ["Bill: Rent; 2023: 900; 2024: 950"]),
        (
            "Bills\n\nItem,Cost\n\nRent,9\n\nGas,8",
            ["Bills", "Item: Rent; Cost: 9", "Item: Gas; Cost: 8"],
        ),
        (
            "Saved,2024-05-08\nItem,Cost,Room\nFan,9,Hall\nTap,8,Bath",
            [
                "Saved; 2024-05-08",
                "Item: Fan; Cost: 9; Room: Hall",
                "Item: Tap; Cost: 8; Room: Bath",
            ],
        ),
        ("Details,Values\nItem,Cost\nRent,9", ["Details; Values", "Item: Rent; Cost: 9"]),
        ("Item,Cost\n\nGas,ask\nRent,9", ["Item: Gas; Cost: ask", "Item: Rent; Cost: 9"]),
        ("Item,Cost\nRent,9\n\nName,Age\nAnn,42", ["Item: Rent; Cost: 9", "Name: Ann; Age: 42"]),
        (
            "Item,Cost\nRent,9\n\nWifi,Home\nPin,12",
            ["Item: Rent; Cost: 9", "Wifi; Home", "Pin; 12"],
        ),
    ],
)
def test_a_header_labels_only_its_own_table(text, expected):
    for found in in_each_format(text):
        assert found == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><th>Name<td>Room<tr><th>Pet<td>Cat", ["Name; Room", "Pet; Cat"]),
        ("<tr><td><th>1 May<tr><th>Ann<td>Bins", ["Ann; 1 May: Bins"]),
        ("<tr><td><b>Pet</b><td><b>Food</b><tr><td>Cat<td>Fish", ["Pet: Cat; Food: Fish"]),
        (
            "<tr><th>A<th>B<th>C<tr><td rowspan=2>x<td colspan=2>y<tr><td>1<td>2",
            ["A: x; B: y; C: y", "A: x; B: 1; C: 2"],
        ),
        (
            "<tr><th rowspan=2>A<th colspan=2>Cost<tr><th>net<th>gross<tr><td>x<td>1<td>2",
            ["A: x; Cost net: 1; Cost gross: 2"],
        ),
    ],
)
def test_a_pages_markup_places_the_labels(rows, expected):
    assert lines("a.html", f"<table>{rows}</table>") == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('Pipe,"big\nTap,"old, brass"', ['Item: Pipe; Note: "big', "Item: Tap; Note: old, brass"]),
        ('Pipe,"big\nHose,12"', ['Item: Pipe; Note: "big', 'Item: Hose; Note: 12"']),
        ('Ann,"1 Main St\nSalem, OR 97301"', ["Item: Ann; Note: 1 Main St Salem, OR 97301"]),
        ('Lamp, tall,new\nPin,="0042"', ["Lamp; tall; new", "Item: Pin; Note: 0042"]),
        (f"Log,{'a' * 200_000}", [f"Item: Log; Note: {'a' * 200_000}"]),
    ],
    ids=["stray quote", "inch mark", "two lines", "split value", "long cell"],
)
def test_an_untidy_csv_loses_no_row(rows, expected):
    assert lines("a.csv", f"Item,Note\n{rows}\n") == expected


def test_what_the_csv_module_writes_is_read_back():
    chance = random.Random(5)
    for _ in range(100):
        notes = [f"x{''.join(chance.choices('a",;\n ', k=6))}x" for _ in range(3)]
        writer = csv.writer(text := io.StringIO(), delimiter=chance.choice(",;\t"))
        writer.writerows([("Id", "Note"), *enumerate(notes)])
        expected = [f"Id: {n}; Note: {' '.join(note.split())}" for n, note in enumerate(notes)]
        assert lines("a.csv", text.getvalue()) == expected


def test_rows_under_a_merged_cell_keep_its_value():
    rows = [("Room", "Item"), ("Hall", "Lamp"), ("", "Fan"), ("", "Tap")]
    document, deck = Document(), Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for grid in (document.add_table(4, 2), shapes.add_table(4, 2, 0, 0, 99, 99).table):
        grid.cell(1, 0).merge(grid.cell(2, 0))
        for row, cells in enumerate(rows):
            for column, text in enumerate(cells):
                if text:
                    grid.cell(row, column).text = text
    book = workbook(rows, "A2:A3")
    for file in (document, deck, book):
        assert lines("a", file) == ["Room: Hall; Item: Lamp", "Room: Hall; Item: Fan", "Item: Tap"]
    book.active.row_dimensions[2].hidden = True
    assert lines("a", book) == ["Room: Hall; Item: Fan", "Item: Tap"]


def test_a_bold_row_under_a_merged_title_is_the_header():
    book = workbook([("Animals",), ("Pet", "Food"), ("Cat", "Fish"), ("Dog", "Meat")], "A1:B1")
    for name in ("A1", "A2", "B2"):
        book.active[name].font = Font(bold=True)
    book.active["B4"].font = Font(strike=True)
    assert lines("a", book) == ["Animals", "Pet: Cat; Food: Fish", "Pet: Dog"]


def test_a_number_keeps_its_currency_or_unit():
    cells = [
        ('"$"#,##0.00', 12.5, "$12.50"),
        ("#,##0.00\\ [$€-407]", -80, "-80 €"),
        ("[$¥-804]#,##0", 900, "¥900"),
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', 7, "$7"),
        ("[$CHF] 0.00", 1.25, "CHF 1.25"),
        ('0" kWh"', 3, "3 kWh"),
        ('0,"k"', 5000, "5000"),
    ]
    book = workbook([(value,) for _, value, _ in cells])
    for row, (code, _, _) in enumerate(cells, 1):
        book.active.cell(row, 1).number_format = code
    assert lines("a", book) == [shown for _, _, shown in cells]


def test_powers_stay_powers_and_struck_text_is_left_out():
    expected = ["10⁴ CO₂ 2^n 1st Friday"]
    start = "10<sup>4</sup> CO<sub>2</sub> 2<sup>n</sup> 1<sup>st</sup> "
    for tag in ("s", "del", "strike", "i class=old", "i style='text-decoration: line-through'"):
        struck = f"<{tag}>Monday </{tag.split()[0]}>"
        page = f"<style>.old{{text-decoration:line-through}}</style>{start}{struck}Friday"
        assert lines("a.html", page) == expected
    document = Document()
    paragraph = document.add_paragraph()
    effects = ("superscript", "subscript", "superscript", "superscript", "strike", "double_strike")
    parts = ("10|4", " CO|2", " 2|n", " 1|st", " |Monday ", "|Tuesday ")
    for part, effect in zip(parts, effects, strict=True):
        plain, marked = part.split("|")
        paragraph.add_run(plain)
        setattr(paragraph.add_run(marked).font, effect, True)
    paragraph.add_run("Friday")
    assert lines("a", document) == expected


def test_a_filled_form_gives_its_values():
    widgets = [
        "/FT/Tx/T(f1)/TU(Tenant:)/V(Ann Lee)",
        "/Parent<</FT/Tx/T(Meter)/V(4711)>>",
        "/FT/Btn/T(Pets)/V/Yes",
        "/FT/Btn/T(Smoker)/V/Off",
        *["/Parent<</FT/Btn/Ff 32768/T(Pay)/V/Monthly>>"] * 2,
        "/FT/Ch/T(Floor)/V(g)/Opt[[(g)(Ground)]]",
        "/FT/Tx/T(Empty)",
        "/FT/Tx/T(Hidden)/V(secret)/F 2",
        "/FT/Tx/T(Password)/V(secret)/Ff 8192",
    ]
    notes = [*(f"/Widget{widget}" for widget in widgets), "/FreeText/Contents(Signed)"]
    writer = PdfWriter(io.BytesIO(pdf("Lease")), full=True)
    writer.pages[0][NameObject("/Annots")] = ArrayObject(
        read_object(io.BytesIO(f"<</Subtype{note}>>".encode()), None) for note in notes
    )
    writer.write(file := io.BytesIO())
    assert " | ".join(lines("a.pdf", file.getvalue())) == (
        "Lease | Tenant: Ann Lee | Meter: 4711 | Pets: [x] | Smoker: [ ] | Pay: Monthly"
        " | Floor: Ground | Signed"
    )


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ("Rent | $900", "Power | $80"),
        ("房租 | 900", "Power | $80"),
        ("Bill | Cost", "Bill: Power; Cost: $80"),
        ("Bill | 2024 | 2025", "Bill: Power; 2024: $80"),
    ],
)
def test_a_markdown_table_may_start_with_data(first, expected):
    rule = "|---" * (first.count("|") + 1)
    data = f"| {first} |\n{rule}|\n| Power | $80 |\n".encode()
    assert [block.text for block in blocks_of(io.BytesIO(data), ".md")] == [first, expected]
