"""Checks a model's calls against what was understood of the sentence.

A call is doubted only if a part of the sentence speaks against it and no part may be asking for it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import override

from ..agent.claims import is_deed
from ..agent.effects import Effect, Level
from ..agent.encoding import encode
from ..agent.gist import Doubt, Focus, Gist
from ..agent.messages import AssistantMessage, Call, UserMessage
from ..agent.planning import plan_call
from ..agent.receipts import ReceiptStatus
from ..agent.tool import ToolError
from ..agent.toolbox import UNDO
from ..agent.turn import Turn
from ..home.catalog import Entity
from ..home.index import Home, HomeIndex
from ..home.target import SLOTS
from . import Ambiguous, Parsed, ParseResult
from .actions import Action
from .calls import verb_calls
from .clauses import NOUNS
from .focus import read_focus
from .gist import Mood, Part, can_read, read_parts, read_words
from .last_turn import calls_in, read_last_turn, recent_history
from .lexicon import tokenize
from .mismatch import STATES_OF_ACT, deed_of, is_as_ordered, mismatch
from .naming import LISTS, ONLY_READ, Naming, absent_room
from .parser import LONGEST_SENTENCE, parse
from .slips import is_as_planned, may_order, slip
from .targets import TargetResolver

_MOST_SUGGESTED = 3
_NO_CHANGE = "The user asked for no change. Answer in words, and change nothing."


class GistReader:
    """Reads the gist of each sentence that goes to a model."""

    def __init__(self, index: HomeIndex) -> None:
        self._index = index

    def __call__(self, turn: Turn, *, resumes: bool) -> Gist:
        """Read the turn's sentence, or if it `resumes` after a yes, the one that led to that."""
        request, history = turn.request, list(turn.history)
        said = history.pop()[0] if resumes and history else turn.messages[0]
        text = said.text if isinstance(said, UserMessage) else ""
        if (
            len(text) > LONGEST_SENTENCE
            or request.attachments
            or not can_read(request.language, text)
        ):
            return Gist()
        return _Sentence(turn, self._index.view(request.caller), text, resumes=resumes)


