"""Keep lock and alarm codes away from models, transcripts and receipts.

A number is a code by its place in the sentence. The rules are patterns over the roles that
`code_words.py` gives to words, and look at no more than a few words on either side.
"""

import asyncio
import re
import unicodedata
from collections import deque
from dataclasses import replace
from functools import cache
from typing import Any

from .code_words import HIDDEN, Reading, Role, may_hold_a_code, readings
from .messages import AssistantMessage, Message, UserMessage

__all__ = ["HIDDEN", "has_code", "hide_in_message", "hide_in_text"]

_KEYS = frozenset({"code", "pin", "passcode", "usercode", "user_code", "pin_code", "alarm_code"})
LONG_TEXT = 2000
"""Looking for codes in more characters than this would hold the event loop."""
_HIDDEN_ALREADY: deque[int] = deque(maxlen=100)
_REACH = 16


@cache
def _rule(pattern: str) -> re.Pattern[str]:
    """Compile a regular expression whose words are the names of roles. Spaces do not count."""
    return re.compile(re.sub("[a-z]+", lambda m: Role[m[0].upper()], pattern).replace(" ", ""))


_CUES = _rule("secret code keypad unlock open guarded hidden admit").pattern
_NUMBERS = "digits ordinary odd mixed"
_LIKELY = (Role.DIGITS, Role.ORDINARY)
_PLAIN = "[filler guarded keypad place of comma]"
_THING = "[filler guarded keypad of]"

# "Room 1204", "model 4821" and "1200 euros", but not "the PIN of my phone 4821".
_LABELLED = _rule(
    f"(?<=[kind place topic]) (?<!of filler [kind place]) [{_NUMBERS}] | [{_NUMBERS}] (?=unit)"
)
# "Let me in" and "to get in" are ways to say "unlock".
_LET_IN = _rule("(admit [word filler]{0,2}) in (?=[comma stop with]|$)")
# "The combination is 12 left 34 right 56".
_DIALLED = _rule(
    f"secret {_THING}* is filler* (word? short (?:[comma word and]{{0,2}} short){{2,}})"
)

# What may stand between a code's name and the number.
_STATED = _rule(
    f"(?: [^stop comma and hidden {_NUMBERS}]*"  # "for the shed is"
    f"  | {_PLAIN}* [stop comma and] [filler guarded of]*"  # "for the door? It is"
    f"  | [^stop hidden {_NUMBERS}]* comma filler*"  # ", in case you need it, is"
    ") is [filler is comma to]*"
)
_NEXT_TO = _rule(f"(?:{_PLAIN}* [filler guarded keypad comma])? with?")  # "for the door"
_CHANGED = _rule("[filler guarded keypad place of word short to at in]* to filler*")
_LOOSE = _rule(f"{_PLAIN}* in | [filler guarded]* [of to] [filler guarded]* word word? | word")

# "4821 is the door code".
_NAMED_AFTER = _rule(f"filler* is {_THING}* (?:[word topic kind network] {_THING}*)? [secret code]")
# "The lock is 4821", "it opens with 4821".
_IS_GUARDED_BY = _rule("^[^topic kind]* guarded filler? is filler*$ | open with$")
# "The quote for the gate is 3450": the sentence is about the quote.
_ABOUT_SOMETHING_ELSE = _rule(
    "^[^secret code unlock open hidden]* [word kind topic place] filler* of filler*"
    " [guarded keypad]+ filler* is filler*$"
)
# "… and the gate is 7395".
_ANOTHER = _rule(f"hidden [comma and filler]* (?:to | {_THING}* is filler* | guarded)?$")
_OPENS = _rule(
    "unlock | open .* [guarded keypad] | [guarded keypad] .* open | guarded [filler of]* guarded"
)
_AFTER_VERB = _rule(
    "(?: unlock | open [filler word of]{0,3} [guarded keypad]"
    "  | [guarded keypad] [filler word to]{0,2} open | guarded filler? guarded )"
    "[filler guarded keypad open unlock of]* (word{0,2}) [comma is filler]*$"
)
_BEFORE_VERB = _rule("[comma filler to]* (?:unlock | open [filler word]{0,2} [guarded keypad])")
_BARE = _rule(
    "[filler is comma stop with]* (?:word{1,2} [filler comma]* is filler*)? [digits ordinary odd]"
    "(?:[filler comma stop by]* | [filler comma stop]+ word{1,2} [filler stop]*)"
)


