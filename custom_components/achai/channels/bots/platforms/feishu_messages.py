"""Read Feishu's message events, and write text and cards in which nothing is markup."""

import json
import logging
import re
from collections.abc import Awaitable, Callable
from functools import partial

from ....agent.encoding import Json
from ..fields import text_at
from ..platform import Address, Incoming, IncomingFile
from ..web import as_json

_LOGGER = logging.getLogger(__name__)

ELEMENT = "reply"

_MOST_ENCLOSURES = 10
_PLACEHOLDER = re.compile(r"@_(?:user_\d+|all(?![A-Za-z0-9_]))")
# Where a text message would be read as a tag, a link with a label, or a mention.
_MARKUP = re.compile(r"<(?=\s*/?[A-Za-z])|\](?=\()|@(?=_)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError)

type _Fetch = Callable[[str, str, str], Awaitable[bytes]]


def read_event(event: Json, bot: str, fetch: _Fetch) -> Incoming | None:
    """Return a person's message. `fetch` takes its id, and a resource's type and key."""
    if text_at(event, "header", "event_type") != "im.message.receive_v1":
        return None
    try:
        return _read_message(event["event"]["sender"], event["event"]["message"], bot, fetch)
    except _MALFORMED:
        _LOGGER.debug("Skipped a malformed message from Feishu")
        return None


def plain(text: str) -> Json:
    """Return a text message's content, with a zero-width space inside whatever is markup."""
    return {"text": _MARKUP.sub("\\g<0>\u200b", text)}


def plain_card(text: str, *, streaming: bool) -> Json:
    """Return a card of plain text, in which nothing is markup."""
    # Each would take six bytes of the card's size.
    text = _CONTROLS.sub(" ", text)
    element = {"tag": "div", "text": {"tag": "plain_text", "element_id": ELEMENT, "content": text}}
    summary = {"content": plain(text[:50])["text"]}
    config = {"streaming_mode": streaming, "update_multi": True, "summary": summary}
    card = {"schema": "2.0", "config": config, "body": {"elements": [element]}}
    return {"type": "card_json", "data": dump(card)}


def dump(value: Json) -> str:
    """Write the JSON that Feishu takes as a string inside JSON."""
    return json.dumps(value, ensure_ascii=False)


def _read_message(author: Json, message: Json, bot: str, fetch: _Fetch) -> Incoming | None:
    id_, sender = text_at(message, "message_id"), text_at(author, "sender_id", "open_id")
    # A private chat goes by its person, so that it can be written to at any time.
    private = message["chat_type"] == "p2p"
    chat = Address("private", sender) if private else Address("group", text_at(message, "chat_id"))
    if author["sender_type"] != "user" or not (id_ and sender and chat.id):
        return None
    mentions = message.get("mentions") or []
    own = [m["key"] for m in mentions if text_at(m, "id", "open_id") == bot]
    names = {m["key"]: f"@{text_at(m, 'name')}" for m in mentions}
    names |= {"@_all": "@all"} | dict.fromkeys(own, "")
    text, resources = _content(message["message_type"], as_json(message["content"]))
    created = text_at(message, "create_time")
    return Incoming(
        id=id_,
        chat=chat,
        sender=sender,
        text=_PLACEHOLDER.sub(lambda found: names.get(found[0], found[0]), text).strip(),
        mentioned=bool(own),
        sent=int(created) / 1000 if created else None,
        files=tuple(
            IncomingFile(name, partial(fetch, id_, kind, key))
            for name, kind, key in resources[:_MOST_ENCLOSURES]
            if key
        ),
    )


def _content(kind: str, content: Json) -> tuple[str, list[tuple[str, str, str]]]:
    """Return a message's text, and the name, type and key of each of its resources."""
    if kind == "image":
        return "", [("picture", "image", text_at(content, "image_key"))]
    if kind == "file":
        name = text_at(content, "file_name") or "file"
        return "", [(name, "file", text_at(content, "file_key"))]
    if kind != "post":
        return text_at(content, "text") if kind == "text" else "", []
    if "content" not in content:
        # It stands under the name of its language.
        content = next(iter(content.values()), {})
    rows = content.get("content") or []
    lines = [text_at(content, "title"), *("".join(map(_span, row)) for row in rows)]
    keys = [text_at(span, "image_key") for row in rows for span in row if span["tag"] == "img"]
    return "\n".join(filter(None, lines)), [("picture", "image", key) for key in keys]


def _span(span: Json) -> str:
    text, link = text_at(span, "text"), text_at(span, "href")
    if span["tag"] == "at":
        return text_at(span, "user_id")
    return f"{text} ({link})" if link and link != text else text
