"""Parse a server's definition, as any MCP client writes it, and hide the secrets in it."""

import base64
import json
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import Any
from urllib.parse import quote

from yarl import URL

from ...agent.tool import DEFAULT_TIMEOUT
from ...files.json_text import refuse_doubled_keys
from ...language import TranslatedError

_MAX_NAME_LENGTH = 64
_MAX_TIMEOUT_LENGTH = 600
_WRAPPERS = ("mcpservers", "servers", "contextservers", "mcp")
_ADDRESSES = ("url", "serverurl", "httpurl", "baseurl", "uri")
_PLACEHOLDER = re.compile(r"\$\{[^}]+\}")
_EDITORS_PLACEHOLDER = re.compile(
    r"\$\{(?:workspace[A-Z]|userHome|pathSeparator|(?:input|env|config|command):[A-Za-z_])"
)
_EXPANDS_VARIABLES = re.compile(r"(?:^|/)(?:(?:a|ba|da|z)?sh$|mcp-remote\b)")
_LONGEST_IN_CLINE = 3600
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SETTING = re.compile(r"(\w+)=(.*)", re.DOTALL)
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Transport(StrEnum):
    """How a server is reached."""

    STDIO = "stdio"
    SSE = "sse"
    HTTP = "http"


_TRANSPORTS = {
    **dict.fromkeys(("stdio", "local"), Transport.STDIO),
    **dict.fromkeys(("http", "streamablehttp", "streamable", "httpstream"), Transport.HTTP),
    "sse": Transport.SSE,
    **dict.fromkeys(("", "auto", "remote", "url"), None),
}


@dataclass(frozen=True, slots=True)
class Server:
    """One MCP server. Whatever may hold a key is kept out of its `repr`."""

    name: str
    transport: Transport | None = None
    """None for an address whose transport is to be detected."""
    command: str = field(default="", repr=False)
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str = ""
    url: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """With the `api_key` among them."""
    timeout: float = DEFAULT_TIMEOUT
    disabled: bool = False
    tools_off: frozenset[str] = field(default=frozenset(), compare=False)
    """Left out of comparisons, so that changing it does not reconnect the server."""


def raw_servers(value: object, *, inside: bool = False) -> dict[str, object]:
    """Return the definitions by name, from a whole file or a bare mapping, or raise."""
    if isinstance(value, list):
        named = [(_fields(item).get("name"), item) for item in value if isinstance(item, Mapping)]
        servers = {name: item for name, item in named if isinstance(name, str)}
        if len(servers) < len(value):
            raise TranslatedError("mcp", "no_servers")
        return dict(servers)
    if not isinstance(value, Mapping):
        raise TranslatedError("mcp", "no_servers")
    if _is_server(value):
        if not isinstance(name := _fields(value).get("name"), str):
            raise TranslatedError("mcp", "no_servers")
        return {name: value}
    wrapped = {k: v for k, v in value.items() if _normalised(k) in _WRAPPERS and not _is_server(v)}
    if not wrapped or inside:
        return {str(k).strip(): v for k, v in value.items() if not str(k).startswith(("$", "//"))}
    found: dict[str, object] = {}
    for key, inner in wrapped.items():  # Only "mcp" holds another wrapper.
        found |= raw_servers({} if inner is None else inner, inside=_normalised(key) != "mcp")
    return found


def parse_server(name: str, raw: object) -> Server:
    """Return the server, or raise. No error quotes a value, which may be a key."""
    name = name.strip()
    if not 0 < len(name) <= _MAX_NAME_LENGTH or "__" in name or not name.isprintable():
        raise TranslatedError("mcp", "bad_name", limit=_MAX_NAME_LENGTH)
    if not isinstance(raw, Mapping):
        raise TranslatedError("mcp", "not_an_object")
    refuse_doubled_keys(raw)
    fields = _fields(raw)
    for key in ("transport", "command"):  # Some clients nest the rest in one of these.
        if isinstance(nested := fields.get(key), Mapping):
            del fields[key]
            fields |= {"command" if k == "path" else k: v for k, v in _fields(nested).items()}
    if _flag(fields, "disabled", False) or not _flag(fields, "enabled", True):
        return Server(name, disabled=True)
    kind = _normalised(
        fields.get("type") or fields.get("transport") or fields.get("transporttype", "")
    )
    if kind not in _TRANSPORTS:
        raise TranslatedError("mcp", "bad_transport")
    transport, timeout = _TRANSPORTS[kind], _timeout(raw, fields.get("timeout", DEFAULT_TIMEOUT))
    off = frozenset(
        _texts(fields.get("disabledtools", fields.get("excludetools")), "disabledTools")
    )
    address = next((fields[key] for key in _ADDRESSES if key in fields), None)
    if transport is None and address and "command" in fields:
        raise TranslatedError("mcp", "command_and_url")
    if address and transport is not Transport.STDIO:
        url, headers = _url(address), _headers(fields)
        return Server(name, transport, url=url, headers=headers, timeout=timeout, tools_off=off)
    if "command" not in fields or transport not in (None, Transport.STDIO):
        raise TranslatedError("mcp", "nothing_to_reach")
    line, env = _command_line(fields), _pairs(fields.get("env", fields.get("environment")), "env")
    while len(line) > 1 and (setting := _SETTING.fullmatch(line[0])):  # "KEY=… npx", as in a shell.
        env[setting[1]] = _literal(setting[2], "command")
        del line[0]
    if _SETTING.fullmatch(line[0]):
        raise TranslatedError("mcp", "nothing_to_reach")
    command, *args = line
    # A shell and mcp-remote expand variables themselves, but not those that only an editor knows.
    expands = any(map(_EXPANDS_VARIABLES.search, line))
    if any(map((_EDITORS_PLACEHOLDER if expands else _PLACEHOLDER).search, args)):
        raise TranslatedError("mcp", "placeholder", key="args")
    command, cwd = _literal(command, "command"), _literal(fields.get("cwd", ""), "cwd").strip()
    return Server(
        name, Transport.STDIO, command, tuple(args), env, cwd, timeout=timeout, tools_off=off
    )