def hide_in_text(text: str, question: str = "") -> str:
    """Hide each number that is given as a code, also as the bare answer to `question`."""
    if not may_hold_a_code(text):
        return text
    asked = _asked_for(question) if question else ""
    if len(text) > LONG_TEXT and not asked and hash(text) in _HIDDEN_ALREADY:
        return text
    composed = unicodedata.normalize("NFC", text)
    spans = {
        span
        for reading in readings(composed, "" if asked else _CUES)
        for span in _codes_in(reading, asked)
    }
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [composed[done:start], HIDDEN]
        done = max(done, end)
    return "".join([*parts, composed[done:]]) if spans else text


async def hide_in_thread(text: str) -> str:
    """Hide the codes of a long text, so that `hide_in_text` has nothing left to do on the loop."""
    text = await asyncio.to_thread(hide_in_text, text)
    _HIDDEN_ALREADY.append(hash(text))
    return text


def _asked_for(question: str) -> str:
    """Return the roles of the numbers that would be codes if they were the whole answer."""
    sentences = re.findall(r"[^.!?。！？]+[.!?。！？]?", question.strip()[-400:])
    asking = [sentence for sentence in sentences if sentence[-1] in "?？"][-1:] or sentences[-2:]
    for reading in readings(unicodedata.normalize("NFC", "".join(asking)), _CUES):
        roles = reading.roles
        if Role.WHEN in roles:
            return ""
        names = _rule("[secret code]").finditer(roles)
        if any(_is_secret(roles[: name.start()], name[0], roles) for name in names):
            return Role.DIGITS + Role.ORDINARY + Role.ODD
        if _is_about_opening(roles) and not _rule("[topic kind place]").search(roles):
            return Role.DIGITS
    return ""


def _is_about_opening(roles: str) -> bool:
    return Role.KEYPAD in roles or bool(_OPENS.search(roles))


def _codes_in(reading: Reading, asked: str) -> list[tuple[int, int]]:
    """Return the places of the codes in a text."""
    text = _LET_IN.sub(rf"\1{Role.UNLOCK}", _LABELLED.sub(Role.WORD, reading.roles))
    text = text.replace(Role.ADMIT, Role.WORD)
    is_bare, roles = len(text) <= _REACH and _BARE.fullmatch(text), list(text)
    found = [
        reading.spans[at]
        for dialled in _DIALLED.finditer(text)
        for at in range(*dialled.span(1))
        if text[at] == Role.SHORT
    ]
    for number in _rule(f"[{_NUMBERS}]").finditer(text):
        at = number.start()
        before = "".join(roles[max(at - _REACH, 0) : at])
        after = "".join(roles[at + 1 : at + _REACH]).partition(Role.STOP)[0]
        if (is_bare and number[0] in asked) or (
            not _ABOUT_SOMETHING_ELSE.search(before)
            and (_is_named(before, number[0], after) or _is_used(before, number[0], after))
        ):
            roles[at] = Role.HIDDEN
            found.append(reading.spans[at])
    return found


def _last_sentence(roles: str) -> str:
    return roles.rpartition(Role.STOP)[2]


