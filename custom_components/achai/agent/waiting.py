"""Which approval a call waits for, and for how long."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import replace

from .effects import Level
from .receipts import Receipt, ReceiptStatus
from .tool import ToolError
from .turn import Turn

CONFIRM_SECONDS = 120
ADMIN_SECONDS = 3600
MAX_WAITING_ONE_OFFS = 32


def as_waiting(turn: Turn, receipt: Receipt) -> Receipt:
    """Put the receipt under the turn's one approval, or raise `ToolError`."""
    if not turn.waiting:
        seconds = ADMIN_SECONDS if receipt.level is Level.ADMIN else CONFIRM_SECONDS
        approval_id, expires = secrets.token_hex(16), time.time() + seconds
        receipt = replace(receipt, approval_id=approval_id, expires=expires)
    else:
        first = turn.waiting[0]
        if first.level is Level.ADMIN:
            receipt = replace(receipt, level=Level.ADMIN)
        elif receipt.level is Level.ADMIN:  # The user's yes must not carry it along.
            raise ToolError("Not done. Call it again once the user has answered.")
        receipt = replace(receipt, approval_id=first.approval_id, expires=first.expires)
    return replace(receipt, status=ReceiptStatus.WAITING)


def check_not_waiting(waiting: Sequence[Receipt], receipt: Receipt) -> None:
    """Keep a program that tries again from having one call approved twice."""
    if any((r.tool, r.arguments) == (receipt.tool, receipt.arguments) for r in waiting):
        raise ToolError("This call already waits for an administrator. Do not repeat it.")
    if len(waiting) >= MAX_WAITING_ONE_OFFS:
        raise ToolError("Too many calls wait for an administrator. This one did not run.")
