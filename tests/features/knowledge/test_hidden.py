"""What a document's author has hidden is not read. Each sample shows "seen" and hides "secret"."""

import gzip
import io
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from custom_components.achai.files.documents.parsing import blocks_of
from tests.released.household import RELEASES

from .files import changed, docx, drawn_pdf, paragraph, pptx, xlsx

FILTER = '<autoFilter ref="A1:A3"><filterColumn><filters/></filterColumn></autoFilter>'
TABLE_LINK = '<Relationships><Relationship Id="t" Type="x/table" Target="u.xml"/></Relationships>'


def row(*cells, marks=""):
    return f"<row {marks}>{''.join(f'<c t="str"><v>{cell}</v></c>' for cell in cells)}</row>"


def sheet(content, **parts):
    return changed(xlsx([], [], [";;;"]), {"xl/s.xml": f"<worksheet>{content}</worksheet>"} | parts)


def with_sheet(state):
    link = '<Relationship Id="h" Type="x/worksheet" Target="h.xml"/></Relationships>'
    entry = f'<sheet name="secret" state="{state}" r:id="h"/></workbook>'
    parts = {
        "xl/h.xml": f"<worksheet>{row('secret')}</worksheet>",
        "xl/workbook.xml": lambda text: text.replace("</workbook>", entry),
        "xl/_rels/workbook.xml.rels": lambda text: text.replace("</Relationships>", link),
    }
    return sheet(row("seen"), **parts)


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def word(body):
    styles = """<w:styles><w:style w:styleId="a"><w:rPr><w:vanish/></w:rPr></w:style>
        <w:style w:styleId="b"><w:basedOn w:val="a"/></w:style></w:styles>"""
    note = f'<w:footnotes><w:footnote w:id="2">{paragraph("secret")}</w:footnote></w:footnotes>'
    link = '<Relationship Id="f" Type="x/footnotes" Target="f.xml"/></Relationships>'
    parts = {"word/styles.xml": styles, "word/f.xml": note}
    if "footnoteReference" in body:
        parts["word/_rels/document.xml.rels"] = lambda text: text.replace("</Relationships>", link)
    return changed(docx(body), parts)


def slides(old, new):
    parts = {"ppt/slides/slide1.xml": lambda text: text.replace(old, new)}
    return changed(pptx(("", "seen"), ("", "secret")), parts)


HIDDEN = 'hidden="1"'
FILTERED = row("Name") + row("seen", marks=HIDDEN) + row("x") + row("secret", marks=HIDDEN)
SEEN = paragraph("seen")
SAMPLES = {
    "sheet.xlsx": with_sheet("hidden"),
    "very hidden sheet.xlsx": with_sheet("veryHidden"),
    "row.xlsx": sheet(row("seen") + row("secret", marks='hidden="true"')),
    "flat row.xlsx": sheet(row("seen") + row("secret", marks='ht="0"')),
    "column.xlsx": sheet(f'<col min="1" max="2" {HIDDEN}/>{row("secret", "secret", "seen")}'),
    "blank format.xlsx": sheet(row("seen") + '<row><c s="3" t="str"><v>secret</v></c></row>'),
    "filter.xlsx": sheet(FILTERED + FILTER),
    "filter of a table.xlsx": sheet(
        FILTERED, **{"xl/_rels/s.xml.rels": TABLE_LINK, "xl/u.xml": f"<table>{FILTER}</table>"}
    ),
    "unused filter.xlsx": sheet(
        row("seen") + row("secret", marks=HIDDEN) + '<autoFilter ref="A1:A2"/>'
    ),
    "run.docx": word(f"<w:p>{run('seen')}{run('secret', '<w:vanish/>')}</w:p>"),
    "style.docx": word(f"{SEEN}<w:p>{run('secret', '<w:rStyle w:val="b"/>')}</w:p>"),
    "shown in a hidden style.docx": word(
        paragraph("secret", "a").replace("</w:p>", f"{run('seen', '<w:vanish w:val="0"/>')}</w:p>")
    ),
    "deletion.docx": word(f"<w:p><w:ins>{run('seen')}</w:ins><w:del>{run('secret')}</w:del></w:p>"),
    "deleted row.docx": word(
        f"{SEEN}<w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc>{paragraph('secret')}</w:tc></w:tr></w:tbl>"
    ),
    "deleted footnote.docx": word(
        f'{SEEN}<w:p><w:del><w:r><w:footnoteReference w:id="2"/></w:r></w:del></w:p>'
    ),
    "slide.pptx": slides("<sld>", '<sld show="0">'),
    "shape.pptx": slides("<sp><p>", f"<sp><nvSpPr><cNvPr {HIDDEN}/></nvSpPr><p>"),
    "layer.pdf": drawn_pdf(
        "BT /F 9 Tf /OC /Off BDC /P BMC (secret) Tj EMC (secret) Tj EMC"
        " /OC /On BDC (seen) Tj EMC ET"
    ),
    "nested.html": b"<div hidden><div>secret</div>secret</div>seen",
    "style.html": b'<b style="color:red; DISPLAY : None !important">secret</b>seen',
    "invisible.html": b'<b style="visibility:hidden">secret</b>seen',
    "void.html": b'<img hidden alt="secret"><input hidden>seen',
    "unclosed.html": b"<p hidden>secret<p>x<ul><li hidden>secret<ul><li>secret</ul><li>seen</ul>",
    "closed by its parent.html": b"<div><span hidden>secret</div>seen",
    "table.html": b"<table><tr hidden><td>secret<tr><td hidden><p>secret<td>seen</table>",
    "class.html": b'<style>/* a */ .a {display:none}</style><p class="x a">secret<p>seen',
    "id.html": b"<style>.a, p#b {display:none}</style><p id=b>secret<p>seen",
    "tab.html": b"<style>.a{display:none} .a.on{display:block}</style><p class=a>seen",
    "print.html": b"<style>@media print{.a{display:none}}</style><p class=a>seen",
    "findable.html": b'<body hidden><p hidden="until-found">seen',
}


