"""Keep lock and alarm codes away from models, transcripts and receipts.

A number is a code by its place in the sentence. The rules are patterns over the roles that
`code_words.py` gives to words, and look at no more than a few words on either side.
"""

import re
import unicodedata
from dataclasses import replace
from typing import Any

from .code_words import HIDDEN, Reading, readings
from .messages import AssistantMessage, Message, UserMessage

__all__ = ["HIDDEN", "has_code", "hide_in_message", "hide_in_text"]

_KEYS = frozenset({"code", "pin", "passcode", "usercode", "user_code", "pin_code", "alarm_code"})
_REACH = 16
_CUES = "SCKVWGM"

_NUMBER = re.compile("[NYZA]")
# "Room 1204", "model 4821" and "1200 euros", but not "the PIN of my phone 4821".
_LABELLED = re.compile("(?<=[RPT])(?<!of[RP])[NYZA]|[NYZA](?=U)")
_PLAIN = "[fGKPo,]"
# What may stand between a code's name and the number.
_STATED = re.compile(rf"(?:[^.,&NYZAM]*|{_PLAIN}*[.,&][fGo]*)=[f=,t]*")  # "for the shed is"
_NEXT_TO = re.compile(rf"(?:{_PLAIN}*[fGK,])?w?")  # "for the door"
_CHANGED = re.compile("[fGKPoxntai]*tf*")  # "of the shed to"
_LOOSE = re.compile(rf"{_PLAIN}*i|[fG]*[ot][fG]*xx?|x")  # "from", "for the shed"
_NAMED_AFTER = re.compile("f*=[fGKo]*(?:[xTRI][fGKo]*)?[SC]")  # "4821 is the door code"
_IS_GUARDED_BY = re.compile("^[^TR]*Gf?=f*$|Ww$")  # "the lock is", "opens with"
_ANOTHER = re.compile("M[,&f]*(?:t|[fGKo]*=f*|G)?$")  # "… and the gate is 7395"
_OPENS = re.compile("V|W.*[GK]|[GK].*W|G[fo]*G")
_AFTER_VERB = re.compile("(?:V|W[fxo]{0,3}[GK]|[GK][fxt]{0,2}W|GfG|GG)[fGKWVo]*(x{0,2})[,=f]*$")
_BEFORE_VERB = re.compile("[,ft]*(?:V|W[fx]{0,2}[GK])")
_BARE = re.compile(r"[f=,.w]*(?:x{1,2}[f,]*=f*)?[NYZ](?:[f,.b]*|[f,.]+x{1,2}[f.]*)")


def hide_in_text(text: str, question: str = "") -> str:
    """Hide each number that is given as a code, also as the bare answer to `question`."""
    composed = unicodedata.normalize("NFC", text)
    asked = _asked_for(question) if question else ""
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


def _asked_for(question: str) -> str:
    """Return the roles of the numbers that would be codes if they were the whole answer."""
    sentences = re.findall(r"[^.!?。！？]+[.!?。！？]?", question.strip()[-400:])
    asking = [sentence for sentence in sentences if sentence[-1] in "?？"][-1:] or sentences[-2:]
    for reading in readings(unicodedata.normalize("NFC", "".join(asking)), _CUES):
        roles = reading.roles
        if "q" in roles:
            return ""
        if any(_is_secret(roles[: m.start()], m[0], roles) for m in re.finditer("[SC]", roles)):
            return "NYZ"
        if ("K" in roles or _OPENS.search(roles)) and not re.search("[TRP]", roles):
            return "N"
    return ""


def _codes_in(reading: Reading, asked: str) -> list[tuple[int, int]]:
    roles = list(_LABELLED.sub("x", reading.roles))
    is_bare = len(roles) <= _REACH and _BARE.fullmatch("".join(roles))
    found = []
    for number in _NUMBER.finditer("".join(roles)):
        at = number.start()
        before = "".join(roles[max(at - _REACH, 0) : at])
        after = "".join(roles[at + 1 : at + _REACH]).partition(".")[0]
        if (
            (is_bare and number[0] in asked)
            or _is_named(before, number[0], after)
            or _is_used(before.rpartition(".")[2], number[0], after)
        ):
            roles[at] = "M"
            found.append(reading.spans[at])
    return found


def _is_named(before: str, number: str, after: str) -> bool:
    """Return whether the sentence calls the number a code: "the PIN is 4821"."""
    if (number in "NY" and _ANOTHER.search(before)) or (number == "N" and before.endswith("Mi")):
        return True
    if number != "A" and (named := _NAMED_AFTER.match(after)):
        end = named.end()
        if _is_secret(after[: end - 1], after[end - 1], after[end:]):
            return True
    if number == "N" and _IS_GUARDED_BY.search(before.rpartition(".")[2]) and after[:1] in ",&":
        return True
    for name in re.finditer("[SCK]", before):
        lead, gap = before[: name.start()].rpartition(".")[2], before[name.end() :]
        if name[0] == "K":
            fits = number in "NY" and re.fullmatch("[fGo]*(?:=f*t?|f+t)", gap) and after[:1] != "x"
            if fits and not re.search("[TR]", lead):
                return True
        elif _is_secret(lead, name[0], gap, after) and _leads_up(lead, name[0], gap, number, after):
            return True
    return False


def _is_secret(lead: str, name: str, gap: str, rest: str = "") -> bool:
    """Return whether a name means a secret, and not a postal code or the Wi-Fi's password."""
    if "I" in lead[-3:] + gap or gap.startswith("n"):  # As in "pin 13".
        return False
    if name == "S":
        return True
    if re.search("[TR][o=]?$", lead) or re.match("[of]*R", gap) or "T" in gap:
        return False
    return "T" not in lead + rest or _is_guarded(lead, gap) or "V" in lead + rest


def _is_guarded(lead: str, gap: str) -> bool:
    return bool(re.search("[GKV][o=f]?$", lead) or re.search("[GKV]", gap))


def _leads_up(lead: str, name: str, gap: str, number: str, after: str) -> bool:
    """Return whether the words after a name give its value. An odd number needs plainer ones."""
    is_guarded = _is_guarded(lead, gap)
    if number == "A":
        return is_guarded and bool(_STATED.fullmatch(gap))
    if number == "Z":
        is_given = _STATED.fullmatch(gap) or (is_guarded and _NEXT_TO.fullmatch(gap))
        return bool(is_given) and (is_guarded or name == "S") and "R" not in gap
    if _STATED.fullmatch(gap) or _NEXT_TO.fullmatch(gap) or _CHANGED.fullmatch(gap):
        return True
    return number == "N" and after[:1] != "x" and bool(_LOOSE.fullmatch(gap))


def _is_used(before: str, number: str, after: str) -> bool:
    """Return whether the number is to open something: "unlock with 4821", "disarm 1234"."""
    if number not in "NY" or (number == "Y" and after[:1] == "x"):
        return False
    if re.search("wf*=?$", before) or re.match("=?b", after):
        sentence = before + after
        return "K" in sentence or bool(_OPENS.search(sentence))
    if verb := _AFTER_VERB.search(before):
        if verb[1]:  # "Unlock the shed 4821", but not "open the garage blind 4821".
            return number == "N" and "V" in verb[0] and after[:1] != "x"
        return not before.endswith("o") and (number == "N" or "V" in verb[0] or "," in verb[0])
    return number == "N" and not before.strip("f,") and bool(_BEFORE_VERB.match(after))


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
