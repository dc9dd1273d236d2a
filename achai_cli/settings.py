"""Which Home Assistant to talk to: flags win over the environment, and that over `.env`."""

import io
import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from .errors import ClientError, Exit

# ACHAI_BASE_URL and ACHAI_API_KEY, which may be in the same file, are about the demo's model.
URL, TOKEN, CA_FILE = "ACHAI_HA_URL", "ACHAI_HA_TOKEN", "ACHAI_HA_CA_FILE"


@dataclass(frozen=True, slots=True)
class Settings:
    """Home Assistant's address, the access token, and any certificate to trust."""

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
    # The current folder's .env may be a stranger's, and must not redirect an exported token.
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
    return Settings(
        url, token, _tls_context(ca_file or os.environ.get(CA_FILE) or saved.get(CA_FILE))
    )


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


def _tls_context(ca_file: str | None) -> ssl.SSLContext | None:
    try:
        return ssl.create_default_context(cafile=Path(ca_file).expanduser()) if ca_file else None
    except OSError as err:
        raise ClientError(Exit.USAGE, "unreadable", path=ca_file, cause=err.strerror) from err


def read_env_file(path: Path) -> dict[str, str]:
    """Return the settings in a .env file that have a value. Variables are not expanded."""
    # Imported here, so that the client runs with aiohttp alone when there is no such file.
    import chardet  # noqa: PLC0415
    from dotenv.parser import parse_stream  # noqa: PLC0415

    try:
        data = path.read_bytes()
    except OSError as err:
        raise ClientError(Exit.USAGE, "unreadable", path=path, cause=err.strerror) from err
    encoding = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    if not encoding:
        raise ClientError(Exit.USAGE, "not_text", path=path)
    values = {}
    # `dotenv_values` would skip a bad line with only a warning in the log.
    for name, value, original, failed in parse_stream(
        io.StringIO(data.decode(encoding, "replace"), newline=None)
    ):
        if failed or (name and value is None):
            blank_lines = original.string.removesuffix(original.string.lstrip()).count("\n")
            # Only its number is shown, because the line may hold a secret.
            raise ClientError(Exit.USAGE, "bad_line", path=path, line=original.line + blank_lines)
        if name and (value := (value or "").strip().strip("“”‘’")):  # Some editors curl quotes.
            values[name] = value
    return values
