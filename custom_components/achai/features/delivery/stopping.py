"""The tool and the reflex that stop or snooze an alarm while it rings."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated

from homeassistant.util import dt as dt_util

from ...agent.effects import Effect, Observed
from ...agent.messages import Call
from ...agent.phrasebook import is_stop
from ...agent.tool import Plan, Result, Tool, ToolContext, as_tool_errors, tool
from ...agent.turn import Match, Turn
from ...language import TranslatedError, keywords, translate
from ...language.patterns import patterns_of
from ...language.text import fold
from ...reflex.days import say_clock
from ...reflex.parser import LONGEST_SENTENCE
from ...reflex.times import read_duration
from ..base.messages import Message
from .service import DeliveryService

STOP_RINGING = "messages__stop_ringing"
SNOOZE_SECONDS = 600

_LONGEST_SNOOZE = 86_400
_SNOOZE = "snooze"
_PATTERNS = patterns_of("ringing_sentences")


@dataclass(frozen=True, slots=True)
class Wish:
    """What a sentence asks of an alarm that rings."""

    snooze_seconds: int = 0
    kind: str = ""
    """`alarm` or `timer`, if the sentence has a word for one."""
    name: str = ""

    def fits(self, message: Message) -> bool:
        """Return whether it can mean this one. Whatever rings may be called an alarm."""
        is_of_kind = self.kind != "timer" or message.data.get("kind", "timer") == "timer"
        return is_of_kind and self.name in fold(message.text)


def read_wish(text: str) -> Wish | None:
    """Return what the whole sentence asks for, if that is to stop or to snooze."""
    if is_stop(text):
        return Wish()
    text = " ".join(fold(text).replace("'", "").split())
    for filler in _PATTERNS()["filler"]:
        text = filler.sub("", text)
    if is_stop(text):
        return Wish()
    for verb in ("stop", _SNOOZE):
        for found in _PATTERNS().fullmatches(verb, text):
            seconds: int | None = SNOOZE_SECONDS if verb == _SNOOZE else 0
            if "length" in found:
                seconds = read_duration(found["length"] + found.get("unit", ""))
            if seconds is not None:
                kind = _PATTERNS().words["kind"].get(found.get("kind", ""), "")
                return Wish(seconds, kind, found.get("name", ""))
    return None


class RingingReflex:
    """Takes no sentence unless something rings that the caller may stop."""

    def __init__(self, service: DeliveryService) -> None:
        self._ringer = service.ringer

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the call that stops or snoozes it."""
        text, caller = turn.request.text, turn.request.caller
        if not self._ringer or len(text) > LONGEST_SENTENCE or not (wish := read_wish(text)):
            return None
        if turn.interrupted and caller.person and not caller.satellite_id:
            return None  # It was typed at a reply that was being written.
        is_clear = bool(wish.kind or wish.snooze_seconds)
        found = self._ringer.within_reach(caller, is_clear=is_clear)
        if not (ids := [message.key for message in found if wish.fits(message)]):
            return None
        return Match((Call(STOP_RINGING, {"ids": ids, "snooze_seconds": wish.snooze_seconds}),))


def stop_ringing_tool(service: DeliveryService) -> Tool:
    """Return `messages__stop_ringing`."""

    @tool(STOP_RINGING, keywords=keywords("ringing", STOP_RINGING))
    async def stop_ringing(
        context: ToolContext,
        snooze_seconds: int = 0,
        ids: Annotated[list[str] | None, "Leave out for all"] = None,
    ) -> Plan:
        """Stop or snooze an alarm or timer that is ringing now."""
        caller, language = context.request.caller, context.request.phrases.language
        found = service.ringer.within_reach(caller, is_clear=True)
        found = [message for message in found if not ids or message.key in ids]
        with as_tool_errors(language):
            _check(found, snooze_seconds)
        effect = Effect(STOP_RINGING, translate("ringing", "name", language), STOP_RINGING)
        user_id = caller.person.id if caller.person else ""

        async def run() -> Result:
            for message in found:
                if snooze_seconds:
                    with as_tool_errors(language):
                        await service.press(
                            message.key, _SNOOZE, user_id, snooze_seconds=snooze_seconds
                        )
                else:
                    await service.mark_seen(message.key)
                    await service.withdraw(message.key)
            until = dt_util.as_local(dt_util.utcnow() + timedelta(seconds=snooze_seconds))
            key = "snoozed" if snooze_seconds else "stopped"
            speech = translate("ringing", key, language, time=say_clock(until.time(), language))
            done = replace(effect, observed=Observed.SENT)
            return Result({"speech": speech}, effects=(done,), speech=speech)

        return Plan(
            (effect,), run, personal=all(message.to.id == user_id != "" for message in found)
        )

    return stop_ringing


def _check(found: list[Message], snooze_seconds: int) -> None:
    if not found:
        raise TranslatedError("ringing", "nothing_rings")
    if not 0 <= snooze_seconds <= _LONGEST_SNOOZE:
        raise TranslatedError("ringing", "too_long")
    if snooze_seconds and not all(_SNOOZE in (b.id for b in each.buttons) for each in found):
        raise TranslatedError("ringing", "no_snooze")
