"""Collect a Gemini reply from its chunks."""

from dataclasses import replace

from ...agent.encoding import Json, encode, plain
from ...agent.messages import Call
from ...agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking, Usage
from ..faults import redact
from ..reply import Reply, check_call_count
from ..wire import as_count, as_object, as_objects, as_text

SIGNATURE = "thoughtSignature"
_INVALID_CALL = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL")
_ENDED = ("", "STOP", "MAX_TOKENS", *_INVALID_CALL)
_COUNTS = (
    "promptTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
    "cachedContentTokenCount",
)
_UNEXPLAINED = ("OTHER", "MALFORMED_RESPONSE")


class ContentReply(Reply):
    """Collects the chunks of one reply."""

    def __init__(self, prompt: Prompt, vendor_id: str, model: str) -> None:
        super().__init__(prompt, vendor_id)
        self._model = model
        self._parts: list[Json] = []
        self._usage: Json = {}

    def feed(self, chunk: Json) -> list[Thinking | Text]:
        """Take a chunk of a stream, and return its pieces."""
        usage = as_object(chunk.get("usageMetadata"))
        self._usage |= {name: as_count(usage[name]) for name in _COUNTS if name in usage}
        if blocked := as_text(as_object(chunk.get("promptFeedback")).get("blockReason")):
            raise ModelError(Fault.REJECTED, redact(f"the request was blocked for {blocked}", ()))
        candidate = next(iter(as_objects(chunk.get("candidates"))), {})
        reason = as_text(candidate.get("finishReason")).removeprefix("FINISH_REASON_UNSPECIFIED")
        if reason not in _ENDED:
            fault = Fault.SERVER if reason in _UNEXPLAINED else Fault.REJECTED
            raise ModelError(fault, redact(f"the reply ended with {reason}", ()))
        self._stopped(reason or self.finish_reason)

        pieces = []
        for part in as_objects(as_object(candidate.get("content")).get("parts")):
            self._count_size(part)
            self._parts.append(part)
            take = self.filter.think if part.get("thought") else self.filter.feed
            pieces += take(as_text(part.get("text")))
        return pieces

    def completion(self) -> Completion:
        """Return the whole reply, once the filter has finished."""
        called = [part for part in self._parts if "functionCall" in part]
        check_call_count(len(called))
        calls = [self._finished(part, cut=self._cut and part is called[-1]) for part in called]
        kept = self._kept()
        signed = any(SIGNATURE in part for part in kept)
        vendor_fields = {"model": self._model, "parts": kept} if signed else {}
        completion = self._complete(calls, _usage(self._usage), vendor_fields)
        if self.finish_reason in _INVALID_CALL:  # As for a written call, the model is asked again.
            return replace(completion, wrote_call=True)
        return completion

    def _kept(self) -> list[Json]:
        """Return the parts to send back. Signed ones stay apart; calls are placeholders."""
        kept: list[Json] = []
        for part in self._parts:
            text = plain(as_text(part.get("text")))
            if "functionCall" in part:
                kept.append({"functionCall": {}})
            elif signature := plain(as_text(part.get(SIGNATURE))):
                thought = {"thought": True} if part.get("thought") else {}
                kept.append({"text": text, SIGNATURE: signature} | thought)
            elif part.get("thought") or not text:
                continue
            elif kept and kept[-1].keys() == {"text"}:
                kept[-1]["text"] += text
            else:
                kept.append({"text": text})
        return kept

    def _finished(self, part: Json, *, cut: bool) -> Call:
        call = as_object(part["functionCall"])
        signature = plain(as_text(part.get(SIGNATURE)))
        vendor_fields = {"model": self._model, SIGNATURE: signature} if signature else {}
        try:
            arguments = None if cut else encode(call.get("args"))
        except RecursionError:
            arguments = None
        return self._call(
            as_text(call.get("name")), arguments, as_text(call.get("id")), vendor_fields
        )


def _usage(usage: Json) -> Usage:
    thoughts = as_count(usage.get("thoughtsTokenCount"))  # They are billed, but counted apart.
    return Usage(
        input_tokens=as_count(usage.get("promptTokenCount")),
        output_tokens=as_count(usage.get("candidatesTokenCount")) + thoughts,
        cached_tokens=as_count(usage.get("cachedContentTokenCount")),
    )
