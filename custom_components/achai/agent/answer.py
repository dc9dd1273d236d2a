"""A turn's output: its events while it runs, and its answer and transcript at the end."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ..language import translate
from .codes import hide_in_message
from .effects import Effect, Level
from .encoding import Json, plain
from .messages import AssistantMessage, Call, Message, ToolMessage, UserMessage
from .model import Text, Thinking, Usage
from .receipts import WITHDRAWN, Receipt, ReceiptStatus
from .tool import Result
from .turn import BY_MODEL, Turn


class Status(StrEnum):
    """How a turn ended."""

    DONE = "done"
    NEEDS_APPROVAL = "needs_approval"
    FAILED = "failed"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Called:
    """These calls go to the gate now."""

    calls: tuple[Call, ...]


@dataclass(frozen=True, slots=True)
class Returned:
    """A call has its result."""

    message: ToolMessage


@dataclass(frozen=True, slots=True)
class Break:
    """The text so far is not the reply. What follows is a new message."""


@dataclass(frozen=True, slots=True)
class Fixed(Text):
    """Text that no model wrote. It comes whole, and ends the turn."""


@dataclass(frozen=True, slots=True)
class Answer:
    """The outcome of a turn."""

    speech: str
    status: Status
    handled_by: str
    conversation_id: str
    request_id: str
    receipts: tuple[Receipt, ...] = ()
    results: tuple[Result, ...] = ()
    usage: Usage = field(default_factory=Usage)
    failure: str | None = None
    data: Json | None = None
    sources: Sequence[Json] = ()
    asks: bool = False
    """The reply ends in a question, which its sources may follow."""

    @property
    def approval_id(self) -> str | None:
        """Return the approval that the turn ended by asking for."""
        waiting = (r.approval_id for r in self.receipts if r.status is ReceiptStatus.WAITING)
        return next(waiting, None)

    def as_dict(self) -> Json:
        """Return the response of `achai.ask`."""
        response = {
            "speech": self.speech,
            "status": self.status.value,
            "handled_by": self.handled_by,
            "conversation_id": self.conversation_id,
            "request_id": self.request_id,
            "replayed": False,
            "receipts": [receipt.as_dict() for receipt in self.receipts],
            "usage": plain(self.usage),
        }
        if self.sources:
            response["sources"] = plain(self.sources)
        return response | {"approval_id": self.approval_id} if self.approval_id else response


type Event = Thinking | Text | Called | Returned | Break


def reply_of(turn: Turn) -> str:
    """Return the reply that a model or a reflex has already given, if any."""
    last = turn.messages[-1]
    return last.text.strip() if isinstance(last, AssistantMessage) and not last.calls else ""


def reply_from_receipts(turn: Turn) -> str:
    """Make a reply from the receipts: what was done, what went wrong, what needs a yes."""
    phrases = turn.request.phrases
    # Effects that a tool's own `speech` covers are not reported again.
    spoken: dict[tuple[str, str], list[Effect]] = {}
    for effect in (e for result in turn.calls.results if result.speech for e in result.effects):
        spoken.setdefault((effect.target, effect.value), []).append(effect)
    effects = [e for receipt in turn.calls.receipts.values() for e in receipt.effects]
    sentences = [phrases.report(e for e in effects if e not in spoken.get((e.target, e.value), ()))]
    # A model may have gone on from a failed call to a better one, so only its last round counts.
    rounds = [m.calls for m in turn.messages if isinstance(m, AssistantMessage) and m.calls]
    last_round = sum(map(len, rounds[:-1])) if turn.handled_by == BY_MODEL else 0
    for index, result in enumerate(turn.calls.results):
        if not result.error or index >= last_round:
            sentences.append(result.speech)
    unsaid = (r.error and not r.speech and not r.effects for r in turn.calls.results[last_round:])
    if any(unsaid) and any(sentences):
        sentences.append(phrases.say("partly_failed"))
    if turn.calls.waiting:
        if turn.calls.asks_to_repeat:
            sentences.append(phrases.say("done_before"))
        sentences += _questions(turn)
    elif not turn.failure and not any(sentences):
        if turn.handled_by == BY_MODEL:
            turn.failure = "silent"
        elif any(result.error for result in turn.calls.results):
            turn.failure = "call_failed"
        else:
            sentences.append(phrases.say("done"))
    if any(receipt.error == WITHDRAWN for receipt in turn.calls.receipts.values()):
        sentences.append(translate("undo", "withdrawn", phrases.language))
    if turn.failure:
        sentences.append(phrases.say(turn.failure, "failure"))
    return phrases.sentences(sentences)


def _questions(turn: Turn) -> list[str]:
    """Return what is asked about the waiting calls. One answer settles them all."""
    phrases, waiting, worded = turn.request.phrases, turn.calls.waiting, turn.calls.questions
    if waiting[0].level is Level.ADMIN:
        return [phrases.say("needs_admin", what=phrases.intention(to_approve(waiting)))]
    own = [worded[receipt.id] for receipt in waiting if receipt.id in worded]
    if not (others := [receipt for receipt in waiting if receipt.id not in worded]):
        return own
    return [phrases.say("confirm", what=phrases.intention(to_approve(others))), *own]


def ending_of(streamed: str, notice: str) -> str:
    """Return what follows a text that broke off. An open code block would swallow the notice."""
    return "…" + "\n```" * (streamed.count("```") % 2) + f"\n\n{notice}"


def to_approve(receipts: Iterable[Receipt]) -> list[Effect]:
    """Return the effects of waiting calls, as whoever approves them must see them."""
    return [_with_arguments(effect, receipt) for receipt in receipts for effect in receipt.effects]


def _with_arguments(effect: Effect, receipt: Receipt) -> Effect:
    """Add the call's arguments to an effect that omits them, so that the approver sees them."""
    if effect.verb == "tell":
        return replace(effect, value=str(receipt.arguments.get("text", "")))
    if effect.verb != "run" or effect.target != receipt.tool or not receipt.arguments:
        return effect
    detail = ", ".join(f"{key}: {value}" for key, value in receipt.arguments.items())
    return replace(effect, verb="run_with", value=detail)


