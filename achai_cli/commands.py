"""The commands that run once and exit: `achai ask`, `achai receipts` and `achai reconcile`."""

import asyncio
import sys
from argparse import Namespace
from datetime import datetime

from . import Json
from .chat import Chat, list_agents, new_id
from .connection import Server
from .dialogue import Dialogue
from .errors import ClientError, DroppedError, Exit
from .terminal import escaped_json, one_line
from .words import say


def ask(server: Server, flags: Namespace) -> Exit:
    """Run one turn, and return how it ended."""
    text = _text(flags.text)
    agents = asyncio.run(list_agents(server))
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
            server.screen.line(escaped_json(answer))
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


STATUSES = ("waiting", "started", "succeeded", "failed", "denied", "expired", "unknown")
OUTCOMES = ("succeeded", "failed")


def receipt_line(receipt: Json) -> str:
    """Return a receipt in one line."""
    status = say(f"status_{receipt['status']}")
    call = f"{one_line(receipt['tool'])} {one_line(', '.join(receipt['targets']))}"
    return f"{status}  {call}" + (f"  ({one_line(receipt['error'])})" if receipt["error"] else "")


async def list_receipts(server: Server, flags: Namespace) -> Exit:
    """Print the newest receipts."""
    async with server.connected() as connection:
        response = await connection.act(
            "list_receipts", status=flags.status, request_id=flags.request_id, limit=flags.limit
        )
    if flags.json:
        server.screen.line(escaped_json(response))
        return Exit.DONE
    for receipt in response["receipts"]:
        time = datetime.fromisoformat(receipt["time"]).astimezone()
        server.screen.line(f"{receipt['id']}  {time:%Y-%m-%d %H:%M:%S}  {receipt_line(receipt)}")
    if not response["receipts"]:
        server.screen.note(say("no_receipts"))
    return Exit.DONE


async def reconcile(server: Server, flags: Namespace) -> Exit:
    """Record how a call with an unknown outcome ended."""
    fields = {"receipt_id": flags.receipt_id, "status": flags.status}
    async with server.connected() as connection:
        await connection.act("reconcile", respond=False, **fields)
    recorded = say("reconciled", status=say(f"status_{flags.status}"))
    server.screen.line(escaped_json(fields) if flags.json else recorded)
    return Exit.DONE
