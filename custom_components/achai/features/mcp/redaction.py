"""Keep a server's keys out of all that it says, and all that is said of it."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any
from urllib.parse import quote

from yarl import URL

from .definition import Server

HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(r"key|token|secret|pass|pwd|auth|cred|cookie|pin$", re.IGNORECASE)
_PUBLIC_NAMES = frozenset(
    "path home tz lang lc_all node_env pythonpath accept content-type user-agent".split()
)
# Hiding a value such as "1" or "metric" would garble every result.
_SHORTEST_SECRET = 4
_SHORTEST_OTHER = 8
_SHORTEST_IN_A_PATH = 16


class Redactor:
    """Replaces the values of a definition that may be secret."""

    def __init__(self, server: Server) -> None:
        forms = {
            form
            for name, value in _named_values(server)
            if name.lower() not in _PUBLIC_NAMES
            and len(value) >= (_SHORTEST_SECRET if _SECRET_NAME.search(name) else _SHORTEST_OTHER)
            for form in (value, quote(value, safe=""), json.dumps(value)[1:-1])
        }
        self._secrets = sorted(forms, key=len, reverse=True)

    def text(self, text: str) -> str:
        """Return the text without them. Do this before cutting it, or half a key may remain."""
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return text

    def json(self, value: Any) -> Any:
        """Return a JSON value without them."""
        match value:
            case str():
                return self.text(value)
            case list():
                return [self.json(item) for item in value]
            case dict():
                return {self.text(key): self.json(item) for key, item in value.items()}
        return HIDDEN if type(value) is int and str(value) in self._secrets else value


def _named_values(server: Server) -> Iterator[tuple[str, str]]:
    for name, value in server.env.items():
        yield from ((name, part) for part in (value, *value.splitlines()))
        yield from _in_address(value)
    for name, value in server.headers.items():
        yield from ((name, part) for part in (value, value.rpartition(" ")[2]))
    for before, argument in pairwise(("", *server.args)):
        if before.startswith("-") and "=" not in before and _SECRET_NAME.search(before):
            yield before, argument
        for text in (argument, argument.partition("=")[2]):  # As in --env=API_KEY=…
            if (pair := re.match(r"([\w-]+)[=:](.+)", text)) and _SECRET_NAME.search(pair[1]):
                yield pair[1], pair[2].rpartition(" ")[2]
            yield from _in_address(text)
    yield from _in_address(server.url)


def _in_address(text: str) -> Iterator[tuple[str, str]]:
    if "://" not in text:
        return
    with suppress(ValueError):
        url = URL(text)
        if url.user or url.password:
            yield "password", url.password or url.user or ""
            yield (
                "auth",
                base64.b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode(),
            )
        yield from url.query.items()
        yield from (("key", part) for part in url.parts if len(part) >= _SHORTEST_IN_A_PATH)
