"""Chooses the devices, and with them the tools, that a small model is shown for a sentence.

It narrows what can be meant, and never picks the verb. In a language that Achai has no words for,
it goes by the names of devices and places alone, and narrows less.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from homeassistant.core import State

from ...agent.encoding import Json
from ...agent.gist import Focus
from ...agent.messages import AssistantMessage, Message, ToolMessage, UserMessage
from ...agent.shortlist import Form
from ...home.catalog import Entity, Role, Words, contains_phrase
from ...home.index import Home
from ...home.kinds import KIND_NAMED, KINDS, device_words
from ...home.sparing import ROLE_OF_DOMAIN, only_by_name
from ...home.target import EVERYWHERE, HERE
from ...home.verbs import media
from ...language.loading import Loaded, derived
from ...language.text import has_han, words
from ...reflex.lexicon import LEXICON, blocked, tokenize
from ...reflex.numbers import number_at
from .forms import PLAIN_VERBS, PlainVerb, form_of
from .relevance import KNOWN_WORDS, Ids, Matches, Relevance, Score

_MOST_DEVICES = 8
_MOST_FORMS = 14
_CLOSE = 0.75
_LONGEST_TEXT = 400
_LONGEST_ANSWER = 6
_DOMAINS = frozenset(domain for verb in PLAIN_VERBS for domain in verb.domains.split())
_NEED_ANY_ACTION = frozenset(
    {"alarm_control_panel", "counter", "date", "datetime", "input_datetime", "input_select"}
    | {"input_text", "select", "text", "time", "timer", "update"}
)
_FOR_NUMBERS = ("set_brightness", "set_position", "set_volume")
_STARTED_BY_VALUE = ("light", "fan", "cover", "valve")
_SET_BY = {"temperature": "climate", "humidity": "humidifier"}
_OPTIONS = (
    "preset_modes",
    "effect_list",
    "source_list",
    "swing_modes",
    "fan_speed_list",
    "available_modes",
    "operation_list",
    "sound_mode_list",
)


def _phrases(key: str) -> Loaded[tuple[Words, ...]]:
    return derived(lambda: device_words(key, "sentences"))


_QUESTION_STARTS, _QUESTION_WORDS = _phrases("question_starts"), _phrases("question_words")
_REQUESTS, _JOINS, _ALL = _phrases("requests"), _phrases("joins"), _phrases("all")
_LANGUAGES = Loaded("devices", lambda files: {c for c in files if "sentences" in files[c]})
_PLAIN = derived(lambda: set[str]().union(*device_words("plain", "sentences"), *KIND_NAMED()))
_VOCABULARY = derived(lambda: KNOWN_WORDS().union(_PLAIN(), *LEXICON()))
_RARE = {
    media.next_track.name: ("next", "previous"),
    media.previous_track.name: ("next", "previous"),
    media.change_volume.name: ("up", "down"),
    media.mute.name: ("mute", "unmute"),
    media.unmute.name: ("mute", "unmute"),
    media.search_and_play.name: ("play",),
}
"""With each, the tags that call for it, beside its keywords."""
_KEYWORDS = derived(lambda: {t: set[str]().union(*device_words(t, "keywords")) for t in _RARE})
_CLAUSE_ENDS = str.maketrans(dict.fromkeys(",;.!?，。；！？", "\n"))


@dataclass(frozen=True, slots=True)
class Sentence:
    """What can be told of a sentence without parsing it."""

    said: Words
    is_known: bool
    """It is in a language that Achai has words for."""
    is_question: bool
    """It asks, and wants nothing done."""
    is_compound: bool
    is_bare: bool
    """It has no word that could be a value, or any verb but the basic ones."""
    tags: frozenset[str]
    """The parser's tags for the actions and directions in it."""
    has_condition: bool
    """It has a condition, a time or a negation, for which the model needs states and the clock."""
    has_unknown_name: bool
    """A word that Achai does not know stands before a kind, or before a part of a name."""
    has_number: bool
    """It has a number or a level, such as "half"."""
    has_mode: bool
    is_for_all: bool
    """It speaks of a whole kind, as in "the kitchen lights"."""

    @property
    def is_simple(self) -> bool:
        """Return whether it surely asks for one thing."""
        return self.is_known and not self.is_compound

    def has(self, phrases: Iterable[Words]) -> bool:
        """Return whether it has one of the phrases."""
        return any(contains_phrase(self.said, phrase) for phrase in phrases)