def transcript_of(turn: Turn) -> list[Message]:
    """Return the turn as it is stored: each call with one result, and no codes."""
    results = {m.call_id: m for m in turn.messages if isinstance(m, ToolMessage)}
    stopped = {"error": "The turn was stopped before this call had a result."}
    said, *rest = turn.messages
    assert isinstance(said, UserMessage)  # Its codes were hidden when the turn began.
    messages: list[Message] = [replace(said, outside=turn.outside)]
    for message in rest:
        if not isinstance(message, ToolMessage):
            messages.append(hide_in_message(message))
        if isinstance(message, AssistantMessage):
            messages += (
                results.get(call.id) or ToolMessage(call.id, call.tool, stopped, error=True)
                for call in message.calls
            )
    return messages


def answer_of(turn: Turn) -> Answer:
    """Return the outcome of a turn."""
    if turn.calls.waiting:
        status = Status.NEEDS_APPROVAL
    elif any(receipt.status is ReceiptStatus.UNKNOWN for receipt in turn.calls.receipts.values()):
        status = Status.UNKNOWN
    elif turn.failure or _all_failed(turn):
        status = Status.FAILED
    else:
        status = Status.DONE
    reply, last = reply_of(turn), turn.messages[-1]
    return Answer(
        speech=reply + turn.footnote,
        status=status,
        handled_by=turn.handled_by,
        conversation_id=turn.request.conversation_id,
        request_id=turn.request.id,
        receipts=tuple(turn.calls.receipts.values()),
        results=tuple(turn.calls.results),
        usage=turn.usage,
        failure=turn.failure,
        data=turn.data,
        sources=last.sources if isinstance(last, AssistantMessage) else (),
        asks=reply.endswith(("?", "？")),
    )


def _all_failed(turn: Turn) -> bool:
    """Return whether nothing that was tried worked. A model's failed lookups do not count."""
    if turn.handled_by != BY_MODEL:
        return bool(turn.calls.results) and all(result.error for result in turn.calls.results)
    own = [r for r in turn.calls.receipts.values() if r.request_id == turn.request.id]
    # Having failed to resolve a target, a model may ask which is meant. That is no failure.
    gave_up = (
        turn.calls.unplanned
        and not reply_of(turn).endswith(("?", "？"))
        and not turn.calls.receipts
    )
    return bool(own or gave_up) and all(r.status is not ReceiptStatus.SUCCEEDED for r in own)
