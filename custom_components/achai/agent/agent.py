"""An agent: opens the chat, dispatches on the kind of request, and stores the turn."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace

from homeassistant.core import HomeAssistant
from homeassistant.exceptions import TemplateError

from ..const import EVENT_TURN_FINISHED
from ..language import FALLBACK, is_spoken
from ..language.loading import async_load, hear, hearing, languages_heard
from . import loop
from .answer import (
    Answer,
    Break,
    Event,
    Fixed,
    Status,
    answer_of,
    ending_of,
    reply_from_receipts,
    reply_of,
    transcript_of,
)
from .approval import answered_receipt, drop_question, take_answer, take_verdict
from .codes import LONG_TEXT, hide_in_message, hide_in_text, hide_in_thread
from .compression import Compressor
from .context import ContextSource, Window
from .effects import Effect, Level, devices_of
from .encoding import plain
from .gate import Gate
from .messages import AssistantMessage, UserMessage, has_outside_text
from .model import Model, ModelError, Text, Thinking
from .pacing import admit, give_way
from .phrasebook import is_stop
from .planning import plan_call
from .policy import level_needed
from .receipts import WITHDRAWN, ReceiptStatus
from .repeats import note_for_model
from .replies import cite
from .request import (
    MAX_TEXT_CHARACTERS,
    Caller,
    ChatKey,
    Redo,
    Request,
    Sentence,
    StoredCall,
    Task,
    Verdict,
)
from .running import Background, Place, RunningTurns, StoppedError
from .storage import Chat, Chats, StoreError
from .structure import DataWindow, fill, schema_instruction
from .tool import ToolError
from .toolbox import UNDO, Toolbox, ToolSource
from .trace import Record, Trace
from .turn import BY_MODEL, HA_SENTENCES, Citer, Match, ReadGist, Reflex, Turn

_LOGGER = logging.getLogger(__name__)

DRAFT_SECONDS = (1.0, 5.0)
"""When a reply that is being written is first saved, and how often after that."""
_JUST_STOPPED_SECONDS = 30

_NO_CHAT = Chat(0, (), 0)
_UNSTORED_CHAT = Chat(0, (), 0)
"""Stands in for a chat that could not be created, as when the disk is full."""


@dataclass(frozen=True, kw_only=True)
class Agent:
    """One configured assistant, with its model, tools and reflexes."""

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
    """Called with each turn once it is stored."""
    citers: Sequence[Citer] = ()
    prepare_home: Callable[[Caller], Awaitable[None]]
    """Brings the index up to date bit by bit, which looking at the home would do at once."""
    read_gist: ReadGist | None = None
    _incomplete: set[int] = field(default_factory=set, init=False)
    """The chats whose last turn could not be stored."""

    async def ask(
        self, request: Request, listen: Callable[[Event], None] = lambda _: None
    ) -> Answer:
        """Run one turn. An error in it is not raised, but becomes the reply."""
        await async_load(request.language, request.text)
        if len(request.text) > LONG_TEXT:
            text = await hide_in_thread(request.text[: MAX_TEXT_CHARACTERS + 1])
            request = replace(request, text=text)
        turn, timeout = self.new_turn(request), request.limits.timeout
        spared = isinstance(request.kind, Verdict)  # It is the admin's, and cannot be sent again.
        with self.running.place(turn.key) as place, hearing(request.language):
            try:
                async with self.running.stoppable(turn.key, timeout, spared=spared) as scope:
                    await admit()
                    command = None if request.one_off else await self._line_up(turn, place, scope)
                    if command:
                        turn, match = command
                        await self._run(turn, match, place, listen)
                    else:
                        interrupted, chat = turn.interrupted, await self._open(turn.key)
                        if chat.turns or request.one_off:
                            turn = self.new_turn(request, chat)
                        else:
                            turn.chat, turn.trace = chat, Trace()
                        turn = await self._positioned(turn)
                        turn.interrupted = interrupted
                        await self._run(turn, await self._dispatch(turn), place, listen)
            except asyncio.CancelledError:
                turn.failure = "cancelled"
                raise
            except Exception as err:  # noqa: BLE001  `_failure_of` logs it.
                turn.failure = _failure_of(err)
            finally:
                answer = await self._end(turn, listen)
        return answer

    async def is_instant(self, request: Request) -> bool:
        """Return whether a sentence needs neither a model nor the turns before it.

        A channel that keeps its own queue lets such a sentence pass.
        """
        await async_load(request.language, request.text)
        turn = self.new_turn(request, _UNSTORED_CHAT)
        try:
            with hearing(request.language):
                return _may_pass(request) and bool(
                    is_stop(request.text) or await self._command_in(turn)
                )
        except StoreError:
            return False

    def new_turn(self, request: Request, chat: Chat = _NO_CHAT) -> Turn:
        """Return a turn that has not run, with any codes in the request hidden."""
        if request.one_off:  # Its chat has no messages, and only holds approvals.
            chat = Chat(chat.id, (), chat.updated)
        if request.structure:
            parts = filter(None, (request.instructions, schema_instruction(request.structure)))
            request = replace(request, instructions="\n".join(parts))
        history = [*chat.turns, *(tuple(map(hide_in_message, t)) for t in request.earlier)]
        last = history[-1][-1] if history else None
        question = last.text[-300:] if isinstance(last, AssistantMessage) else ""
        text = hide_in_text(request.text[: MAX_TEXT_CHARACTERS + 1], question)
        context = request.caller.bind(request.context)
        if text != request.text or context is not request.context:
            request = replace(request, text=text, context=context)
        key, toolbox = request.chat_key(self.id), Toolbox(self.tools, request)
        said = UserMessage(text, attachments=tuple(a.name for a in request.attachments))
        return Turn(key, request, chat, toolbox, self.gate.policy, [said], history)

    async def _line_up(
        self, turn: Turn, place: Place, scope: asyncio.Timeout
    ) -> tuple[Turn, Match] | None:
        """Wait for the chat's earlier turns, or return a command that runs ahead of them."""
        request = turn.request
        await place.enter()
        if place.ahead and _may_pass(request):
            turn.interrupted = is_stop(request.text)
            # Read without the chat's turns, as "it" may mean something of the unfinished one.
            early = self.new_turn(request, Chat((await self._open(turn.key)).id, (), 0))
            if not turn.interrupted and (match := await self._command_in(early)):
                changes_branch = any(other.changes_branch for other in place.ahead)
                effects = await _planned_effects(early, match)
                if not (changes_branch or _must_come_last(request, match, effects)):
                    # Now, as the model may act while a slow device is still answering.
                    self.running.note_command(turn.key, request.arrived, devices_of(effects))
                    return early, match
                turn.interrupted = True
            if turn.interrupted:
                self.running.interrupt(scope, request.arrived)
        await place.wait()
        is_late = self.running.interrupted_since(turn.key, request.arrived)
        if is_late and isinstance(request.kind, Sentence):
            raise StoppedError(on_request=True)
        return None

    async def _command_in(self, turn: Turn) -> Match | None:
        await self.prepare_home(turn.request.caller)
        match = await self._read(turn)
        return match if match and match.sure and not match.failure else None

    async def _run(
        self, turn: Turn, match: Match | None, place: Place, listen: Callable[[Event], None]
    ) -> None:
        """Pass the turn's events on, and keep its text so far in case it breaks off."""
        key, arrived, drafts = turn.key, turn.request.arrived, None
        keeps_text = not (turn.request.one_off or turn.request.structure)
        turn.calls.overruled = lambda: self.running.commanded_since(key, arrived)
        passes = bool(place.ahead)
        try:
            async with aclosing(self._respond(turn, match, place)) as events:
                async for event in events:
                    if isinstance(event, Text) and keeps_text:
                        turn.streamed += event.text
                        if not (drafts or turn.fork or isinstance(event, Fixed)):
                            drafts = asyncio.create_task(self._save_drafts(turn))
                    elif not isinstance(event, Thinking):
                        turn.streamed = ""
                    listen(event)
                    await give_way()
        finally:
            if drafts:
                drafts.cancel()
            if passes:
                effects = [e for receipt in turn.calls.receipts.values() for e in receipt.effects]
                self.running.note_command(key, arrived, devices_of(effects))

    async def _save_drafts(self, turn: Turn) -> None:
        saved, (pause, later) = "", DRAFT_SECONDS
        while True:
            await asyncio.sleep(pause)
            pause = later
            if turn.streamed.strip() and turn.streamed != saved and not reply_of(turn):
                saved, notice = turn.streamed, turn.request.phrases.say("cancelled", "failure")
                reply = AssistantMessage(saved + ending_of(saved, notice))
                draft = transcript_of(replace(turn, messages=[*turn.messages, reply]))
                with suppress(StoreError):
                    await self.chats.save_draft(turn.chat.id, turn.request.id, draft)

    async def _open(self, key: ChatKey) -> Chat:
        """Load the chat. If that fails the turn goes on, so that lights work with a full disk."""
        try:
            chat = await self.chats.open(key)
        except StoreError as err:
            _LOGGER.debug("A turn goes on without its chat: %s", err)
            return _UNSTORED_CHAT
        # If the last turn is missing, "turn it off" must not mean the device of the one before.
        return replace(chat, turns=(), updated=0) if chat.id in self._incomplete else chat

    async def _positioned(self, turn: Turn) -> Turn:
        """Position the turn at the question that it answers, or the turn that it regenerates.

        If that no longer exists, return a turn that belongs to no chat.
        """
        request, versions = turn.request, self.chats.versions
        match request.kind:
            case Sentence(approval_id=str(approval_id)) if not turn.chat.asks(approval_id):
                return self.new_turn(request)
            case Redo() as redo:
                fork = await versions.fork(turn.chat.id, redo, request.id)
                if not (fork and fork.replaced):
                    return self.new_turn(request)
                note = note_for_model(fork.replaced, values=redo.keep)
                request = replace(request, instructions=note)
            case _:
                receipt = answered_receipt(turn)
                if not (receipt and (fork := await versions.resume(receipt))):
                    return turn
        turn = self.new_turn(request, fork.chat)
        turn.fork, turn.calls.replaced = fork, fork.replaced
        return turn

    async def _dispatch(self, turn: Turn) -> Match | None:
        """Return what to do without a model, or None if the model is to take the request."""
        if turn.chat is _NO_CHAT:
            return Match(failure="moved_on")
        await give_way()
        await self.prepare_home(turn.request.caller)
        match turn.request.kind:
            case Verdict() as verdict:
                return await take_verdict(turn, verdict, self.gate)
            case StoredCall(call=call):
                await drop_question(turn, self.gate, WITHDRAWN if call.tool == UNDO else None)
                return Match((call,))
            case Sentence() | Redo():
                return await take_answer(turn, self.gate) or await self._read(turn)
            case Task():
                return await self._read(turn)

    async def _read(self, turn: Turn) -> Match | None:
        """Try the reflexes on the request's text."""
        if len(turn.request.text) > MAX_TEXT_CHARACTERS:
            turn.messages[0] = UserMessage(turn.request.text[:200] + "…")
            return Match(failure="too_long")
        if turn.request.needs_model:
            return None if self.model else Match(failure="needs_model")
        before = turn.history[-1][0] if turn.history else None  # The sentence may refer to it.
        earlier = before.text if isinstance(before, UserMessage) else ""
        await async_load(turn.request.language, turn.request.text + earlier)
        hear(turn.request.language)
        span = turn.trace.open("reflexes")
        match = await self._try_reflexes(turn)
        is_unread = not match or (match.failure and not match.sure)
        if is_unread and self.reflexes and FALLBACK not in languages_heard():
            match = await self._try_english(turn) or match
        span.close()
        if match and match.sure:
            return match
        if _follows_a_stop(turn) and is_stop(turn.request.text):
            return Match(reply=lambda _: turn.request.phrases.say("cancelled", "failure"))
        if self.model and turn.request.text.strip():
            return None
        return match or Match(failure="not_understood")

    async def _try_reflexes(self, turn: Turn) -> Match | None:
        """Return the first sure match, or else the first of any."""
        unsure, reflexes = None, [*self.reflexes.items()]
        if not is_spoken(turn.request.phrases.language):  # The others would read it as English.
            reflexes.sort(key=lambda each: each[0] != HA_SENTENCES)
        for name, reflex in reflexes:
            if (match := await reflex(turn)) and match.sure:
                turn.trace.reflex = name
                return match
            unsure = unsure or match
        return unsure

    async def _try_english(self, turn: Turn) -> Match | None:
        """Read the sentence as English. If it surely is, the rest of the turn hears English."""
        await async_load(FALLBACK)
        hear(FALLBACK)
        if (match := await self._try_reflexes(turn)) and match.sure:
            return match
        hear(turn.request.language)
        return None

    async def _respond(
        self, turn: Turn, match: Match | None, place: Place
    ) -> AsyncGenerator[Event]:
        if match and not match.failure and not turn.trace.spans:  # No reflex was tried.
            turn.trace.reflex = "call" if turn.request.call else "approval"
        resumes = not isinstance(turn.request.kind, Verdict) and any(
            receipt.handled_by == BY_MODEL for receipt in turn.calls.approved.values()
        )
        if resumes:
            approved = next(iter(turn.calls.approved.values()))
            turn.calls.replaced = await self.chats.versions.carry_on(approved, turn.request.id)
        # Approved calls are stored again in this turn, and may have been made from outside text.
        turn.outside = bool(turn.request.attachments) or (
            bool(turn.calls.approved) and has_outside_text(turn.history)
        )
        if match:
            turn.failure = match.failure
            if match.calls:
                turn.messages.append(AssistantMessage(calls=match.calls))
                async for event in loop.act(turn, match.calls, self.gate):
                    yield event
            if match.or_model and self.model and _came_to_nothing(turn):
                del turn.messages[1:], turn.calls.results[:]
                match, turn.calls.unplanned = None, 0
                yield Break()
            elif (
                match.reply
                and not turn.calls.waiting
                and (reply := match.reply(turn.calls.results))
            ):
                turn.messages.append(AssistantMessage(reply))
                yield Fixed(reply)
        # After a yes, the model that asked goes on, as it may have had more to do.
        if self.model and (not match or resumes):
            turn.handled_by, place.changes_branch = BY_MODEL, bool(turn.fork)
            place.step_aside()
            await give_way()
            if self.read_gist:
                turn.gist = self.read_gist(turn, resumes=resumes)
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
            async for event in cite(turn, self.citers):
                yield event
        if isinstance(window, DataWindow) and not turn.calls.waiting and not turn.failure:
            async with aclosing(fill(turn, window)) as events:
                async for event in events:
                    yield event

    async def _end(self, turn: Turn, listen: Callable[[Event], None]) -> Answer:
        try:
            # Deny approved calls that never started, and the waiting calls of a failed turn.
            for receipt in (
                *turn.calls.approved.values(),
                *(turn.calls.waiting if turn.failure else ()),
            ):
                await self.gate.settle(turn, receipt, ReceiptStatus.DENIED)
        except StoreError:
            turn.failure = "store"
        if not reply_of(turn):
            kept, rest = turn.streamed if turn.streamed.strip() else "", reply_from_receipts(turn)
            if kept:
                rest = ending_of(kept, rest)
            else:
                listen(Break())
            turn.messages.append(AssistantMessage(kept + rest))
            listen(Fixed(rest))
        if is_kept := turn.chat.id and not turn.request.one_off:
            await self._store(turn)
        for recording in turn.calls.recordings:
            await asyncio.shield(recording)
        for listener in self.after_turn if is_kept else ():
            listener(turn)
        if turn.calls.waiting:
            self.gate.request_approval(turn)
        answer = answer_of(turn)
        data = {
            "agent_id": turn.request.agent_id,
            "request_id": turn.request.id,
            "status": answer.status.value,
            "handled_by": turn.handled_by,
            "usage": plain(turn.usage),
        }
        self.hass.bus.async_fire(EVENT_TURN_FINISHED, data, context=turn.request.context)
        return answer

    async def _store(self, turn: Turn) -> None:
        earlier = [tuple(map(hide_in_message, t)) for t in turn.request.earlier]
        is_stored = False
        try:
            turns = [*earlier, transcript_of(turn)]
            await self.chats.append(turn.chat.id, turn.request.id, turns, trace=_record_of(turn))
            is_stored = True
            if turn.fork:
                await self.chats.versions.place(
                    turn.chat.id, turn.fork, turn.request.id, whole=_is_complete(turn)
                )
            await self.compressor.after_turn(turn)
        except StoreError as err:
            _LOGGER.warning("Could not store a turn: %s", err)
        if is_stored:
            self._incomplete.discard(turn.chat.id)
        else:
            self._incomplete.add(turn.chat.id)


