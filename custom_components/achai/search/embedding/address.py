"""Addresses that users type."""

from contextlib import suppress

from yarl import URL

from ...language import TranslatedError


def web_address(text: str, otherwise: str) -> URL:
    """Return an http or https address, or raise the cause with the key `otherwise`."""
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    raise TranslatedError("search", otherwise)
