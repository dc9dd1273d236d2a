"""`achai ask`."""

import asyncio
import sys
from argparse import Namespace

from .agents import agents_of
from .chat import Chat, new_id
from .connection import Server
from .dialogue import Dialogue
from .errors import ClientError, DroppedError, Exit
from .screen import exact
from .words import say


def ask(server: Server, flags: Namespace) -> Exit:
    """Run one turn, and return how it ended."""
    text = _text(flags.text)
    agents = asyncio.run(agents_of(server))
    chat = Chat(server, agents.named(flags.agent)["agent_id"], flags.conversation_id)
    fields = {
        "text": text,
        # Made here, so that it is known even if no answer comes.
        "request_id": flags.request_id or new_id(),
        "timeout": flags.timeout,
        "attachments": [asyncio.run(server.upload(path)) for path in flags.attach] or None,
    }
    try:
        if flags.json:
            answer = asyncio.run(chat.ask(lambda _: None, **fields))
            server.screen.line(exact(answer))
        else:
            answer = Dialogue(server.screen, chat, agents.is_admin, sys.stdout.isatty()).ask(
                **fields
            )
    except DroppedError:
        if chat.request_id == fields["request_id"]:
            server.screen.note(say("repeat_safely", request_id=chat.request_id))
        raise
    return Exit.INTERRUPTED if chat.stopped else Exit[answer["status"].upper()]


def _text(words: list[str]) -> str:
    try:
        if words and words != ["-"]:
            text = " ".join(words).encode().decode()
        else:
            text = "" if sys.stdin.isatty() and not words else sys.stdin.buffer.read().decode()
    except UnicodeError as err:
        raise ClientError(Exit.USAGE, "not_utf8") from err
    if not (text := text.removeprefix("\ufeff").strip()):
        raise ClientError(Exit.USAGE, "no_text")
    return text
