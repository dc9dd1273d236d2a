"""The commands of skills."""

import probatio

from ...agent.encoding import Json
from ...const import CONF_SKILLS_OFF
from ..base.websocket import ID, Command, CommandCall, command, take_upload
from .archive import MOST_BYTES, unpack
from .files import files_of, text_of
from .library import SkillLibrary
from .skill import Skill

_NAME = {probatio.Required("name"): ID}
_REPLACE = {probatio.Optional("replace", default=False): bool}


def _described(asked: CommandCall, skill: Skill) -> Json:
    library = asked.shared.get(SkillLibrary)
    return {
        "name": skill.name,
        "description": skill.description,
        "version": skill.version,
        "source": "bundled" if skill.bundled else "own" if library.owns(skill) else "folder",
        "enabled": skill.name in library.enabled.skills,
        "phrases": len(skill.phrases),
    }


@command("skills/list", {}, admin=True)
async def _list(asked: CommandCall) -> Json:
    library = asked.shared.get(SkillLibrary)
    return {
        "skills": [_described(asked, skill) for _, skill in sorted(library.skills.items())],
        "problems": [problem.text(asked.language) for problem in library.problems],
    }


@command("skills/get", _NAME, admin=True)
async def _get(asked: CommandCall) -> Json:
    skill = asked.shared.get(SkillLibrary).get(asked.fields["name"])
    text, files = await asked.hass.async_add_executor_job(lambda: (text_of(skill), files_of(skill)))
    return _described(asked, skill) | {"text": text, "files": files}


@command(
    "skills/save",
    {probatio.Required("text"): str, probatio.Optional("name"): ID, **_REPLACE},
    admin=True,
)
async def _save(asked: CommandCall) -> Json:
    library, fields = asked.shared.get(SkillLibrary), asked.fields
    if "name" in fields:
        return _described(asked, await library.edit(fields["name"], fields["text"]))
    return _described(asked, await library.save(fields["text"], replace=fields["replace"]))


@command("skills/upload", {probatio.Required("file_id"): ID, **_REPLACE}, admin=True)
async def _upload(asked: CommandCall) -> Json:
    name, data = await take_upload(asked.hass, asked.fields["file_id"], MOST_BYTES)
    packed = await asked.hass.async_add_executor_job(unpack, name, data)
    skill = await asked.shared.get(SkillLibrary).install(packed, replace=asked.fields["replace"])
    return _described(asked, skill)


@command("skills/delete", _NAME, admin=True)
async def _delete(asked: CommandCall) -> None:
    await asked.shared.get(SkillLibrary).delete(asked.fields["name"])


@command("skills/switch", {**_NAME, probatio.Required("enabled"): bool}, admin=True)
async def _switch(asked: CommandCall) -> None:
    name, options = (
        asked.shared.get(SkillLibrary).get(asked.fields["name"]).name,
        asked.entry.options,
    )
    before = asked.shared.get(SkillLibrary).off
    if (off := before - {name} if asked.fields["enabled"] else before | {name}) != before:
        changed = {**options, CONF_SKILLS_OFF: sorted(off)}
        asked.hass.config_entries.async_update_entry(asked.entry, options=changed)


COMMANDS: list[Command] = [_list, _get, _save, _upload, _delete, _switch]
