"""A reflex for HA's own sentence templates, in all its languages. Its calls pass our gate."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from hassil.intents import Intents, SlotList, TextSlotList, TextSlotValue
from hassil.recognize import RecognizeResult, recognize_all
from hassil.util import remove_punctuation
from homeassistant.core import HomeAssistant, State
from homeassistant.exceptions import TemplateError
from homeassistant.helpers import llm
from homeassistant.helpers.template import Template, TemplateState

from ..agent.ages import age_notes
from ..agent.encoding import Json, plain
from ..agent.messages import Call
from ..agent.phrasebook import is_stop
from ..agent.planning import plan_call
from ..agent.request import Request
from ..agent.tool import Result, ToolError
from ..agent.turn import Match, Turn
from ..ha_compat.assist import Sentences, is_custom_sentence, load_sentences
from ..home.catalog import Catalog, letters
from ..home.expand import members_of
from ..home.index import Home, HomeIndex
from ..home.kinds import KIND_NAMED, KINDS, members
from ..home.target import EVERYWHERE
from ..home.verbs import TOOL_OF_INTENT
from ..language import is_spoken
from ..language.grammar import GRAMMAR
from ..language.loading import is_heard
from ..language.text import has_han
from .actions import is_hour
from .followups import nothing_changed
from .inflection import as_heard
from .lattice import Lattice
from .lexicon import LEXICON, blocked, keys_of, tokenize
from .parser import is_unsure_of_device
from .prefilter import Prefilter
from .wildcards import Trust, trust_in

_LONGEST_SENTENCE = 300
_MOST_AGES = 5
_LONGEST_ITEM = 3
_LEVELS = ("brightness", "position")
_MOST_NOTCHES = 10
_SPECIFIC = ("name", "device_class")
_FEW_TEMPLATES, _SHORT_SENTENCE = 4, 80


class StrictSentences:
    """Uses only HA's strict matching, and never its fuzzy matcher, which guesses."""

    def __init__(self, hass: HomeAssistant, index: HomeIndex) -> None:
        self._hass = hass
        self._index = index
        self._matcher = Matcher(hass, index)

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the first of HA's readings that the gate can resolve."""
        if not 0 < len(turn.request.text.strip()) <= _LONGEST_SENTENCE:
            return None
        if not is_heard(turn.request.language):  # HA's sentences have had their turn.
            return None
        if (texts := await load_sentences(self._hass, turn.request.language)) is None:
            return None
        recognized = await self._matcher.recognize(turn.request, texts.intents)
        reason = ""
        for result in filter(partial(self._is_trusted, turn), recognized):
            if result.intent.name == "HassNevermind":  # Any slip was taken back before.
                return nothing_changed(turn)
            if (trust := self._trust(turn, result)) is Trust.BENT:
                continue
            call = _call(result)
            try:
                _, _, plan = await plan_call(turn, call)
            except ToolError as err:
                reason = reason or err.result.speech
            else:
                if self._turns_an_awning_over(turn, result, {e.target for e in plan.effects}):
                    return None
                reply = _Reply(self._hass, turn, result, texts)
                return Match((call,), reply, trust is Trust.SURE, or_model=True)
        if not _is_spoken(turn):
            reason = reason or texts.error_responses.get("no_intent", "")
        if not reason:
            return None
        return Match(reply=lambda _: reason, sure=False, failure="not_understood")

    def _turns_an_awning_over(self, turn: Turn, result: RecognizeResult, ids: set[str]) -> bool:
        """HA's sentences take "down" for closing, but an awning comes down as it opens."""
        if result.intent.name not in ("HassTurnOn", "HassTurnOff") or is_custom_sentence(result):
            return False
        catalog = self._index.view(turn.request.caller).catalog
        if ids.isdisjoint(members(as_heard(catalog), KINDS["awning"])):
            return False
        tokens = tokenize(turn.request.text)
        lattice = Lattice(catalog, tokens, gaps=True)
        return any(s.has("direction") for at in range(len(tokens)) for s in lattice.spans_at(at))

    def _trust(self, turn: Turn, result: RecognizeResult) -> Trust:
        request = turn.request
        if is_custom_sentence(result):
            return Trust.SURE
        catalog = self._index.view(request.caller).catalog
        return trust_in(result, catalog, request.text, request.language)

    def _is_trusted(self, turn: Turn, result: RecognizeResult) -> bool:
        if is_custom_sentence(result):
            return True
        if "item" in result.entities and _is_spoken(turn):  # The lists' own reflex has declined.
            return is_plain_item(str(result.entities["item"].value), turn.request.text)
        if result.intent.name in TOOL_OF_INTENT and _is_spoken(turn):
            return not was_declined(self._index.view(turn.request.caller), turn.request, result)
        if (domain := result.entities.get("domain")) and domain.value == "person":
            # With nobody to look at, HA would answer that nobody is home.
            people = self._index.view(turn.request.caller).catalog.in_domain.get("person")
            return bool(people) and not asks_for_no_state(self._hass, result)
        return not asks_for_no_state(self._hass, result)