def read_sentence(home: Home, text: str, language: str) -> Sentence:
    """Sort a sentence by its small words."""
    catalog, start = home.catalog, text[:_LONGEST_TEXT]
    said = words(start)
    rest = [w for w in said if w not in catalog.with_word and w not in catalog.places_with_word]
    known = sum(word in _VOCABULARY() or has_han(word) for word in said)
    unknown = [w for w in rest if not (w in _VOCABULARY() or has_han(w) or w[0].isdigit())]
    clauses = [*filter(None, map(words, start.translate(_CLAUSE_ENDS).splitlines()))]
    is_known = known >= len(unknown) and language.partition("-")[0] in _LANGUAGES()
    asking = [
        any(clause[: len(key)] == key for key in _QUESTION_STARTS())
        or any(contains_phrase(clause, key) for key in _QUESTION_WORDS())
        for clause in clauses
    ]
    others = [clause for clause, asks in zip(clauses, asking, strict=True) if not asks]
    is_joined = start != text or any(contains_phrase(said, key) for key in _JOINS())
    wants = any(contains_phrase(said, key) for key in _REQUESTS()) or any(map(_commands, others))
    naming = {w for w in said if w in catalog.with_word and w not in catalog.places_with_word}
    naming -= _PLAIN()
    plural = any(token.plural and (token.key,) in KIND_NAMED() for token in tokenize(start))
    has_unknown_name = is_known and any(
        word in unknown and (then in naming or (then,) in KIND_NAMED())
        for word, then in pairwise(said)
    )
    return Sentence(
        said,
        is_known,
        is_question=is_known and any(asking) and not wants and not is_joined,
        is_compound=is_joined or sum(not _PLAIN().issuperset(c) for c in clauses) > 1,
        is_bare=is_known and _PLAIN().issuperset(rest),
        tags=_tags(said),
        has_condition=bool(blocked(said)),
        has_unknown_name=has_unknown_name,
        has_number=any(_is_number(said, at) for at, word in enumerate(said) if word in rest)
        or "%" in start,
        has_mode=any("mode" in tag or "mode" in tag.values() for tag in _meanings(said)),
        is_for_all=not (naming or has_unknown_name)
        and (plural or any(contains_phrase(said, key) for key in _ALL())),
    )


def _meanings(said: Words) -> Iterator[Mapping[str, str]]:
    keys = (said[at:end] for at in range(len(said)) for end in range(at + 1, at + 5))
    return (tag for key in keys for tag in LEXICON().get(key, ()))


def _tags(said: Words) -> frozenset[str]:
    tags = [tag for tag in _meanings(said) if "quantity" not in tag]
    return frozenset(filter(None, (tag.get("act") or tag.get("direction") for tag in tags)))


def _is_number(said: Words, at: int) -> bool:
    tags = (tag for end in range(at + 1, at + 4) for tag in LEXICON().get(said[at:end], ()))
    is_number = said[at] not in _PLAIN() and number_at(said, at) is not None
    return is_number or any("level" in tag for tag in tags)


def _commands(clause: Words) -> bool:
    """Return whether a clause starts with a verb, or in Chinese has one."""
    keys = [clause[at:end] for at in range(len(clause)) for end in (at + 1, at + 2)]
    tags = (t for key in (keys if has_han(clause[0]) else keys[:2]) for t in LEXICON().get(key, ()))
    return any(not tag.keys().isdisjoint(("act", "verb", "direction")) for tag in tags)


