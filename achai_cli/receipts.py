"""`achai receipts` and `achai reconcile`."""

from argparse import Namespace
from datetime import datetime

from . import Json
from .connection import Server
from .errors import Exit
from .screen import exact, one_line
from .words import say

STATUSES = ("waiting", "started", "succeeded", "failed", "denied", "expired", "unknown")
OUTCOMES = ("succeeded", "failed")


def described(receipt: Json) -> str:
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
        server.screen.line(exact(response))
        return Exit.DONE
    for receipt in response["receipts"]:
        time = datetime.fromisoformat(receipt["time"]).astimezone()
        server.screen.line(f"{receipt['id']}  {time:%Y-%m-%d %H:%M:%S}  {described(receipt)}")
    if not response["receipts"]:
        server.screen.note(say("no_receipts"))
    return Exit.DONE


async def reconcile(server: Server, flags: Namespace) -> Exit:
    """Record how a call with an unknown outcome ended."""
    fields = {"receipt_id": flags.receipt_id, "status": flags.status}
    async with server.connected() as connection:
        await connection.act("reconcile", respond=False, **fields)
    recorded = say("reconciled", status=say(f"status_{flags.status}"))
    server.screen.line(exact(fields) if flags.json else recorded)
    return Exit.DONE