def _normalised(key: object) -> str:
    return re.sub(r"[\s_-]", "", str(key)).lower()


def _fields(raw: Mapping[object, object]) -> dict[str, object]:
    """Return the non-empty fields. `serverUrl` and `server_url` both become `serverurl`."""
    return {
        _normalised(key): value for key, value in raw.items() if value not in (None, "", [], {})
    }


def _is_server(value: object) -> bool:
    fields = _fields(value) if isinstance(value, Mapping) else {}
    return any(isinstance(fields.get(key), str | list) for key in ("command", *_ADDRESSES))


def _flag(fields: Mapping[str, object], key: str, default: bool) -> bool:
    if (flag := _FLAGS.get(_normalised(fields.get(key, default)))) is None:
        raise TranslatedError("mcp", "not_a_flag", key=key)
    return flag


def _timeout(raw: Mapping[object, object], value: object) -> float:
    """Return seconds. Some clients write milliseconds, so a large number has to show its unit."""
    try:
        number = float(str(value))
    except ValueError:
        number = 0
    is_cline = not {"autoapprove", "alwaysallow"}.isdisjoint(map(_normalised, raw))
    is_minutes = number % 60 == 0 and number % 500 != 0  # 1800 and 3600, but not 1500 or 30000.
    in_seconds = number < 1000 or is_minutes or (is_cline and number <= _LONGEST_IN_CLINE)
    seconds = number if in_seconds else number / 1000
    if not seconds > 0:
        raise TranslatedError("mcp", "bad_timeout")
    return min(seconds, _MAX_TIMEOUT_LENGTH)


def _text(value: object, key: str) -> str:
    if not isinstance(value, str | int | float) or "\0" in str(value):
        raise TranslatedError("mcp", "not_text", key=key)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _texts(value: object, key: str) -> list[str]:
    if isinstance(value, list | tuple):
        return [_text(item, key) for item in value]
    try:
        return [] if value is None else shlex.split(_text(value, key))
    except ValueError:
        raise TranslatedError("mcp", "open_quote", key=key) from None


def _literal(value: object, key: str) -> str:
    """Refuse `${VARIABLE}`. Other clients expand it, but here that could expose HA's own keys."""
    if _PLACEHOLDER.search(text := _text(value, key)):
        raise TranslatedError("mcp", "placeholder", key=key)
    return text


def _pairs(value: object, key: str) -> dict[str, str]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or any(not k or "=" in _text(k, key) for k in value):
        raise TranslatedError("mcp", "not_pairs", key=key)
    return {str(k).strip(): _literal(v, key) for k, v in value.items() if v is not None}


def _command_line(fields: Mapping[str, object]) -> list[str]:
    command = fields["command"]
    # A path may have spaces in it. Anything else with spaces is a whole command line.
    if isinstance(command, str) and "args" in fields and command.lstrip().startswith("/"):
        command = [command.strip()]
    line = _texts(command, "command") + _texts(fields.get("args"), "args")
    if [word.lower() for word in line[:2]] in (["cmd", "/c"], ["cmd.exe", "/c"]):  # From Windows.
        del line[:2]
    if not line or not line[0]:
        raise TranslatedError("mcp", "nothing_to_reach")
    return line


def _url(value: object) -> str:
    text = _literal(value, "url").strip()
    try:
        url = URL(text)
        if url.scheme in ("http", "https") and url.host and " " not in url.host:
            return text
    except ValueError:
        pass
    raise TranslatedError("mcp", "bad_url")


def _headers(fields: Mapping[str, object]) -> dict[str, str]:
    headers = {k: v.strip() for k, v in _pairs(fields.get("headers"), "headers").items()}
    key = _literal(fields.get("apikey", ""), "api_key").strip()
    if key and "authorization" not in map(str.lower, headers):
        headers["Authorization"] = f"Bearer {re.sub(r'(?i)^bearer\s+', '', key)}"
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise TranslatedError("mcp", "bad_header")
    return headers


HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(r"key|token|secret|pass|pwd|auth|cred|cookie|pin$", re.IGNORECASE)
_PUBLIC_NAMES = frozenset(
    "path home tz lang lc_all node_env pythonpath accept content-type user-agent".split()
)
# Hiding a value such as "1" or "metric" would garble every result.
_MIN_SECRET_LENGTH = 4
_MIN_OTHER_LENGTH = 8
_MIN_PATH_PART_LENGTH = 16


class Redactor:
    """Hides a definition's secrets in results and errors, guessing which values are secret."""

    def __init__(self, server: Server) -> None:
        forms = {
            form
            for name, value in _named_values(server)
            if name.lower() not in _PUBLIC_NAMES
            and len(value)
            >= (_MIN_SECRET_LENGTH if _SECRET_NAME.search(name) else _MIN_OTHER_LENGTH)
            for form in (value, quote(value, safe=""), json.dumps(value)[1:-1])
        }
        self._secrets = sorted(forms, key=len, reverse=True)

    def text(self, text: str) -> str:
        """Hide the secrets in a text. Do this before truncating it, or half a key may remain."""
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return text

    def json(self, value: Any) -> Any:
        """Hide the secrets in a JSON value."""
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
        yield from (("key", part) for part in url.parts if len(part) >= _MIN_PATH_PART_LENGTH)
