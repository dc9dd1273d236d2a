"""Read a .env file, however an editor saved it."""

import codecs
import re
from pathlib import Path

from .errors import ClientError, Exit

_NOTHING = re.compile(r"(?:\s|\ufeff|#.*)*")
_SETTING = re.compile(
    r"""(?:export[^\S\n]+)? (?P<name>[\w.-]+) [^\S\n]* =
    (?: [^\S\n]* (?P<quoted> "(?:\\(?s:.)|[^"\\])*" | '[^']*' | “.*?” | ‘.*?’ ) [^\S\n]* (?:\#.*)? $
      | (?![^\S\n]*["'“‘]) (?P<bare>.*) )""",
    re.MULTILINE | re.VERBOSE,
)
_COMMENT = re.compile(r"\s#.*")
_ESCAPE = re.compile(r'\\(["\\])')


def decode(raw: bytes) -> str:
    """Return UTF-8 or UTF-16 as text."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16")
    if b"\0" in raw:  # UTF-16 with no mark. Most of the text is ASCII, whose high byte is zero.
        return raw.decode("utf-16-be" if raw[::2].count(0) > raw[1::2].count(0) else "utf-16-le")
    # A comment in a legacy code page must not spoil the settings, which are ASCII.
    return raw.decode("utf-8-sig", errors="replace")


def read_env_file(path: Path) -> dict[str, str]:
    """Return the settings that have a value. Nothing in one is expanded."""
    try:
        text = re.sub(r"\r\n?", "\n", decode(path.read_bytes()))
    except OSError as err:
        raise ClientError(Exit.USAGE, "unreadable", path=path, cause=err.strerror) from err
    except UnicodeDecodeError as err:
        raise ClientError(Exit.USAGE, "not_text", path=path) from err
    values, at = {}, 0
    while (nothing := _NOTHING.match(text, at)) and (at := nothing.end()) < len(text):
        if not (setting := _SETTING.match(text, at)):
            # The line may hold a key: never show it.
            raise ClientError(Exit.USAGE, "bad_line", path=path, line=text.count("\n", 0, at) + 1)
        if value := _value(setting).strip():
            values[setting["name"]] = value
        at = setting.end()
    return values


def _value(setting: re.Match[str]) -> str:
    if not (quoted := setting["quoted"]):
        return _COMMENT.sub("", setting["bare"])
    return _ESCAPE.sub(r"\1", quoted[1:-1]) if quoted[0] == '"' else quoted[1:-1]