def _came_to_nothing(turn: Turn) -> bool:
    """Return whether every call failed, with no effect and with no refusal for the user."""
    results = turn.calls.results
    return not turn.calls.waiting and all(r.error and not (r.effects or r.speech) for r in results)


def _may_pass(request: Request) -> bool:
    kind = request.kind
    return isinstance(kind, Sentence) and not (kind.approval_id or request.needs_model)


async def _planned_effects(turn: Turn, match: Match) -> list[Effect]:
    effects: list[Effect] = []
    for call in match.calls:
        with suppress(ToolError):
            effects += (await plan_call(turn, call))[2].effects
    return effects


def _must_come_last(request: Request, match: Match, effects: Sequence[Effect]) -> bool:
    """Return whether a command undoes the turn before it, or asks for a yes.

    No earlier turn may end after either: it could act again, or ask a question of its own.
    """
    asks = request.attended and any(level_needed([e]) is Level.CONFIRM for e in effects)
    return asks or any(call.tool == UNDO for call in match.calls)


def _follows_a_stop(turn: Turn) -> bool:
    """Return whether a turn has just been stopped. A satellite's wake word does that too."""
    last = turn.history[-1][-1] if turn.history else None
    return turn.interrupted or (
        isinstance(last, AssistantMessage)
        and last.text.endswith(turn.request.phrases.say("cancelled", "failure"))
        and time.time() - turn.chat.updated < _JUST_STOPPED_SECONDS
    )


def _is_complete(turn: Turn) -> bool:
    """Return whether a redo, or the answer to its question, has ended in a full reply."""
    ran = any(receipt.status is ReceiptStatus.SUCCEEDED for receipt in turn.calls.receipts.values())
    return answer_of(turn).status is Status.DONE and (ran or isinstance(turn.request.kind, Redo))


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
