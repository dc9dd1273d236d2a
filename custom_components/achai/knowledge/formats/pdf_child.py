"""A program that prints a PDF's text as lines of JSON. It imports nothing of Achai's."""

import json
import logging
import os
import re
import resource
import sys
import unicodedata
from contextlib import suppress

_MOST_MEMORY = 1_000_000_000
_LONGEST_LINE = 100_000
# Ligatures, and the radicals that many Chinese PDFs give in place of the same-looking characters.
_LOOKALIKES = {
    code: unicodedata.normalize("NFKC", chr(code))
    for code in (*range(0xFB00, 0xFB07), *range(0x2E80, 0x2FD6))
}
# Chinese wraps in the middle of a word. A short line is more likely a title or a cell.
_WRAPPED = re.compile(r"(?<=.{19}[一-鿿]) ?\n(?=[一-鿿])")


def _say(**message: object) -> None:
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


def _read(path: str) -> None:
    from pypdf import PdfReader  # noqa: PLC0415  Only the child pays for it.

    with open(path, "rb") as file:  # noqa: PTH123  Given a path, pypdf would load it whole.
        reader = PdfReader(file)
        # Many manuals are encrypted only against editing, with an empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            _say(cause="encrypted")
            return
        pages = len(reader.pages)
        for number, page in enumerate(reader.pages, 1):
            text = _WRAPPED.sub("", page.extract_text().translate(_LOOKALIKES))
            for start in range(0, len(text) or 1, _LONGEST_LINE):
                _say(page=number, pages=pages, text=text[start : start + _LONGEST_LINE])


def _main() -> None:
    logging.disable()
    with suppress(OSError, ValueError):
        os.nice(19)
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    try:
        _read(sys.argv[1])
    except MemoryError:
        _say(cause="too_hard")
    except ImportError as err:
        _say(cause="failed", error=str(err))
    except Exception as err:  # noqa: BLE001  A damaged file can raise anything in pypdf.
        _say(cause="corrupt", error=str(err)[:100] or type(err).__name__)


if __name__ == "__main__":
    _main()
