"""WebSocket commands that manage skills and suggested phrases."""

import probatio

from ...agent.effects import Effect
from ...agent.encoding import Json, iso
from ...agent.phrasebook import phrasebook_in
from ...const import CONF_REFLEXES, CONF_SKILLS, CONF_SKILLS_OFF, SUBENTRY_AGENT
from ..base.websocket import ID, LIMIT, CommandCall, command, take_upload
from .files import files_of, text_of
from .install import MAX_ZIP_BYTES, unpack
from .library import SkillLibrary
from .skill import Skill
from .store import Suggestion
from .suggestions import Suggestions

_SUGGESTION = {probatio.Required("suggestion_id"): ID}
_NAME = {probatio.Required("name"): ID}
_REPLACE = {probatio.Optional("replace", default=False): bool}


def _described(call: CommandCall, skill: Skill) -> Json:
    library = call.shared.get(SkillLibrary)
    return {
        "name": skill.name,
        "description": skill.description,
        "version": skill.version,
        "source": "bundled" if skill.bundled else "own" if library.owns(skill) else "folder",
        "enabled": skill.name in library.enabled.skills,
        "phrases": len(skill.phrases),
    }


@command("skills/list", {}, admin=True)
async def _list(call: CommandCall) -> Json:
    library = call.shared.get(SkillLibrary)
    return {
        "skills": [_described(call, skill) for _, skill in sorted(library.skills.items())],
        "problems": [problem.text(call.language) for problem in library.problems],
    }


@command("skills/get", _NAME, admin=True)
async def _get(call: CommandCall) -> Json:
    skill = call.shared.get(SkillLibrary).get(call.fields["name"])
    text, files = await call.hass.async_add_executor_job(
        lambda: (text_of(skill.path), files_of(skill))
    )
    return _described(call, skill) | {"text": text, "files": files}


@command(
    "skills/save",
    {probatio.Required("text"): str, probatio.Optional("name"): ID, **_REPLACE},
    admin=True,
)
async def _save(call: CommandCall) -> Json:
    library, fields = call.shared.get(SkillLibrary), call.fields
    if "name" in fields:
        return _described(call, await library.edit(fields["name"], fields["text"]))
    return _described(call, await library.save(fields["text"], replace=fields["replace"]))


@command("skills/upload", {probatio.Required("file_id"): ID, **_REPLACE}, admin=True)
async def _upload(call: CommandCall) -> Json:
    name, data = await take_upload(call.hass, call.fields["file_id"], MAX_ZIP_BYTES)
    package = await call.hass.async_add_executor_job(unpack, name, data)
    skill = await call.shared.get(SkillLibrary).install(package, replace=call.fields["replace"])
    return _described(call, skill)


@command("skills/delete", _NAME, admin=True)
async def _delete(call: CommandCall) -> None:
    await call.shared.get(SkillLibrary).delete(call.fields["name"])


@command("skills/switch", {**_NAME, probatio.Required("enabled"): bool}, admin=True)
async def _switch(call: CommandCall) -> None:
    library = call.shared.get(SkillLibrary)
    name, before = library.get(call.fields["name"]).name, library.off
    if (off := before - {name} if call.fields["enabled"] else before | {name}) != before:
        changed = {**call.entry.options, CONF_SKILLS_OFF: sorted(off)}
        call.hass.config_entries.async_update_entry(call.entry, options=changed)
        await library.reload()  # So that the change holds once the caller has its answer.


@command("suggestions/list", {**LIMIT, probatio.Optional("cursor"): ID}, admin=True)
async def _suggested(call: CommandCall) -> Json:
    limit = call.fields["limit"]
    found = await Suggestions(call.shared).listed(call.fields.get("cursor", ""), limit + 1)
    return {
        "items": [_item(suggested, call.language) for suggested in found[:limit]],
        "next": found[limit - 1].key if len(found) > limit else None,
    }


@command("suggestions/accept", _SUGGESTION, admin=True)
async def _accept(call: CommandCall) -> Json:
    skill = await Suggestions(call.shared).accept(call.fields["suggestion_id"])
    without = [
        agent.title
        for agent in call.entry.get_subentries_of_type(SUBENTRY_AGENT)
        if not agent.data.get(CONF_REFLEXES, True)
        or (agent.data.get(CONF_SKILLS) is not None and skill.name not in agent.data[CONF_SKILLS])
    ]
    return {"skill": skill.name, "agents_without": without}


@command("suggestions/dismiss", _SUGGESTION, admin=True)
async def _dismiss(call: CommandCall) -> None:
    await Suggestions(call.shared).dismiss(call.fields["suggestion_id"])


def _item(suggested: Suggestion, language: str) -> Json:
    phrases = phrasebook_in(language)
    effects = [
        Effect(id_, name, "", verb=verb, value=v)
        for id_, name, verb, v in suggested.offer["effects"]
    ]
    return {
        "suggestion_id": suggested.key,
        "text": suggested.text,
        "times": suggested.times,
        "time": iso(suggested.time),
        "summary": phrases.intention(effects),
        "calls": suggested.offer["calls"],
        "reply": suggested.offer["reply"],
    }


COMMANDS = (_list, _get, _save, _upload, _delete, _switch, _suggested, _accept, _dismiss)
