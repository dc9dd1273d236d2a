"""Settle the calls that wait in a chat, by the caller's yes or no or by an admin's verdict."""

import time
from collections.abc import Sequence

from .effects import Level
from .gate import Gate
from .messages import AssistantMessage, Call, UserMessage
from .phrasebook import yes_or_no
from .receipts import Receipt, ReceiptStatus
from .request import Redo, Sentence, Verdict
from .turn import Match, Turn


def answered_receipt(turn: Turn) -> Receipt | None:
    """Return a waiting call that the request says yes or no to."""
    if isinstance(verdict := turn.request.kind, Verdict):
        return next(iter(_under(turn, verdict)), None)
    if (waiting := _for_caller(turn)) and _answer_in(turn) is not None:
        return waiting[0]
    return None


async def take_answer(turn: Turn, gate: Gate) -> Match | None:
    """Read the text as the answer to a waiting question. Anything but a plain yes drops it."""
    if not turn.chat.waiting:
        return None
    answer = _answer_in(turn)
    if not (waiting := _for_caller(turn)):
        last = turn.history[-1][-1] if turn.history else None
        is_other_question = isinstance(last, AssistantMessage) and last.text.endswith(("?", "？"))
        return _reply(turn, "only_admin") if answer and not is_other_question else None
    refusal = "expired" if _expired(waiting) else _doubt(turn)
    if answer and not refusal:
        return _approve(turn, waiting)
    await drop_question(turn, gate)
    if answer is None:
        return None
    return _reply(turn, refusal if answer else "declined")


async def take_verdict(turn: Turn, verdict: Verdict, gate: Gate) -> Match:
    """Run or drop the calls that wait under the verdict's approval."""
    waiting = _under(turn, verdict)
    outcome = "expired" if _expired(waiting) else verdict.outcome
    if waiting and outcome == "approved":
        return _approve(turn, waiting)
    status = ReceiptStatus.EXPIRED if outcome == "expired" else ReceiptStatus.DENIED
    for receipt in waiting:
        await gate.settle(turn, receipt, status)
    return _reply(turn, "settled" if not waiting and outcome != "expired" else f"admin_{outcome}")


async def drop_question(turn: Turn, gate: Gate, why: str | None = None) -> None:
    """Drop the calls that wait for the caller's yes. Those that wait for an admin stay."""
    waiting = _for_caller(turn)
    status = ReceiptStatus.EXPIRED if _expired(waiting) else ReceiptStatus.DENIED
    error = why if status is ReceiptStatus.DENIED else None
    for receipt in waiting:
        await gate.settle(turn, receipt, status, error=error)


def _answer_in(turn: Turn) -> bool | None:
    """Read a yes or no, unless other turns came after the question or more is being asked."""
    request, last = turn.request, turn.history[-1][-1] if turn.history else None
    if not isinstance(request.kind, Sentence | Redo) or request.earlier or request.needs_model:
        return None
    return yes_or_no(request.text, last.text if isinstance(last, AssistantMessage) else "")


def _doubt(turn: Turn) -> str:
    """Return why a yes may not be meant for the waiting question, as the key of a reply."""
    sentence = turn.request.kind if isinstance(turn.request.kind, Sentence) else Sentence()
    if not sentence.approval_id:
        if turn.request.arrived < (turn.chat.asked or turn.chat.updated):
            return "early"  # It was sent before the question was asked.
        if _was_asked_since(turn):
            return "unsure"
    return "" if sentence.may_confirm else "unsure"


def _was_asked_since(turn: Turn) -> bool:
    """Return whether a message with a question of its own has been delivered since the call."""
    for messages in reversed(turn.history):
        match messages:
            case (UserMessage(text=""), AssistantMessage(text=text)):
                if "?" in text or "？" in text:
                    return True
            case _:
                break
    return False


def _for_caller(turn: Turn) -> list[Receipt]:
    return [receipt for receipt in turn.chat.waiting if receipt.level is not Level.ADMIN]


def _under(turn: Turn, verdict: Verdict) -> list[Receipt]:
    return [receipt for receipt in turn.chat.waiting if receipt.approval_id == verdict.approval_id]


def _expired(waiting: Sequence[Receipt]) -> bool:
    return any(time.time() > (receipt.expires or 0) for receipt in waiting)


def _approve(turn: Turn, waiting: Sequence[Receipt]) -> Match:
    calls = tuple(Call(receipt.tool, receipt.arguments) for receipt in waiting)
    turn.calls.approved = {call.id: receipt for call, receipt in zip(calls, waiting, strict=True)}
    return Match(calls)


def _reply(turn: Turn, key: str) -> Match:
    return Match(reply=lambda _: turn.request.phrases.say(key))
