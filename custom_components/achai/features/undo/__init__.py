"""Takes back what a request did, when asked by a sentence, a model or `achai.undo`."""

import re
from dataclasses import replace

import probatio
from homeassistant.core import ServiceCall, SupportsResponse
from homeassistant.helpers import config_validation as cv

from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.request import StoredCall
from ...agent.toolbox import UNDO, ToolSource
from ...agent.turn import Match, Turn
from ...language.patterns import patterns_of
from ...language.text import fold
from ...reflex.followups import never_mind
from ..base.actions import CHANNEL, ID, Action, raise_unless_read
from ..base.feature import Abilities, AgentSettings, Feature
from ..base.undo_data import UndoData
from .lists import watching_lists
from .tools import undo_tools

_LONGEST = 60
_PUNCTUATION = re.compile(r"[\s.,!。、~]+")
_PATTERNS = patterns_of("undo_sentences")
_SCHEMA = probatio.All(
    probatio.Schema(
        {probatio.Optional(key): ID for key in ("request_id", "conversation_id", "agent_id")}
    ),
    cv.has_at_least_one_key("request_id", "conversation_id"),
)


def is_undo(text: str) -> bool:
    """Return whether the whole sentence asks for an undo, and for nothing else."""
    if len(text) > _LONGEST or not _PATTERNS().cue.search(text.lower()):
        return False
    return _PATTERNS().matches("undo", _PUNCTUATION.sub(" ", fold(text)).strip())


async def _reflex(turn: Turn) -> Match | None:
    return Match((Call(UNDO, {}),)) if is_undo(turn.request.text) else await never_mind(turn)


async def _undo(feature: Feature, call: ServiceCall) -> Json:
    fields = dict(call.data)
    # `request_id` names the request to undo, so it must not become the id of this one.
    arguments = {"request_id": fields.pop("request_id")} if "request_id" in fields else {}
    # A lone word leaves the reply in Home Assistant's language.
    agent, request = await feature.shared.asking.request(
        CHANNEL, call.context, fields | {"text": "undo"}
    )
    answer = await agent.ask(replace(request, kind=StoredCall(Call(UNDO, arguments))))
    response = answer.as_dict()
    raise_unless_read(call, response)
    return response


ACTIONS = (Action("undo", _undo, _SCHEMA, SupportsResponse.OPTIONAL),)


class UndoFeature(Feature):
    """Follows the `ToolWatcher` protocol, so that changes to lists can be undone."""

    actions = ACTIONS

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tool and the reflex."""
        return Abilities(tools=[undo_tools(self.shared, agent.home)], reflexes={"undo": _reflex})

    def watching(self, source: ToolSource) -> ToolSource:
        """Return the same tools, with their changes to lists recorded for undo."""
        return watching_lists(self.shared.hass, UndoData(self.shared.database), source)
