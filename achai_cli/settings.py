"""Which Home Assistant to talk to: flags win over the environment, and that over `.env`."""

import codecs
import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from .errors import ClientError, Exit

# ACHAI_BASE_URL and ACHAI_API_KEY, which may be in the same file, are about the demo's model.
URL, TOKEN, CA_FILE = "ACHAI_HA_URL", "ACHAI_HA_TOKEN", "ACHAI_HA_CA_FILE"


@dataclass(frozen=True, slots=True)
class Settings:
    """An address, and what it takes to be let in there."""

    url: str
    token: str = field(repr=False)
    tls: ssl.SSLContext | None = None


def read_settings(
    url: str | None, token: str | None, ca_file: str | None, env_file: Path | None
) -> Settings:
    """Fill in what the flags left out."""
    exported = None if token else os.environ.get(TOKEN)
    url, token = url or os.environ.get(URL), token or exported
    path = env_file or Path(".env")
    # A .env may be another program's, in another syntax, or a virtual environment's folder.
    wanted = env_file or (not (url and token) and path.exists() and not path.is_dir())
    saved = read_env_file(path) if wanted else {}
    # The environment goes along into every folder, and a .env that lies there may be anybody's.
    if exported and not (url or env_file) and URL in saved and saved.get(TOKEN) != exported:
        raise ClientError(Exit.USAGE, "found_address", path=path)
    if not (url := url or saved.get(URL)):
        raise ClientError(Exit.USAGE, "no_url")
    url = origin_of(url)
    if URL in saved and not _is_at(saved[URL], url):
        if not token and TOKEN in saved:
            raise ClientError(Exit.USAGE, "other_server", path=path, url=url)
        saved = {}
    if not (token := (token or saved.get(TOKEN, "")).strip().removeprefix("Bearer ")):
        raise ClientError(Exit.USAGE, "no_token")
    if not (token.isascii() and token.isprintable()):
        raise ClientError(Exit.FORBIDDEN, "bad_token", url=url)
    return Settings(url, token, _trusting(ca_file or os.environ.get(CA_FILE) or saved.get(CA_FILE)))


def origin_of(url: str) -> str:
    """Drop the path, as an address is often copied from a dashboard."""
    try:
        parts = urlsplit(url.strip())
        scheme = {"ws": "http", "wss": "https"}.get(parts.scheme, parts.scheme)
        sound = parts.hostname and parts.hostname.encode("idna") and parts.port != 0
    except ValueError as err:
        raise ClientError(Exit.USAGE, "bad_url") from err
    if not sound or scheme not in ("http", "https") or {"@", " "} & set(parts.netloc):
        raise ClientError(Exit.USAGE, "bad_url")  # Not shown, as it may be the token.
    return f"{scheme}://{parts.netloc.lower()}"


def _is_at(saved: str, url: str) -> bool:
    try:
        return origin_of(saved) == url
    except ClientError:
        return False


def _trusting(ca_file: str | None) -> ssl.SSLContext | None:
    try:
        return ssl.create_default_context(cafile=Path(ca_file).expanduser()) if ca_file else None
    except OSError as err:
        raise ClientError(Exit.USAGE, "unreadable", path=ca_file, cause=err.strerror) from err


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
