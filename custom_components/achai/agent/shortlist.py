"""What a small model is shown in place of the usual tools: a few, chosen for the sentence.

A form is a tool under a plain name, with few arguments. It exists only between the window and the
model: the loop, the gate and the transcript see the real tool's call.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

from .effects import Observed
from .encoding import Json
from .messages import AssistantMessage, Call, Message, ToolMessage, UserMessage
from .model import ToolSpec
from .tool import Tool
from .tool_search import is_foreign
from .toolbox import SEARCH
from .turn import Turn

_DONE = (Observed.CHANGED, Observed.CHANGING, Observed.ALREADY, Observed.SENT)
_TOOL_NAME = re.compile(r"\w+__\w+")


@dataclass(frozen=True, slots=True)
class Form:
    """A simpler face for a tool."""

    spec: ToolSpec
    tool: str
    arguments: Callable[[Json], Json]
    """Turns what the model wrote into the tool's own arguments."""
    makes: Callable[[Json], bool] = lambda _: True
    """Tells whether a call of the tool with these arguments can be made through this form."""


@dataclass(frozen=True, slots=True)
class Shortlist:
    """What one context source gives a small model for a sentence."""

    notes: str = ""
    forms: Sequence[Form] = ()
    hidden: frozenset[str] = frozenset()
    """Tools that are not shown for this sentence, unless a search finds them."""
    focused: bool = False
    """The sentence is about this source's things, so general tools would only distract."""
    understood: bool = False
    """It is in a language that tools have keywords in, so they need no searching for."""
    question: bool = False
    """The sentence only asks, so no tool that acts is shown."""
    command: bool = False
    """It is a plain order to this source's things."""
    single: bool = False
    """It asks for one thing, so the receipt of that is the whole reply."""
    written: Callable[[Call, Sequence[str]], Call | None] = field(default=lambda *_: None)
    """Writes an earlier call, given its targets, as a form's. A model copies what it sees."""


@runtime_checkable
class Shortlister(Protocol):
    """A context source that has a shorter way with a small model."""

    async def shortlist(self, turn: Turn) -> Shortlist:
        """Return what takes the place of its notes. It then has no fixed text."""


class Menu:
    """Joins a turn's shortlists, and translates between forms and tools."""

    def __init__(self, turn: Turn, tools: Mapping[str, Tool], lists: Sequence[Shortlist]) -> None:
        self._turn, self._tools, self._lists = turn, tools, lists
        self._forms = {
            form.spec.name: form
            for each in lists
            for form in each.forms
            if form.tool in tools and not any(form.tool in s.hidden for s in lists if s is not each)
        }
        self._written: dict[str, Call] = {}
        focused = any(each.focused for each in lists)
        # Shown the search, a small model uses it even on "Hello".
        unmarked = any(not t.core and (is_foreign(t) or not t.keywords) for t in tools.values())
        may_need = unmarked or not any(s.understood for s in lists)
        self.searches = may_need and not (focused or turn.gist.is_small_talk)

    def specs(self, usual: Sequence[ToolSpec]) -> list[ToolSpec]:
        """Return the forms, and those of the usual tools that the sentence may need."""
        kept = [spec for spec in usual if self._shows(self._tools[spec.name])]
        return [*(form.spec for form in self._forms.values()), *kept]

    def _shows(self, tool: Tool) -> bool:
        request, results = self._turn.request, self._turn.calls.results
        if any(tool.name in result.reveals for result in results):
            return True
        if any(form.tool == tool.name for form in self._forms.values()):
            return False
        if request.limits.tools is not None:  # The caller has chosen them.
            return True
        if any(tool.name in s.hidden or (s.question and not tool.reads) for s in self._lists):
            return False
        if self._turn.gist.is_small_talk and self._turn.gist.is_question and not tool.reads:
            return False  # "Good afternoon" shares a word with the script "Good Night".
        if tool.name.startswith("script__") and not self._is_called_for(tool):
            return False  # It needs no arguments, so it would draw every later call of the chat.
        if tool.core and tool.cue:
            return bool(tool.cue(request.text))
        return tool.name != SEARCH or self.searches

    def _is_called_for(self, tool: Tool) -> bool:
        """Return whether the sentence points to the tool, or may answer a question about it."""
        turn = self._turn
        if tool.core or tool.name in getattr(turn.messages[0], "tools", ()):
            return True
        match turn.history[-1] if turn.history else ():
            case [UserMessage(tools=tools), *_, AssistantMessage(text=reply)]:
                return tool.name in tools and reply.endswith(("?", "？"))
        return False

    def needs_time(self, usual: Sequence[ToolSpec]) -> bool:
        """Return whether to tell the time. A small model copies it into a command's arguments."""
        return not any(s.command for s in self._lists) or len(self.specs(usual)) > len(self._forms)

    def received(self, message: AssistantMessage) -> AssistantMessage:
        """Return a reply with the real tools' calls."""
        self._written |= {call.id: call for call in message.calls}
        calls = tuple(
            replace(call, tool=form.tool, arguments=form.arguments(call.arguments))
            if (form := self._forms.get(call.tool))
            else call
            for call in message.calls
        )
        return replace(message, calls=calls)

    def sent(self, messages: Sequence[Message]) -> Iterator[Message]:
        """Yield the chat as if its calls had been made through forms."""
        targets = {m.call_id: m.targets for m in messages if isinstance(m, ToolMessage)}
        names: dict[str, str] = {}
        for message in messages:
            if isinstance(message, AssistantMessage):
                calls = tuple(self._as_written(c, targets.get(c.id, ())) for c in message.calls)
                names |= {call.id: call.tool for call in calls}
                yield replace(message, calls=calls)
            elif isinstance(message, ToolMessage):
                data = self._renamed(message.data) if message.error else message.data
                yield replace(message, tool=names.get(message.call_id, message.tool), data=data)
            else:
                yield message

    def _as_written(self, call: Call, targets: Sequence[str]) -> Call:
        others = (each.written(call, targets) for each in self._lists)
        return self._written.get(call.id) or next(filter(None, others), call)

    def _renamed(self, value: Any) -> Any:
        """Where an error says which tool to call, name the forms that stand for it."""
        if isinstance(value, dict):
            return {key: self._renamed(item) for key, item in value.items()}
        if not isinstance(value, str):
            return value
        return _TOOL_NAME.sub(self._names_for, value)

    def _names_for(self, found: re.Match[str]) -> str:
        forms = [form for form in self._forms.values() if form.tool == found[0]]
        if (rest := found.string[found.end() :]).startswith(" with {"):
            with suppress(ValueError):
                arguments, _ = json.JSONDecoder().raw_decode(rest.removeprefix(" with "))
                forms = [form for form in forms if form.makes(arguments)] or forms
        return " or ".join(form.spec.name for form in forms) or found[0]

    @property
    def is_settled(self) -> bool:
        """Return whether the last calls leave the model nothing to add to their receipts."""
        turn = self._turn
        rounds = [m.calls for m in turn.messages if isinstance(m, AssistantMessage) and m.calls]
        if not (isinstance(turn.messages[-1], ToolMessage) and any(s.single for s in self._lists)):
            return False
        for result in turn.calls.results[-len(rounds[-1]) :]:
            # "Which lock?" is for the user. A small model would only guess.
            asks = result.error and result.speech and "candidates" in result.data
            if not (asks or (result.effects and all(e.observed in _DONE for e in result.effects))):
                return False
        return not turn.request.structure
