"""Options flow steps that list skills, switch them off, and save a pasted one."""

from pathlib import Path

import probatio
from homeassistant.config_entries import ConfigFlowResult
from homeassistant.helpers.selector import BooleanSelector

from ...const import CONF_SKILLS_DIRS, CONF_SKILLS_OFF
from ...language import TranslatedError
from ..base.flow import PASTE, TEXTS, Answers, OptionSteps, choice, listed
from .library import SkillLibrary

_ON = "skills_on"
_MAX_DESCRIBED = 30


class SkillSteps(OptionSteps):
    """Steps of the options flow."""

    subjects = ("skills", "skill_paste")

    _shown_skills: frozenset[str] = frozenset()

    async def async_step_skills(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Choose the skills and their folders."""
        options, skills = self.config_entry.options, self._shared.get(SkillLibrary).skills
        off, error = set(options.get(CONF_SKILLS_OFF, ())), None
        if user_input is not None:
            folders = list(filter(None, map(str.strip, user_input.get(CONF_SKILLS_DIRS, ()))))
            if missing := await self.hass.async_add_executor_job(self._missing, folders):
                error = TranslatedError("forms", "no_folder", path=missing[0])
            else:
                # A skill that came or went while the form was open keeps its setting.
                off = (off | self._shown_skills).difference(user_input.get(_ON, ()))
                return self._save({CONF_SKILLS_OFF: sorted(off), CONF_SKILLS_DIRS: folders})
        self._shown_skills = frozenset(skills)
        stored = {**options, _ON: sorted(skills.keys() - off)}
        lines = (
            " ".join(filter(None, (f"{skill.name}:", skill.description[:100], skill.version)))
            for _, skill in sorted(skills.items())[:_MAX_DESCRIBED]
        )
        fields = {_ON: choice(sorted(skills), multiple=True), CONF_SKILLS_DIRS: TEXTS}
        return self._form("skills", fields, user_input or stored, error, skills=listed(lines))

    async def async_step_skill_paste(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Write a pasted skill to the skills folder."""
        error = None
        if user_input is not None:
            try:
                skill = await self._shared.get(SkillLibrary).save(
                    user_input["text"], replace=user_input.get("replace", False)
                )
            except TranslatedError as err:
                error = err
            else:
                placeholders = {"name": skill.name}
                return self.async_abort(reason="skill_saved", description_placeholders=placeholders)
        fields = {probatio.Required("text"): PASTE, "replace": BooleanSelector()}
        return self._form("skill_paste", fields, user_input, error)

    def _missing(self, folders: list[str]) -> list[str]:
        return [folder for folder in folders if not Path(self.hass.config.path(folder)).is_dir()]
