"""Collect a Chat Completions reply. Servers differ most in how they split and label calls."""

import json
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field

from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking, Usage
from ..faults import RefusedError
from ..reply import Reply, check_call_count, read_arguments
from ..transport import MAX_EVENT_BYTES, EventReader, Response
from ..wire import as_count, as_object, as_objects, as_text, load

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

_DONE = b"[DONE]"

_STANDARD_FIELDS = frozenset({"index", "id", "type", "function"})


class ChatReply(Reply):
    """Collects the chunks of one reply."""

    def __init__(self, prompt: Prompt, vendor_id: str, *, expect_unopened: bool) -> None:
        super().__init__(prompt, vendor_id, expect_unopened=expect_unopened)
        self._partial_calls: list[PartialCall] = []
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
            raise RefusedError(_FAILED[reason], f"the reply ended with {reason}", 200)

        delta = as_object(choice.get("delta"))
        calls = as_objects(delta.get("tool_calls"))
        if delta:
            fields = {field for field, value in delta.items() if value} - self._streamed
            self._count_size(list(fields) or "")
            self._streamed |= fields
        else:  # A stream may close with the whole message, which must not be said or run twice.
            message = as_object(choice.get("message"))
            delta = {field: message[field] for field in message.keys() - self._streamed}
            calls = [c | {"index": n} for n, c in enumerate(as_objects(delta.get("tool_calls")))]
        for call in calls:
            self._count_size(*add_delta(self._partial_calls, call))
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
            [self._finished(call) for call in self._partial_calls],
            _usage(self._usage, self._timings),
            {"reasoning_details": self._details} if self._details else {},
        )

    def _whole_calls(self) -> list[str]:
        return [call.name + call.arguments for call in self._partial_calls if call.whole]

    def _unspoken(self) -> int:
        calls = sum(len(call.name) + len(call.arguments) for call in self._partial_calls)
        return super()._unspoken() + calls

    def _add_detail(self, detail: Json) -> None:
        """Join OpenRouter's reasoning blocks, which it wants back whole, with their signatures."""
        last = self._details[-1] if self._details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(
            str(detail.get("type"))
        )
        if key and all(last.get(name) == detail.get(name) for name in ("type", "index")):
            changed = [name for name in detail.keys() - {key} if last.get(name) != detail[name]]
            self._count_size(detail.get(key), *changed, *(detail[name] for name in changed))
            joined = as_text(last.get(key)) + as_text(detail.get(key))
            last |= {name: value for name, value in detail.items() if value} | {key: joined}
        else:
            self._count_size(detail)
            self._details.append(detail)

    def _finished(self, call: PartialCall) -> Call:
        # Even if it parses: a server may close the JSON that its limit cut.
        cut = self._cut and call is self._partial_calls[-1]
        return self._call(call.name, None if cut else call.arguments, call.id, call.extra)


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


async def read_chunks(response: Response) -> AsyncGenerator[Json]:
    """Yield a stream's chunks up to [DONE], or the one body of a server that does not stream."""
    data = b""
    while not data.strip() and (data := await response.read()):
        pass  # Busy servers send blank lines to keep the connection.
    if data.lstrip().startswith(b"{"):
        whole = as_object(load(data + await response.read_all(MAX_EVENT_BYTES)))
        if not any(as_object(c.get("message")) for c in as_objects(whole.get("choices"))):
            whole = whole if whole.get("error") else {"error": whole or "the reply is empty"}
        yield whole
        return

    reader = EventReader()
    while data:
        for event in reader.feed(data):
            if event == _DONE:
                await response.drain()
                return
            yield as_object(load(event))
        data = await response.read()
    if (event := reader.finish()) == _DONE:
        return
    try:
        last = load(event)
    except ModelError:
        last = {}
    yield as_object(last)
    raise ModelError(Fault.CUT_OFF, "the stream ended before the reply did")


@dataclass(slots=True)
class PartialCall:
    """A call that is still arriving."""

    index: object
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: Json = field(default_factory=dict)

    @property
    def whole(self) -> bool:
        """Return whether the arguments are a finished object."""
        return self.arguments.rstrip().endswith("}") and read_arguments(self.arguments) is not None


def add_delta(calls: list[PartialCall], delta: Json) -> list[object]:
    """Continue one of `calls` or begin another, and return the values that were added."""
    function = as_object(delta.get("function"))
    index, call_id, name = delta.get("index"), as_text(delta.get("id")), function.get("name")
    name = as_text(name).strip()
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments)
    extra = {key: value for key, value in delta.items() if value and key not in _STANDARD_FIELDS}

    added: list[object] = [arguments, extra or ""]
    call = _continued(calls, index, call_id, name, arguments)
    if call is None:
        if not (call_id or name or arguments):
            return []
        check_call_count(len(calls) + 1)
        calls.append(call := PartialCall(index))
        added.append(index)
    added += ["" if call.id else call_id, "" if name == call.name else name]
    call.id = call.id or call_id  # An empty field never overwrites.
    call.name = name if name.startswith(call.name) else call.name + name
    call.extra |= extra
    if call.arguments == "{}" and arguments.strip():  # It only held the place.
        call.arguments = arguments
    elif not (arguments in (call.arguments, "{}") and call.whole):  # Some repeat it at the end.
        call.arguments += arguments
    return added


def _continued(
    calls: list[PartialCall], index: object, call_id: str, name: str, arguments: str
) -> PartialCall | None:
    peers = [call for call in calls if index is None or call.index == index]
    if not peers:
        return None
    call = next((peer for peer in reversed(peers) if call_id and peer.id == call_id), peers[-1])
    if call_id and call.id and call_id != call.id:
        # A few servers make up an id for each fragment, but those keep the index and omit the name.
        return None if name or index is None else call
    if name and call.name and call.whole:
        # Others give all their calls one index and one id, or none.
        anew = arguments.lstrip().startswith("{") and call.arguments not in (arguments, "{}")
        if anew or name != call.name:
            return None
    return call