def _is_spoken(turn: Turn) -> bool:
    """Return whether Achai has replies of its own in the request's language."""
    return is_spoken(turn.request.language) or turn.request.language == "*"


def _call(result: RecognizeResult) -> Call:
    arguments: Json = {slot.name: plain(slot.value) for slot in result.entities_list}
    if (name := TOOL_OF_INTENT.get(result.intent.name)) is None:
        return Call(f"intent__{result.intent.name}", arguments)
    if (result.intent_metadata or {}).get("slot_combination") == "domain_all":
        arguments["area"] = EVERYWHERE
    return Call(name, arguments)


@dataclass(frozen=True, slots=True)
class _Reply:
    """Replies with HA's response template, unless Achai has its own words for the result."""

    hass: HomeAssistant
    turn: Turn
    recognized: RecognizeResult
    texts: Sentences

    def __call__(self, results: Sequence[Result]) -> str:
        (result,) = results
        if result.speech or (
            self.recognized.intent.name in TOOL_OF_INTENT and _is_spoken(self.turn)
        ):
            return ""
        worked = all(effect.observed and effect.observed.worked for effect in result.effects)
        if not worked and self.recognized.intent.name in TOOL_OF_INTENT:
            return ""  # The receipts tell which device it was.
        if result.error or not worked:
            errors = self.texts.error_responses
            source = errors.get(str(result.data.get("reason"))) or errors.get("handle_error")
            return self._rendered(source, result.data.get("about", {}))
        responses = self.texts.intent_responses.get(self.recognized.intent.name, {})
        speech = self._rendered(responses.get(self.recognized.response), self._variables(result))
        return speech and " ".join([speech, *self._ages(result)])

    def _rendered(self, source: str | None, variables: Json) -> str:
        try:
            speech = Template(source or "", self.hass).async_render(variables, parse_result=False)
        except TemplateError:
            return ""
        return " ".join(speech.split())

    def _ages(self, result: Result) -> list[str]:
        """Return notes on stale states, which HA's templates present as current."""
        said_acts = [effect.target for effect in result.effects]
        if isinstance(result.data, llm.IntentResponseDict):
            response = result.data.original
            said_acts += [s.entity_id for s in response.matched_states or response.unmatched_states]
        return age_notes(self.hass, self.turn.request.phrases, said_acts)[:_MOST_AGES]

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


def was_declined(home: Home, request: Request, result: RecognizeResult) -> bool:
    """Return whether our parser refused this device command for more than its grammar.

    HA's templates take the statement "台灯关了" and the question "Kitchen light on?" for commands,
    speed 3 for 3%, and an air purifier for "the fan".
    """
    if any(slot.is_wildcard for slot in result.entities_list):
        return False
    text, speed = request.text, result.entities.get("percentage")
    is_notch = speed and speed.value < _MOST_NOTCHES and "%" not in text
    if GRAMMAR() and (_is_fragment(text, result) or _only_names(text, result)):
        return True
    may_state = has_han(text) and not ("name" in result.entities and text[-1].isdigit())
    if is_notch or may_state or _may_give_hour(text, result) or text.rstrip().endswith("?"):
        tokens = tokenize(text)
        return bool(blocked(keys_of(text))) or Lattice(home.catalog, tokens).reach == len(tokens)
    if (domain := result.entities.get("domain")) and result.entities.keys().isdisjoint(_SPECIFIC):
        return _has_odd_ones(home, str(domain.value)) and is_unsure_of_device(
            home, request.phrases, text
        )
    return is_stop(text)


