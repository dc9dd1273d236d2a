"""The options forms for quiet hours, and for how each person is reached."""

import probatio
from homeassistant.config_entries import ConfigFlowResult
from homeassistant.helpers.selector import SelectSelector, SelectSelectorConfig, TimeSelector

from ...const import (
    CONF_QUIET_FROM,
    CONF_QUIET_UNTIL,
    CONF_REACH,
    CONF_REACH_OFF,
    DEFAULT_QUIET_FROM,
    DEFAULT_QUIET_UNTIL,
)
from ..base.flow import Answers, OptionSteps, choice, labelled
from .people import members
from .routes import notifiers, reach_of

_QUIET = {CONF_QUIET_FROM: DEFAULT_QUIET_FROM, CONF_QUIET_UNTIL: DEFAULT_QUIET_UNTIL}


class MessageSteps(OptionSteps):
    """The options flow's steps for messages."""

    subjects = ("reach", "quiet_hours")
    _user_id = ""

    async def async_step_quiet_hours(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Set when nothing is spoken."""
        if user_input is None:
            fields = dict.fromkeys(_QUIET, TimeSelector())
            return self._form("quiet_hours", fields, _QUIET | dict(self.config_entry.options))
        return self._save({key: user_input.get(key) for key in _QUIET})

    async def async_step_reach(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Ask whose notifiers to choose."""
        if user_input is None:
            names = {member.id: member.name or member.id for member in await members(self.hass)}
            people = SelectSelector(SelectSelectorConfig(options=labelled(names)))
            return self._form("reach", {probatio.Required("user"): people})
        self._user_id = user_input["user"]
        return await self.async_step_notifiers()

    async def async_step_notifiers(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Choose one person's notifiers."""
        options = self.config_entry.options
        if user_input is None:
            chosen = reach_of(options, self._user_id)
            field = choice(sorted({*notifiers(self.hass), *chosen}), multiple=True)
            return self._form("notifiers", {"notifiers": field}, {"notifiers": chosen})
        reach = {**options.get(CONF_REACH, {}), self._user_id: user_input.get("notifiers")}
        # What an admin leaves out, its user cannot switch on again.
        off = {**options.get(CONF_REACH_OFF, {}), self._user_id: None}
        return self._save(
            {
                key: {user: names for user, names in everybody.items() if names}
                for key, everybody in ((CONF_REACH, reach), (CONF_REACH_OFF, off))
            }
        )