def in_context(text: str, history: Sequence[Sequence[Message]]) -> str:
    """Put the sentence that led to a question before its answer, as "yes" names nothing."""
    if len(said := words(text[:_LONGEST_TEXT])) > _LONGEST_ANSWER or blocked(said) or not history:
        return text
    match history[-1]:
        case [UserMessage(text=before), *between, AssistantMessage(text=reply)]:
            is_done = any(isinstance(m, ToolMessage) and not m.error for m in between)
            if reply.endswith(("?", "？")) and not is_done:
                return f"{before} {text}"
    return text


@dataclass(frozen=True, slots=True)
class Choice:
    """The devices that a sentence can mean."""

    entities: Sequence[Entity] = ()
    closed: bool = False
    """No other device can be meant, so the model may name only these."""
    alike: bool = False
    """Nothing in the sentence tells those of one domain apart."""
    together: bool = False
    """All of them are meant, so they go by one name."""


def narrowed(home: Home, sentence: Sentence, relevant: Relevance, focus: Focus) -> Relevance:
    """Leave out what the sentence cannot mean, as a small model calls whatever it is shown."""
    catalog, matches = home.catalog, relevant.matches
    if (ids := focus.subjects) is not None:
        best = [entity for entity in relevant.entities if entity.id in ids]
        best += catalog.most_prominent(ids - {entity.id for entity in best}, len(ids))
        return Relevance(best, Matches(), ids, [Score(ids, 1)])
    able = _able(home)
    spared = focus.spared & able
    if sentence.is_question:  # "Is the plug on?" may be about the fridge's.
        return relevant.without(spared - catalog.ids_with([Role.ESSENTIAL]))
    # Of all that is in the room, "it's cold in the study" is about the heating.
    only_hints = not (matches.named or matches.kinds or sentence.tags - {"up", "down"})
    hinted = (matches.hinted & relevant.requested & able) - spared
    if sentence.is_simple and matches.places and only_hints and hinted:
        others = set[str]().union(
            *(s.ids for s in matches.scores if not s.ids >= relevant.requested)
        )
        return relevant.without((relevant.requested - hinted - others) | spared)
    return relevant.without(spared)


def _able(home: Home) -> set[str]:
    in_domain = home.catalog.in_domain
    return set[str]().union(*(in_domain.get(d, ()) for d in _DOMAINS | _NEED_ANY_ACTION))


def choose(
    home: Home,
    sentence: Sentence,
    relevant: Relevance,
    history: Sequence[Sequence[Message]],
    focus: Focus,
) -> Choice:
    """Return the devices that fit best, of those that can be told to do something."""
    catalog, matches = home.catalog, relevant.matches
    able = _able(home) - focus.spared
    if focus.subjects is not None:
        some = [entity for entity in relevant.entities if entity.id in able]
        if focus.together:
            return Choice(some, closed=True, together=True)
        return Choice(some[:_MOST_DEVICES], closed=len(some) <= _MOST_DEVICES)
    is_vague = sentence.is_known and not (matches.named or matches.kinds or matches.places)
    if is_vague and not (sentence.tags or sentence.has_number or sentence.has(_REQUESTS())):
        return Choice()  # "Good afternoon" shares a word with the scene "Good Night".
    if not matches.scores and not matches.kinds:
        last = [m.targets for m in (history[-1] if history else ()) if isinstance(m, ToolMessage)]
        if ids := able.intersection(id_ for targets in last for id_ in targets):
            return Choice(catalog.most_prominent(ids, _MOST_DEVICES))
        if sentence.is_known and not matches.states and not sentence.tags:
            return Choice()
        return Choice(_of_each_domain(home, able - only_by_name(catalog)))
    asked = able & relevant.requested
    of_kind = set[str]().union(*matches.kinds.values())
    if lists := set(matches.kinds.get("list", ())):  # A room or a device is then part of the item.
        lists = lists & matches.named or lists
        asked = lists if sentence.is_simple else asked | lists
    for kind in matches.kinds.keys() & _SET_BY.keys():
        setters = catalog.in_domain.get(_SET_BY[kind], set())
        of_kind |= setters
        asked |= setters & set[str]().union(*matches.places.values()) if matches.places else setters
    if matches.kinds and not matches.named and not asked & of_kind:
        # There is none of that kind in that place. An enum would force another device on the model.
        return Choice(_of_each_domain(home, able & of_kind or asked))
    fitting = ((group.weight, group.ids & (asked or able)) for group in relevant.groups)
    groups = [(weight, some) for weight, some in fitting if some]
    top: Ids = groups[0][1] if groups else set()
    if sentence.is_for_all and len(asked & of_kind) > 1 and sentence.is_known:
        return Choice(catalog.most_prominent(asked & of_kind, _MOST_DEVICES), True, True)
    if not sentence.is_simple:
        best = [e for e in relevant.entities if e.id in able]
        best = [e for e in best if e.id in asked] if asked and sentence.is_known else best
    else:
        close = [ids for weight, ids in groups if weight >= groups[0][0] * _CLOSE]
        if home.here and not matches.places and top <= catalog.ids_in([home.here]):
            close = [top]
        best = [e for ids in close for e in catalog.most_prominent(ids, _MOST_DEVICES)]
    # All of the kind fit equally, so that picking one would be a guess.
    rivals = asked & of_kind if matches.kinds else top
    alike = len(top) > 1 and top >= rivals - only_by_name(catalog) and not matches.named
    # "The bread maker" is not the coffee maker, and "the aquarium in the hall" is not its lamp.
    in_doubt = sentence.has_unknown_name or (matches.places and not matches.kinds)
    closed = bool(asked and (matches.named or not in_doubt))
    return Choice(best[:_MOST_DEVICES], closed, alike and sentence.is_known)


