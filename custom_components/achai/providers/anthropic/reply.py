"""Collect an Anthropic reply from its events."""

from collections import defaultdict
from collections.abc import Callable

from ...agent.encoding import Json, encode, plain
from ...agent.messages import Call
from ...agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking, Usage
from ..reply import Reply
from ..wire import as_count, as_object, as_objects, as_text
from .request import is_thinking

_MAX_BLOCKS = 1024
_GROWING = ("text", "thinking", "signature", "partial_json")
_COUNTS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_OUT_OF_WINDOW = "model_context_window_exceeded"


class _Block:
    """One block of content, as far as it has come."""

    def __init__(self, start: Json) -> None:
        self.start = start
        self.kind = as_text(start.get("type"))
        self.pieces: defaultdict[str, list[str]] = defaultdict(list)

    def whole(self, field: str) -> str:
        return str(plain("".join(self.pieces[field])))

    def kept(self) -> Json:
        """Return what goes back with the next request. A call is only a placeholder."""
        match self.kind:
            case "thinking":
                fields = {field: self.whole(field) for field in ("thinking", "signature")}
            case "redacted_thinking":
                fields = {"data": plain(as_text(self.start.get("data")))}
            case "text" if self.whole("text").strip():
                fields = {"text": self.whole("text")}
            case "tool_use":
                fields = {}
            case _:
                return {}
        return {"type": self.kind} | fields


class MessageReply(Reply):
    """Collects the events of one reply. `prefix_hash` returns the hash of its request."""

    def __init__(self, prompt: Prompt, vendor_id: str, prefix_hash: Callable[[], str]) -> None:
        super().__init__(prompt, vendor_id)
        self._prefix_hash = prefix_hash
        self._blocks: dict[int, _Block] = {}
        self._usage: dict[str, int] = {}

    def feed(self, chunk: Json) -> list[Thinking | Text]:
        """Take an event, and return its pieces. New kinds of event may appear at any time."""
        index = as_count(chunk.get("index"))
        delta = as_object(chunk.get("delta"))
        match chunk.get("type"):
            case "message_start":
                self._count(as_object(chunk.get("message")))
            case "message":  # The whole reply, from a gateway that does not stream.
                events = [
                    {"type": "content_block_start", "index": at, "content_block": content}
                    for at, content in enumerate(as_objects(chunk.get("content")))
                ]
                events.append(chunk | {"type": "message_delta", "delta": chunk})
                return [piece for event in events for piece in self.feed(event)]
            case "content_block_start":
                if len(self._blocks) >= _MAX_BLOCKS:
                    raise ModelError(Fault.SERVER, "the reply has too many blocks")
                self._count_size(chunk.get("content_block"))
                block = self._blocks[index] = _Block(as_object(chunk.get("content_block")))
                return self._grow(block, block.start)
            case "content_block_delta" if index in self._blocks:
                return self._grow(self._blocks[index], delta)
            case "message_delta":
                self._count(chunk)
                self._stopped(as_text(delta.get("stop_reason")) or self.finish_reason)
                if self.finish_reason == "refusal":
                    raise ModelError(Fault.REJECTED, "the model declined to answer")
        return []

    def completion(self) -> Completion:
        """Return the whole reply, once the filter has finished."""
        blocks = list(self._blocks.values())
        if self.finish_reason == _OUT_OF_WINDOW and not self.filter.text:
            # Nothing has been said yet, so the turn can shorten the prompt and ask again.
            raise ModelError(Fault.OVERFLOW, "the reply filled the context window")
        calls = [
            self._finished(block, cut=self._cut and block is blocks[-1])
            for block in blocks
            if block.kind == "tool_use"
        ]
        kept = [fields for block in blocks if (fields := block.kept())]
        thinking = [block for block in kept if is_thinking(block)]
        signed = thinking and all(block.get("signature") or block.get("data") for block in thinking)
        vendor_fields = {"seal": self._prefix_hash(), "blocks": kept} if signed else {}

        count = defaultdict(int, self._usage)
        read = count["cache_read_input_tokens"]
        sent = count["input_tokens"] + count["cache_creation_input_tokens"] + read
        return self._complete(calls, Usage(sent, count["output_tokens"], read), vendor_fields)

    def _grow(self, block: _Block, fields: Json) -> list[Thinking | Text]:
        for field in _GROWING:
            if piece := as_text(fields.get(field)):
                self._count_size(piece)
                block.pieces[field].append(piece)
        thought = self.filter.think(as_text(fields.get("thinking")))
        return thought + self.filter.feed(as_text(fields.get("text")))

    def _count(self, fields: Json) -> None:
        """Take running totals, of which a later event may leave some out."""
        for name in _COUNTS:
            if count := as_count(as_object(fields.get("usage")).get(name)):
                self._usage[name] = count

    def _finished(self, block: _Block, *, cut: bool) -> Call:
        arguments = block.whole("partial_json") or encode(block.start.get("input"))
        name, call_id = as_text(block.start.get("name")), as_text(block.start.get("id"))
        return self._call(name, None if cut else arguments, call_id, {})
