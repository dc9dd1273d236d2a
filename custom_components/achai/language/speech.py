"""Turns written text into text to be spoken: no Markdown, links or emoji.

`spoken` takes a whole text, and `SpeechStream` one that arrives in chunks. They give the same
result. A Markdown parser would not do, as it needs a paragraph's end before it can start.
"""

import re

_WIDE = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # Scripts without spaces, and their punctuation.
_LABEL = r"(?:[^\[\]\n]|\[[^\[\]\n]{0,300}\]){0,300}"
_ADDRESS = r"(?:[^()\n]|\([^()\n]{0,300}\)){0,2000}"
_LINK = re.compile(rf"!?\[({_LABEL})\](?:\({_ADDRESS}\)|\[\w{{0,30}}\])")
_TAG = r"</?(?:a|b|br|code|div|em|i|img|li|ol|p|span|strong|sub|sup|u|ul)(?: [^<>\n]{0,300})?/?>"
_WORD = re.compile(rf"\s|(?=\S)(?:{_LINK.pattern}|{_TAG}|\[ \]|[^\s{_WIDE}])*+[{_WIDE}]?")
# The start of a link or a tag whose end may still come.
_UNFINISHED = re.compile(
    rf"(?:\[{_LABEL}(?:\[[^\]\n]*|\](?:\({_ADDRESS}(?:\([^)\n]*)?|\[\w*)?)?|<[a-z/][^<>\n]*)\Z"
)
_LINE_MARK = re.compile(r"#{1,6}|>+|[-*+•]|\[[ xX]\]|(?:```|~~~)[`~]*[\w+-]*")
_RULE = re.compile(r"[-=*_:|]{3,}|:-|-:")
_URL = r"<?(?:(?:https?|ftp)://|\bwww\.|\bmailto:)[!-~]*[\w/=#>]"
_PICTURES = (
    "\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u231a-\u23ff\u25a0-\u25ff\u2194-\u21aa"
    "\u203c\u2049\u2139\u2934\u2935\u3030\u303d\u3297\u3299\ufe0e\ufe0f\u20e3\U000e0020-\U000e007f"
)
_SILENT = re.compile(rf"\({_URL}\)|{_URL}|{_TAG}|\[\^\w+\]|(?:[{_PICTURES}]\u200d?)+", re.ASCII)
# "2*3" and "living_room" keep their marks.
_EMPHASIS = re.compile(r"`+|~~|\*\*+|(?<!\d)\*|\*(?!\d)|(?<![\w./])_+|_+(?![\w}(])|\\(?=[^\w\s])")
_CLOSING = tuple(".,;:!?)。，；：！？）")
_STOPS = frozenset(".!?")
_MOST_HELD = 4000
_PLAIN_SENTENCES = re.compile(r"[^\W_]+(?:(?:[-'’.]|[%,.:;?!]? )[^\W_]+)*%?[.?!]?")


class SpeechStream:
    """Cleans a text word by word, and holds back only what the next chunk could change."""

    def __init__(self) -> None:
        self._held = ""
        self._last = ""
        """The last character that was let through."""
        self._gap = ""
        """What to put before the next word."""
        self._after_silence = False
        self._at_line_start = True
        self._in_item = False
        """The line is a heading or an item of a list, so a pause must follow it."""
        self._in_table = False

    def feed(self, chunk: str) -> str:
        """Return what can be spoken now."""
        self._held += chunk
        unfinished = _UNFINISHED.search(self._held, max(0, len(self._held) - _MOST_HELD))
        limit = unfinished.start() if unfinished else len(self._held)
        said, done = [], 0
        for word in _WORD.finditer(self._held):
            may_grow = word.end() + (not word[0].isspace()) > limit
            if may_grow and len(self._held) - word.start() < _MOST_HELD:
                break
            said.append(self._say(word[0]))
            done = word.end()
        self._held = self._held[done:]
        return "".join(said)

    def finish(self) -> str:
        """Return the rest, once the text has ended."""
        held, self._held = self._held, ""
        return "".join(self._say(word[0]) for word in _WORD.finditer(held))

    def _say(self, word: str) -> str:
        if word.isspace():
            return self._space(word)
        if self._at_line_start and _LINE_MARK.fullmatch(word):
            self._in_item = True
            return ""
        if _RULE.fullmatch(word):
            return ""
        if self._at_line_start and word.startswith("|"):
            self._in_table = self._in_item = True
        if not self._in_table:
            return self._plain(word)
        first, *cells = word.split("|")
        said = self._plain(first)
        for cell in cells:
            if not self._at_line_start:
                self._gap = ", "
            said += self._plain(cell)
        return said

    def _space(self, space: str) -> str:
        if space == "\n":
            if not self._at_line_start and not self._last.isspace():
                stop = "。" if re.match(f"[{_WIDE}]", self._last) else "."
                self._gap = f"{stop}\n" if self._in_item and self._last.isalnum() else "\n"
            self._at_line_start, self._in_item, self._in_table = True, False, False
        elif self._last.strip():
            self._gap = self._gap or " "
        # A voice starts on a sentence once it sees the space after it.
        if self._last in _STOPS and not self._in_table:
            self._gap, self._last = "", space
            return space
        return ""

    def _plain(self, word: str) -> str:
        text = _LINK.sub(r"\1", _LINK.sub(r"\1", word))  # A link may hold a picture.
        if text != "*":  # As in "2 * 3".
            text = _EMPHASIS.sub("", _SILENT.sub("", text.replace("<br>", " "))).strip()
        dropped = self._after_silence or not word.startswith(text[:1])
        self._after_silence = not text
        if not text:
            return ""
        gap = "" if dropped and text.startswith(_CLOSING) else self._gap
        self._gap, self._last, self._at_line_start = "", text[-1], False
        return gap + text


def spoken(text: str) -> str:
    """Return a text as plain words, for a speaker to say."""
    if _PLAIN_SENTENCES.fullmatch(text) and "www." not in text:  # As most replies are.
        return text
    stream = SpeechStream()
    return (stream.feed(text) + stream.finish()).rstrip()
