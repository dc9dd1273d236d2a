"""Read WeCom's callbacks, and fetch their encrypted files."""

import asyncio
import base64
import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote

import aiohttp

from ....agent.encoding import Json
from ....language import TranslatedError
from ..fields import object_at, text_at
from ..platform import Address, Incoming, IncomingFile, Named, PlatformError
from ..web import download

_MOST_ITEMS = 50
_MOST_PADDING = 32
# A mention is plain text. Only where U+2005 ends it can a name be known to hold spaces.
_MENTION = re.compile(r"(?<![A-Za-z0-9._])@(?:[^@\n\u2005]{1,40}(?=\u2005)|[^@\s]+)")


class Callbacks:
    """One bot's reader. WeCom never tells a bot its name, so that is learnt from mentions."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session, self._own_mention = session, ""

    def read(self, frame: Json) -> Incoming | None:
        """Return the message, unless it is unclear who sent it or where."""
        body = object_at(frame, "body")
        id_, sender = text_at(body, "msgid"), text_at(object_at(body, "from"), "userid")
        kind = body.get("chattype")
        group = kind == "group"
        chat = Address("group", text_at(body, "chatid")) if group else Address("private", sender)
        if not (id_ and sender and chat.id and kind in ("single", "group")):
            return None
        text, files = self._contents(body)
        quoted, quoted_enclosures = self._contents(object_at(body, "quote"))
        if quoted:
            # These may be anyone's words, so they must not pass for the sender's command.
            files.append(IncomingFile("quoted message.txt", partial(_encoded, quoted)))
        sent = body.get("create_time")
        return Incoming(
            id=id_,
            chat=chat,
            sender=sender,
            text=self._without_mention(text) if group else text,
            mentioned=group,  # No other message of a group is delivered.
            sent=sent if isinstance(sent, int) and 10**9 < sent < 10**10 else None,
            files=(*files, *quoted_enclosures),
            token=text_at(object_at(frame, "headers"), "req_id"),
        )

    def _contents(self, message: Json) -> tuple[str, list[IncomingFile]]:
        texts, files = [], []
        for item in _items(message):
            content = object_at(item, kind := text_at(item, "msgtype"))
            if kind in ("text", "voice"):
                texts.append(text_at(content, "content").strip(" \n"))
            elif kind in ("image", "file") and (url := text_at(content, "url")):
                fetch = partial(self._fetch, url, text_at(content, "aeskey"))
                files.append(IncomingFile("picture" if kind == "image" else "file", fetch))
        return "\n".join(filter(None, texts)), files

    def _without_mention(self, text: str) -> str:
        if not (found := list(_MENTION.finditer(text))):
            return text
        if len(found) == 1:
            self._own_mention = found[0][0]
        own = next((mention for mention in found if mention[0] == self._own_mention), found[0])
        return f"{text[: own.start()].rstrip()} {text[own.end() :].lstrip()}".strip()

    async def _fetch(self, url: str, key: str) -> bytes:
        sealed = await download(self._session, url)
        data = Named(await asyncio.to_thread(_decrypted, sealed, key) if key else sealed)
        data.name = unquote(sealed.name)
        return data


def _items(message: Json) -> Iterator[Json]:
    if message.get("msgtype") != "mixed":
        yield message
    elif isinstance(items := object_at(message, "mixed").get("msg_item"), list):
        yield from (item for item in items[:_MOST_ITEMS] if isinstance(item, dict))


async def _encoded(text: str) -> bytes:
    return text.encode()


def _decrypted(sealed: bytes, encoded_key: str) -> bytes:
    """Undo AES-256-CBC, whose IV is the key's first half. It blocks."""
    from cryptography.hazmat.primitives import ciphers  # noqa: PLC0415

    try:
        key = base64.b64decode(f"{encoded_key}==")  # It comes with or without its padding.
        cipher = ciphers.Cipher(ciphers.algorithms.AES256(key), ciphers.modes.CBC(key[:16]))
        decryptor = cipher.decryptor()
        padded = decryptor.update(sealed) + decryptor.finalize()
    except ValueError:
        padded = b""
    count = padded[-1] if padded else 0
    if not 0 < count <= _MOST_PADDING or not padded.endswith(bytes([count]) * count):
        raise PlatformError(TranslatedError("bots", "wecom_undecryptable"))
    return padded[:-count]
