"""Gather one reply from its lines."""

import json

from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking, Usage
from ..reply import MAX_CALLS, Reply
from ..settings import Settings
from ..wire import as_count, as_object, as_objects, as_text


class OllamaReply(Reply):
    """The reply to one prompt, as far as it has come."""

    def __init__(self, prompt: Prompt, settings: Settings, *, expect_unopened: bool) -> None:
        super().__init__(prompt, settings.vendor.id, expect_unopened=expect_unopened)
        self._window = settings.context_tokens
        self._calls: list[Json] = []
        self._usage = Usage()

    def feed(self, chunk: Json) -> list[Thinking | Text]:
        """Take a line of a stream, and return its pieces."""
        message = as_object(chunk.get("message"))
        self._hold(*(calls := as_objects(message.get("tool_calls"))))
        self._calls += calls
        if len(self._calls) > MAX_CALLS:
            raise ModelError(Fault.SERVER, f"the reply has more than {MAX_CALLS} calls")
        if chunk.get("done"):
            self._finish(chunk)
        pieces = self.filter.think(as_text(message.get("thinking")))
        return pieces + self.filter.feed(as_text(message.get("content")))

    def completion(self) -> Completion:
        """Return the whole reply, once the filter has finished."""
        return self._complete([self._finished(call) for call in self._calls], self._usage, {})

    def _finish(self, chunk: Json) -> None:
        self._stopped(as_text(chunk.get("done_reason")) or "stop")
        read, written = as_count(chunk.get("prompt_eval_count")), as_count(chunk.get("eval_count"))
        self._usage = Usage(read, written, as_count(chunk.get("prompt_eval_cached_count")))
        # A server too old to know `truncate` cuts the prompt to exactly the window.
        if read == self._window or (self._cut and read + written >= self._window):
            raise ModelError(Fault.OVERFLOW, f"the window of {self._window} tokens is full")

    def _finished(self, call: Json) -> Call:
        function = as_object(call.get("function"))
        arguments = function.get("arguments")
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        cut = self._cut and call is self._calls[-1]
        name = as_text(function.get("name"))
        return self._call(name, None if cut else text, as_text(call.get("id")), {})
