"""The reflex for "undo that"."""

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
from ...language.text import fold
from ..base.actions import CHANNEL, ID, Action, raise_unless_read
from ..base.feature import Abilities, AgentSettings, Feature
from .tools import UndoTools

_LONGEST = 60
_PUNCTUATION = re.compile(r"[\s.,!。、~]+")
# Looked for first, as every sentence passes here.
_CUE = re.compile("undo|rever|back|撤|还原|還原|恢复|恢復|回去|回来", re.IGNORECASE)
_ENGLISH = (
    r"(?:(?:oops|no|sorry|wait|actually|ok|okay|please) ){0,3}"
    r"(?:(?P<asks>(?:can|could|would) you )(?:please )?)?"
    r"(?:undo|(?:undo|revert) (?:that|this|it|what you (?:just )?did"
    r"|(?:(?:the|my|that|your) )?(?:last|previous) (?:one|thing|action|command|change|request))"
    r"|(?:change|put) (?:it|that|them) back (?:the way|how|as) (?:it was|they were)"
    r"|change (?:it|that|them) back)"
    r"(?: again)?(?: please| thanks| thank you)?(?(asks) ?\??)"
)
_JUST_NOW = (
    r"(?:刚才|剛才|刚刚|剛剛|上一[步个個条條次]|上次)(?:的|那个|那個)?(?:操作|命令|指令|动作|修改)?"
)
_CHINESE = (
    r"(?:不对|不對|算了|请|請|麻烦|帮我|幫我|给我|再|快| ){0,5}"
    rf"(?:撤[销消銷回](?:一下)?(?:{_JUST_NOW}|操作)?|把{_JUST_NOW}撤[销消銷回][掉了]?"
    r"|(?:恢复|恢復|还原|還原)(?:原状|原狀|原样|原樣)|改回[去来])(?:一下)?吧?(?: ?谢谢)?"
)
_SENTENCE = re.compile(f"{_ENGLISH}|{_CHINESE}")


def is_undo(text: str) -> bool:
    """Return whether the whole sentence asks for an undo, and for nothing else."""
    if len(text) > _LONGEST or not _CUE.search(text):
        return False
    return bool(_SENTENCE.fullmatch(_PUNCTUATION.sub(" ", fold(text)).strip()))


class UndoReflex:
    """A reflex, for English and Chinese."""

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the call, or nothing if the sentence is not ours."""
        return Match((Call(UNDO, {}),)) if is_undo(turn.request.text) else None


_SCHEMA = probatio.All(
    probatio.Schema(
        {probatio.Optional(key): ID for key in ("request_id", "conversation_id", "agent_id")}
    ),
    cv.has_at_least_one_key("request_id", "conversation_id"),
)


async def _undo(feature: Feature, call: ServiceCall) -> Json:
    fields = dict(call.data)
    # It names the request to undo. The undo is a request of its own.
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
    """Follows the `ToolWatcher` protocol, for lists."""

    actions = ACTIONS

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tool and the reflex."""
        return Abilities(
            tools=[UndoTools(self.shared, agent.home)], reflexes={"undo": UndoReflex()}
        )

    def watching(self, source: ToolSource) -> ToolSource:
        """Return the same tools, with their work on lists recorded."""
        return UndoTools(self.shared, self.shared.index).watching(source)
