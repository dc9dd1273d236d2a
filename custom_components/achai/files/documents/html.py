"""The text of a web page, as far as a browser shows it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html.parser import HTMLParser

from .chunking import Block, Outline, shifted
from .tables import WIDEST_MERGE, Mark, Row, table_lines

_PIECE = 65_536
_DEEPEST = 512  # As in browsers.
_HIDDEN = {"script", "style", "template", "svg", "datalist"}
_STRUCK = {"s", "del", "strike"}
_POSITIONS = {"sup": "superscript", "sub": "subscript"}
_VOID = {*"area base br col embed hr img input link meta param source track wbr".split()}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BREAKS = {
    *("address", "article", "aside", "blockquote", "body", "br", "caption", "dd", "details", "div"),
    *("dt", "figcaption", "footer", "header", "hr", "li", "main", "nav", "ol", "option", "p"),
    *("pre", "section", "summary", "table", "td", "th", "title", "tr", "ul", *_HEADINGS),
}
# End tags may be left out. A start tag ends the first set's open elements, up to one of the second.
_ENDS = {
    **dict.fromkeys(_BREAKS - {"br"}, ({"p"}, {"table", "td", "th", "button", *_HIDDEN})),
    "li": ({"li", "p"}, {"ul", "ol", "menu", "table", *_HIDDEN}),
    "option": ({"option"}, {"select", *_HIDDEN}),
    **dict.fromkeys(("dd", "dt"), ({"dd", "dt", "p"}, {"dl", "table", *_HIDDEN})),
    **dict.fromkeys(("td", "th"), ({"td", "th"}, {"table", *_HIDDEN})),
    "tr": ({"tr", "td", "th", "caption", "colgroup"}, {"table", *_HIDDEN}),
    **dict.fromkeys(
        ("tbody", "tfoot", "thead"),
        ({"tbody", "tfoot", "thead", "tr", "caption", "colgroup"}, {"table", *_HIDDEN}),
    ),
}
_STYLE_SHEET = re.compile(r"<style\b([^<>]*)>(.*?)(?:</style|\Z)", re.IGNORECASE | re.DOTALL)
_DISPLAY = re.compile(r"(?<![\w-])(display|visibility)\s*:\s*([\w-]+)", re.IGNORECASE)
_LINE_THROUGH = re.compile(r"text-decoration(-line)?\s*:[^;]{0,50}line-through", re.IGNORECASE)
_ALIGNED = re.compile(r"vertical-align\s*:\s*(sup|sub)", re.IGNORECASE)
_PLAIN_SELECTOR = re.compile(r"([a-zA-Z][\w-]*)?([.#][\w-]+)")


def html_blocks(text: str) -> Iterator[Block]:
    """Yield paragraphs and table rows under their headings."""
    page = _Page(_hiding_selectors(text))
    for start in range(0, len(text), _PIECE):
        page.feed(text[start : start + _PIECE])
        yield from page.take()
    page.close()
    page.end_table()
    yield from page.take()


def _hides(declarations: str) -> bool | None:
    """Return whether some CSS hides or strikes out an element, or shows it, or None for neither."""
    if _LINE_THROUGH.search(declarations):
        return True
    values = {name.lower(): value.lower() for name, value in _DISPLAY.findall(declarations)}
    return not {"none", "hidden", "collapse"}.isdisjoint(values.values()) if values else None


def _hiding_selectors(text: str) -> set[str]:
    """Return the simple selectors (`.a`, `#a`, `p.a`) that the page's style sheets hide.

    One that another rule shows again is left out, as it is a tab or a menu that users can open.
    """
    hiding, shown = set[tuple[str, str]](), set[str]()
    for sheet in _STYLE_SHEET.finditer(text):
        css = re.sub(r"(?s)/\*.*?(?:\*/|\Z)|<!--|-->", "", sheet[2])
        opened = ["@media"] * ("print" in sheet[1] and "screen" not in sheet[1])
        for part in re.finditer(r"([^{}]*+)([{}]|\Z)", css):
            if part[2] == "{":
                opened.append(part[1].rpartition(";")[2])
            elif opened:
                selectors, hides = opened.pop().split(","), _hides(part[1])
                if hides is False:
                    subjects = " ".join(name for each in selectors for name in each.split()[-1:])
                    shown.update(re.findall(r"[.#][\w-]+", subjects))
                elif hides and not opened:
                    plain = (_PLAIN_SELECTOR.fullmatch(each.strip()) for each in selectors)
                    hiding.update(((found[1] or "").lower(), found[2]) for found in plain if found)
    return {tag + name for tag, name in hiding if name not in shown}


@dataclass(slots=True)
class _Cell:
    is_heading: bool
    across: int
    down: int
    text: str = ""
    is_bold: bool = True


def _span(value: str | None) -> int:
    return int(found[0]) if (found := re.search(r"\d{1,5}", value or "")) else 1


def _laid_out(rows: list[list[_Cell]]) -> Iterator[Row]:
    """Put each cell in its column, and repeat one that spans rows."""
    above: dict[int, tuple[int, _Cell]] = {}
    for number, row in enumerate(rows):
        above = {column: span for column, span in above.items() if span[0] > number}
        cells: list[str | None] = []
        waiting, last = row[::-1], max(above, default=-1)
        while row and (waiting or len(cells) <= last):
            if len(cells) in above:
                cell = above[len(cells)][1]
            else:
                cell = waiting.pop() if waiting else _Cell(False, 1, 1)
                if cell.down != 1:  # Zero means all the remaining rows.
                    above[len(cells)] = (number + (cell.down or len(rows)), cell)
            cells += [cell.text, *[None] * (min(cell.across, WIDEST_MERGE) - 1)]
        filled = [cell for cell in row if cell.text.strip()]
        if any(cell.is_heading for cell in filled):
            is_header = all(cell.is_heading for cell in row[not row[0].text.strip() :])
            yield Row(cells, Mark.HEADER if is_header else Mark.DATA)
        else:
            yield Row(cells, Mark.BOLD if all(cell.is_bold for cell in filled) else Mark.NONE)


class _Page(HTMLParser):
    def __init__(self, hiding: set[str]) -> None:
        super().__init__()
        self._hiding, self._outline = hiding, Outline()
        self._ready: list[Iterable[Block]] = []
        self._text: list[str] = []
        self._rows: list[list[_Cell]] = []
        self._shifts: dict[int, str] = {}
        """The open superscripts and subscripts, by their depth."""
        self._open: list[str] = []
        self._hidden = 0
        """How many elements were open with the outermost hidden one, or 0 outside any."""
        self._level, self._verbatim = 0, False

    def take(self) -> Iterator[Block]:
        """Yield the blocks that are whole, and forget them."""
        ready, self._ready = self._ready, []
        for blocks in ready:
            yield from blocks

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _ENDS:
            self._end_open(*_ENDS[tag])
        attributes = dict(attrs)
        hides = not self._hidden and self._is_hidden(tag, attributes)
        if tag not in _VOID and (hides or len(self._open) < _DEEPEST or self._hidden):
            self._open.append(tag)
            self._hidden = len(self._open) if hides else self._hidden
            aligned = _ALIGNED.search(attributes.get("style") or "")
            if position := _POSITIONS.get(aligned[1].lower() if aligned else tag):
                self._shifts[len(self._open)] = position
        # A hidden cell counts too, so that the cells after it keep their headers.
        if tag in ("td", "th") and self._rows and (hides or not self._hidden):
            self._end_text()
            across, down = (_span(attributes.get(name)) for name in ("colspan", "rowspan"))
            self._rows[-1].append(_Cell(tag == "th" or "thead" in self._open[-3:], across, down))
        if hides or self._hidden:
            return
        if tag == "img":
            self._text.append(f" {attributes.get('alt') or ''} ")
        elif tag == "br" and self._level:
            self._text.append(" ")
        elif tag in _BREAKS:
            self._start_block(tag)

    def _start_block(self, tag: str) -> None:
        self._end_text()
        if tag in _HEADINGS or tag == "table":  # A table with these in it is only layout.
            self.end_table()
        elif tag == "tr":
            self._rows.append([])
        self._level = _HEADINGS.get(tag, 0)
        self._verbatim |= tag == "pre"

    def _is_hidden(self, tag: str, attributes: dict[str, str | None]) -> bool:
        if tag in ("html", "body"):  # Pages hide themselves until their scripts have loaded.
            return False
        if tag in _STRUCK:
            return True
        if tag in _HIDDEN or attributes.get("hidden", "until-found") != "until-found":
            return True
        if (inline := _hides(attributes.get("style") or "")) is not None:
            return inline
        names = [f".{name}" for name in (attributes.get("class") or "").split()]
        names.append(f"#{attributes.get('id') or ''}")
        return any(name in self._hiding or tag + name in self._hiding for name in names)

    def _end_open(self, tags: set[str], within: set[str]) -> None:
        """Close the outermost of those tags that lies inside the nearest of `within`."""
        for depth in range(len(self._open) - 1, max(-1, len(self._open) - _DEEPEST), -1):
            if self._open[depth] in within:
                break
            if self._open[depth] in tags:
                self._close_to(depth)

    def _close_to(self, depth: int) -> None:
        del self._open[depth:]
        while self._shifts and next(reversed(self._shifts)) > depth:
            self._shifts.popitem()
        if depth < self._hidden:
            self._hidden = 0

    def handle_endtag(self, tag: str) -> None:
        hidden_from = self._hidden
        if tag in (nearest := self._open[: -_DEEPEST - 1 : -1]):
            self._close_to(depth := len(self._open) - 1 - nearest.index(tag))
            if hidden_from and depth >= hidden_from - 1:
                return
        if not self._hidden and tag in _BREAKS and tag != "br":
            self._end_text()
            self._verbatim &= tag != "pre"
            if tag == "table":
                self.end_table()

    def handle_data(self, data: str) -> None:
        if self._hidden:
            return
        self._text.append(shifted(data, next(reversed(self._shifts.values()), "")))
        if self._rows and self._rows[-1] and data.strip():
            self._rows[-1][-1].is_bold &= not {"b", "strong"}.isdisjoint(self._open[-4:])

    def end_table(self) -> None:
        """Add all that is held."""
        self._end_text()
        if self._rows:  # Its lines are made one by one, as each repeats the header.
            heading = self._outline.block("").heading
            lines = table_lines(_laid_out(self._rows))
            self._ready.append(Block(line, None, heading) for line in lines)
        self._rows = []

    def _end_text(self) -> None:
        text, self._text = "".join(self._text), []
        if self._level:
            self._ready.append([*self._outline.enter(self._level, text)])
        elif self._rows and self._rows[-1]:
            self._rows[-1][-1].text += f" {text}"
        elif text.strip():
            text = text if self._verbatim else " ".join(text.split())
            self._ready.append([self._outline.block(text)])
        self._level = 0
