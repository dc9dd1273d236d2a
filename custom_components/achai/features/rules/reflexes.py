"""The reflex for rules: makes, lists, pauses, changes and deletes them, and reads "for a while"."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial

from ...agent.messages import AssistantMessage, Call, Message, ToolMessage
from ...agent.pacing import paced
from ...agent.phrasebook import yes_or_no
from ...agent.tool import Result
from ...agent.turn import Match, Turn
from ...home.verbs import VERBS
from ...language import languages_read
from ...language.text import fold, has_han, words
from ...reflex.last_turn import calls_in, recent_history
from ...reflex.parser import Parser
from ...reflex.times import read_duration
from ..base.protocols import CommandReader, Delivery
from ..base.sentences import unless_model
from .house import WATCH, watch_offer, watches
from .planning import KEEP
from .reading.changes import changed, effects_of
from .reading.exchange import PATTERNS, Exchange, UnclearError, exchanges, meaning_of, tidied
from .reading.house_sentences import read_house_rule
from .reading.sentences import RuleReader, compile_patterns, read_command
from .rule import Action, HouseRule, Kept, Rule, Tell, TimeOfDay, as_json, entities_of, from_json
from .running.firing import FOR_A_WHILE, say
from .service import Rules
from .wording import describe

type _Groups = dict[str, str]

_LIST = "rules__list"
_MOST_OPTIONS = 5
_MOST_LISTED = 20


class RulesReflex:
    """Ordinary commands pay only for the cue tests."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._index = rules, rules.shared.index
        self._delivery = next(iter(rules.shared.find(Delivery)), None)
        others = [each.command_reflex(self._index) for each in rules.shared.find(CommandReader)]
        self._reader = RuleReader(self._index, self._delivery, others)
        self._parser = Parser(self._index)

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the calls that a sentence asks for, a question, or nothing if it is not ours."""
        history = recent_history(turn)
        may_follow = history and (_is_question(history[-1]) or _is_about_rules(history[-1]))
        if may_follow or PATTERNS().cue.search(turn.request.text.lower()):
            for said in exchanges(turn, self._index.view(turn.request.caller)):
                try:
                    match = await self._read(said)
                except UnclearError as unclear:
                    match = _reply(str(unclear))
                if match and said.used == said.answers.keys():
                    return match
        found = await self._reader.read(turn)
        if found is None:
            return None
        return _reply(found) if isinstance(found, str) else _keep(found)

    async def _read(self, said: Exchange) -> Match | None:
        text = tidied(said.text)
        if match := await self._answer_to_offer(said) or await self._managing(said, text):
            return match
        if "?" in text:
            return None
        if match := await self._correction(said, text) or await self._unwanted(said, text):
            return match
        if rule := await read_house_rule(said, text, self._delivery):
            return _keep(rule)
        return await self._for_a_while(said, text)

    async def _answer_to_offer(self, said: Exchange) -> Match | None:
        """Take the yes or no to "Shall I watch for that?"."""
        if not said.earlier or (answer := yes_or_no(said.text)) is None:
            return None
        last = said.earlier[-1][-1]
        for kept in await self._subject(said):
            if isinstance(kept.rule, HouseRule) and isinstance(last, AssistantMessage):
                count = len(watches(said.home.hass, kept.rule))
                offers = (watch_offer(said.home.hass, kept.rule, code) for code in languages_read())
                if count and last.text.endswith(tuple(offers)):
                    calls = (Call(WATCH, {"id": kept.id, "part": at}) for at in range(count))
                    return Match(tuple(calls)) if answer else _reply(said.say("not_watching"))
        return None

    async def _for_a_while(self, said: Exchange, text: str) -> Match | None:
        for found in PATTERNS().fullmatches("for_a_while", text):
            if not (seconds := read_duration(found["time"])):
                continue
            command = found["command"] + found.get("command_after", "")
            bare = copy(said.turn)
            bare.request = replace(said.turn.request, text=command)
            if (match := None if said.answers else await self._parser(bare)) and match.sure:
                calls = [(call.tool, call.arguments) for call in match.calls]
            else:  # This reader can take the answer to "Which fan?".
                await compile_patterns()
                actions = said.resolved(partial(read_command, said.home, command))
                calls = [(action.tool, action.arguments) for action in actions or ()]
            # After two different commands, the time may be meant for the last one alone.
            is_clear = len(calls) == 1 or "first" in found
            if calls and is_clear and all(tool in VERBS for tool, _ in calls):
                made = [{"tool": tool, "arguments": arguments} for tool, arguments in calls]
                return Match((Call(FOR_A_WHILE, {"calls": made, "seconds": seconds}),))
        return None

    async def _managing(self, said: Exchange, text: str) -> Match | None:
        for verb in ("list", "pause", "resume", "delete", "edit"):
            for found in PATTERNS().fullmatches(verb, text):
                for which in PATTERNS().fullmatches("which", found["which"]):
                    if match := await self._manage(said, verb, found | which):
                        return match
        return None

    async def _manage(self, said: Exchange, verb: str, found: _Groups) -> Match | None:
        if found.keys() & {"it", "that"} and (unkept := _unkept(said)):
            if verb == "edit":
                return await self._edit(said, *unkept, found["change"])
            return _reply(said.phrases.say("declined")) if verb == "delete" else None
        rules = await self._meant(said, found)
        if "it" in found and len(rules) != 1:
            return None
        if verb == "list":
            return _listing(said, rules, found)
        if not rules:
            return unless_model(said.say("no_such_rule"))
        if verb in ("pause", "resume"):
            would_change = [kept for kept in rules if kept.paused == (verb == "resume")]
            if "it" in found and not would_change:  # "Turn it on" is then about a device.
                return None
            rules = would_change or rules
        if verb == "edit":
            one = next(iter(await _chosen(said, rules, several=False)), None)
            return await self._edit(said, one.rule, one.id, found["change"]) if one else None
        if found.keys() & {"all", "plural"}:
            rules = _swept(said, rules, found)
        elif not (rules := await _chosen(said, rules)):
            return None
        if not rules:
            return _reply(said.say("no_such_rule"))
        ids = {"ids": [kept.id for kept in rules]}
        if verb == "delete":
            return Match((Call("rules__delete", ids),))
        return Match((Call("rules__pause", ids | {"paused": verb == "pause"}),))

    async def _meant(self, said: Exchange, found: _Groups) -> list[Kept]:
        """Return the rules that fit the groups of a `which`."""
        rules = self._rules.visible(said.turn.request.caller)
        if "ordinal" in found:
            at, listed = int(meaning_of("ordinal", found["ordinal"])), await self._subject(said)
            return [listed[at - 1]] if listed and at <= len(listed) else []
        if "it" in found:
            return await self._subject(said)
        if "that" in found:
            return await self._subject(said) or rules
        if "newest" in found:
            return sorted(rules, key=lambda kept: kept.created)[-1:]
        if "house" in found:
            rules = [kept for kept in rules if isinstance(kept.rule, HouseRule)]
        if "paused" in found:
            rules = [kept for kept in rules if kept.paused]
        for name in filter(None, map(found.get, ("name", "name_after", "about"))):
            rules = await _named(said, rules, name)
        return rules

    async def _subject(self, said: Exchange) -> list[Kept]:
        """Return the rules that the turn before was about, in the order that it said them."""
        last = said.earlier[-1] if said.earlier else ()
        results = [result for _, result in calls_in(last) if result.tool.startswith("rules__")]
        rules = self._rules.visible(said.turn.request.caller) if results else []
        if ids := {id_ for result in results for id_ in result.data.get("ids", ())}:
            return [kept for kept in rules if kept.id in ids]
        reply = last[-1].text if last and isinstance(last[-1], AssistantMessage) else ""
        places = [(reply.find(_words_of(said, kept)), kept) async for kept in paced(rules)]
        return [kept for at, kept in sorted(places, key=lambda place: place[0]) if at >= 0]

    async def _edit(self, said: Exchange, rule: Rule | HouseRule, id_: str, text: str) -> Match:
        match = await self._changed(said, rule, id_, text, anything=True)
        return match or unless_model(said.say("say_it_whole"))

    async def _changed(
        self, said: Exchange, rule: Rule | HouseRule, id_: str, text: str, *, anything: bool
    ) -> Match | None:
        """Read a change to one part of a rule, or a whole rule that takes its place."""
        await compile_patterns()
        if new := await changed(said, rule, text, anything=anything):
            return _keep(new, id_)
        for found in PATTERNS().fullmatches("change", text) if anything else ():
            whole = await read_house_rule(said, found["new"], self._delivery)
            other = whole or await self._reader.read(said.turn, found["new"])
            if "old" not in found and isinstance(other, Rule | HouseRule):
                return _keep(other, id_)
        return None

    async def _correction(self, said: Exchange, text: str) -> Match | None:
        """Read "no, at 8" after a read-back, or "only after dark" after the yes to one."""
        unkept, last = _unkept(said), said.earlier[-1] if said.earlier else ()
        was_kept = any(call.tool == KEEP for call, _ in calls_in(last))
        kept = await self._subject(said) if was_kept and not unkept else []
        for rule, id_ in [unkept] if unkept else [(each.rule, each.id) for each in kept]:
            for found in PATTERNS().fullmatches("correction", text):
                anything = bool(unkept) and "denied" in found
                if match := await self._changed(
                    said, rule, id_, found["change"], anything=anything
                ):
                    return match
        return None

    async def _unwanted(self, said: Exchange, text: str) -> Match | None:
        """Read "stop closing the blinds at sunset", or "let Tom open the garage again"."""
        rules, found_rules = self._rules.visible(said.turn.request.caller), list[Kept]()
        if any(isinstance(kept.rule, HouseRule) for kept in rules) and (
            lifted := await read_house_rule(said, text, self._delivery, "allowance")
        ):
            found_rules = [kept for kept in rules if _is_lifted(kept.rule, lifted)]
        for found in PATTERNS().fullmatches("unwanted", text):
            ends_a_rule = "doing" in found and "ongoing" not in found
            if not (rules or ends_a_rule):
                continue
            verb = meaning_of("doing", found.get("doing"))
            command = found.get("before", "") + f"{verb} {found['rest']}".strip()
            wanted = await self._reader.read(said.turn, command)
            wanted = wanted or await self._reader.read(
                said.turn, said.say("every_day", command=command)
            )
            actions = None
            if not isinstance(wanted, Rule) and found.keys() & {"lasting", "lasting_too"}:
                await compile_patterns()
                actions = said.resolved(partial(read_command, said.home, command))
            if not (steps := wanted.then if isinstance(wanted, Rule) else actions):
                continue
            deeds = await _deeds(said, steps)
            async for kept in paced(rules):
                if isinstance(kept.rule, Rule) and _has_trigger(kept.rule, wanted):
                    if (own := await _deeds(said, kept.rule.then)) and own <= deeds:
                        found_rules.append(kept)
                    elif own & deeds:
                        return unless_model(said.say("does_more"))
            if ends_a_rule and isinstance(wanted, Rule) and not found_rules:
                return unless_model(said.say("no_such_rule"))  # It is no rule to turn it off.
            break
        if not (chosen := await _chosen(said, found_rules)):
            return None
        return Match((Call("rules__delete", {"ids": [kept.id for kept in chosen]}),))


def _reply(text: str) -> Match:
    return Match(reply=lambda _: text)


def _keep(rule: Rule | HouseRule, replaces: str = "") -> Match:
    arguments = {"rule": as_json(rule)} | ({"replaces": replaces} if replaces else {})
    return Match((Call(KEEP, arguments),))


def _is_question(messages: Sequence[Message]) -> bool:
    return isinstance(last := messages[-1], AssistantMessage) and last.text.endswith(("?", "？"))


def _is_about_rules(messages: Sequence[Message]) -> bool:
    return any(isinstance(m, ToolMessage) and m.tool == KEEP for m in messages)


def _unkept(said: Exchange) -> tuple[Rule | HouseRule, str] | None:
    """Return the rule that was just read back, and the id of the one that it would replace."""
    for call, result in calls_in(said.earlier[-1]) if said.earlier else ():
        if call.tool == KEEP and "ids" not in result.data:
            return from_json(call.arguments["rule"]), call.arguments.get("replaces", "")
    return None


def _words_of(said: Exchange, kept: Kept) -> str:
    return describe(said.home, kept.rule, said.phrases.language)


async def _named(said: Exchange, rules: Sequence[Kept], name: str) -> list[Kept]:
    """Return the rules that are about the devices of this name, or else have all its words."""
    ids = said.devices(name, [*said.home.catalog.in_domain], whole=False)
    if about := [kept for kept in rules if not ids.isdisjoint(entities_of(kept.rule))]:
        return about
    for pattern in PATTERNS()["not_in_name"]:
        name = pattern.sub(" ", name)
    pieces = [
        " ".join(words(piece if has_han(piece) else meaning_of("doing", piece) or piece))
        for piece in fold(name).split()
    ]
    texts = [(f" {' '.join(words(_words_of(said, k)))} ", k) async for k in paced(rules)]
    return [kept for text, kept in texts if pieces and all(f" {p} " in text for p in pieces)]


def _swept(said: Exchange, rules: list[Kept], found: _Groups) -> list[Kept]:
    """Keep "all my rules" to the caller's own, and "all rules" off the house rules."""
    person = said.turn.request.caller.person
    if "house" in found:
        return rules
    if "mine" in found:
        rules = [kept for kept in rules if kept.owner == (person.id if person else None)]
    ordinary = [kept for kept in rules if isinstance(kept.rule, Rule)]
    return ordinary or (rules if found.keys() & {"name", "name_after"} else [])


