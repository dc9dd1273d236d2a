"""Makes small PDF and Office files."""

import io
import zipfile

from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DecodedStreamObject, DictionaryObject, NameObject


def _names(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v
            for k, v in entries.items()
        }
    )


def pdf(*pages, password=None, meanings=None):
    """`meanings` says which character the font gives for a letter."""
    writer = PdfWriter()
    font = _names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    if meanings:
        pairs = "".join(f"<{ord(a):02X}> <{ord(b):04X}>\n" for a, b in meanings.items())
        to_unicode = DecodedStreamObject()
        to_unicode.set_data(f"{len(meanings)} beginbfchar\n{pairs}endbfchar".encode())
        font[NameObject("/ToUnicode")] = writer._add_object(to_unicode)  # noqa: SLF001
    for text in pages:
        page = writer.add_blank_page(595, 842)
        page[NameObject("/Resources")] = _names(Font=_names(F=font))
        content = DecodedStreamObject()
        lines = " ".join(f"({line}) Tj 0 -14 Td" for line in text.splitlines())
        content.set_data(f"BT /F 10 Tf 40 800 Td {lines} ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(out := io.BytesIO())
    return out.getvalue()


def zipped(parts):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return out.getvalue()


def _links(*links):
    rows = (
        f'<Relationship Id="r{n}" Type="x/{kind}" Target="{target}"/>'
        for n, (kind, target) in enumerate(links)
    )
    return f"<Relationships>{''.join(rows)}</Relationships>"


def paragraph(text, style=""):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'


def table(*rows):
    cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def docx(body, prolog=""):
    style = '<w:style w:styleId="1"><w:name w:val="heading 1"/></w:style>'
    return zipped(
        {
            "_rels/.rels": _links(("officeDocument", "word/document.xml")),
            "word/_rels/document.xml.rels": _links(("styles", "styles.xml")),
            "word/styles.xml": f'<w:styles xmlns:w="w">{style}</w:styles>',
            "word/document.xml": f'{prolog}<w:document xmlns:w="w">{body}</w:document>',
        }
    )


def xlsx(rows, strings, codes=()):
    """Styles 0 to 2 are plain, a date and a percentage. Those of `codes` follow."""
    shared = "".join(f"<si><t>{text}</t></si>" for text in strings)
    styles = '<xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="9"/>'
    styles += "".join(f'<xf numFmtId="{164 + n}"/>' for n in range(len(codes)))
    own = "".join(f"<numFmt numFmtId='{n}' formatCode='{c}'/>" for n, c in enumerate(codes, 164))
    formats = f"<numFmts>{own}</numFmts><cellXfs>{styles}</cellXfs>"
    return zipped(
        {
            "_rels/.rels": _links(("officeDocument", "xl/workbook.xml")),
            "xl/_rels/workbook.xml.rels": _links(
                ("worksheet", "/xl/s.xml"), ("sharedStrings", "t.xml"), ("styles", "f.xml")
            ),
            "xl/workbook.xml": '<workbook xmlns:r="r"><sheet name="Parts" r:id="r0"/></workbook>',
            "xl/s.xml": f"<worksheet>{''.join(f'<row>{row}</row>' for row in rows)}</worksheet>",
            "xl/t.xml": f"<sst>{shared}</sst>",
            "xl/f.xml": f"<styleSheet>{formats}</styleSheet>",
        }
    )


def pptx(*slides):
    # The parts are numbered against the order of the slides, as after slides were moved.
    names = [f"slides/slide{len(slides) - n}.xml" for n in range(len(slides))]
    ids = "".join(f'<sldId id="{256 + n}" r:id="r{n}"/>' for n in range(len(slides)))
    parts = {
        f"ppt/{name}": f'<sld><sp><ph type="title"/><p><t>{title}</t></p></sp>'
        f"<sp><p><t>{text}</t></p></sp></sld>"
        for name, (title, text) in zip(names, slides, strict=True)
    }
    return zipped(
        {
            "_rels/.rels": _links(("officeDocument", "ppt/presentation.xml")),
            "ppt/_rels/presentation.xml.rels": _links(*(("slide", name) for name in names)),
            "ppt/presentation.xml": f'<presentation xmlns:r="r">{ids}</presentation>',
            **parts,
        }
    )


def changed(file, parts):
    """Return an Office file with some parts added, or rewritten by a function of their text."""
    with zipfile.ZipFile(io.BytesIO(file)) as archive:
        old = {name: archive.read(name).decode() for name in archive.namelist()}
    return zipped(old | {n: new(old[n]) if callable(new) else new for n, new in parts.items()})


def drawn_pdf(*contents):
    """Each page is its operators. What they mark as `/OC /Off` is on a layer that is off."""
    writer = PdfWriter(io.BytesIO(pdf(*[""] * len(contents))), full=True)
    on, off = (writer._add_object(_names(Type="/OCG")) for _ in range(2))  # noqa: SLF001
    writer.root_object[NameObject("/OCProperties")] = _names(
        OCGs=ArrayObject([on, off]), D=_names(OFF=ArrayObject([off]))
    )
    for page, operators in zip(writer.pages, contents, strict=True):
        page["/Resources"][NameObject("/Properties")] = _names(On=on, Off=off)
        content = DecodedStreamObject()
        content.set_data(operators.encode())
        page[NameObject("/Contents")] = writer._add_object(content.flate_encode())  # noqa: SLF001
    writer.write(out := io.BytesIO())
    return out.getvalue()
