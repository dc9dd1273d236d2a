"""An agent: takes a request through approval, reflexes and the model, and stores the turn."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, field, replace

from homeassistant.core import HomeAssistant
from homeassistant.exceptions import TemplateError

from ..const import EVENT_TURN_FINISHED
from . import loop
from .answer import Answer, Break, Event, Status, answer_of, closing_words, reply_of, transcript_of
from .background import Background
from .codes import hide_in_message, hide_in_text
from .compression import Compressor
from .context import ContextSource, Window
from .effects import Level
from .encoding import plain
from .gate import Gate
from .messages import AssistantMessage, Call, UserMessage, has_outside_text
from .model import Model, ModelError, Text
from .phrasebook import yes_or_no
from .receipts import Receipt, ReceiptStatus
from .repeats import note_for_model
from .request import MAX_TEXT_CHARACTERS, ChatKey, Request, Verdict
from .running import RunningTurns, StoppedError
from .storage import Chat, Chats, StoreError
from .structure import DataWindow, fill, in_words
from .toolbox import Toolbox, ToolSource
from .trace import Record
from .turn import BY_MODEL, Match, Reflex, Turn

_LOGGER = logging.getLogger(__name__)

_NO_CHAT = Chat(0, (), 0)
_UNSTORED_CHAT = Chat(0, (), 0)
"""Takes the place of a chat that the disk had no room for."""


@dataclass(frozen=True, kw_only=True)
class Agent:
    """One persona, with its model, tools and reflexes."""

    hass: HomeAssistant
    id: str
    chats: Chats
    gate: Gate
    running: RunningTurns
    model: Model | None
    context_tokens: int | None
    max_rounds: int
    reflexes: Mapping[str, Reflex]
    context: Mapping[str, ContextSource]
    tools: Sequence[ToolSource]
    background: Background
    compressor: Compressor
    after_turn: Sequence[Callable[[Turn], None]]
    """Told of each turn once it is stored."""
    _incomplete: set[int] = field(default_factory=set, init=False)
    """The chats whose last turn could not be stored."""

    async def ask(
        self, request: Request, listen: Callable[[Event], None] = lambda _: None
    ) -> Answer:
        """Run one turn. Whatever goes wrong in it ends as something to say."""
        key = ChatKey(self.id, request.channel, request.conversation_id, request.caller.key)
        deadline = request.timeout and self.hass.loop.time() + request.timeout
        turn = self._begin(key, request, _NO_CHAT)
        async with AsyncExitStack() as held:
            try:
                async with self.running.stoppable(key, deadline):
                    if not request.one_off:
                        await held.enter_async_context(self.running.locks[key])
                    turn = self._begin(key, request, await self._open(key))
                    if request.redo or request.answers or turn.chat.waiting:
                        turn = await self._refer_back(turn)
                    async with aclosing(self._respond(turn)) as events:
                        async for event in events:
                            listen(event)
            except asyncio.CancelledError:
                turn.failure = "cancelled"
                raise
            except Exception as err:  # noqa: BLE001  `_failure_of` logs it.
                turn.failure = _failure_of(err)
            finally:
                await self._end(turn, listen)
        return answer_of(turn)

    async def _open(self, key: ChatKey) -> Chat:
        """Load the chat. Lights work without one, as they must when the disk is full."""
        try:
            chat = await self.chats.open(key)
        except StoreError as err:
            _LOGGER.debug("A turn goes on without its chat: %s", err)
            return _UNSTORED_CHAT
        # Or "turn it off" would mean the device of an earlier turn.
        return replace(chat, turns=(), updated=0) if chat.id in self._incomplete else chat

    async def _refer_back(self, turn: Turn) -> Turn:
        """Find the question or turn that a request is about. If it is gone, nothing is stored."""
        key, request, versions = turn.key, turn.request, self.chats.versions
        if request.answers and not turn.chat.asks(request.answers):
            return self._begin(key, request, _NO_CHAT)
        if redo := request.redo:
            fork = await versions.fork(turn.chat.id, redo, request.id)
            if not (fork and fork.replaced):
                return self._begin(key, request, _NO_CHAT)
            request = replace(request, instructions=note_for_model(fork.replaced, values=redo.keep))
        elif not ((asked := _answered(turn)) and (fork := await versions.resume(asked))):
            return turn
        turn = self._begin(key, request, fork.chat)
        turn.fork, turn.replaced = fork, fork.replaced
        return turn

    def _begin(self, key: ChatKey, request: Request, chat: Chat) -> Turn:
        if request.one_off:  # Its chat is only where approvals wait.
            chat = Chat(chat.id, (), chat.updated)
        if request.structure:
            asked = filter(None, (request.instructions, in_words(request.structure)))
            request = replace(request, instructions="\n".join(asked))
        history = [*chat.turns, *(tuple(map(hide_in_message, t)) for t in request.earlier)]
        last = history[-1][-1] if history else None
        question = last.text[-300:] if isinstance(last, AssistantMessage) else ""
        text = hide_in_text(request.text[: MAX_TEXT_CHARACTERS + 1], question)
        request = replace(request, text=text, context=request.caller.bind(request.context))
        toolbox = Toolbox(self.tools, request)
        said = UserMessage(text, attachments=tuple(a.name for a in request.attachments))
        return Turn(key, request, chat, toolbox, [said], history, self.gate.judge)

    async def _respond(self, turn: Turn) -> AsyncGenerator[Event]:
        verdict = turn.request.verdict
        if turn.chat is _NO_CHAT:
            match: Match | None = Match(failure="moved_on")
        elif verdict:
            match = await self._take_verdict(turn, verdict)
        else:
            match = await self._settle_approval(turn) or await self._match(turn)
        if match and not turn.trace.spans:  # No reflex was tried.
            turn.trace.reflex = _taken_by(turn, match)
        resumes = not verdict and any(r.handled_by == BY_MODEL for r in turn.approved.values())
        if resumes:
            approved = next(iter(turn.approved.values()))
            turn.replaced = await self.chats.versions.carry_on(approved, turn.request.id)
        # A model wrote the approved calls, perhaps from outside text, and they are stored again.
        turn.outside = bool(turn.request.attachments) or (
            bool(turn.approved) and has_outside_text(turn.history)
        )
        if match:
            turn.failure = match.failure
            if match.calls:
                turn.messages.append(AssistantMessage(calls=match.calls))
                async for event in loop.act(turn, match.calls, self.gate):
                    yield event
            if match.reply and not turn.waiting and (reply := match.reply(turn.results)):
                turn.messages.append(AssistantMessage(reply))
                yield Text(reply)
        # A model that was stopped by a question may have had more to do.
        if self.model and (not match or resumes):
            turn.handled_by = BY_MODEL
            with self.background.live():
                async with aclosing(self._think(turn, self.model)) as events:
                    async for event in events:
                        yield event

    async def _think(self, turn: Turn, model: Model) -> AsyncGenerator[Event]:
        tokens = self.context_tokens or model.context_tokens
        kind = DataWindow if turn.request.structure else Window
        window = await kind.open(turn, model, tokens, self.context, self.compressor)
        if not turn.request.structure or await turn.toolbox.listed():
            async with aclosing(loop.run(turn, window, self.gate, self.max_rounds)) as events:
                async for event in events:
                    yield event
        if isinstance(window, DataWindow) and not turn.waiting and not turn.failure:
            async with aclosing(fill(turn, window)) as events:
                async for event in events:
                    yield event

    async def _settle_approval(self, turn: Turn) -> Match | None:
        """Read the answer to a waiting question. Anything but a plain yes drops it."""
        if not turn.chat.waiting:
            return None
        is_more = turn.request.earlier or turn.request.needs_model
        answer = None if is_more else yes_or_no(turn.request.text)
        if not (waiting := [r for r in turn.chat.waiting if r.level is not Level.ADMIN]):
            last = turn.history[-1][-1] if turn.history else None
            asked = isinstance(last, AssistantMessage) and last.text.endswith(("?", "？"))
            if answer and not asked:
                return Match(reply=lambda _: turn.request.phrases.say("only_admin"))
            return None
        late = any(time.time() > (receipt.expires or 0) for receipt in waiting)
        # It queued up behind the question, and does not say that it is meant for it.
        early = turn.request.arrived < turn.chat.updated and not turn.request.answers
        unsure = "early" if early else None if turn.request.may_confirm else "unsure"
        if answer and not late and not unsure:
            return _approve(turn, waiting)
        for receipt in waiting:
            status = ReceiptStatus.EXPIRED if late else ReceiptStatus.DENIED
            await self.gate.settle(turn, receipt, status)
        if answer is None:
            return None
        excuse = "declined" if not answer else "expired" if late else str(unsure)
        return Match(reply=lambda _: turn.request.phrases.say(excuse))

    async def _take_verdict(self, turn: Turn, verdict: Verdict) -> Match:
        waiting = [r for r in turn.chat.waiting if r.approval_id == verdict.approval_id]
        late = any(time.time() > (receipt.expires or 0) for receipt in waiting)
        outcome = "expired" if late else verdict.outcome
        if waiting and outcome == "approved":
            return _approve(turn, waiting)
        for receipt in waiting:
            status = ReceiptStatus.EXPIRED if outcome == "expired" else ReceiptStatus.DENIED
            await self.gate.settle(turn, receipt, status)
        words = "settled" if not waiting and outcome != "expired" else f"admin_{outcome}"
        return Match(reply=lambda _: turn.request.phrases.say(words))

    async def _match(self, turn: Turn) -> Match | None:
        """Return what to do without a model, or nothing if the model is to have the sentence."""
        if turn.request.call:
            return Match((turn.request.call,))
        if len(turn.request.text) > MAX_TEXT_CHARACTERS:
            turn.messages[0] = UserMessage(turn.request.text[:200] + "…")
            return Match(failure="too_long")
        if turn.request.needs_model:
            return None if self.model else Match(failure="needs_model")
        unsure, span = None, turn.trace.open("reflexes")
        for name, reflex in self.reflexes.items():
            if (match := await reflex(turn)) and match.sure:
                span.close()
                turn.trace.reflex = name
                return match
            unsure = unsure or match
        span.close()
        if self.model and turn.request.text.strip():
            return None
        return unsure or Match(failure="not_understood")

    async def _end(self, turn: Turn, listen: Callable[[Event], None]) -> None:
        try:
            # A question that was never finished, or a yes that was cut short, approves nothing.
            for receipt in (*turn.approved.values(), *(turn.waiting if turn.failure else ())):
                await self.gate.settle(turn, receipt, ReceiptStatus.DENIED)
        except StoreError:
            turn.failure = "store"
        if not reply_of(turn):
            turn.messages.append(AssistantMessage(closing_words(turn)))
            listen(Break())
            listen(Text(reply_of(turn)))
        if turn.chat.id and not turn.request.one_off:
            await self._store(turn)
            for tell in self.after_turn:
                tell(turn)
        if turn.waiting:
            self.gate.request_approval(turn)
        data = {
            "agent_id": turn.request.agent_id,
            "request_id": turn.request.id,
            "status": answer_of(turn).status.value,
            "handled_by": turn.handled_by,
            "usage": plain(turn.usage),
        }
        self.hass.bus.async_fire(EVENT_TURN_FINISHED, data, context=turn.request.context)

    async def _store(self, turn: Turn) -> None:
        earlier = [tuple(map(hide_in_message, t)) for t in turn.request.earlier]
        is_stored = False
        try:
            turns = [*earlier, transcript_of(turn)]
            await self.chats.append(turn.chat.id, turn.request.id, turns, trace=_record_of(turn))
            is_stored = True
            if turn.fork:
                whole = _is_whole(turn)
                await self.chats.versions.place(
                    turn.chat.id, turn.fork, turn.request.id, whole=whole
                )
            await self.compressor.after_turn(turn)
        except StoreError as err:
            _LOGGER.warning("Could not store a turn: %s", err)
        if is_stored:
            self._incomplete.discard(turn.chat.id)
        else:
            self._incomplete.add(turn.chat.id)


def _approve(turn: Turn, waiting: Sequence[Receipt]) -> Match:
    calls = tuple(Call(receipt.tool, receipt.arguments) for receipt in waiting)
    turn.approved = {call.id: receipt for call, receipt in zip(calls, waiting, strict=True)}
    return Match(calls)


def _answered(turn: Turn) -> Receipt | None:
    """Return a waiting call that the request says yes or no to."""
    request, waiting = turn.request, turn.chat.waiting
    if verdict := request.verdict:
        return next((r for r in waiting if r.approval_id == verdict.approval_id), None)
    if request.earlier or request.needs_model or yes_or_no(request.text) is None:
        return None
    return next((r for r in waiting if r.level is not Level.ADMIN), None)


def _is_whole(turn: Turn) -> bool:
    """Return whether a redo, or the answer to its question, has ended in a full reply."""
    ran = any(receipt.status is ReceiptStatus.SUCCEEDED for receipt in turn.receipts.values())
    return answer_of(turn).status is Status.DONE and bool(turn.request.redo or ran)


def _taken_by(turn: Turn, match: Match) -> str | None:
    return "call" if turn.request.call else None if match.failure else "approval"


def _record_of(turn: Turn) -> Record:
    usage = turn.usage
    return turn.trace.record(
        turn.request.arrived,
        turn.chat.checkpoint.edits,
        handled_by=turn.handled_by,
        trouble=turn.failure,
        usage=(usage.input_tokens, usage.output_tokens, usage.cached_tokens),
    )


def _failure_of(err: Exception) -> str:
    match err:
        case StoppedError():
            return "cancelled" if err.on_request else "out_of_time"
        case ModelError():
            _LOGGER.warning("The model gave no reply: %s", err)
            return err.fault.value
        case TemplateError():
            _LOGGER.error("The agent's prompt cannot be rendered: %s", err)
            return "bad_prompt"
    _LOGGER.error("A turn failed", exc_info=err)
    return "store" if isinstance(err, StoreError) else "internal"
