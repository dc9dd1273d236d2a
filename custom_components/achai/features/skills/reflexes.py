"""From a phrase that fits to its calls and reply, with every call tried before any runs."""

import logging
import math
from collections.abc import Sequence
from functools import partial

from ...agent.encoding import plain
from ...agent.messages import Call
from ...agent.phrasebook import Phrasebook
from ...agent.planning import plan_call
from ...agent.tool import Result, ToolError
from ...agent.turn import Match, Turn
from .matcher import Fit
from .phrases import RESULT
from .placeholders import filled
from .slots import NamedSlot

_LOGGER = logging.getLogger(__name__)


async def rehearsed(turn: Turn, fit: Fit) -> Match:
    """Return all the calls, or an excuse and none."""
    phrases, phrase = turn.request.phrases, fit.phrase
    if slot := fit.out_of_range:
        return _excuse(_range_of(slot, phrases))
    none_found = phrases.say("none_found")
    otherwise = str(filled(phrase.otherwise, lambda name: fit.fillings[name].spoken)) or none_found
    calls = []
    for declared in phrase.calls:
        call = Call(declared.tool, filled(declared.arguments, lambda n: fit.fillings[n].value))
        try:
            await plan_call(turn, call)
        except ToolError as err:
            if not (speech := err.result.speech):  # Its author has no other way to learn why.
                _LOGGER.warning("Skill %s cannot call %s: %s", fit.skill.name, call.tool, err)
            if speech != none_found:
                return _excuse(speech or phrases.say("call_failed", "failure"))
            if not declared.optional:
                return _excuse(otherwise)
            continue
        calls.append(call)
    if len(calls) < len(phrase.calls):  # The reply could claim what was left out.
        return Match(tuple(calls)) if calls else _excuse(otherwise)
    return Match(tuple(calls), partial(_reply, fit, phrases))


def _excuse(speech: str) -> Match:
    """Keep the sentence. Its owner has said what it means, so nothing else may guess at it."""
    return Match(reply=lambda _: speech, failure="call_failed")


def _range_of(named: NamedSlot, phrases: Phrasebook) -> str:
    low, high = named.slot.low, named.slot.high
    if math.isinf(low) or math.isinf(high):
        return phrases.say("bad_value")
    name = named.name.replace("_", " ")
    return phrases.say("out_of_range", name=name, low=f"{low:g}", high=f"{high:g}")


def _reply(fit: Fit, phrases: Phrasebook, results: Sequence[Result]) -> str:
    """Return the skill's reply if it is true, or else nothing, so that the receipts are read."""
    effects = [effect for result in results for effect in result.effects]
    if any(r.error for r in results) or not all(e.observed and e.observed.worked for e in effects):
        return ""

    def spoken(name: str) -> str:
        if name in fit.fillings:
            return fit.fillings[name].spoken
        value = plain(results[-1].data)
        for key in name.removeprefix(RESULT).split("."):
            value = value[key] if isinstance(value, dict) else None
        if value is None or value == []:
            raise KeyError(name)
        return phrases.join(list(map(str, value))) if isinstance(value, list) else str(value)

    try:
        return str(filled(fit.phrase.reply, spoken))
    except KeyError as err:
        _LOGGER.warning("The reply of skill %s needs %s, which is missing", fit.skill.name, err)
        return "" if effects else phrases.say("call_failed", "failure")
