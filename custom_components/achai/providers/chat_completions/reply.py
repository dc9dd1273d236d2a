"""Gather one reply from its chunks."""

from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking, Usage
from ..reply import Reply
from ..wire import as_count, as_object, as_objects, as_text
from .calls import Draft, add_delta

_FAILED = {
    "error": Fault.SERVER,
    "abort": Fault.CUT_OFF,
    "insufficient_system_resource": Fault.SERVER,
    "network_error": Fault.SERVER,
    **dict.fromkeys(
        ("content_filter", "content_filtered", "sensitive", "safety", "recitation", "refusal"),
        Fault.REJECTED,
    ),
}


class ChatReply(Reply):
    """The reply to one prompt, as far as it has come."""

    def __init__(self, prompt: Prompt, vendor_id: str, *, expect_unopened: bool) -> None:
        super().__init__(prompt, vendor_id, expect_unopened=expect_unopened)
        self._drafts: list[Draft] = []
        self._details: list[Json] = []
        self._usage: Json = {}
        self._timings: Json = {}
        self._streamed: set[str] = set()

    def feed(self, chunk: Json) -> list[Thinking | Text]:
        """Take a chunk of a stream, or a whole completion, and return its pieces."""
        self._usage = as_object(chunk.get("usage")) or self._usage
        self._timings = as_object(chunk.get("timings")) or self._timings
        choice = next(iter(as_objects(chunk.get("choices"))), {})
        reason = as_text(choice.get("finish_reason")).lower()
        if reason in _FAILED:
            raise ModelError(_FAILED[reason], f"the reply ended with {reason}")

        delta = as_object(choice.get("delta"))
        calls = as_objects(delta.get("tool_calls"))
        if delta:
            fields = {field for field, value in delta.items() if value} - self._streamed
            self._hold(list(fields) or "")
            self._streamed |= fields
        else:  # A stream may close with the whole message, which must not be said or run twice.
            message = as_object(choice.get("message"))
            delta = {field: message[field] for field in message.keys() - self._streamed}
            calls = [c | {"index": n} for n, c in enumerate(as_objects(delta.get("tool_calls")))]
        for call in calls:
            self._hold(*add_delta(self._drafts, call))
        for detail in as_objects(delta.get("reasoning_details")):
            self._add_detail(detail)
        if reason or calls:  # Some servers finish after each call, and then go on.
            self._stopped(reason)

        # A server that sends both fields sends the same words in each.
        pieces = self.filter.think(
            as_text(delta.get("reasoning_content") or delta.get("reasoning"))
        )
        content = delta.get("content") or delta.get("refusal")
        for part in as_objects(content):
            for thought in as_objects(part.get("thinking")):
                pieces += self.filter.think(as_text(thought.get("text")))
            pieces += self.filter.feed(as_text(part.get("text")))
        return pieces + self.filter.feed(as_text(content))

    def completion(self) -> Completion:
        """Return the whole reply, once the filter has finished."""
        return self._complete(
            [self._finished(draft) for draft in self._drafts],
            _usage(self._usage, self._timings),
            {"reasoning_details": self._details} if self._details else {},
        )

    def _add_detail(self, detail: Json) -> None:
        """Join OpenRouter's reasoning blocks, which it wants back whole, with their signatures."""
        last = self._details[-1] if self._details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(
            str(detail.get("type"))
        )
        if key and all(last.get(name) == detail.get(name) for name in ("type", "index")):
            changed = [name for name in detail.keys() - {key} if last.get(name) != detail[name]]
            self._hold(detail.get(key), *changed, *(detail[name] for name in changed))
            joined = as_text(last.get(key)) + as_text(detail.get(key))
            last |= {name: value for name, value in detail.items() if value} | {key: joined}
        else:
            self._hold(detail)
            self._details.append(detail)

    def _finished(self, draft: Draft) -> Call:
        # Even if it parses: a server may close the JSON that its limit cut.
        cut = self._cut and draft is self._drafts[-1]
        return self._call(draft.name, None if cut else draft.arguments, draft.id, draft.extra)


def _usage(usage: Json, timings: Json) -> Usage:
    cached = (
        as_count(as_object(usage.get("prompt_tokens_details")).get("cached_tokens"))
        or as_count(usage.get("prompt_cache_hit_tokens"))
        or as_count(timings.get("cache_n"))
    )
    return Usage(
        input_tokens=as_count(usage.get("prompt_tokens"))
        or as_count(timings.get("prompt_n")) + cached,
        output_tokens=as_count(usage.get("completion_tokens") or timings.get("predicted_n")),
        cached_tokens=cached,
    )
