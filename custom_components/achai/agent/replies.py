"""The model's replies: each is checked, asked for again if unusable, and given its sources."""

from collections import Counter
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from .answer import Break, Event, reply_of
from .bound import Bound
from .claims import Claims, has_acted
from .codes import hide_in_text
from .context import Window
from .messages import AssistantMessage, Call, UserMessage
from .model import Completion, Fault, ModelError, Text, Thinking, Usage
from .repeats import repeated
from .turn import Citer, Turn

_NOT_A_CALL = (
    "You wrote a tool call as text, so nothing ran. Make it a real tool call, or answer in words."
)
_REFUSED_CALL = (
    "The server refused your tool call, so nothing ran: {reason}\n"
    "Call again with arguments that follow the tool's schema exactly, or answer in words."
)
_NOTHING_RAN = (
    "Your reply was not passed on, as no tool call has succeeded, so nothing was done. "
    "Make the call that the user asked for now, or say why you cannot."
)
_MORE_TRIES = {"repeat": 1, "refused_call": 2, "false_claim": 1}


class Replies:
    """The model's replies in one turn."""

    def __init__(self, turn: Turn, window: Window) -> None:
        self._turn, self._window = turn, window
        self._faults = Counter[str]()
        self.calls: Sequence[Call] = ()
        """Those of the last reply."""
        self.is_false_claim = False
        """The last reply claimed what no call has done."""
        self.have_ended = False
        """The model has answered, or asking it again would not help."""

    async def ask(self) -> AsyncGenerator[Event]:
        """Stream the next reply, and add it to the turn."""
        async with aclosing(self._checked()) as stream:
            async for event in stream:
                if isinstance(event, Completion):
                    reply = event
                else:
                    yield event
        self._turn.usage += reply.usage + reply.discarded
        if last := self._take(reply):
            yield last
        if reply.refused_call and not self.calls and self._is_too_often("refused_call"):
            raise ModelError(Fault.REJECTED, reply.refused_call)

    async def _checked(self) -> AsyncGenerator[Thinking | Text | Completion]:
        """Ask the model. Text that claims what no call has done is neither passed on nor kept."""
        turn, thinking = self._turn, list[str]()
        claims, bound = Claims(turn), Bound(turn)
        async with aclosing(_think(self._window)) as stream:
            async for event in stream:
                if isinstance(event, Completion):
                    reply = event
                elif isinstance(event, Thinking):
                    thinking.append(event.text)
                    yield event
                elif text := claims.feed(bound.feed(event.text)):
                    yield Text(text)
                if bound.is_reached:  # Leaving the stream closes the request.
                    break
        notice = f" {turn.request.phrases.say('enough')}" if bound.is_reached else ""
        if notice:
            said = AssistantMessage(bound.text + notice, thinking="".join(thinking))
            tokens = len((said.text + said.thinking).encode()) // 4
            reply = Completion(said, Usage(output_tokens=tokens))
        message = reply.message
        self.is_false_claim = not turn.failure and claims.is_false(message.text, message.calls)
        if self.is_false_claim:
            opaque = message.opaque if message.calls else {}
            reply = replace(reply, message=replace(message, text="", opaque=opaque))
        elif text := claims.rest() + notice:
            yield Text(text)
        yield reply

    def _take(self, reply: Completion) -> Text | Break | None:
        """Decide what follows a reply, and return what is still to be streamed."""
        turn, calls, self.calls = self._turn, reply.message.calls, ()
        if calls and all(repeated(turn, call) for call in calls) and self._is_too_often("repeat"):
            self._leave_to_receipts()
            return None
        turn.messages.append(reply.message)
        if calls:
            self.calls = calls
            return None
        if reply.refused_call:
            return self._correct(_REFUSED_CALL.format(reason=hide_in_text(reply.refused_call)))
        if reply.wrote_call:
            return self._correct(_NOT_A_CALL)
        if self.is_false_claim:
            if not (has_acted(turn) or self._is_too_often("false_claim")):
                return self._correct(_NOTHING_RAN)
            self._leave_to_receipts()
            return None
        self.have_ended = True
        return _mark_as_cut(turn, reply.message) if reply.cut else None

    def _is_too_often(self, fault: str) -> bool:
        self._faults[fault] += 1
        return self._faults[fault] > _MORE_TRIES[fault]

    def _correct(self, note: str) -> Break:
        self._turn.messages.append(UserMessage("", notes=note))
        return Break()

    def _leave_to_receipts(self) -> None:
        """End without the model's words. The reply is then made from the receipts."""
        self._turn.failure = None if has_acted(self._turn) else "nothing_done"
        self.have_ended = True


async def _think(window: Window) -> AsyncGenerator[Thinking | Text | Completion]:
    """Ask the model. An error after some text has been streamed is reported as a cut-off."""
    spoke = False
    try:
        async with aclosing(window.think()) as stream:
            async for event in stream:
                spoke |= isinstance(event, Text)
                yield event
    except ModelError as err:
        if spoke and err.fault in (Fault.REJECTED, Fault.OVERFLOW, Fault.SERVER):
            raise ModelError(Fault.CUT_OFF, str(err)) from err
        raise


def _mark_as_cut(turn: Turn, message: AssistantMessage) -> Text | Break:
    """Append a notice to a cut reply, so that every channel and the model's next turn see it."""
    turn.failure = "cut_short"
    if not message.text:  # The reply is then built from the receipts, and includes the notice.
        return Break()
    notice = f"…\n\n{turn.request.phrases.say(turn.failure, 'failure')}"
    turn.messages[-1] = replace(message, text=message.text + notice, opaque={})
    return Text(notice)


async def cite(turn: Turn, citers: Sequence[Citer]) -> AsyncGenerator[Text]:
    """Store with a model's reply what it rests on, and say what the reply leaves unnamed."""
    for citer in citers if reply_of(turn) and not turn.request.structure else ():
        if citation := await citer(turn):
            reply = turn.messages[-1]
            assert isinstance(reply, AssistantMessage)
            turn.messages[-1] = replace(reply, sources=[*reply.sources, *citation.sources])
            if citation.footnote:
                turn.footnote += (text := f"\n\n{citation.footnote}")
                yield Text(text)