async def _chosen(said: Exchange, rules: list[Kept], *, several: bool = True) -> list[Kept]:
    """Ask which is meant, until one is left. An answer that picks none gives none."""
    while len(rules) > 1:
        options = [
            said.say("option", number=at) + _words_of(said, kept)
            for at, kept in enumerate(rules[:_MOST_OPTIONS], 1)
        ]
        question = said.phrases.sentences([said.say("which_rule"), *options, said.say("which_end")])
        if len(rules) > _MOST_OPTIONS:
            question = said.say("which_of_many", count=len(rules))
        picked: list[Kept] = []
        for found in PATTERNS().fullmatches("answer", tidied(said.ask(question))):
            if "all" in found:
                return rules if several else []
            if "ordinal" in found:
                at = int(meaning_of("ordinal", found["ordinal"]))
                return [rules[at - 1]] if at <= len(rules) <= _MOST_OPTIONS else []
            if picked := await _named(said, rules, found["name"]):
                break
        if len(picked) == len(rules):
            raise UnclearError(question)
        rules = picked
    return rules


def _listing(said: Exchange, rules: list[Kept], found: _Groups) -> Match:
    """List them. The call is made even so, as it checks the request's limits."""
    if found.keys().isdisjoint(
        ("name", "name_after", "about", "house", "paused", "it", "that", "newest", "ordinal")
    ):
        return Match((Call(_LIST, {}),))
    if not rules and found.keys() & {"name", "name_after", "about"}:  # "The rules of chess."
        return unless_model(said.say("no_such_rule"))
    language = said.phrases.language
    lines = [
        say("is_paused" if kept.paused else "is_on", language, rule=_words_of(said, kept))
        for kept in rules[:_MOST_LISTED]
    ]
    if more := len(rules[_MOST_LISTED:]):
        lines.append(say("more", language, count=more))

    def reply(results: Sequence[Result]) -> str:
        text = said.phrases.sentences(lines) or said.say("no_such_rule")
        return "" if any(result.error for result in results) else text

    return Match((Call(_LIST, {}),), reply)


