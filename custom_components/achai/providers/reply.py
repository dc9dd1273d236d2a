"""What gathering a reply has in common, whatever the protocol."""

import re
from abc import ABC, abstractmethod

from ..agent.encoding import Json, plain
from ..agent.messages import AssistantMessage, Call, new_call_id
from ..agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking, Usage
from .arguments import read_arguments
from .names import original_names
from .text_filter import TextFilter
from .wire import too_large

MAX_CALLS = 128
MAX_HELD = 2**20
"""Roughly the characters of all that a reply holds besides its text: calls, signatures, parts."""

# Each server has its own words for it: length, model_length, MAX_TOKENS, pause_turn and so on.
_CUT = re.compile(r"length|max\w*token|context|limit|truncat|repetition|pause", re.IGNORECASE)


class Reply(ABC):
    """The reply to one prompt, as far as it has come."""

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
        self._held = 0

    @abstractmethod
    def feed(self, chunk: Json) -> list[Thinking | Text]:
        """Take a chunk of a stream, and return its pieces."""

    @abstractmethod
    def completion(self) -> Completion:
        """Return the whole reply, once the filter has finished."""

    def _stopped(self, reason: str) -> None:
        """Take a finish reason. A later one, as gateways add, does not make a cut reply whole."""
        self.finish_reason = reason
        self._cut |= bool(_CUT.search(reason))

    def _hold(self, *values: object) -> None:
        """Count what is kept until the reply ends, and refuse a reply that keeps too much."""
        waiting = list(values)
        while waiting:
            value = waiting.pop()
            if isinstance(value, dict | list):
                waiting += [*value, *value.values()] if isinstance(value, dict) else value
                self._held += 8 + len(value)
            else:
                self._held += len(value) if isinstance(value, str) else 4
            if self._held > MAX_HELD:
                raise too_large()

    def _call(self, name: str, arguments: str | None, call_id: str, own: Json) -> Call:
        """Return a call with an id of its own. `arguments` are JSON, or None if they were cut."""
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
            opaque=self._opaque(own),
        )

    def _complete(self, calls: list[Call], usage: Usage, own: Json) -> Completion:
        """Return what the filter let through. `own` is what this vendor needs back."""
        if len(calls) > MAX_CALLS:
            raise ModelError(Fault.SERVER, f"the reply has more than {MAX_CALLS} calls")
        message = AssistantMessage(
            self.filter.text, tuple(calls), self.filter.thinking, self._opaque(own)
        )
        return Completion(message, usage, self.filter.wrote_call, cut=self._cut)

    def _opaque(self, fields: Json) -> Json:
        return {self._vendor_id: fields} if fields else {}
