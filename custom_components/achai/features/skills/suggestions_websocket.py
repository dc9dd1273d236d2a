"""The commands of suggested reflexes."""

import probatio

from ...agent.effects import Effect
from ...agent.encoding import Json, iso
from ...agent.phrasebook import phrasebook_in
from ...const import CONF_REFLEXES, CONF_SKILLS, SUBENTRY_AGENT
from ..base.websocket import ID, LIMIT, Command, CommandCall, command
from .library import SkillLibrary
from .store import Ripe
from .suggestions import Suggestions

_ONE = {probatio.Required("suggestion_id"): ID}


@command("suggestions/list", {**LIMIT, probatio.Optional("cursor"): ID}, admin=True)
async def _list(asked: CommandCall) -> Json:
    limit = asked.fields["limit"]
    found = await _suggestions(asked).listed(asked.fields.get("cursor", ""), limit + 1)
    return {
        "items": [_item(ripe, asked.language) for ripe in found[:limit]],
        "next": found[limit - 1].key if len(found) > limit else None,
    }


@command("suggestions/accept", _ONE, admin=True)
async def _accept(asked: CommandCall) -> Json:
    skill = await _suggestions(asked).accept(asked.fields["suggestion_id"])
    without = [
        agent.title
        for agent in asked.entry.get_subentries_of_type(SUBENTRY_AGENT)
        if not agent.data.get(CONF_REFLEXES, True)
        or (agent.data.get(CONF_SKILLS) is not None and skill.name not in agent.data[CONF_SKILLS])
    ]
    return {"skill": skill.name, "agents_without": without}


@command("suggestions/dismiss", _ONE, admin=True)
async def _dismiss(asked: CommandCall) -> None:
    await _suggestions(asked).dismiss(asked.fields["suggestion_id"])


def _suggestions(asked: CommandCall) -> Suggestions:
    return Suggestions(asked.shared, asked.shared.get(SkillLibrary), asked.shared.index)


def _item(ripe: Ripe, language: str) -> Json:
    phrases = phrasebook_in(language)
    effects = [
        Effect(id_, name, "", verb=verb, value=v) for id_, name, verb, v in ripe.offer["effects"]
    ]
    return {
        "suggestion_id": ripe.key,
        "text": ripe.text,
        "times": ripe.times,
        "time": iso(ripe.time),
        "summary": phrases.intention(effects),
        "calls": ripe.offer["calls"],
        "reply": ripe.offer["reply"],
    }


COMMANDS: list[Command] = [_list, _accept, _dismiss]
