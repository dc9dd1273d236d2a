"""Collect a reply of the Responses API from its events."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from ...agent.encoding import Json, plain
from ...agent.messages import Call
from ...agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking, Usage
from ..reply import Reply, check_call_count
from ..transport import Response, json_events
from ..wire import as_count, as_object, as_objects, as_text

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


async def read_events(response: Response) -> AsyncGenerator[Json]:
    """Yield a stream's events up to the reply's end. Some proxies add a [DONE] after that."""
    async with aclosing(json_events(response)) as events:
        async for event in events:
            yield event
            if event.get("type") in _LAST_EVENTS:
                await response.drain()
                return


class ResponseReply(Reply):
    """Collects the events of one reply."""

    def __init__(self, prompt: Prompt, scope: str) -> None:
        super().__init__(prompt, scope)
        self._calls: list[Json] = []
        self._kept: Json = {}
        self._usage: Json = {}
        self._has_items = self._has_text = self._has_thinking = False

    def feed(self, chunk: Json) -> list[Thinking | Text]:
        """Take an event, and return its pieces. New kinds of event may appear at any time."""
        delta, item = as_text(chunk.get("delta")), as_object(chunk.get("item"))
        match chunk.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self._has_text = True
                return self.filter.feed(delta)
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._has_thinking = True
                return self.filter.think(delta)
            case "response.reasoning_summary_part.added" if self._has_thinking:
                return self.filter.think("\n\n")
            case "response.output_item.added" if self._has_text and item.get("type") == "message":
                return self.filter.feed("\n\n")
            case "response.function_call_arguments.delta":
                self._count_size(delta)
            case "response.output_item.done":
                return self._add(item)
            case kind if kind in _LAST_EVENTS:
                return self._finish(as_object(chunk.get("response")))
            case None if chunk.get("object") == "response":  # A gateway that does not stream.
                return self._finish(chunk)
        return []

    def completion(self) -> Completion:
        """Return the whole reply, once the filter has finished."""
        cached = as_object(self._usage.get("input_tokens_details")).get("cached_tokens")
        counts = (self._usage.get("input_tokens"), self._usage.get("output_tokens"), cached)
        calls = [self._finished(call) for call in self._calls]
        return self._complete(calls, Usage(*map(as_count, counts)), self._kept)

    def _add(self, item: Json) -> list[Thinking | Text]:
        self._has_items = True
        match item.get("type"):
            case "function_call":
                self._count_size(item)
                self._calls.append(item)
                check_call_count(len(self._calls))
            case "reasoning" if as_text(item.get("encrypted_content")):
                kept = {key: plain(as_text(item.get(key))) for key in ("id", "encrypted_content")}
                self._count_size(kept)
                reasoning = self._kept.setdefault("reasoning", [])
                reasoning.append({"type": "reasoning", "summary": []} | kept)
            case "message":
                if item.get("phase") in ("commentary", "final_answer"):
                    self._kept["phase"] = item["phase"]
                if not self._has_text:
                    parts = as_objects(item.get("content"))
                    texts = (as_text(part.get("text") or part.get("refusal")) for part in parts)
                    return self.filter.feed("".join(texts))
        return []

    def _finish(self, response: Json) -> list[Thinking | Text]:
        status = as_text(response.get("status")) or "completed"
        reason = as_text(as_object(response.get("incomplete_details")).get("reason"))
        if reason == "content_filter":
            raise ModelError(Fault.REJECTED, f"the reply ended with {reason}")
        if status not in ("completed", "incomplete"):
            raise ModelError(Fault.SERVER, "the reply was not completed")
        self._stopped("length" if status == "incomplete" else "stop")
        self._usage = as_object(response.get("usage"))
        items = [] if self._has_items else as_objects(response.get("output"))
        return [piece for item in items for piece in self._add(item)]

    def _finished(self, call: Json) -> Call:
        cut = call.get("status") == "incomplete" or (self._cut and call is self._calls[-1])
        arguments = None if cut else as_text(call.get("arguments"))
        return self._call(as_text(call.get("name")), arguments, as_text(call.get("call_id")), {})
