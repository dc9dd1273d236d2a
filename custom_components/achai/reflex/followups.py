"""Sentences that mean something only after another: "a bit more", "no, the hall light"."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from ..agent.encoding import Json
from ..agent.messages import AssistantMessage, Call
from ..agent.planning import plan_call
from ..agent.tool import ToolError
from ..agent.toolbox import UNDO
from ..agent.turn import Match, Turn
from ..home.catalog import Words
from ..home.index import Home
from ..home.kinds import members
from ..home.target import SLOTS
from ..language import translate
from ..language.loading import Files, Loaded, derived, entries
from . import Ambiguous, NoParseError, Parsed, ParseResult
from .actions import Action
from .calls import setting_of
from .clauses import LINKS, NOUNS, TARGETS, Clause, NounPhrase, parse_targets
from .commands import CommandParser
from .last_turn import LastTurn, calls_in, recent_history
from .lattice import Lattice, Reading, Span
from .lexicon import COMMA, LEXICON, Token, phrases_in, tokenize
from .questions import QuestionParser
from .references import kind_of, others, with_kind, with_room
from .targets import TargetResolver

type Tokens = Sequence[Token]


def _lists(files: Files) -> dict[str, set[Words]]:
    found: dict[str, set[Words]] = {"comma": {(COMMA,)}}
    for lists in entries(files, "words"):
        for name, text in lists.items():
            found.setdefault(name, set()).update(phrases_in(text))
    return found


_LISTS = Loaded("followups", _lists)
_LONGEST_PHRASE = derived(lambda: max(len(key) for keys in _LISTS().values() for key in keys))
_WORDS = derived(lambda: {word for keys in _LISTS().values() for key in keys for word in key})
_LONGEST_NEVER_MIND = 60
_MOST_READINGS = 30
_NUDGES = ("more", "less", "too_much", "again")
_REQUEST = Span(0, 0, {"filler": "", "request": ""})
# Each setting's attribute, and the field of the service that sets it.
_LEVELS = {
    "brightness": ("brightness", "brightness"),
    "volume": ("volume_level", "volume_level"),
    "temperature": ("temperature", "temperature"),
    "speed": ("percentage", "percentage"),
    "position": ("current_position", "position"),
}
_UNDOES_A_RISE = ("turn_off", "close_cover", "close_valve")


def _trim(tokens: Tokens, leads: str = "", tails: str = "") -> tuple[Tokens, set[str]]:
    """Cut the phrases of some word lists off both ends. Return the rest, and the lists found."""
    found = set[str]()
    for names, at_start in ((leads, True), (tails, False)):
        lists = [*names.split(), "courtesy", "comma"]
        size = min(_LONGEST_PHRASE(), len(tokens))
        while size and tokens[0 if at_start else -1].key in _WORDS():
            key = tuple(token.key for token in (tokens[:size] if at_start else tokens[-size:]))
            if name := next((name for name in lists if key in _LISTS().get(name, ())), None):
                found.add(name)
                tokens = tokens[size:] if at_start else tokens[:-size]
                size = min(_LONGEST_PHRASE(), len(tokens))
            else:
                size -= 1
    return tokens, found - {"courtesy", "comma"}


async def never_mind(turn: Turn) -> Match | None:
    """Take back what the last turn set or scheduled, if that is all that the sentence asks."""
    request = turn.request
    if len(request.text) > _LONGEST_NEVER_MIND or not (history := recent_history(turn)):
        return None
    rest, found = _trim(tokenize(request.text), "never_mind hesitation")
    if rest or "never_mind" not in found:
        return None
    last = history[-1][-1]
    # After "Anything else?" it only answers that.
    if not (isinstance(last, AssistantMessage) and last.text.endswith(("?", "？"))):
        used = {result.tool for _, result in calls_in(history[-1])} - {UNDO}
        tools = [await turn.toolbox.find(name) for name in used]
        if any(tool and not tool.reads for tool in tools) and await needs_undo(turn):
            return Match((Call(UNDO, {}),))
    return replace(nothing_changed(turn), sure=False)


def nothing_changed(turn: Turn) -> Match:
    """Return the reply to a "never mind" that has nothing to take back."""
    return Match(reply=lambda _: translate("followups", "left", turn.request.phrases.language))


async def needs_undo(turn: Turn) -> bool:
    """Return whether the last request changed anything. An undo that must fail says why."""
    try:
        return bool((await plan_call(turn, Call(UNDO, {})))[2].effects)
    except ToolError as err:
        return bool(err.result.speech)


async def observed_direction(turn: Turn, home: Home, last: LastTurn) -> int:
    """Return which way the last turn moved a value that it set, by what an undo would restore."""
    action = last.action
    if not action or action.direction or action.setting not in _LEVELS:
        return 0
    if not _nudge_in(tokenize(turn.request.text)):
        return 0
    attribute, field = _LEVELS[action.setting]
    directions = set[int]()
    with suppress(ToolError):
        for effect in (await plan_call(turn, Call(UNDO, {})))[2].effects:
            state = home.hass.states.get(effect.target)
            now, before = state and state.attributes.get(attribute), effect.data.get(field)
            if isinstance(now, int | float) and isinstance(before, int | float):
                directions.add(1 if now > before else -1)
            elif (service := effect.action.rpartition(".")[2]) in _UNDOES_A_RISE:
                directions.add(1)
            elif service.startswith("open_"):
                directions.add(-1)
    return directions.pop() if len(directions) == 1 else 0


def _nudge_in(tokens: Tokens) -> tuple[str, str] | None:
    """Read "a bit more" as one of `_NUDGES` and an amount."""
    rest, found = _trim(tokens, f"{' '.join(_NUDGES)} back little much nudge_filler no")
    if "no" in found and "too_much" not in found and not any(t.key == COMMA for t in tokens):
        return None  # "No more."
    if "more" in found:
        found.discard("again")
    if "back" in found and "little" in found:
        found.add("less")
    nudges, amounts = found.intersection(_NUDGES), found & {"little", "much"}
    if rest or len(nudges) != 1 or len(amounts) > 1 or ("back" in found and "less" not in found):
        return None
    return nudges.pop(), next(iter(amounts), "")


@dataclass(frozen=True, slots=True)
class FollowUps:
    """Reads a sentence against the last turn."""

    targets: TargetResolver
    questions: QuestionParser
    last: LastTurn
    moved: int = 0
    """The `observed_direction`."""
    chosen: frozenset[str] = frozenset()

    def read(self, tokens: Tokens) -> ParseResult | None:
        """Return the result, if the sentence is a follow-up with one meaning."""
        with suppress(NoParseError):
            if nudge := _nudge_in(tokens):
                return self._nudged(*nudge)
            if corrected := self._correction_in(tokens):
                return self._corrected(corrected)
            rest, found = _trim(tokens, "sorry")
            if found and rest and self.last.action:  # Before a whole command it takes nothing back.
                return self._command(_trim(rest, "only")[0], _REQUEST, fragment=True)
            rest, found = _trim(tokens, "rather", "suggesting")
            if len(found) == 2 and rest and self.last.action:  # Without "吧", "还是" is "still".
                return self._command(rest, _REQUEST, fragment=True)
            rest, found = _trim(tokens, "also asking acknowledgement", "too asking mark")
            if found & {"also", "too", "asking"} or self._says(rest, "other"):
                with suppress(NoParseError):
                    result = self._elsewhere(rest)
                    return result if "asking" not in found or self._is_alike(result) else None
            if self.last.action and self._says(tokens, "also"):  # "卧室灯也关了" is no report here.
                result = self._command(tokens, _REQUEST)
                return result if self._is_same_action(result) else None
        return None

    def _is_alike(self, result: ParseResult) -> bool:
        """After "turn off the lamp", "what about the fridge?" may well be a question."""
        moved = result.ids if isinstance(result, Parsed) else frozenset()
        return not moved or bool(kind_of(self.targets.home.catalog, moved | self.last.ids))

    def _nudged(self, nudge: str, amount: str) -> ParseResult:
        """Go on in the last command's direction, go back a part of the way, or repeat it."""
        if not (action := self.last.action):
            raise NoParseError
        before = _nudge_in(tokenize(self.last.sentences[0]))
        went_back = bool(before and before[0] in ("less", "too_much"))
        direction = action.direction or self._direction(action, nudge)
        if nudge == "again" and (action.direction or not direction):
            return self._on_recent(action)
        if not direction or (went_back and nudge == "more" and before and before[0] == "too_much"):
            raise NoParseError
        if nudge != "again" and went_back != (nudge != "more"):
            direction = -direction
        (setting, *rest) = {
            action.setting or setting_of(entity.domain)
            for entity in self.targets.home.catalog.get(self.last.ids)
        }
        if rest or setting not in _LEVELS:
            raise NoParseError
        step = Action(direction=direction, setting=setting, amount=amount)
        if nudge != "more" and action.direction and action.number and amount != "much":
            # Half of the way back, or it would only undo the command. Thermostats take halves.
            least = 0.5 if setting == "temperature" else 1
            size = action.number if went_back else max(1, action.number / least // 2) * least
            step = replace(action, direction=direction, number=size, colour="", mode="")
        elif nudge != "more" and setting == "volume" and amount != "much":
            step = replace(step, number=5)
        elif nudge != "more" or setting == "position":
            step = replace(step, amount=amount or "little")
        return self._on_recent(step)

    def _direction(self, action: Action, nudge: str) -> int:
        """Return the way that a command with no step went, or 0 if people would differ on it."""
        if action.colour or action.mode:
            return 0
        if not action.has_value:
            is_on = action.act == "on" and nudge in ("more", "less")
            return 0 if nudge == "again" else {"open": 1, "close": -1}.get(action.act, int(is_on))
        spans = next(self._readings(tokenize(self._base())), ())
        said = {span.tags.get("direction") or span.tags.get("act") for span in spans}
        ways = {
            1 if way in ("up", "open") else -1 for way in said & {"up", "down", "open", "close"}
        }
        if nudge == "again" and self._gave_a_value():
            return 0
        if len(ways) == 1:  # "Dim it to 30%."
            return ways.pop()
        if self._gave_a_value():  # More than 30% is 40%, but which way is 30% too much?
            return int(nudge != "too_much" or self.moved > 0)
        return self.moved

    def _gave_a_value(self) -> bool:
        tokens = tokenize(self._base())
        spans = next(self._readings(tokens), ())
        return any(s.has("number", "level") for s in spans) or any(t.key.isdigit() for t in tokens)

    def _on_recent(self, action: Action) -> ParseResult:
        phrase = NounPhrase((Span(0, 0, {"them": ""}),))
        return CommandParser(self.targets, self.last.ids).run([(Clause([], [phrase]), action)])

    def _correction_in(self, tokens: Tokens) -> Tokens:
        """Return what was meant instead. "No lights" and "不是台灯" say no such thing."""
        rest, found = _trim(tokens, "wrong no meant sorry hesitation", "instead")
        head = [token.key for token in tokens[: len(tokens) - len(_trim(tokens, "no")[0]) + 1]]
        if found & {"wrong", "meant", "instead"} or (
            "no" in found and (COMMA in head or self._says(rest[:1], "subject"))
        ):
            return rest
        if "sorry" in found and self._is_fragment(rest):
            return rest
        # "Not the lamp, the hall light."
        rest, found = _trim(tokens, "not hesitation")
        for at in range(1, len(rest)) if "not" in found else ():
            meant, joints = _trim(rest[at:], "meant but")
            if (joints or rest[at].key == COMMA) and self._names_last(rest[:at]):
                return meant
        return ()

    def _names_last(self, tokens: Tokens) -> bool:
        for reading in self._readings(tokens):
            if all(span.has(*TARGETS, *LINKS) for span in reading):
                sets = [self.targets.ids_of(s) for s in reading if s.has(*NOUNS, "place")]
                if self.last.ids and all(self.last.ids <= ids for ids in sets):
                    return True
        return False

    def _corrected(self, tokens: Tokens) -> ParseResult:
        """Do what was meant, and take the slip back if it moved other devices."""
        tokens = _trim(tokens, "only")[0]
        try:
            result = self._elsewhere(tokens)
        except NoParseError:
            if not self.last.action:
                raise
            result = self._command(tokens, _REQUEST, fragment=True)
            if self._says(tokens, "also"):  # "No, turn off the hall light too."
                return result
            if not self._is_same_action(result):
                if isinstance(result, Parsed) and result.ids == self.last.ids:
                    return result  # "No, make it blue."
                raise
        if not isinstance(result, Parsed) or not self.last.action:
            return result
        if result.ids == self.last.ids:
            raise NoParseError
        return Parsed(((UNDO, {}), *result.calls))

    def _command(self, tokens: Tokens, *more: Span, fragment: bool = False) -> ParseResult:
        """Read a whole command, or with `fragment` a bare value too, such as "40%"."""
        leads: list[Reading] = [(), (Span(0, 0, {"verb": ""}), Span(0, 0, {"to": ""}))]
        commands = CommandParser(self.targets, self.last.ids, self.chosen)
        for lead in leads[: 1 + fragment]:
            for reading in self._readings(tokens):
                with suppress(NoParseError):
                    return commands.read((*more, *lead, *reading))
        raise NoParseError

    def _is_same_action(self, result: ParseResult) -> bool:
        def kinds(parsed: ParseResult) -> list[tuple[str, Json]]:
            calls = parsed.calls if isinstance(parsed, Parsed) else ()
            return [(tool, {k: args[k] for k in args.keys() - SLOTS}) for tool, args in calls]

        assert self.last.action
        same = kinds(self._on_recent(self.last.action))
        return bool(same) and kinds(result) == same

    def _elsewhere(self, tokens: Tokens) -> ParseResult:
        """Put other devices into the last command or question."""
        results: list[ParseResult] = []
        best, ending = None, LEXICON().get(tuple(token.key for token in tokens[-2:]), ())
        readings = Lattice(self.targets.home.catalog, tokens).readings() if tokens else ()
        for cost, reading in islice(readings, _MOST_READINGS):
            if best is not None and cost > best:
                break
            # "把门锁上" is a command of its own, and not "门锁" with a trailing "上".
            if reading[-1].has("of") and any("act" in tags for tags in ending):
                continue
            with suppress(NoParseError):
                phrases = parse_targets(reading)
                # After "turn off the lamp", "the garage" is a room with no light, and not a door.
                is_switching = self.last.action and self.last.action.electric
                if is_switching and not any(phrase.has(*NOUNS) for phrase in phrases):
                    best = cost
                result, best = self._repeated(phrases), cost
                results += [result] * (result not in results)
        if len(results) != 1:
            raise NoParseError
        return results[0]

    def _repeated(self, phrases: list[NounPhrase]) -> ParseResult:
        last = self.last
        if not last.acted and len(phrases) == 1:
            return self._asked_again(phrases[0])
        if not last.action:
            raise NoParseError
        spans = next(self._readings(tokenize(self._base())), ())
        is_sweep = any(s.has("all") for s in spans) and not any(s.has(*NOUNS) for s in spans)
        if is_sweep and last.action.act == "off":
            sweep = Span(0, 0, {"all": "", "everything": ""})
            phrases = [p if p.has(*NOUNS) else NounPhrase((*p.spans, sweep)) for p in phrases]
        phrases = [with_room(self.targets, phrase, last.ids) for phrase in phrases]
        clause = Clause([span for phrase in phrases for span in phrase.spans], phrases)
        commands = CommandParser(self.targets, last.ids, self.chosen)
        return commands.run([(clause, last.action)], also=True)

    def _asked_again(self, phrase: NounPhrase) -> ParseResult:
        catalog, recent = self.targets.home.catalog, self.last.ids
        if phrase.has("other"):
            if not (found := others(self.targets, phrase, recent)).certain and not self.chosen:
                return Ambiguous(tuple(catalog.get(found.ids)))
            (entity, *more) = catalog.get(found.ids & self.chosen or found.ids)
            if more or not entity.keys:
                raise NoParseError
            room = [Span(0, 0, {"place": ""}, place=p) for p in [catalog.area_of(entity)] if p]
            phrase = NounPhrase((Span(0, 0, {"name": ""}, entity.keys[0]), *room))
        for reading in self._readings(tokenize(self._base())):
            with suppress(NoParseError):
                self.questions.read(reading)
                break
        else:
            raise NoParseError
        old = NounPhrase(tuple(span for span in reading if span.has(*TARGETS)))
        frame = [span for span in reading if not span.has(*TARGETS, *LINKS)]
        if phrase.has("name", "kind"):
            phrase = with_room(self.targets, phrase, recent)
        elif old.has(*NOUNS) or not any(span.has("setting") for span in frame):
            kinds = old.only("kind", "all")
            if old.has("kind") and all(recent <= members(catalog, s.kind) for s in kinds if s.kind):
                phrase = NounPhrase((*phrase.spans, *kinds))
            else:
                phrase = with_kind(catalog, phrase, recent)
        spans = [_as_setting(span) if not old.has("kind") else span for span in phrase.spans]
        # A word that ends a question, as "没有" does, must stay at the end.
        return self.questions.read(
            [*frame[:-1], *spans, *frame[-1:]] if frame[1:] else frame + spans
        )

    def _base(self) -> str:
        """Return the user's latest sentence that did more than name other devices."""
        for text in self.last.sentences:
            rest, found = _trim(
                tokenize(text), "also asking wrong meant hesitation only", "too asking instead mark"
            )
            if not (found or self._says(rest, "other")) or not self._is_fragment(rest):
                return text
        return ""

    def _is_fragment(self, tokens: Tokens) -> bool:
        for reading in self._readings(tokens):
            with suppress(NoParseError):
                return bool(parse_targets(reading))
        return False

    def _readings(self, tokens: Tokens) -> Iterator[Reading]:
        readings = Lattice(self.targets.home.catalog, tokens).readings()
        return (reading for _, reading in islice(readings, _MOST_READINGS))

    def _says(self, tokens: Tokens, tag: str) -> bool:
        keys = tuple(token.key for token in tokens)
        return any(
            tag in tags
            for start in range(len(keys))
            for size in (1, 2, 3, 4)
            for tags in LEXICON().get(keys[start : start + size], ())
        )


def _as_setting(span: Span) -> Span:
    """Ask for a room's temperature, and not for every thermometer in it."""
    if span.kind and span.kind.id in ("temperature", "humidity"):
        return Span(0, 0, {"setting": span.kind.id})
    return span