class _Sentence(Gist):
    def __init__(self, turn: Turn, home: Home, text: str, *, resumes: bool) -> None:
        self._targets = TargetResolver(home)
        self._turn, self._home, self._resumes = turn, self._targets.home, resumes
        self._naming = Naming(self._targets)
        words = read_words(home.catalog, tokenize(text))
        self._parts = parts = read_parts(words)
        self._is_known = all(word.spans for word in words)
        self._named = {id(part): self._naming.devices(part) for part in parts}
        last = turn.history[-1][-1] if turn.history and not resumes else None
        self._answers = bool(turn.request.instructions) or (
            isinstance(last, AssistantMessage) and last.text.rstrip().endswith(("?", "？"))
        )
        """It may answer a question, so a "yes" in it may stand for anything."""
        moods = {part.mood for part in parts}
        only_greets = moods == {Mood.GREETING}
        only_asks = Mood.QUESTION in moods and moods <= {Mood.QUESTION, Mood.GREETING}
        self.is_question = only_greets or only_asks
        is_conditional = any(part.has("condition", "condition_end") for part in parts)
        self._orders = [] if is_conditional else [p for p in parts if self._is_order(p)]
        self.is_command = bool(self._orders)
        self.may_be_command = any(
            part.has("act", "direction", "electric", "setting", "name", "kind", "request")
            for part in parts
            if part.mood is not Mood.QUESTION
        )
        self.is_request = Mood.QUESTION not in moods and any(
            part.words[0].has("modal", "request") for part in parts
        )
        greets = any(part.has("greeting", "time_of_day") for part in parts)
        only_chats = moods <= {Mood.GREETING, Mood.REMARK} and not self.may_be_command
        self.is_small_talk = greets and only_chats and not self._answers
        self.is_brief = only_greets or (
            self.is_command and not moods & {Mood.UNCLEAR, Mood.QUESTION}
        )
        numbers = [float(number) for word in words for number in word.values("number")]
        if self.is_command and self._is_known and len(parts) == 1 and not numbers:
            self.times = 1
        else:
            self.times = int(max(self.times, *numbers, 0))

    @override
    async def doubt(self, tool: str, effects: Sequence[Effect]) -> Doubt | None:
        if tool == UNDO or self._follows_skill():
            return None
        entities = self._home.catalog.entities
        for effect in effects:
            entity = entities.get(effect.target)
            if not entity:
                continue
            # A script may be a tool of its own. Other actions only arrange something for later,
            # or name the device.
            is_own_tool = entity.domain == "script" and effect.action.startswith("script__")
            acts = effect.action.partition(".")[0] in (entity.domain, "homeassistant")
            if (acts or is_own_tool) and (doubt := await self._doubt(entity, effect, is_own_tool)):
                return doubt
        return None

    async def _doubt(self, entity: Entity, effect: Effect, is_own_tool: bool) -> Doubt | None:
        if is_own_tool and self.is_question and not self.is_small_talk:
            return None  # It may be how the answer is found, even about a device.
        if self._is_idle_talk(entity):
            return Doubt(_NO_CHANGE)
        if entity.domain in LISTS:  # An item may be any words.
            return None
        if self._turn.on_small_model and (doubt := self._not_for_now(entity)):
            return doubt
        if is_own_tool and not self._turn.on_small_model:
            return None  # Its description may show that it serves any device.
        state = self._home.state(entity)
        about = [part for part in self._parts if self._is_about(part, entity)]
        orders = [part for part in about if part.mood is Mood.COMMAND]
        # "All the lights except the hall" names the hall light twice.
        for part in (part for part in about if part.mood is Mood.FORBIDS):
            others = [p for p in orders if p.order is not part.order and p.is_known]
            asked = any(not mismatch(p.order, effect, state) for p in others if self._names(p))
            if is_as_ordered(part.order, effect, state) and not asked:
                return await self._advised(f"The user said not to do this to {entity.name}.")
        reasons = [mismatch(part.order, effect, state) for part in orders]
        if reasons and all(reasons) and not self._may_ask_for(entity, orders):
            return await self._advised(f"The user asked for {reasons[0]}.", orders[0], entity)
        if self._is_beside_the_point(entity):
            return await self._advised(f"The user did not ask to change {entity.name}.")
        doubt = None
        if self._turn.on_small_model and not is_own_tool:
            doubt = await self._astray(entity) or await self._slip(entity, effect)
        return doubt or self._guess(effect)

    @override
    def focus(self) -> Focus:
        return self._focus

    @cached_property
    def _focus(self) -> Focus:
        turn = self._turn
        history = () if turn.request.earlier else turn.history[: -1 if self._resumes else None]
        parsed, follows = self._followed or self._alone, bool(self._followed)
        return read_focus(self._home, self._naming, self._parts, history, parsed, follows=follows)

    async def _astray(self, entity: Entity) -> Doubt | None:
        """Doubt a device that "it" does not stand for, or that "the lights" leaves alone."""
        focus = self._focus
        if len(self._orders) == 1 and (room := absent_room(self._orders[0].words)):
            return Doubt(f'This home has no room "{room}". Say so, or ask which device is meant.')
        is_other = focus.subjects is not None and not self._naming.is_among(entity, focus.subjects)
        # In "I was in the study, lights off", the remark does not put all of the room in play.
        if focus.is_single and len(self._orders) == 1 and not isinstance(self._parsed, Parsed):
            named = self._named[id(self._orders[0])] or set()
            is_other |= len(self._parts) > 1 and bool(named) and self._is_outside(entity, named)
        if not is_other and entity.id not in focus.spared:
            return None
        meant = self._home.catalog.get(focus.subjects or ())
        reason = f"The user did not ask to change {entity.name}."
        if len(meant) == 1 and len(self._orders) == 1:
            return await self._advised(reason, self._orders[0], meant[0])
        return await self._advised(reason)

    def _is_outside(self, entity: Entity, named: set[str]) -> bool:
        """Return whether it is not among the named, nor a device that a correction takes back."""
        return not (self._answers or self._naming.is_among(entity, self._last_targets() | named))

    def _last_targets(self) -> set[str]:
        last = recent_history(self._turn)[-1:]
        return {id_ for turn in last for _, result in calls_in(turn) for id_ in result.targets}

    async def _slip(self, entity: Entity, effect: Effect) -> Doubt | None:
        """Doubt a call that leaves out the sentence's value, or goes another way."""
        state, parsed = self._home.state(entity), self._parsed
        if deed_of(effect) in ("turn_on", "open") and await self._sets_value_too(entity):
            return None
        if isinstance(parsed, Parsed) and parsed.reply:
            return Doubt(_NO_CHANGE)
        # A complaint is met by any change in its direction.
        if isinstance(parsed, Parsed) and not any(part.has("complaint") for part in self._parts):
            planned = await self._effects_on(entity, [Call(*call) for call in parsed.calls])
            steps = any(key.endswith("_step") for _, args in parsed.calls for key in args)
            if not planned or is_as_planned(effect, planned, state, self._parts, steps=steps):
                return None
            return await self._advised(f"The user asked for something else of {entity.name}.")
        orders = [p for p in self._parts if p.mood is Mood.COMMAND or may_order(p.order)]
        about = [
            part
            for part in orders
            if self._is_about(part, entity) or (len(orders) == 1 and not self._names(part))
        ]
        if any(not part.has("complaint") for part in about):
            about = [part for part in about if not part.has("complaint")]
        reasons = [slip(part.order, effect, state) for part in about]
        idle = [part for part in self._parts if not any(word.spans for word in part.words)]
        if reasons and all(reasons) and not self._may_ask_for(entity, [*about, *idle]):
            return await self._advised(f"The user asked for {reasons[0]}.", about[0], entity)
        return None

    async def _sets_value_too(self, entity: Entity) -> bool:
        """Return whether a call of the model's last reply gives the device a value."""
        rounds = [m.calls for m in self._turn.messages if isinstance(m, AssistantMessage)]
        valued = [c for calls in rounds[-1:] for c in calls if c.arguments.keys() - SLOTS]
        return any(effect.data for effect in await self._effects_on(entity, valued))

    async def _effects_on(self, entity: Entity, calls: Sequence[Call]) -> list[Effect]:
        effects: list[Effect] = []
        for call in calls:
            with suppress(ToolError):
                effects += (await plan_call(self._turn, call))[2].effects
        return [effect for effect in effects if effect.target == entity.id]

    def _not_for_now(self, entity: Entity) -> Doubt | None:
        """Doubt a small model, which calls some verb for any device that it hears of."""
        if self._resumes:
            return None
        parts = [p for p in self._parts if p.mood is not Mood.GREETING]
        told = [part for part in parts if self._is_statement(part)]
        only_tells = told and all(p.mood is Mood.REMARK or any(p is t for t in told) for p in parts)
        # "Anything else?" "No, thanks."
        declines = all(w.blocks or w.has("negation") for part in parts for w in part.words)
        if only_tells or declines or self._is_unasked_routine(entity):
            return Doubt("The user only made a remark. Answer in words, or ask what they want.")
        later = [part for part in parts if _is_for_later(part)]
        is_rule = any(part.has("condition") for part in later)
        is_due = not is_rule and any(
            self._is_about(part, entity) and not _is_for_later(part.order)
            for part in parts
            if part.mood in (Mood.COMMAND, Mood.UNCLEAR) and not _is_for_later(part)
        )
        if is_rule or (not is_due and any(part.mood is not Mood.REMARK for part in later)):
            return Doubt("The user wants this later, not now. Schedule it, or say that you cannot.")
        if any(map(_is_condition, parts)):
            return Doubt("The user set a condition. Change nothing unless the states show it met.")
        return None

    def _is_unasked_routine(self, entity: Entity) -> bool:
        """Match a script or a scene that is not named, in a sentence that orders nothing."""
        if entity.domain not in ("script", "scene"):
            return False
        said = [word for part in self._parts for word in part.words]
        if self._answers:  # The question may have named it.
            asked = self._turn.history[-1][-1] if self._turn.history else None
            said += self._naming.read(asked.text if isinstance(asked, AssistantMessage) else "")
            said += self._naming.read(self._turn.request.instructions or "")
        return not (
            any(part.mood in (Mood.COMMAND, Mood.QUESTION) for part in self._parts)
            or any(word.has("name") and entity.id in self._naming.ids(word) for word in said)
        )

    def _is_statement(self, part: Part) -> bool:
        """Return whether a part tells of a device or a deed, with no complaint or wish."""
        if part.has("hearsay"):
            return True
        if part.mood not in (Mood.REMARK, Mood.UNCLEAR) or part.has("request", "complaint"):
            return False
        if not part.has(*NOUNS):
            return False
        is_personal = any(word.has("subject") and not word.has("the") for word in part.words)
        if part.mood is Mood.REMARK and is_personal:
            return True
        # "My wife opened the door", but not "I want the door opened".
        before = takewhile(lambda word: not word.has("name", "kind"), part.words[1:])
        language = self._turn.request.language
        return any(is_deed(language, word.key[:1]) for word in before) or (
            part.has("is") and not (part.verbs or part.has_value or part.has("which", "relation"))
        )

    def _is_idle_talk(self, entity: Entity) -> bool:
        """Return whether the sentence only asks or greets, and so leaves the device alone."""
        words = [word for part in self._parts for word in part.words]
        if len(words) == 1 and words[0].has("time_of_day"):  # It may start its own routine.
            own = {w.key for w in self._naming.read(entity.name) if w.has("time_of_day")}
            return bool(own) and words[0].key not in own
        if not self.is_question:
            return False
        if all(part.mood is Mood.GREETING for part in self._parts):
            return not self._answers
        # A script may be how the answer is found, unless a device is asked about.
        others = any(
            self._naming.ids(w) - {entity.id} for w in words if w.has("name", "kind", "setting")
        )
        return entity.domain != "script" or others

    def _is_about(self, part: Part, entity: Entity) -> bool:
        """Return whether a part names the device, or plainly says "it" or nothing."""
        if (named := self._named[id(part)]) is not None:
            return self._naming.is_among(entity, named)
        elsewhere = any(entity.id in ids for ids in self._named.values() if ids)
        is_alone = sum(p.mood in (Mood.COMMAND, Mood.FORBIDS) for p in self._parts) == 1
        return part.is_known and not part.has(*NOUNS, "relation") and (is_alone or not elsewhere)

    def _names(self, part: Part) -> bool:
        return self._named[id(part)] is not None

    def _may_ask_for(self, entity: Entity, against: Sequence[Part]) -> bool:
        """Return whether another part may be about the device, as in "off and on again"."""
        return any(
            (named := self._named[id(part)]) is None or self._naming.is_among(entity, named)
            for part in self._parts
            if part.mood in (Mood.UNCLEAR, Mood.COMMAND) and not any(part is p for p in against)
        )

    def _is_beside_the_point(self, entity: Entity) -> bool:
        """Return whether the sentence plainly names its devices, and this is none of them."""
        if not self._all_named:
            return False
        parsed, is_sweeping = self._parsed, any(part.has("all") for part in self._parts)
        # The parser tells which of a kind: those in the speaker's room, or the player that plays.
        if isinstance(parsed, Parsed) and parsed.ids and not is_sweeping:
            return not self._naming.is_among(entity, parsed.ids)
        if self._answers and not parsed:
            return False
        if not self._is_known and entity.id in self._last_targets():
            return False  # "No, I meant the lamp" takes the last command back.
        return not any(self._naming.is_among(entity, ids) for ids in self._named.values() if ids)

    @cached_property
    def _all_named(self) -> bool:
        """Return whether there are orders, and each names its devices."""
        orders = [part for part in self._parts if part.mood in (Mood.COMMAND, Mood.FORBIDS)]
        is_open = any(part.mood is Mood.UNCLEAR or part.has("complaint") for part in self._parts)
        return bool(orders) and not is_open and all(map(self._names, orders))

    def _guess(self, effect: Effect) -> Doubt | None:
        """Doubt a pick among ways into the house: the user would believe the other one locked."""
        if not isinstance(self._parsed, Ambiguous):
            return None
        wanted = {state for part in self._parts for state in STATES_OF_ACT.get(part.act, ())}
        states = [self._home.state(entity) for entity in self._parsed.candidates]
        left = [s for s in states if s.state not in wanted and self._home.risk.is_guarded(s)]
        if len(left) < 2 or effect.level is not Level.ALLOW:
            return None
        names = ", ".join(state.name for state in left[:8])
        return Doubt(f"The user did not say which of these: {names}. Ask which is meant.")

    def _is_order(self, part: Part) -> bool:
        """Return whether a part is surely a command for a device, which needs a call."""
        if part.mood is not Mood.COMMAND:
            return False
        order = part.order
        # "Look up a lamp" has a direction too.
        moves = order.has("direction") and (order.is_known or order.has("verb", "setting"))
        if not (order.act or order.has_value or moves):
            return False
        if not self._names(part):
            return part.is_known and part.has("it", "them", "everything", "setting")
        last = max(at for at, word in enumerate(part.words) if word.has(*NOUNS, "place"))
        return sum(not word.spans for word in part.words[:last]) <= 1

    def _follows_skill(self) -> bool:
        """Return whether the model has loaded a skill, whose steps the sentence need not name."""
        turn = self._turn
        turns = [*(turn.history[-1:] if self._resumes or self._answers else ()), turn.messages]
        return any(r.tool.startswith("skill_") for each in turns for _, r in calls_in(each))

    @property
    def _parsed(self) -> ParseResult | None:
        """Return what the parser makes of the whole sentence, as when reflexes are off."""
        return (self._followed if self._turn.on_small_model else None) or self._alone

    @cached_property
    def _followed(self) -> Parsed | None:
        """Return the command or the question that the sentence is only after the last turn."""
        turn, home = self._turn, self._home
        if self._resumes or not (history := recent_history(turn)):
            return None
        result = parse(turn, home, read_last_turn(history, home.catalog))
        if not isinstance(result, Parsed) or not (result.ids or result.read):
            return None
        return result if result != self._by_itself else None

    @cached_property
    def _alone(self) -> ParseResult | None:
        # "The light" may be the one that was just spoken of.
        refers = self._turn.history and not all(p.has("name", "place") for p in self._parts)
        if self._resumes or refers or not self._is_known:
            return None
        return self._by_itself

    @cached_property
    def _by_itself(self) -> ParseResult | None:
        return parse(self._turn, self._home)

    @override
    async def advice(self) -> str:
        return "" if self._follows_skill() else _as_advice(await self._calls_due())

    async def _advised(
        self, reason: str, part: Part | None = None, entity: Entity | None = None
    ) -> Doubt:
        calls = await self._calls_due(part, entity)
        advice = _as_advice(calls) or "Do only what the user said, or ask."
        is_certain = isinstance(self._parsed, Parsed) and len(calls) == 1
        return Doubt(f"{reason} {advice}", calls[0] if is_certain else None)

    async def _calls_due(
        self, part: Part | None = None, entity: Entity | None = None
    ) -> list[Call]:
        """Return the calls that are known to be asked for, can be made, and have not been."""
        return [call for call in self._suggestions(part, entity) if await self._is_due(call)]

    def _suggestions(self, part: Part | None, entity: Entity | None) -> Iterator[Call]:
        if isinstance(self._parsed, Parsed):
            yield from (Call(tool, arguments) for tool, arguments in self._parsed.calls)
            return
        for each in [part] if part else self._orders:
            order = each.order
            named = [entity] if entity else self._home.catalog.get(self._named[id(each)] or ())
            if len(named) == 1 and order.act and not order.has_value:
                state = self._home.state(named[0])
                for verb, values in verb_calls(Action(order.act), state, ""):
                    yield Call(verb.name, self._targets.slots(named, []) | values)

    async def _is_due(self, call: Call) -> bool:
        receipts = self._turn.calls.receipts.values()
        done = [e for r in receipts if r.status is not ReceiptStatus.DENIED for e in r.effects]
        with suppress(ToolError):
            effects = (await plan_call(self._turn, call))[2].effects
            return not {effect.target for effect in effects} <= {effect.target for effect in done}
        return False

    @override
    def is_met(self) -> bool:
        catalog = self._home.catalog
        for part in self._orders:
            wanted = () if part.order.has_value else STATES_OF_ACT.get(part.order.act, ())
            ids = self._parsed.ids if isinstance(self._parsed, Parsed) else self._named[id(part)]
            devices = [e for e in catalog.get(ids or ()) if e.domain not in ONLY_READ]
            if not devices or any(self._home.state(e).state not in wanted for e in devices):
                return False
        return bool(self._orders)

    @override
    def tells_of_outcome(self, reply: str) -> bool:
        words = self._naming.read(reply)
        for part in self._orders:
            order = part.order
            wanted = STATES_OF_ACT.get(order.act, ())
            for at, word in enumerate(words):
                is_link = word.has("in") and words[at + 1 : at + 2] and words[at + 1].has("the")
                states = word.values("state").union(
                    *(STATES_OF_ACT.get(act, ()) for act in word.values("act"))
                )
                if not is_link and not states.isdisjoint(wanted):
                    return True
                if any(word.values(tag) & order.values(tag) for tag in ("number", "colour")):
                    return not word.has("name", "part", "one")
        return False

    @override
    def is_about_command(self, reply: str) -> bool:
        tags = ("name", "kind", "place", "past", "state", "setting", "electric")
        return any(word.has(*tags) and not word.has("in") for word in self._naming.read(reply))


def _as_advice(calls: Sequence[Call]) -> str:
    text = " and ".join(f"{call.tool} with {encode(call.arguments)}" for call in calls)
    return f"Call {text}." if 0 < len(calls) <= _MOST_SUGGESTED else ""


def _is_for_later(part: Part) -> bool:
    """Match "tomorrow" and "in ten minutes", but not "for ten minutes"."""
    words = part.words
    return part.has("later") or any(
        first.has("delay") and number.has("number") and unit.blocks
        for first, number, unit in zip(words, words[1:], words[2:], strict=False)
    )


def _is_condition(part: Part) -> bool:
    """Match "if it is above 23" and "when the door opens", but not "before I forget"."""
    has_subject = part.has(*NOUNS, "place", "number", "it", "is", "state")
    return part.has("condition", "condition_end") and has_subject
