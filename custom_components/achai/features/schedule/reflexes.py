"""The reflex for timers, alarms, reminders and delayed commands."""

import re
from copy import copy
from dataclasses import replace

from ...agent.messages import Call
from ...agent.turn import Match, Turn
from ...home.index import HomeIndex
from ...language.text import words
from ...reflex.parser import LONGEST_SENTENCE, Parser
from .describing import title
from .forms import Naming, Setting, read_sentence
from .scheduler import Scheduler
from .times import UNCLEAR
from .wording import say

# Nearly every sentence stops here. Without IGNORECASE the search is several times quicker.
_HINT = re.compile(
    r"time|alarm|remind|wake|schedul|min|sec|hour|hr|[ap]\.?m\b|:|clock|noon|night|morning|evening"
    r"|delayed|[分秒时時点點闹鬧醒划劃]|[钟鐘][头頭]"
)


class ScheduleSentences:
    """A reflex."""

    def __init__(self, scheduler: Scheduler, index: HomeIndex | None) -> None:
        self._scheduler = scheduler
        self._parser = None if index is None else Parser(index)

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the call that a sentence asks for, or nothing if it is not ours."""
        text = turn.request.text
        if len(text) > LONGEST_SENTENCE or not _HINT.search(text.lower()):
            return None
        match read_sentence(text):
            case Naming() as naming:
                return await self._name(turn, naming)
            case Setting() as setting:
                return await self._set(turn, setting)
        return None

    async def _set(self, turn: Turn, setting: Setting) -> Match | None:
        if setting.kind != "command":
            label = {"label": setting.label} if setting.label else {}
            call = Call(f"time__set_{setting.kind}", setting.when | label)
        elif command := await self._command(turn, setting.label):
            inner = {"tool": command.tool, "arguments": command.arguments}
            call = Call("time__schedule_command", setting.when | inner)
        else:
            return None
        if setting.when is UNCLEAR:
            question = say("which_hour", turn.request.phrases.language)
            return Match(reply=lambda _: question, sure=False)
        return Match((call,))

    async def _command(self, turn: Turn, text: str) -> Call | None:
        """Read one sure command. Of two, the delay might belong to only one."""
        if self._parser is None or re.search(r"\b(?:and|then)\b|,", text, re.IGNORECASE):
            return None
        bare = copy(turn)
        bare.request = replace(turn.request, text=text)
        match = await self._parser(bare)
        if not match or not match.sure or len(match.calls) != 1:
            return None
        tool = await turn.toolbox.find(match.calls[0].tool)
        return match.calls[0] if tool and not tool.reads else None

    async def _name(self, turn: Turn, naming: Naming) -> Match | None:
        language = turn.request.phrases.language
        found = [
            entry
            for entry in await self._scheduler.visible(turn.request.caller)
            if naming.kind in ("", entry.kind)
            and (not naming.label or words(naming.label) == words(entry.label))
            and not (naming.cancels and entry.ended)
        ]
        if not found and (naming.cancels or naming.label):
            # "Cancel the alarm" may be about a burglar alarm, and "the 5 minute timer" is HA's.
            return (
                None if naming.label else Match(reply=lambda _: say("none", language), sure=False)
            )
        if not naming.cancels:
            arguments = {"kind": naming.kind, "label": naming.label}
            return Match((Call("time__list", {k: v for k, v in arguments.items() if v}),))
        if (caller := turn.request.caller).read_only:  # With none of their own, they hear why not.
            found = [entry for entry in found if entry.is_own(caller)] or found
        if len(found) > 1 and not naming.all:
            names = say("comma", language).join(title(entry, language) for entry in found)
            return Match(reply=lambda _: f"{say('which_one', language)} {names}")
        return Match((Call("time__cancel", {"ids": [entry.id for entry in found]}),))