@pytest.mark.parametrize("name", SAMPLES)
def test_only_what_is_shown_is_read(name):
    blocks = blocks_of(io.BytesIO(SAMPLES[name]), Path(name).suffix)
    text = " ".join(f"{block.heading} {block.text}" for block in blocks)
    assert re.findall("seen|secret", text) == ["seen"]


def add_released_passage(sql, source, text):
    """Store and index a one-word chunk in the first release's tables."""
    (shelf,) = sql.execute(
        "UPDATE shelves SET passages = passages + 1, length = length + 1"
        " WHERE name = 'knowledge' RETURNING id"
    ).fetchone()
    id_ = sql.execute(
        "INSERT INTO passages VALUES (NULL, 'knowledge', ?1, 0, ?1, NULL, ?2)", (source, text)
    ).lastrowid
    sql.execute("INSERT INTO passage_sizes VALUES (?, ?, 1)", (id_, shelf))
    sql.execute("INSERT INTO passage_words (rowid, text) VALUES (?, ?)", (id_, f"{shelf}.{text}"))
    return id_


async def test_files_that_the_first_release_indexed_are_read_again(unstarted):
    library, folder = unstarted, unstarted.workspace.resolve()
    (folder / "book.xlsx").write_bytes(with_sheet("hidden"))
    (folder / "all.html").write_text("<p hidden>zzsalary")
    (folder / "same.html").write_text("<p>boiler")
    (folder / "bills.csv").write_text("Rent,$900\nPower,$80")
    stored = {"book.xlsx": "zzsalary", "all.html": "zzsalary", "same.html": "boiler"}
    stored |= {"gone.docx": "kettle", "upload.xlsx": "toaster", "bills.csv": "mislabelled"}
    database = folder.parent / "achai.db"
    database.write_bytes(gzip.decompress((min(RELEASES) / "achai.db.gz").read_bytes()))
    with closing(sqlite3.connect(database)) as sql, sql:
        for name, text in stored.items():
            path = None if name == "upload.xlsx" else str(folder / name)
            values = (name, name, path, name)
            sql.execute("INSERT INTO documents VALUES (?,'default','',?,?,?,NULL,1,'null')", values)
            id_ = add_released_passage(sql, name, text)
            sql.execute("INSERT INTO chunks VALUES (?, NULL, '')", (id_,))
    await library.start()
    await library.settle()
    assert not await library.search("zzsalary")
    assert not any(b"zzsalar" in file.read_bytes() for file in folder.parent.glob("achai.db*"))
    for text in ("seen", "boiler", "kettle", "toaster"):
        assert (await library.search(text))[0]["text"] == text
    assert (await library.search("rent"))[0]["text"] == "Rent; $900\nPower; $80"
    errors = {document["title"]: document["error"] for document in await library.documents()}
    assert errors["book.xlsx"] is errors["same.html"] is errors["Oven"] is None
    assert "no text" in errors["all.html"]
    assert "Add it again" in errors["gone.docx"]
    assert "Add it again" in errors["upload.xlsx"]
    assert library.house.sql("SELECT 1 FROM passages WHERE source = 'same.html'")
