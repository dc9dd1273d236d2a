"""Read a .env file, however an editor saved it."""

import codecs
from io import StringIO
from pathlib import Path

from dotenv.parser import parse_stream

from demo import DemoError


def decode(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16")
    if b"\0" in raw:  # UTF-16 with no mark. Most of the text is ASCII, whose high byte is zero.
        return raw.decode("utf-16-be" if raw[::2].count(0) > raw[1::2].count(0) else "utf-16-le")
    # A comment in a legacy code page must not spoil the settings, which are ASCII.
    return raw.decode("utf-8-sig", errors="replace")


def read_env_file(path: Path) -> dict[str, str]:
    try:
        text = decode(path.read_bytes())
    except OSError as err:
        raise DemoError(f"Cannot read {path}: {err.strerror}.") from err
    except UnicodeDecodeError as err:
        raise DemoError(f"{path} is neither UTF-8 nor UTF-16 text.") from err
    values = {}
    for line in parse_stream(StringIO(text, newline=None)):
        if line.error or (line.key and line.value is None):
            # The parser counts from the blank lines before. The line may hold a key: never show it.
            source = line.original.string
            number = line.original.line + source.removesuffix(source.lstrip()).count("\n")
            raise DemoError(f"Line {number} of {path} is not NAME=value.")
        if line.key and line.value:
            values[line.key] = line.value.strip()
    return values