def _may_give_hour(text: str, result: RecognizeResult) -> bool:
    """Match "ouvre le volet à 7", in which HA takes what may be a time for a level."""
    if not any(is_hour(slot.value) for slot in result.entities_list):
        return False
    tags = {tag for key in keys_of(text) for each in LEXICON().get((key,), ()) for tag in each}
    return "hour" in tags and "unit" not in tags and "%" not in text


def _has_odd_ones(home: Home, domain: str) -> bool:
    """Return whether a domain has a group, or a device that people would not call by its name."""
    if domain not in KINDS:
        return False
    ids = home.catalog.in_domain.get(domain, set())
    states = (home.state(entity) for entity in home.catalog.get(ids))
    return not ids <= members(home.catalog, KINDS[domain]) or any(map(members_of, states))


def _is_fragment(text: str, result: RecognizeResult) -> bool:
    """Match "das Licht aus der Küche", "Licht noch aus" and "Lampe eins", which order nothing."""
    tags = [{tag for each in LEXICON().get((key,), ()) for tag in each} for key in keys_of(text)]
    if any(word & {"verb", "act", "unit", "setting"} and "final" not in word for word in tags):
        return False
    levels = (result.entities[slot].value for slot in _LEVELS if slot in result.entities)
    is_preposition = any("final" in word and "the" in after for word, after in pairwise(tags))
    is_small = any(isinstance(level, int | float) and 0 < level < _MOST_NOTCHES for level in levels)
    return is_preposition or is_small or any("aside" in word for word in tags)


def _only_names(text: str, result: RecognizeResult) -> bool:
    """Match "la piantana" and "la luce", which HA's Italian turns on. A scene's name runs it."""
    if result.intent.name != "HassTurnOn" or result.context.get("domain") in ("scene", "script"):
        return False
    name = keys_of(result.entities["name"].text) if "name" in result.entities else ()
    rest = tuple(
        key
        for key in keys_of(text)
        if key not in name and not any("the" in tags for tags in LEXICON().get((key,), ()))
    )
    return not rest or rest in KIND_NAMED()


def is_plain_item(item: str, text: str) -> bool:
    """Return whether a list's item is a few words, with no "it", correction or condition."""
    if has_han(text) or blocked(keys_of(text)):
        return False
    keys = keys_of(item)
    return (
        len(keys) <= _LONGEST_ITEM and "," not in text and all((k,) not in LEXICON() for k in keys)
    )


def asks_for_no_state(hass: HomeAssistant, result: RecognizeResult) -> bool:
    """Return whether free text was taken for a zone, as in "Is anyone coming to visit?"."""
    if not (state := result.entities.get("state")) or not state.is_wildcard:
        return False
    zones = {"home", *(zone.name.casefold() for zone in hass.states.async_all("zone"))}
    return str(state.value).strip().casefold() not in zones


_AREAS = "area_ids"
_IMPLIED = "implied"