def _of_each_domain(home: Home, ids: Ids) -> list[Entity]:
    """Return a few devices that between them have the home's verbs, the speaker's room first."""
    catalog = home.catalog
    here = catalog.ids_in([home.here]) if home.here else set()
    domains = (ids & catalog.in_domain[d] for d in sorted(catalog.in_domain.keys() & _DOMAINS))
    return [e for some in domains for e in catalog.most_prominent(some & here or some, 1)]


def forms_for(
    home: Home, sentence: Sentence, relevant: Relevance, choice: Choice, focus: Focus
) -> list[Form]:
    """Return a form for each verb that one of the devices can do."""
    forms = []
    verbs = [v for v in PLAIN_VERBS if (v.basic or not sentence.is_bare) and _suits(v, sentence)]
    verbs = [verb for verb in verbs if not focus.way or verb.way in ("", focus.way)]
    for verb in verbs:
        able = [entity for entity in choice.entities if verb.fits(home.state(entity))]
        if focus.sets_value and verb.basic and not verb.value:
            able = [entity for entity in able if not _starts_by_value(home.state(entity), verbs)]
        if not able:
            continue
        if choice.together:
            choices: dict[str, Json] = {able[0].name: {"name": [entity.id for entity in able]}}
        else:
            choices = _groups(home, sentence, relevant, choice, verb)
            if not (choices and choice.alike and not sentence.is_compound):
                choices |= {label_of(home, entity): {"name": [entity.id]} for entity in able}
        states = [home.state(entity) for entity in able]
        # In a sentence of several parts, one name does not stand for whatever is written.
        closed = choice.closed and (len(choices) > 1 or sentence.is_simple or bool(focus.subjects))
        forms.append(form_of(home.catalog, verb, choices, states, closed=closed))
    return forms[:_MOST_FORMS]


def _starts_by_value(state: State, verbs: Sequence[PlainVerb]) -> bool:
    """Return whether one of the verbs gives the device a value, with no switching on before."""
    is_running = state.domain in ("climate", "media_player") and state.state != "off"
    return (is_running or state.domain in _STARTED_BY_VALUE) and any(
        (verb.value or verb.given) and verb.fits(state) for verb in verbs
    )


