"""The base class that collects a streamed reply, and the parsing of a call's arguments."""

import re
from abc import ABC, abstractmethod
from collections import Counter

from homeassistant.util.json import json_loads

from ..agent.encoding import Json, plain
from ..agent.messages import AssistantMessage, Call, new_call_id
from ..agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking, Usage
from .request import original_names
from .text_filter import TextFilter
from .wire import too_large

MAX_CALLS = 128
MAX_EXTRA_SIZE = 2**20
"""The limit, roughly in characters, on a reply's calls, signatures and other non-text parts."""

MAX_UNSPOKEN = 4000
"""The characters of calls in a brief reply: enough for some sixty."""

# Each server has its own words for it: length, model_length, MAX_TOKENS, pause_turn and so on.
_CUT = re.compile(r"length|max\w*token|context|limit|truncat|repetition|pause", re.IGNORECASE)

_MAX_DEPTH = 32


class Reply(ABC):
    """Collects the chunks of one reply."""

    def __init__(self, prompt: Prompt, vendor_id: str, *, expect_unopened: bool = False) -> None:
        self._prompt = prompt
        self._vendor_id = vendor_id
        self._names = original_names(prompt)
        self._taken_ids = {
            call.id
            for message in prompt.messages
            if isinstance(message, AssistantMessage)
            for call in message.calls
        }
        self.filter = TextFilter(
            self._names, expect_unopened=expect_unopened, verbatim=prompt.structure is not None
        )
        self.finish_reason = ""
        """Why the server stopped. A stream that ends without one was cut off."""
        self._cut = False
        self._loops = False
        self._held = 0

    @abstractmethod
    def feed(self, chunk: Json) -> list[Thinking | Text]:
        """Take a chunk of a stream, and return its pieces."""

    @abstractmethod
    def completion(self) -> Completion:
        """Return the whole reply, once the filter has finished."""

    def cut_if_endless(self) -> bool:
        """End a reply whose calls loop, or a brief one with too much unspoken, and say if so."""
        most = self._prompt.most_repeats
        if most and max(Counter(self._whole_calls()).values(), default=0) > most:
            self._loops = True
            self._stopped("stop")
            return True
        if is_endless := self._prompt.brief and self._unspoken() > MAX_UNSPOKEN:
            self._stopped("length")
        return is_endless

    def _whole_calls(self) -> list[str]:
        """Return the name and arguments of each call that has arrived, as one text."""
        return []

    def _unspoken(self) -> int:
        return self.filter.dropped

    def _stopped(self, reason: str) -> None:
        """Record a finish reason. A truncated reply stays so, even if a gateway adds "stop"."""
        self.finish_reason = reason
        self._cut |= bool(_CUT.search(reason))

    def _count_size(self, *values: object) -> None:
        """Add up the size of values that stay in memory, and refuse a reply with too many."""
        waiting = list(values)
        while waiting:
            value = waiting.pop()
            if isinstance(value, dict | list):
                waiting += [*value, *value.values()] if isinstance(value, dict) else value
                self._held += 8 + len(value)
            else:
                self._held += len(value) if isinstance(value, str) else 4
            if self._held > MAX_EXTRA_SIZE:
                raise too_large()

    def _call(self, name: str, arguments: str | None, call_id: str, vendor_fields: Json) -> Call:
        """Return a call with a unique id. `arguments` are JSON, or None if they were truncated."""
        call_id = plain(call_id.strip())
        while not call_id or call_id in self._taken_ids:
            call_id = new_call_id()
        self._taken_ids.add(call_id)
        read = read_arguments(arguments) if name and arguments is not None else None
        return Call(
            tool=self._names.get(name) or plain(name),
            arguments=read or {},
            id=call_id,
            broken=read is None,
            opaque=self._opaque(vendor_fields),
        )

    def _complete(self, calls: list[Call], usage: Usage, vendor_fields: Json) -> Completion:
        """Return the filtered reply. `vendor_fields` are sent back with it in later requests."""
        check_call_count(len(calls))
        if self._loops:  # None of the repeats was meant, and "louder" must not run for each.
            calls = [*{(c.tool, repr(c.arguments)): c for c in calls if not c.broken}.values()]
        message = AssistantMessage(
            self.filter.text, tuple(calls), self.filter.thinking, self._opaque(vendor_fields)
        )
        return Completion(message, usage, self.filter.wrote_call, cut=self._cut)

    def _opaque(self, fields: Json) -> Json:
        return {self._vendor_id: fields} if fields else {}


def check_call_count(count: int) -> None:
    """Refuse a reply with more calls than any real one has."""
    if count > MAX_CALLS:
        raise ModelError(Fault.SERVER, f"the reply has more than {MAX_CALLS} calls")


def read_arguments(text: str) -> Json | None:
    """Return the object in `text`, an empty one for no arguments, or None if it is broken."""
    if text.strip() in ("", "null"):
        return {}
    try:
        value = json_loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) and _fits(value, _MAX_DEPTH) else None


def _fits(value: object, depth: int) -> bool:
    """Refuse nesting that would overflow the stack of whatever walks it later."""
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_fits(item, depth - 1) for item in items)
