"""Judge whether what a model made of a sentence could be left to a phrase."""

import hashlib
import json
import re
from collections.abc import Sequence

from ...agent.answer import reply_of
from ...agent.effects import Effect, Level
from ...agent.encoding import Json, encode, plain
from ...agent.messages import AssistantMessage, Call
from ...agent.phrasebook import yes_or_no
from ...agent.receipts import ReceiptStatus
from ...agent.turn import BY_MODEL, Turn
from ...home.index import Home, HomeIndex
from ...home.target import EVERYWHERE, HERE
from ...language.text import has_han, words
from .drafting import draft, key_of
from .sentence import LONGEST_SENTENCE
from .store import Sighting

_LONGEST_CALLS = 4000
_LONGEST_REPLY = 200
_MOST_EFFECTS = 50
# What these do hangs on who speaks, on what came before, or on the clock.
_OF_THE_MOMENT = re.compile(r"memory__|home__undo|time__(?!set_timer)")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d:\d\d")
# A further sieve for two languages. In any, a sentence must once have stood alone.
_LEANING = re.compile(
    r"\b(?:turn|switch|shut|put|set|open|close|stop|start|do|dim) (?:it|them|that|those)\b"
    r"|\b(?:again|same|a bit|a little|if|unless|until|today|tonight|tomorrow|time of day)\b"
    r"|它|那个|这个|再|刚才|一点|如果|要是|今天|今晚|明天|这个时间",
    re.IGNORECASE,
)


def sighting_of(turn: Turn, index: HomeIndex) -> Sighting | None:
    """Return what a stored turn says of its sentence, if anything."""
    request, text = turn.request, turn.request.text
    if turn.handled_by != BY_MODEL or turn.trace.reflex or request.needs_model or request.limited:
        return None
    calls = [c for m in turn.messages if isinstance(m, AssistantMessage) for c in m.calls]
    if not calls or len(text) > LONGEST_SENTENCE:
        return None
    if yes_or_no(text) is not None or _LEANING.search(text):
        return None
    # A receipt's arguments are checked ones, in which a name and a list of one name are alike.
    receipts = turn.calls.receipts.values()
    made = [(c.tool, c.arguments) for c in (receipts if len(receipts) == len(calls) else calls)]
    shape = sorted(json.dumps(plain(call), sort_keys=True) for call in made)
    digest = hashlib.sha256("\n".join(shape).encode()).hexdigest()[:24]
    effects = [effect for receipt in receipts for effect in receipt.effects]
    offer = _offer(turn, calls, effects) if _is_harmless(turn, calls) else None
    is_first = not (turn.chat.turns or turn.chat.checkpoint.first_turn or request.earlier)
    alone = bool(offer) and is_first and not request.instructions
    alone = alone and not _hangs_on_room(index.view(request.caller), text, calls, turn)
    return Sighting(key_of(text), digest, turn.chat.id, request.id, text, offer, alone)


def _is_harmless(turn: Turn, calls: Sequence[Call]) -> bool:
    """Return whether each call was allowed outright, and worked. A lookup leaves no receipt."""
    asks = reply_of(turn).endswith(("?", "？"))
    if turn.failure or turn.calls.replaced or asks or len(turn.calls.receipts) != len(calls):
        return False
    return all(
        (receipt.status, receipt.level, receipt.approval_id, receipt.request_id)
        == (ReceiptStatus.SUCCEEDED, Level.ALLOW, None, turn.request.id)
        and not _OF_THE_MOMENT.match(receipt.tool)
        for receipt in turn.calls.receipts.values()
    )


def _offer(turn: Turn, calls: Sequence[Call], effects: Sequence[Effect]) -> Json | None:
    request = turn.request
    declared = plain([{"tool": call.tool, "arguments": call.arguments} for call in calls])
    if len(encoded := encode(declared)) > _LONGEST_CALLS or _DATE_OR_TIME.search(encoded):
        return None
    # Receipts are read out in English or Chinese only, so other languages keep the model's reply.
    is_spoken = request.language.startswith(("en", "zh")) or has_han(request.text)
    reply = "" if is_spoken or len(reply_of(turn)) > _LONGEST_REPLY else plain(reply_of(turn))
    if draft(request.text, declared, reply) is None:
        return None
    told = [[e.target, e.name, e.verb, e.value] for e in effects[:_MOST_EFFECTS]]
    return {"calls": declared, "reply": reply, "effects": told}


def _hangs_on_room(home: Home, text: str, calls: Sequence[Call], turn: Turn) -> bool:
    """Return whether the model may have chosen a device because the speaker was near it."""
    if home.here is None or _names(text, home.here.keys):
        return False
    for call, receipt in zip(calls, turn.calls.receipts.values(), strict=True):
        if call.arguments.get("area") in (HERE, [HERE], EVERYWHERE, [EVERYWHERE]):
            continue
        entities = home.catalog.get(t for t in receipt.targets if t in home.catalog.entities)
        near = [entity for entity in entities if entity.area_id in home.here.area_ids]
        if not all(_names(text, entity.keys) for entity in near):
            return True
    return False


def _names(text: str, keys: Sequence[tuple[str, ...]]) -> bool:
    said = f" {' '.join(words(text))} "
    return any(key and f" {' '.join(key)} " in said for key in keys)
