"""Addresses that users type."""

from contextlib import suppress

from yarl import URL

from .causes import CAUSES


def web_address(text: str, otherwise: str) -> URL:
    """Return an http or https address, or raise the cause with the key `otherwise`."""
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    raise CAUSES(otherwise)
