"""`achai.list_rules`, `achai.pause_rule` and `achai.delete_rule`."""

import probatio
from homeassistant.core import ServiceCall, SupportsResponse
from homeassistant.helpers import config_validation as cv

from ...agent.encoding import Json, iso
from ...agent.pacing import paced
from ...agent.wording import user_names
from ...language import TranslatedError
from ..base.actions import ID, NO_FIELDS, Action, call_tool
from ..base.asking import identify
from .rule import TOPIC, HouseRule
from .service import Rules
from .wording import describe

_RULE = probatio.Schema({probatio.Required("id"): ID})


async def _list(rules: Rules, call: ServiceCall) -> Json:
    caller, users = await identify(call.hass, call.context), await user_names(call.hass)
    home = rules.shared.index.view(caller)
    return {
        "rules": [
            {
                "id": kept.id,
                "text": describe(home, kept.rule, call.hass.config.language),
                "kind": "house_rule" if isinstance(kept.rule, HouseRule) else "rule",
                "owner": users.get(kept.owner or ""),
                "paused": kept.paused,
                "problem": kept.problem or None,
                "created": iso(kept.created),
                "runs": [
                    {"time": iso(run.time), "status": run.status, "request_id": run.request_id}
                    for run in kept.runs
                ],
            }
            async for kept in paced(rules.visible(caller, everyone=True))
        ]
    }


async def _change(rules: Rules, call: ServiceCall, tool: str, **values: object) -> Json:
    caller = await identify(call.hass, call.context)
    if all(kept.id != call.data["id"] for kept in rules.visible(caller, everyone=True)):
        raise TranslatedError(TOPIC, "not_found")
    return await call_tool(rules.shared, call, tool, {"ids": [call.data["id"]]} | values)


async def _pause(rules: Rules, call: ServiceCall) -> Json:
    return await _change(rules, call, "rules__pause", paused=call.data["paused"])


async def _delete(rules: Rules, call: ServiceCall) -> Json:
    return await _change(rules, call, "rules__delete")


ACTIONS = (
    Action("list_rules", _list, NO_FIELDS, SupportsResponse.ONLY),
    Action(
        "pause_rule",
        _pause,
        _RULE.extend({probatio.Optional("paused", default=True): cv.boolean}),
        SupportsResponse.OPTIONAL,
    ),
    Action("delete_rule", _delete, _RULE, SupportsResponse.OPTIONAL),
)
