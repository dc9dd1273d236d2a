"""Read a server's address as people type or paste it."""

import re

from homeassistant.util.network import is_ip_address
from yarl import URL

from .vendors import Vendor

_ENDPOINT = re.compile(r"/(chat/completions?|completions|responses|models)$")
_OLLAMA_ENDPOINT = re.compile(r"/(v1|api(/chat|/tags|/generate)?)$")
_VERSION = re.compile(r"/v\d\w*(/|$)")
_HOME_SUFFIXES = (".local", ".lan", ".internal", ".home.arpa")


def base_urls(typed: str, vendor: Vendor) -> list[str]:
    """Return what `typed` may mean, likeliest first, or nothing if it is no web address."""
    typed = typed.strip()
    try:
        if "://" not in typed:
            typed = f"{'http' if _is_at_home(URL(f'//{typed}')) else 'https'}://{typed}"
        url = URL(typed)
        if url.scheme not in ("http", "https") or not url.host or " " in url.host:
            return []
    except ValueError:
        return []
    path, pasted = _ENDPOINT.subn("", url.path.rstrip("/"))
    if vendor.protocol == "ollama":
        paths = [_OLLAMA_ENDPOINT.sub("", path)]
    elif pasted and not _VERSION.search(path):
        paths = [path, f"{path}/v1"]
    elif not path:
        paths = [URL(vendor.base_url).path or "/v1", "/v1", ""]
    else:
        paths = [path] if _VERSION.search(path) else [path, f"{path}/v1"]
    return [str(url.with_path(path, keep_query=True)) for path in dict.fromkeys(paths)]


def without_credentials(address: str) -> str:
    """Return `address` with no login and no query, where a key may be."""
    try:
        return str(URL(address).with_user(None).with_query(None).with_fragment(None))
    except ValueError:
        return ""


def _is_at_home(url: URL) -> bool:
    host = url.host or ""
    return is_ip_address(host) or "." not in host or host.endswith(_HOME_SUFFIXES)
