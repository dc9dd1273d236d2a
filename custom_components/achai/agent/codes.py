"""Keep lock and alarm codes away from models, transcripts and receipts."""

import re
from dataclasses import replace
from typing import Any

from .messages import AssistantMessage, Message, UserMessage

HIDDEN = "[code]"

_KEYS = frozenset({"code", "pin", "passcode", "usercode", "user_code", "pin_code", "alarm_code"})
_SPOKEN = "zero|oh|one|two|three|four|five|six|seven|eight|nine"
_DIGIT = rf"(?:\d|[零〇幺一二三四五六七八九]|\b(?:{_SPOKEN})\b)"
_DIGITS = re.compile(rf"{_DIGIT}(?:[ ,-]{{0,2}}{_DIGIT}){{3,}}", re.IGNORECASE)
_CODE = re.compile(r"\b(?:code|pin|passcode|password|combination)\b|密[码碼]|口令", re.IGNORECASE)
_GUARD = re.compile(r"\b(?:lock|alarm|door|gate|garage|security)|[锁鎖门門]|警|安防", re.IGNORECASE)
_OPENS = re.compile(
    r"\b(?:unlock|disarm|arm)\b|[解开開][锁鎖]|[撤布佈]防|[开開].{0,4}[门門]|[门門].{0,2}[开開]|警[报報]"
    r"|\b(?:open|lock)\b.{0,40}\b(?:door|gate|garage)"
    r"|\b(?:off|disable|deactivate)\b.{0,20}\balarm\b(?! (?:for|at)\b)|\balarm off\b",
    re.IGNORECASE,
)
_PIN = re.compile(r"\b(?:pin|passcode)\b", re.IGNORECASE)


def hide_in_text(text: str, question: str = "") -> str:
    """Hide four or more digits in a sentence about a lock or an alarm, or in answer to one."""
    if _DIGITS.search(text) and (_is_about_a_code(text) or _is_about_a_code(question)):
        return _DIGITS.sub(HIDDEN, text)
    return text


def _is_about_a_code(text: str) -> bool:
    named = _PIN.search(text) or (_CODE.search(text) and _GUARD.search(text))
    return bool(named or _OPENS.search(text))


def has_code(arguments: Any) -> bool:
    """Return whether a call's arguments hold a code, or the place of one."""
    return bool(_hide_in_data(arguments, "") != arguments)


def hide_in_message(message: Message) -> Message:
    """Return the message as it may be stored."""
    match message:
        case UserMessage():
            return replace(message, text=hide_in_text(message.text))
        case AssistantMessage(calls=calls) if any(has_code(call.arguments) for call in calls):
            hidden = (replace(c, arguments=_hide_in_data(c.arguments, HIDDEN)) for c in calls)
            return replace(message, calls=tuple(hidden))
    return message


def _hide_in_data(value: Any, mask: str) -> Any:
    # Other tools take a `code` too (a program, a country), so only digits count as one.
    if isinstance(value, dict):
        return {
            key: mask
            if key in _KEYS and re.fullmatch(rf"\d{{3,10}}|{re.escape(HIDDEN)}", str(item))
            else _hide_in_data(item, mask)
            for key, item in value.items()
        }
    return [_hide_in_data(item, mask) for item in value] if isinstance(value, list) else value
