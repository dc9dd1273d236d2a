"""HA's own strict sentences, in all its languages, run through our gate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from hassil.recognize import RecognizeResult
from homeassistant.components import conversation
from homeassistant.components.conversation.default_agent import DefaultAgent, LanguageIntents
from homeassistant.core import HomeAssistant, State
from homeassistant.exceptions import TemplateError
from homeassistant.helpers import llm
from homeassistant.helpers.template import Template, TemplateState

from ..agent.ages import age_notes
from ..agent.encoding import Json, plain
from ..agent.messages import Call
from ..agent.planning import plan_call
from ..agent.tool import Result, ToolError
from ..agent.turn import Match, Turn
from ..home.index import HomeIndex
from ..home.target import EVERYWHERE
from ..home.verbs import VERBS
from .doubts import asks_for_no_state, is_users_own, was_declined
from .strict_matcher import Matcher

_LONGEST_SENTENCE = 300
_MOST_AGES = 5
_DEVICE_TOOLS = {name.partition("__")[2]: name for name in VERBS}


class StrictSentences:
    """A reflex. HA's loose matcher, which guesses, is never asked."""

    def __init__(self, hass: HomeAssistant, index: HomeIndex) -> None:
        self._hass = hass
        self._index = index
        self._matcher = Matcher(hass, index)

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the first of HA's readings that the gate can resolve."""
        if not 0 < len(turn.request.text.strip()) <= _LONGEST_SENTENCE:
            return None
        agent = conversation.async_get_agent(self._hass)
        assert isinstance(agent, DefaultAgent)
        if (texts := await agent.async_get_or_load_intents(turn.request.language)) is None:
            return None
        recognized = await self._matcher.recognize(turn.request, texts.intents)
        excuse = ""
        for result in filter(partial(self._is_trusted, turn), recognized):
            call = _call(result)
            try:
                await plan_call(turn, call)
            except ToolError as err:
                excuse = excuse or err.result.speech
            else:
                return Match((call,), _Reply(self._hass, turn, result, texts))
        if not _is_ours(turn):
            excuse = texts.error_responses.get("handle_error" if recognized else "no_intent", "")
        if not excuse:
            return None
        return Match(reply=lambda _: excuse, sure=False, failure="not_understood")

    def _is_trusted(self, turn: Turn, result: RecognizeResult) -> bool:
        if is_users_own(result):
            return True
        if result.intent.name in _DEVICE_TOOLS and _is_ours(turn):
            catalog = self._index.view(turn.request.caller).catalog
            return not was_declined(catalog, turn.request.text, result)
        return not asks_for_no_state(self._hass, result)


def _is_ours(turn: Turn) -> bool:
    """Return whether we have a phrasebook for the request's language."""
    return turn.request.language.lower().startswith(("en", "zh", "*"))


def _call(result: RecognizeResult) -> Call:
    arguments: Json = {slot.name: plain(slot.value) for slot in result.entities_list}
    if (name := _DEVICE_TOOLS.get(result.intent.name)) is None:
        return Call(f"intent__{result.intent.name}", arguments)
    if (result.intent_metadata or {}).get("slot_combination") == "domain_all":
        arguments["area"] = EVERYWHERE
    return Call(name, arguments)


@dataclass(frozen=True, slots=True)
class _Reply:
    """HA's wording, where that is true or we have none."""

    hass: HomeAssistant
    turn: Turn
    recognized: RecognizeResult
    texts: LanguageIntents

    def __call__(self, results: Sequence[Result]) -> str:
        (result,) = results
        if result.speech or (self.recognized.intent.name in _DEVICE_TOOLS and _is_ours(self.turn)):
            return ""
        if result.error or not all(e.observed and e.observed.worked for e in result.effects):
            errors = self.texts.error_responses
            return str(errors.get(str(result.data.get("reason"))) or errors.get("handle_error", ""))
        responses = self.texts.intent_responses.get(self.recognized.intent.name, {})
        template = Template(responses.get(self.recognized.response) or "", self.hass)
        try:
            speech = template.async_render(self._variables(result), parse_result=False)
        except TemplateError:
            return ""
        speech = " ".join(speech.split())
        return speech and " ".join([speech, *self._ages(result)])

    def _ages(self, result: Result) -> list[str]:
        """HA's templates speak of every state as current."""
        about = [effect.target for effect in result.effects]
        if isinstance(result.data, llm.IntentResponseDict):
            response = result.data.original
            about += [s.entity_id for s in response.matched_states or response.unmatched_states]
        return age_notes(self.hass, self.turn.request.phrases, about)[:_MOST_AGES]

    def _variables(self, result: Result) -> Json:
        slots = {name: slot.text or slot.value for name, slot in self.recognized.entities.items()}
        matched = [s for effect in result.effects if (s := self.hass.states.get(effect.target))]
        unmatched: list[State] = []
        if isinstance(result.data, llm.IntentResponseDict):
            response = result.data.original
            slots |= response.speech_slots
            matched, unmatched = response.matched_states, response.unmatched_states
        query = {
            "matched": [TemplateState(self.hass, state) for state in matched],
            "unmatched": [TemplateState(self.hass, state) for state in unmatched],
        }
        first = next(iter(query["matched"] + query["unmatched"]), None)
        return {"slots": slots, "state": first, "query": query}
