"""Plans to keep, pause, delete and restore rules: who may, and whose yes it takes."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from homeassistant.core import State
from homeassistant.helpers import area_registry as ar

from ...agent.effects import Effect, Level, Observed
from ...agent.encoding import Json
from ...agent.entities import registry_ids, with_registry_ids
from ...agent.messages import Call
from ...agent.pacing import paced
from ...agent.request import Request
from ...agent.tool import Plan, Result, ToolContext
from ...agent.toolbox import UNDO
from ...agent.turn import BY_REFLEX
from ...agent.wording import user_names
from ...home.steps import spoken_name
from ...home.target import SLOTS
from ...language import TranslatedError
from ..base.actions import CHANNEL as BY_ACTION
from ..base.messages import ASKER, HOUSEHOLD, AskedAt, Message, Recipient
from ..base.protocols import Delivery
from ..base.undo_data import UndoData
from .house import watch_offer
from .rehearsal.read_back import read_back
from .rule import (
    TOPIC,
    Action,
    Begins,
    Finishes,
    HouseRule,
    Kept,
    Rule,
    Tell,
    as_json,
    entities_of,
    watched_by,
)
from .running.firing import CHANNEL, TELL, is_entity, judged, reachable_call, say
from .running.put_back import check_can_put_back
from .running.triggers import may_watch, watts
from .service import MOST_RULES, Rules
from .store import kept_as_json, kept_from_json
from .wording import describe, happened

KEEP = "rules__keep"
TAKE_BACK = "rules__take_back"

# These would leave something standing, or hide what they do from whoever approves the rule.
_NO_ACTIONS = ("rules__", "time__", "memory__", "messages__", UNDO)
_MOST_NAMED = 4
_EMERGENCIES = ("smoke", "gas", "carbon_monoxide", "moisture")

type Change = tuple[Kept | None, Kept | None]
"""A rule before and after a call, as it is stored. None means that it does not exist."""


def origin_of(request: Request, agent: str) -> AskedAt:
    """Return where a request is made. Anybody can claim a device, so a read-only user has none."""
    origin = AskedAt.of(request, agent)
    return (
        replace(origin, device_id=None, satellite_id=None) if request.caller.read_only else origin
    )


async def plan_keep(
    rules: Rules, context: ToolContext, agent: str, rule: Rule | HouseRule, replaces: str = ""
) -> Plan:
    """Plan to keep a rule, once it has been read back."""
    request, caller = context.request, context.request.caller
    old = _find(rules, request, [replaces])[0] if replaces else None
    await _check(rules, request, rule)
    new = Kept(
        id=old.id if old else context.key[-8:].lower(),
        rule=rule,
        origin=origin_of(request, agent),
        language=request.phrases.language,
        user_id=caller.user.id if caller.user else None,
    )
    if old and type(old.rule) is type(rule):
        # It stays whose it was. The household's takes on the limits of whoever changes it.
        user_id = old.user_id if old.owner else new.user_id or old.user_id
        where = new.origin if not old.owner and (caller.device_id or caller.satellite_id) else None
        origin = replace(where, user_id=None, time=old.created) if where else old.origin
        new = replace(new, origin=origin, user_id=user_id, runs=old.runs)
    new = await _planned(rules, context, new)
    others = [kept for kept in rules.all() if kept.id != new.id]
    if any(not k.paused and (k.owner, k.rule) == (new.owner, new.rule) for k in others):
        raise TranslatedError(TOPIC, "already_kept", rule=_words(rules, request, new))

    async def question() -> str:
        return await read_back(rules.shared, request, new.rule, others)

    return await _plan(rules, context, KEEP, [(old, new)], question)


async def plan_pause(rules: Rules, context: ToolContext, ids: list[str], *, paused: bool) -> Plan:
    """Plan to pause or resume rules. One that is resumed is judged as it would act today."""
    changes: list[Change] = []
    async for old in paced(_find(rules, context.request, ids)):
        new = replace(old, paused=paused)
        if old.paused and not paused:
            problem = old.problem if old.problem in ("device_gone", "owner_gone") else ""
            new = await _planned(rules, context, replace(rules.current(new), problem=problem))
        changes.append((old, new))
    return await _plan(rules, context, "rules__pause" if paused else "rules__resume", changes)


async def plan_delete(rules: Rules, context: ToolContext, ids: list[str]) -> Plan:
    """Plan to delete rules."""
    changes: list[Change] = [(old, None) for old in _find(rules, context.request, ids)]
    return await _plan(rules, context, "rules__delete", changes)


async def plan_take_back(rules: Rules, context: ToolContext, receipt: str) -> Plan:
    """Plan to undo what one call did to rules. That takes the approval that doing it would."""
    body, person = await UndoData(rules.shared.database).get(receipt), context.request.caller.person
    changes: list[Change] = []
    async for pair in paced(body.get("rules", ())):
        was, now = (kept_from_json(kept) if kept else None for kept in pair)
        known = was or now
        assert known
        if known.owner and not (person and (person.is_admin or person.id == known.owner)):
            raise TranslatedError(TOPIC, "not_found")
        present = rules.stored(known.id) if rules.get(known.id) else None
        if (present and (present.rule, present.paused)) != (now and (now.rule, now.paused)):
            raise TranslatedError(TOPIC, "changed_since")
        changes.append((present, was))
    if not changes:
        raise TranslatedError(TOPIC, "not_found")
    return await _plan(rules, context, TAKE_BACK, changes)


async def plan_tell(rules: Rules, context: ToolContext, step: int, entity_id: str) -> Plan:
    """Plan one of the messages of the rule that is firing."""
    request, caller = context.request, context.request.caller
    kept = rules.get(request.conversation_id) if request.channel == CHANNEL else None
    steps = kept.rule.then if kept and isinstance(kept.rule, Rule) else ()
    if step >= len(steps) or not isinstance(tell := steps[step], Tell):
        raise TranslatedError(TOPIC, "not_found")
    assert kept
    assert isinstance(kept.rule, Rule)
    delivery, language = rules.shared.get(Delivery), kept.language
    own = Recipient("person", kept.owner) if kept.owner else ASKER
    to = await _recipient(delivery, tell) or own
    state = rules.hass.states.get(entity_id) if entity_id else None
    message = Message(
        key=f"{request.id}:{step}",
        to=to,
        text=tell.text or happened(rules.shared.index.view(caller), kept.rule, entity_id, language),
        language=language,
        sender=delivery.sender_name(caller) if tell.text and to != own else "",
        origin=kept.origin,
        personal=to.kind == "person" and bool(tell.text),
        urgent=is_emergency(state),
        outside=kept.outside,
    )
    name = to.name or (delivery.sender_name(caller) if to == own else say("household", language))
    effect = Effect(TELL, name, TELL, {"rule": kept.id}, verb="tell")

    async def run() -> Result:
        return Result((await delivery.send(message)).as_dict())

    return Plan((effect,), run, personal=bool(kept.owner) and to == own)


def is_emergency(state: State | None) -> bool:
    """Return whether it is a sensor whose messages must not wait out quiet hours."""
    kind = state.attributes.get("device_class") if state else None
    return bool(state and state.domain == "binary_sensor" and kind in _EMERGENCIES)


def _find(rules: Rules, request: Request, ids: Sequence[str]) -> list[Kept]:
    visible = {kept.id for kept in rules.visible(request.caller, everyone=True)}
    if not ids or not visible.issuperset(ids):
        raise TranslatedError(TOPIC, "not_found")
    return [rules.stored(id_) for id_ in dict.fromkeys(ids)]


async def _check(rules: Rules, request: Request, rule: Rule | HouseRule) -> None:
    """Raise `TranslatedError` for a rule that names what the caller cannot reach."""
    hass, home = rules.hass, rules.shared.index.view(request.caller)
    if rule.until is not None and rule.until <= time.time():
        raise TranslatedError(TOPIC, "has_ended")
    for entity_id in entities_of(rule) if isinstance(rule, HouseRule) else watched_by(rule):
        if not may_watch(home, request.caller, entity_id):
            raise TranslatedError(TOPIC, "not_exposed", names=entity_id)
    if isinstance(rule, HouseRule):
        users = {user.id for user in await hass.auth.async_get_users()}
        areas = ar.async_get(hass).areas
        if not users.issuperset(rule.users) or not areas.keys() >= set(rule.from_areas):
            raise TranslatedError(TOPIC, "unknown_whom")
    elif isinstance(rule.when, Finishes):
        state = hass.states.get(rule.when.sensor)
        if state and state.state not in ("unavailable", "unknown") and watts(state) is None:
            raise TranslatedError(TOPIC, "no_power", names=state.name)


async def _planned(rules: Rules, context: ToolContext, kept: Kept) -> Kept:
    """Return a rule with all that it names pinned to ids, and with the approval that it needs."""
    rule, effects = kept.rule, list[Effect]()
    if isinstance(rule, Rule):
        rule = replace(rule, then=tuple([await _pinned(rules, context, s) for s in rule.then]))
        effects = [e for step in rule.then if isinstance(step, Action) for e in step.effects]
    else:
        users = await user_names(rules.hass)
        rule = replace(rule, user_names={id_: users.get(id_) or "" for id_ in rule.users})
    home = rules.shared.index.view(context.request.caller)
    is_guarded = any(effect.level is not Level.ALLOW for effect in effects)
    if isinstance(rule, Rule) and rule.seconds:  # What was locked for a while is then unlocked.
        check_can_put_back(effects)
        states = filter(None, (rules.hass.states.get(effect.target) for effect in effects))
        is_guarded = is_guarded or any(map(home.risk.is_guarded, states))
    is_guarded = is_guarded or _sets_off_a_key(rules, kept.id, effects)
    entities = entities_of(rule)
    registered = {id_: key for effect in effects for id_, key in effect.registered.items()}
    names = {
        id_: spoken_name(home, entity) if (entity := home.catalog.entities.get(id_)) else state.name
        for id_ in entities
        if (state := rules.hass.states.get(id_))
    }
    registered |= registry_ids(rules.hass, entities)
    return replace(kept, rule=rule, approved=is_guarded, registered=registered, names=names)


def _sets_off_a_key(rules: Rules, id_: str, effects: Sequence[Effect]) -> bool:
    """Return whether effects reach the trigger of another rule that needed an admin."""
    parts = (part for effect in effects for part in rules.shared.index.risk.parts_of(effect))
    reached = {part.entity_id for part in parts} | {effect.target for effect in effects}
    keys = (kept.rule for kept in rules.all() if kept.approved and kept.id != id_)
    return any(
        isinstance(rule, Rule)
        and isinstance(rule.when, Begins)
        and not reached.isdisjoint(rule.when.situation.entities)
        for rule in keys
    )


async def _pinned(rules: Rules, context: ToolContext, step: Action | Tell) -> Action | Tell:
    """Return a step that means for good what it means now, with its real effects."""
    if isinstance(step, Tell):
        if (to := await _recipient(rules.shared.get(Delivery), step)) is None:
            return Tell(step.text.strip())
        person, area = ("", to.id) if to.kind == "area" else (to.id or to.kind, "")
        return Tell(step.text.strip(), person, area, to.name)
    home, risk = rules.shared.index.view(context.request.caller), rules.shared.index.risk
    call = reachable_call(home, step) or Call(step.tool, step.arguments)
    is_action = not call.tool.startswith(_NO_ACTIONS) and "__" in call.tool
    effects = (await context.plan_call(call)).effects if is_action else ()
    if not effects or any(effect.action.startswith(_NO_ACTIONS) for effect in effects):
        raise TranslatedError(TOPIC, "not_an_action")
    arguments, targets = call.arguments, list(dict.fromkeys(e.target for e in effects))
    if arguments.keys() & SLOTS.keys() and all(map(is_entity, targets)):
        arguments = {k: v for k, v in arguments.items() if k not in SLOTS} | {"name": targets}
        effects = (await context.plan_call(Call(call.tool, arguments))).effects
    judgements = (judged(risk, effect) for effect in effects)
    kept = (replace(e, reach="") if e.level is Level.ALLOW else e for e in judgements)
    return Action(call.tool, arguments, with_registry_ids(rules.hass, kept, risk.parts_of))


async def _recipient(delivery: Delivery, tell: Tell) -> Recipient | None:
    if tell.person == HOUSEHOLD.kind:
        return HOUSEHOLD
    if not (tell.person or tell.area):
        return None
    to = await delivery.find(tell.person or tell.area, "person" if tell.person else "area")
    delivery.check_reachable(to)
    return to


async def _plan(
    rules: Rules,
    context: ToolContext,
    action: str,
    changes: Sequence[Change],
    question: Callable[[], Awaitable[str]] | None = None,
) -> Plan:
    """Return the plan of some changes, with one effect for each, which shows the whole rule."""
    request, phrases = context.request, context.request.phrases
    _check_room(rules, changes)
    effects = tuple([_effect(rules, request, action, each) async for each in paced(changes)])

    async def run() -> Result:
        _check_room(rules, changes)
        if not all(rules.get(old.id) for old, _ in changes if old):
            raise TranslatedError(TOPIC, "not_found")
        made = {kept.id: new for old, new in changes if (kept := new or old)}
        if action == KEEP and await _is_by_model(rules, context):
            made = {id_: new and replace(new, outside=_has_text(new)) for id_, new in made.items()}
        await rules.change(made)
        body = {"rules": [[k and kept_as_json(k) for k in each] async for each in paced(changes)]}
        done = tuple(replace(effect, observed=Observed.CHANGED) for effect in effects)
        if await UndoData(rules.shared.database).keep(context.key, context.chat_id, body):
            done = tuple(effect.undone_by(TAKE_BACK, receipt=context.key) for effect in done)
        key = "kept" if action == KEEP else effects[0].verb
        if len(effects) > 1:
            key = f"{key}s" if action != TAKE_BACK else "taken_back"
        speech = say(key, phrases.language, rule=effects[0].value, count=len(effects))
        if action == KEEP and (new := changes[0][1]) and isinstance(new.rule, HouseRule):
            can_answer = request.attended and not request.call
            offer = watch_offer(rules.hass, new.rule, phrases.language, ask=can_answer)
            speech = phrases.sentences([speech, offer])
        outside = any(kept.outside for change in changes for kept in change if kept)
        data = {"ids": [*made], "note": speech}
        return Result(data, effects=done, speech=speech, outside=outside)

    person = request.caller.person
    involved = [kept for change in changes for kept in change if kept]
    is_own = bool(person and all(_is_private(kept, person.id) for kept in involved))
    return Plan(effects, run, lasting=True, personal=is_own, question=question)


def _effect(rules: Rules, request: Request, action: str, change: Change) -> Effect:
    old, new = change
    kept = new or old
    assert kept
    verb = "keep_rule" if new else "delete_rule"
    if old and new and action != KEEP and (action != TAKE_BACK or old.paused != new.paused):
        verb = "pause_rule" if new.paused else "resume_rule"
    level = Level.CONFIRM if action == KEEP else Level.ALLOW
    is_house_rule = any(isinstance(each.rule, HouseRule) for each in change if each)
    # A script that Achai started could answer its own question.
    is_own_doing = request.channel == BY_ACTION and request.context in rules.shared.own_contexts
    if (
        (is_house_rule and not request.caller.is_admin)
        or (new and new.approved and verb != "pause_rule" and (new != old or action == KEEP))
        or (action == KEEP and is_own_doing)
    ):
        level = Level.ADMIN
    data = {"id": old.id if old else "", "rule": _comparable(rules.current(kept).rule)}
    words, name = _words(rules, request, kept), say("a_rule", request.phrases.language)
    # A description counts devices where they are many, but an admin is to see each one.
    unnamed = [name for name in kept.names.values() if name.casefold() not in words.casefold()]
    if level is Level.ADMIN and unnamed and len(kept.names) > _MOST_NAMED:
        rest = say("also_names", request.phrases.language, names=request.phrases.join(unnamed))
        words = request.phrases.sentences([words, rest])
    action = f"rules__{verb.removesuffix('_rule')}"
    return Effect(action, name, action, data, level, verb, words)


def _comparable(rule: Rule | HouseRule) -> Json:
    """Return what must be the same at the yes as at the question. A lamp's state need not be."""
    data: Json = as_json(rule)
    for step in data.get("then", ()):
        step["effects"] = [
            [e["target"]]
            if e["level"] == Level.ALLOW
            else [e[key] for key in ("target", "action", "data", "reach")]
            for e in step.get("effects", ())
        ]
    return data


