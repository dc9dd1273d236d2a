"""The text of a web page."""

from collections.abc import Iterator
from html.parser import HTMLParser

from ..blocks import Block, Outline
from ..pace import Pace
from .tables import table_lines

_HIDDEN = {"script", "style", "template", "svg"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BREAKS = {
    *("address", "article", "aside", "blockquote", "body", "br", "caption", "dd", "details", "div"),
    *("dt", "figcaption", "footer", "header", "hr", "li", "main", "nav", "ol", "option", "p"),
    *("pre", "section", "summary", "table", "td", "th", "title", "tr", "ul", *_HEADINGS),
}


def html_blocks(text: str, pace: Pace) -> Iterator[Block]:
    """Yield paragraphs and table rows under their headings."""
    page = _Page(pace)
    page.feed(text)
    page.close()
    page.end_table()
    yield from page.blocks


class _Page(HTMLParser):
    def __init__(self, pace: Pace) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._pace, self._outline = pace, Outline()
        self._text: list[str] = []
        self._rows: list[list[str]] = []
        self._hidden, self._level, self._verbatim = "", 0, False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._pace()
        if self._hidden or tag in _HIDDEN:
            self._hidden = self._hidden or tag
        elif tag == "img":
            self._text.append(f" {dict(attrs).get('alt') or ''} ")
        elif tag == "br" and self._level:
            self._text.append(" ")
        elif tag in _BREAKS:
            self._end_text()
            if tag in _HEADINGS or tag == "table":  # A table with these in it is only layout.
                self.end_table()
            elif tag == "tr":
                self._rows.append([])
            elif tag in ("td", "th") and self._rows:
                self._rows[-1].append("")
            self._level = _HEADINGS.get(tag, 0)
            self._verbatim |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if self._hidden:
            self._hidden = "" if tag == self._hidden else self._hidden
        elif tag in _BREAKS and tag != "br":
            self._end_text()
            self._verbatim &= tag != "pre"
            if tag == "table":
                self.end_table()

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self._text.append(data)

    def end_table(self) -> None:
        """Add all that is held."""
        self._end_text()
        for line in table_lines(self._rows):
            self._pace()
            self.blocks.append(self._outline.block(line))
        self._rows = []

    def _end_text(self) -> None:
        text, self._text = "".join(self._text), []
        if self._level:
            self.blocks += self._outline.enter(self._level, text)
        elif self._rows and self._rows[-1]:
            self._rows[-1][-1] += f" {text}"
        elif text.strip():
            text = text if self._verbatim else " ".join(text.split())
            self.blocks.append(self._outline.block(text))
        self._level = 0
