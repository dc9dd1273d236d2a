"""The tools that one model is shown, and its chat's calls written to match them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod

from ..agent.encoding import Json
from ..agent.messages import AssistantMessage, Call, Message, ToolMessage
from ..agent.model import Completion, Prompt, ToolSpec
from .request import Declarations, short_id, well_formed, wire_name
from .schemas import PlainKeys
from .wire import as_object

_ABOUT_A_SCHEMA = re.compile(r"schema|parameters", re.IGNORECASE)
# Gemini's, then Anthropic's and OpenAI's way to point at a tool.
_POSITIONS = (
    re.compile(r"function_?declarations\[(\d{1,4})\]", re.IGNORECASE),
    re.compile(r"\btools[.\[](\d{1,4})\]?\.(?:custom\.|function\.)?(?:input_schema|parameters)"),
)
_NAMED = re.compile(r"schema for (?:function|tool) ['\"`]([\w-]+)", re.IGNORECASE)

_MAX_SPLIT = 8
_SHARED_RESULT = {"result": "Included in the result above."}

type Refused = dict[str, tuple[ToolSpec, str]]
"""By name: a tool that the server would not take, and what it said."""


class ShownTools:
    """Leaves out the tools that the server refuses, and renames properties where it must."""

    def __init__(self, *, plain_keys: bool) -> None:
        self._plain = Declarations(PlainKeys.of) if plain_keys else None
        self.refused: Refused = {}

    def usable(self, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
        """Return the tools that were not refused. One that has changed gets another chance."""
        for tool in tools:
            if tool.name in self.refused and self.refused[tool.name][0] != tool:
                del self.refused[tool.name]
        return [tool for tool in tools if tool.name not in self.refused]

    def sent(self, prompt: Prompt) -> Prompt:
        """Return the prompt as the server is to get it."""
        tools, messages = prompt.tools, list(_as_shown(prompt))
        if self._plain:
            plain = {keys.tool.name: keys for keys in self._plain.of(tools)}
            tools = [keys.tool for keys in plain.values()]
            for at, message in enumerate(messages):
                if isinstance(message, AssistantMessage) and message.calls:
                    calls = tuple(
                        replace(call, arguments=plain[call.tool].sent(call.arguments))
                        if call.tool in plain
                        else call
                        for call in message.calls
                    )
                    messages[at] = replace(message, calls=calls)
        return replace(prompt, tools=tools, messages=messages)

    def received(self, prompt: Prompt, reply: Completion) -> Completion:
        """Return the reply with the tools' own property names, and the prompt's refused tools."""
        calls = reply.message.calls
        if self._plain and calls:
            plain = {keys.tool.name: keys for keys in self._plain.of(prompt.tools)}
            calls = tuple(
                replace(call, arguments=plain[call.tool].received(call.arguments))
                if call.tool in plain
                else call
                for call in calls
            )
        names = (tool.name for tool in prompt.tools)
        refused = tuple((name, self.refused[name][1]) for name in names if name in self.refused)
        return replace(reply, message=replace(reply.message, calls=calls), refused_tools=refused)


def blamed_tool(error: str, tools: Sequence[ToolSpec]) -> ToolSpec | None:
    """Return the tool whose schema a server's error is about, if it is about one."""
    if named := _NAMED.search(error):
        return next((tool for tool in tools if wire_name(tool.name) == named[1]), None)
    found = next(filter(None, (pattern.search(error) for pattern in _POSITIONS)), None)
    if found and _ABOUT_A_SCHEMA.search(error) and int(found[1]) < len(tools):
        return tools[int(found[1])]
    return None


def _as_shown(prompt: Prompt) -> Iterator[Message]:
    """Yield the chat with no list where a tool's schema shows a string.

    Tools accept more than they show, and reflexes use that. A model copies the calls in its chat,
    and a server that checks calls against the schema then refuses them.
    """
    shown = {tool.name: as_object(tool.parameters.get("properties")) for tool in prompt.tools}
    messages = list(well_formed(prompt.messages))
    for at, message in enumerate(messages):
        if isinstance(message, ToolMessage):
            continue  # It came with its call.
        if not isinstance(message, AssistantMessage) or not message.calls:
            yield message
            continue
        calls: list[Call] = []
        results: list[Message] = []
        for offset, call in enumerate(message.calls, 1):
            result = messages[at + offset]
            assert isinstance(result, ToolMessage)
            # A signed call must stay as it is, and so must one that was refused for its arguments.
            fixed = message.opaque or call.opaque or (result.error and "parameters" in result.data)
            first, *others = _split(call.arguments, {} if fixed else shown.get(call.tool, {}))
            calls.append(call if first is call.arguments else replace(call, arguments=first))
            results.append(result)
            for number, arguments in enumerate(others):
                calls.append(Call(call.tool, arguments, short_id(f"{call.id} {number}")))
                results.append(replace(result, call_id=calls[-1].id, data=_SHARED_RESULT))
        yield replace(message, calls=tuple(calls))
        yield from results


def _split(arguments: Json, properties: Mapping[str, object]) -> list[Json]:
    """Return the arguments of one call for each value, or of a single call if they are many."""
    lists = {
        key: [*map(str, value)]
        for key, value in arguments.items()
        if isinstance(value, list) and as_object(properties.get(key)).get("type") == "string"
    }
    if not lists:
        return [arguments]
    rest = {key: value for key, value in arguments.items() if lists.get(key) != []}
    lists = {key: values for key, values in lists.items() if values}
    if prod(map(len, lists.values())) > _MAX_SPLIT:
        return [rest | {key: ", ".join(values) for key, values in lists.items()}]
    return [rest | dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