def _words(rules: Rules, request: Request, kept: Kept) -> str:
    home = rules.shared.index.view(request.caller)
    return describe(home, rules.current(kept).rule, request.phrases.language)


def _check_room(rules: Rules, changes: Sequence[Change]) -> None:
    for owner, added in Counter(new.owner for old, new in changes if new and not old).items():
        if added + sum(kept.owner == owner for kept in rules.all()) > MOST_RULES:
            raise TranslatedError(TOPIC, "too_many", limit=MOST_RULES)


def _tells(kept: Kept) -> list[Tell]:
    return [s for s in kept.rule.then if isinstance(s, Tell)] if isinstance(kept.rule, Rule) else []


def _has_text(kept: Kept) -> bool:
    return any(tell.text for tell in _tells(kept))


def _is_private(kept: Kept, user_id: str) -> bool:
    """Return whether it is a user's own and tells nobody else, so that a read-only user may."""
    is_for_self = (not tell.area and tell.person in ("", user_id) for tell in _tells(kept))
    return kept.owner == user_id and all(is_for_self)


async def _is_by_model(rules: Rules, context: ToolContext) -> bool:
    receipt = await rules.shared.receipts.get(context.key)
    return context.distrusted or bool(receipt and receipt.handled_by != BY_REFLEX)