def _is_lifted(rule: Rule | HouseRule, allowed: HouseRule) -> bool:
    """Return whether all that a house rule forbids is now allowed."""
    return (
        isinstance(rule, HouseRule)
        and set(rule.entities) <= set(allowed.entities)
        and allowed.forbids in (rule.forbids, "anything")
        and set(rule.users) == set(allowed.users)
        and allowed.from_areas in ((), rule.from_areas)
        and allowed.conditions in ((), rule.conditions)
    )


def _has_trigger(rule: Rule, wanted: Rule | str | None) -> bool:
    """Return whether a rule starts as the sentence says, if it says so."""
    if not isinstance(wanted, Rule):
        return wanted is None
    if not set(wanted.conditions) <= set(rule.conditions):
        return False
    if isinstance(rule.when, TimeOfDay) and isinstance(wanted.when, TimeOfDay):
        return rule.when.at == wanted.when.at
    situations = (getattr(when, "situation", when) for when in (rule.when, wanted.when))
    return len(set(situations)) == 1


async def _deeds(said: Exchange, steps: Sequence[Action | Tell]) -> set[tuple[str, str]]:
    """Return each step's tool with each of its targets."""
    deeds = {("tell", step.person or step.area) for step in steps if isinstance(step, Tell)}
    for action in (step for step in steps if isinstance(step, Action)):
        effects = action.effects or await effects_of(said, action)
        deeds |= {(action.tool, effect.target) for effect in effects}
    return deeds
