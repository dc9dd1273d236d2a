"""Read the messages in QQ's events."""

import re
from collections.abc import Awaitable, Callable
from datetime import datetime

import aiohttp

from ....agent.encoding import Json
from ..fields import object_at, objects_at, text_at
from ..platform import Address, Incoming, IncomingFile
from ..web import download

_MOST_ENCLOSURES = 20
_MENTION = re.compile(r"^\s*(?:<@!?\w+>|@\S+(?:\s|$))")
_FACE = re.compile(r"<faceType=[^<>]*>")


def read_message(event: str, data: Json, session: aiohttp.ClientSession) -> Incoming | None:
    """Return the message in an event, unless it is of another kind, damaged, or from a bot."""
    author = object_at(data, "author")
    text, mentioned = _FACE.sub("", text_at(data, "content")), False
    if event == "C2C_MESSAGE_CREATE":
        sender = text_at(author, "user_openid")
        chat = Address("private", sender)
    elif event in {"GROUP_AT_MESSAGE_CREATE", "GROUP_MESSAGE_CREATE"}:
        # QQ may give a person another id in each group, and nothing proves that two are one.
        sender = text_at(author, "member_openid")
        chat = Address("group", text_at(data, "group_openid"))
        text, mentioned = _without_mention(event, data, text)
    else:
        return None
    if not (sender and chat.id and text_at(data, "id")) or author.get("bot"):
        return None
    files = []
    for attachment in objects_at(data, "attachments")[:_MOST_ENCLOSURES]:
        if text_at(attachment, "content_type").startswith("voice"):
            text += f"\n{text_at(attachment.get('asr_refer_text'))}"
        elif url := text_at(attachment, "url").strip():
            if not url.startswith(("https://", "http://")):
                url = f"https://{url.removeprefix('//')}"
            name = text_at(attachment, "filename") or "file"
            files.append(IncomingFile(name, _fetcher(session, url)))
    return Incoming(
        id=text_at(data["id"]),
        chat=chat,
        sender=sender,
        text=text.strip(),
        sender_name=text_at(author, "username"),
        mentioned=mentioned,
        sent=_time(data.get("timestamp")),
        files=tuple(files),
    )


def _without_mention(event: str, data: Json, text: str) -> tuple[str, bool]:
    """Return a group's text without the bot's mention, and whether it had one."""
    if event == "GROUP_AT_MESSAGE_CREATE":
        return _MENTION.sub("", text), True
    # A group that shows the bot all its messages sends mentions under this other event too.
    for mention in objects_at(data, "mentions"):
        if mention.get("is_you") is True and mention.get("scope") != "all":
            for id_ in (text_at(mention, "id"), text_at(mention, "member_openid")):
                text = text.replace(f"<@{id_}>", "").replace(f"<@!{id_}>", "")
            return text, True
    return text, False


def _fetcher(session: aiohttp.ClientSession, url: str) -> Callable[[], Awaitable[bytes]]:
    # Unlike a partial, a closure does not show the signed address when it is printed.
    return lambda: download(session, url)


def _time(value: object) -> float | None:
    try:
        time = datetime.fromisoformat(text_at(value))
    except ValueError:
        return None
    return time.timestamp() if time.tzinfo else None
