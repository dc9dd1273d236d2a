"""The tools that teach and drop a name, and the rules for what may be one."""

import hashlib
import re
from dataclasses import replace

from homeassistant.helpers import entity_registry as er

from ...agent.effects import Effect, Level, Observed
from ...agent.phrasebook import yes_or_no
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext, ToolError, object_schema, tool
from ...home.index import Home, HomeIndex, name_owner
from ...home.kinds import KIND_NAMED, members, place_words
from ...home.resolver import Resolver, lookup
from ...home.roles import lasting_id
from ...home.sparing import only_by_name
from ...home.steps import spoken_name
from ...home.target import Target
from ...language import TranslatedError, keywords
from ...language.text import has_han, words
from ...reflex.lexicon import LEXICON
from .names import Name, Names

ADD, REMOVE = "names__add", "names__remove"

_NAME = re.compile(r"(?=.*[^\W\d_])[^\W_](?:[^\W_]|[ '’-]){0,39}")
_MOST_NAMES = 10
_SCOPES = place_words("here", "all", "whole_home")
_TEXT = {"type": "string"}
_EVERYONE = {"type": "boolean", "description": "Only if the user says that it is for everyone"}


def name_tools(index: HomeIndex, names: Names) -> list[Tool]:
    """Return `names__add` and `names__remove`."""
    shown = {"device": _TEXT, "name": _TEXT, "everyone": _EVERYONE}

    @tool(ADD, keywords=keywords("names", ADD), shown=object_schema(shown, ["device", "name"]))
    async def add(
        context: ToolContext, *, device: str, name: str, everyone: bool = False, ask: bool = False
    ) -> Plan:
        """Teach another name for a device."""
        request, home = context.request, index.view(context.request.caller)
        resolver = Resolver(home, request.phrases, lambda _: True, frozenset())
        entity, *more = resolver.resolve(Target(names=[device]))
        if more:
            raise ToolError("A name is for one device.")
        new = Name(entity, " ".join(name.split()), everyone)

        def check() -> None:
            if why := _why_not(index.view(request.caller), names, request, new):
                raise _refusal(request, why, name=new.text, device=spoken_name(home, entity))

        check()
        special = entity.id in only_by_name(home.catalog)
        asks = ask or special or home.risk.is_guarded(home.state(entity))
        effect = _effect(home, ADD, "name", new, Level.CONFIRM if asks else Level.ALLOW)

        async def run() -> Result:
            check()
            await names.change(request.caller, new, keep=True)
            done = effect.undone_by(REMOVE, key=_key(home, new))
            return Result({"added": new.text, "to": entity.name}, effects=(done,))

        return Plan((effect,), run, lasting=True, personal=bool(request.caller.person))

    @tool(
        REMOVE, keywords=keywords("names", REMOVE), shown=object_schema({"name": _TEXT}, ["name"])
    )
    async def remove(context: ToolContext, name: str = "", key: str = "") -> Plan:
        """Drop a name that was taught for a device."""
        request, home = context.request, index.view(context.request.caller)
        if key:  # From an undo.
            entity_id = er.async_resolve_entity_id(er.async_get(home.hass), key.partition(" ")[0])
            entity = home.catalog.entities.get(entity_id or "")
            known = names.of(request.caller, entity) if entity else ()
            found = [each for each in known if _key(home, each) == key]
        else:
            found = taught(home, names, request, name)
        if not found:
            raise _refusal(request, "not_taught")
        if (old := found[0]).everyone and not request.caller.is_admin:
            raise _refusal(request, "admins_only")
        effect = _effect(home, REMOVE, "unname", old, Level.ALLOW)

        async def run() -> Result:
            await names.change(request.caller, old, keep=False)
            done = replace(effect, observed=Observed.CHANGED)
            speech = request.phrases.report([done])
            return Result({"removed": old.text}, effects=(done,), speech=speech)

        return Plan((effect,), run, lasting=True, personal=bool(request.caller.person))

    return [add, remove]


def taught(home: Home, names: Names, request: Request, text: str) -> list[Name]:
    """Return the caller's own names and the aliases that read as `text`, the own first."""
    entities = home.catalog.get(home.catalog.named.get(words(text), ()))
    known = (name for entity in entities for name in names.of(request.caller, entity))
    return sorted((n for n in known if words(n.text) == words(text)), key=lambda n: n.everyone)


def _why_not(home: Home, names: Names, request: Request, new: Name) -> str | None:
    """Return the key of the sentence that refuses a name."""
    entity, key, catalog = new.entity, words(new.text), home.catalog
    if new.everyone and not request.caller.is_admin:
        return "admins_only"
    if not name_owner(request.caller):
        return "nobody"
    if new.everyone and not er.async_get(home.hass).async_get(entity.id):
        return "not_registered"
    if not _NAME.fullmatch(new.text):
        return "not_a_name"
    own = [name for name in names.of(request.caller, entity) if not name.everyone]
    if key in entity.keys and not (new.everyone and any(words(n.text) == key for n in own)):
        return "already"
    if len(entity.names) > _MOST_NAMES:
        return "too_many"
    if key in catalog.places_named or any(e.id != entity.id for e in lookup(catalog, new.text)):
        return "taken"
    if new.everyone and key in map(words, names.taught_by_others(entity)):
        return "taken"
    if is_command_word(new.text):
        return "means_something"
    # As "my lamp", a garage door would be one of the lights.
    kinds = (KIND_NAMED().get(key[at:]) for at in range(len(key)))
    kind = next(filter(None, kinds), None)
    return "other_kind" if kind and entity.id not in members(catalog, kind) else None


def is_command_word(text: str) -> bool:
    """Return whether a text already means something in a command, as "all lights" or "off" do."""
    key = words(text)
    if key in _SCOPES() or yes_or_no(text) is not None:
        return True
    ends = {0}
    # Most Chinese characters are a word of some command, and "小白" is still a name.
    shortest = 2 if has_han(text) and len(key) == 2 and key[-1:] not in KIND_NAMED() else 1
    for start in range(len(key)):
        for end in range(start + shortest, len(key) + 1) if start in ends else ():
            part = key[start:end]
            if part in LEXICON() or part in KIND_NAMED() or part[0].isdigit():
                ends.add(end)
    return len(key) in ends


def _effect(home: Home, tool_name: str, verb: str, name: Name, level: Level) -> Effect:
    data = {"entity_id": name.entity.id, "name": name.text, "everyone": name.everyone}
    return Effect(
        tool_name, spoken_name(home, name.entity), tool_name, data, level, verb, name.text
    )


def _key(home: Home, name: Name) -> str:
    """Identify a name for undo, which stores no text."""
    digest = hashlib.sha256(f"{name.everyone} {name.text}".encode()).hexdigest()[:16]
    return f"{lasting_id(home.hass, name.entity.id)} {digest}"


def _refusal(request: Request, key: str, **values: str) -> ToolError:
    cause = TranslatedError("names", key, **values)
    return ToolError(str(cause), speech=cause.text(request.phrases.language))