def _is_named(before: str, number: str, after: str) -> bool:
    """Return whether the sentence calls the number a code: "the PIN is 4821"."""
    if number in _LIKELY and _ANOTHER.search(before):
        return True
    if number == Role.DIGITS and _rule("hidden in$").search(before):
        return True
    if number != Role.MIXED and (named := _NAMED_AFTER.match(after)):
        end = named.end()
        if _is_secret(after[: end - 1], after[end - 1], after[end:]):
            return True
    ends_clause = after[:1] in ("", Role.COMMA, Role.AND)
    if number == Role.DIGITS and ends_clause and _IS_GUARDED_BY.search(_last_sentence(before)):
        return True
    for name in _rule("[secret code keypad]").finditer(before):
        lead, gap = _last_sentence(before[: name.start()]), before[name.end() :]
        if name[0] == Role.KEYPAD:
            is_given = _rule("[filler guarded of]* (?:is filler* to? | filler+ to)").fullmatch(gap)
            is_other = after[:1] == Role.WORD or _rule("[topic kind]").search(lead)
            if number in _LIKELY and is_given and not is_other:
                return True
        elif _is_secret(lead, name[0], gap, after) and _leads_up(lead, name[0], gap, number, after):
            return True
    return False


def _is_secret(lead: str, name: str, gap: str, rest: str = "") -> bool:
    """Return whether a name means a secret, and not a postal code or the Wi-Fi's password.

    `lead` comes before the name, `gap` between it and the number, and `rest` after the number.
    """
    if Role.NETWORK in lead[-3:] + gap or gap.startswith(Role.SHORT):  # As in "pin 13".
        return False
    if name == Role.SECRET:
        return True
    if (
        _rule("[topic kind] [of is]?$").search(lead)
        or _rule("[of filler]* kind").match(gap)
        or Role.TOPIC in gap
    ):
        return False
    return Role.TOPIC not in lead + rest or _is_guarded(lead, gap) or Role.UNLOCK in lead + rest


def _is_guarded(lead: str, gap: str) -> bool:
    """Return whether the code is said to be that of a door, an alarm or the like."""
    thing = "[guarded keypad unlock]"
    return bool(_rule(f"{thing} [of is filler]?$").search(lead) or _rule(thing).search(gap))


def _leads_up(lead: str, name: str, gap: str, number: str, after: str) -> bool:
    """Return whether the words after a name give its value. An odd number needs plainer ones."""
    is_guarded = _is_guarded(lead, gap)
    if number == Role.MIXED:
        return is_guarded and bool(_STATED.fullmatch(gap))
    if number == Role.ODD:
        is_given = _STATED.fullmatch(gap) or (is_guarded and _NEXT_TO.fullmatch(gap))
        return bool(is_given) and (is_guarded or name == Role.SECRET) and Role.KIND not in gap
    if _STATED.fullmatch(gap) or _NEXT_TO.fullmatch(gap) or _CHANGED.fullmatch(gap):
        return True
    return number == Role.DIGITS and after[:1] != Role.WORD and bool(_LOOSE.fullmatch(gap))


def _is_used(before: str, number: str, after: str) -> bool:
    """Return whether the number is to open something: "unlock with 4821", "disarm 1234"."""
    before, word_follows = _last_sentence(before), after[:1] == Role.WORD
    if number not in _LIKELY or (
        word_follows and (number == Role.ORDINARY or before[-1:] == Role.IS)
    ):
        return False
    if _rule("with filler* is?$").search(before) or _rule("is? by").match(after):
        return _is_about_opening(before + after)
    if verb := _AFTER_VERB.search(before):
        unlocks = Role.UNLOCK in verb[0]
        if verb[1]:  # "Unlock the shed 4821", but not "open the garage blind 4821".
            return number == Role.DIGITS and unlocks and not word_follows
        is_plain = number == Role.DIGITS or unlocks or Role.COMMA in verb[0]
        return is_plain and not before.endswith(Role.OF)
    starts = _rule("[filler comma]*").fullmatch(before)
    return number == Role.DIGITS and bool(starts and _BEFORE_VERB.match(after))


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