class Matcher:
    """Matches as HA's strict matching does, against only the names that the sentence contains.

    HA's own agent lists every name anew after any rename, which stalls a large home's event loop.
    """

    def __init__(self, hass: HomeAssistant, index: HomeIndex) -> None:
        self._hass = hass
        self._index = index
        self._prefilters: dict[str, Prefilter] = {}

    async def recognize(self, request: Request, intents: Intents) -> list[RecognizeResult]:
        """Return the readings to try, in order."""
        prefilter = self._prefilters.get(request.language)
        if prefilter is None or prefilter.intents is not intents:  # HA has reloaded its sentences.
            prefilter = await self._hass.async_add_executor_job(Prefilter, intents)
            self._prefilters[request.language] = prefilter
        home = self._index.view(request.caller)
        spellings = prefilter.spellings(request.text)
        said = set[str]().union(*map(home.catalog.substrings, spellings))
        names = sorted(home.catalog.spelled.keys() & said)
        places = sorted(home.catalog.places_spelled.keys() & said)
        found = {"name": names, "area": places, "floor": places}
        if (likely := await prefilter.narrowed(spellings, found)) is None:
            return []
        lists: dict[str, SlotList] = {
            "name": TextSlotList("name", list(_entities(home.catalog, names))),
            "area": TextSlotList("area", list(_places(home.catalog, places, floors=False))),
            "floor": TextSlotList("floor", list(_places(home.catalog, places, floors=True))),
        }
        context: Json = {}
        if here := home.here:
            metadata = {_AREAS: here.area_ids, _IMPLIED: True}
            context["area"] = {"value": here.name, "text": here.name, "metadata": metadata}
        readings = recognize_all(  # A generator, so the matching is done where it is sorted.
            request.text,
            likely,
            slot_lists=lists,
            intent_context=context,
            language=request.language,
        )
        count = sum(len(intent.data) for intent in likely.intents.values())
        if count <= _FEW_TEMPLATES and len(request.text) <= _SHORT_SENTENCE:
            return _worth_trying(_ranked(readings))  # Quicker than handing it to a thread.
        return _worth_trying(await self._hass.async_add_executor_job(_ranked, readings))


def _entities(catalog: Catalog, spellings: list[str]) -> Iterator[TextSlotValue]:
    for spelling in spellings:
        namesakes = catalog.get(catalog.spelled[spelling])
        metadata = {_AREAS: {entity.area_id for entity in namesakes}}
        # hassil cannot tell namesakes of one kind apart, and would try each.
        for name, domain, device_class in dict.fromkeys(
            (name, entity.domain, entity.device_class)
            for entity in namesakes
            for name in entity.names
            if letters(name) == spelling
        ):
            context = {"domain": domain} | ({"device_class": device_class} if device_class else {})
            yield _value(name, name, context, metadata)


def _places(catalog: Catalog, spellings: list[str], *, floors: bool) -> Iterator[TextSlotValue]:
    for spelling in spellings:
        for place in catalog.places_spelled[spelling]:
            for name in place.names:
                if place.is_floor == floors and letters(name) == spelling:
                    yield _value(name, place.name, {}, {_AREAS: place.area_ids})


def _value(said: str, value_out: str, context: Json, metadata: Json) -> TextSlotValue:
    value = (remove_punctuation(said).strip(), value_out, context, metadata)
    return TextSlotValue.from_tuple(value, allow_template=False)


def _ranked(readings: Iterable[RecognizeResult]) -> list[RecognizeResult]:
    """Put them in HA's order. The hassil of HA 2026.11 ranks too, but gives only the best."""

    def rank(reading: RecognizeResult) -> tuple[int, int, int, int, str]:
        name = reading.entities.get("name")
        named = len(name.text) if name and not name.is_wildcard else -1
        loose = [len(slot.text or "") for slot in reading.entities_list if slot.is_wildcard]
        return -named, len(loose), -reading.text_chunks_matched, sum(loose), reading.intent.name

    return sorted(readings, key=rank)


def _worth_trying(ranked: list[RecognizeResult]) -> list[RecognizeResult]:
    """Return the best reading. If it names a device elsewhere, one about this place goes first."""
    ranked = [result for result in ranked if is_custom_sentence(result)] or ranked
    nameless = [
        result
        for result in ranked
        if "name" not in result.entities and not any(s.is_wildcard for s in result.entities_list)
    ]
    if not nameless:
        return ranked[:1]
    implied = (_metadata(r, "area")[_AREAS] for r in nameless if _IMPLIED in _metadata(r, "area"))
    here = next(implied, None)

    def is_in_place(result: RecognizeResult) -> bool:
        if (its_areas := _metadata(result, "name").get(_AREAS)) is None:
            return True
        slots = result.entities.keys() & {"area", "floor"}
        places = [_metadata(result, slot).get(_AREAS) for slot in slots] or [here]
        return all(areas is None or not its_areas.isdisjoint(areas) for areas in places)

    first = next(filter(is_in_place, ranked))
    return [first] if first is ranked[0] else [first, ranked[0]]


def _metadata(result: RecognizeResult, slot: str) -> Json:
    return (result.entities[slot].metadata or {}) if slot in result.entities else {}