def _suits(verb: PlainVerb, sentence: Sentence) -> bool:
    """Keep a model from making a number up or dropping one, and spare it a player's rare verbs."""
    if verb.given and sentence.has_number:
        return False
    if verb.name == "set_mode" and sentence.has_number and sentence.is_known:
        return sentence.has_mode
    if verb.tool in _RARE and sentence.is_simple and (sentence.tags or sentence.has_number):
        said = (*sentence.tags, *sentence.said)
        return not _KEYWORDS()[verb.tool].union(_RARE[verb.tool]).isdisjoint(said)
    return sentence.has_number or not sentence.is_known or verb.name not in _FOR_NUMBERS


def label_of(home: Home, entity: Entity) -> str:
    """Return the name, with as much more as tells the entity from its namesakes."""
    catalog = home.catalog
    twins = catalog.named[entity.keys[0]] if entity.keys else {entity.id}
    if len(twins & catalog.in_domain[entity.domain]) == 1 and not _shares_verbs(
        home, entity, twins
    ):
        return entity.name
    area = catalog.area_of(entity)
    alone = area and len(twins & catalog.in_area[entity.area_id]) == 1
    return f"{area.name} {entity.name}" if area and alone else entity.id


def _shares_verbs(home: Home, entity: Entity, twins: Ids) -> bool:
    others = {other.domain for other in home.catalog.get(twins) if other is not entity}
    domains = (verb.domains.split() for verb in PLAIN_VERBS)
    return any(entity.domain in some and not others.isdisjoint(some) for some in domains)


def _groups(
    home: Home, sentence: Sentence, relevant: Relevance, choice: Choice, verb: PlainVerb
) -> dict[str, Json]:
    """Return names for several devices at once, such as "Kitchen lights", with their slots."""
    matches, catalog = relevant.matches, home.catalog
    groups: dict[str, Json] = {}
    if not choice.closed or (sentence.is_simple and not choice.alike):
        return groups

    def slots_of(kind: str, ids: Ids, place: Json) -> Json:
        if kind in ROLE_OF_DOMAIN:
            return place | {"domain": [kind]}
        # A door may be a lock or a cover, and to close a lock would be to unlock it.
        return {"name": [e.id for e in catalog.get(ids) if verb.fits(home.state(e))]}

    here = catalog.ids_in([home.here] if home.here else [])
    for entity in {e.domain: e for e in choice.entities if verb.fits(home.state(e))}.values():
        said = next((kind for kind, ids in matches.kinds.items() if entity.id in ids), None)
        kind, of_domain = said or entity.domain, catalog.in_domain[entity.domain]
        ids = (matches.kinds[said] if said else of_domain) - only_by_name(catalog)
        noun = kind.replace("_", " ")
        for place, there in matches.places.items():
            # Without a word for their kind, a room's switches are not one thing.
            if len(ids & there) > 1 and (said or kind in ROLE_OF_DOMAIN):
                where = {"floor" if place.is_floor else "area": [place.name]}
                groups[f"{place.name} {noun}s"] = slots_of(kind, ids & there, where)
        if matches.places or len(ids) < 2 or not choice.alike:
            continue
        if said and sentence.has(_ALL()):
            groups[f"all {noun}s"] = slots_of(kind, ids, {"area": [EVERYWHERE]})
        elif said and KINDS[said].together and ids & here:
            groups[f"{noun}s"] = slots_of(kind, ids & here, {"area": [HERE]})
        else:  # The resolver takes the one that is playing or nearby, or else asks which.
            classes = {e.device_class or "" for e in catalog.get(ids & of_domain)}
            narrower = {} if "" in classes else {"device_class": sorted(classes)}
            groups[noun] = {
                "domain": [kind if kind in ROLE_OF_DOMAIN else entity.domain]
            } | narrower
    return {name: slots for name, slots in groups.items() if all(slots.values())}


def needs_any_action(home: Home, sentence: Sentence, choice: Choice) -> bool:
    """Return whether no plain verb may do: for a select, or for a preset that is named."""
    for entity in choice.entities:
        attributes = home.state(entity).attributes
        options = (words(str(o)) for key in _OPTIONS for o in attributes.get(key) or ())
        if entity.domain in _NEED_ANY_ACTION or sentence.has(
            option for option in options if not _PLAIN().issuperset(option)
        ):
            return True
    return False
