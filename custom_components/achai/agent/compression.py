"""Compresses chats between turns, so that the next turn finds room and nobody waits."""

import asyncio
import logging
from collections.abc import Sequence

from .background import Background, completion_of
from .history import History
from .messages import Message, UserMessage, has_outside_text
from .model import Model, ModelError
from .storage import MAX_TURNS, Chats, Method, StoreError
from .summary import Summariser
from .tokens import TokenBudget, TokenCounter
from .turn import Turn

_LOGGER = logging.getLogger(__name__)

# Shares of the room that the fixed part leaves.
_FULL = 0.75
_ENOUGH = 0.5
_FOR_THE_SUMMARY = 0.25

_SHORTEST_SUMMARY, _LONGEST_SUMMARY = 100, 1500


class Compressor:
    """For one agent."""

    def __init__(
        self, chats: Chats, background: Background, model: Model | None, mode: str
    ) -> None:
        self._chats, self._background = chats, background
        self._model = None if mode == "disabled" else model
        self._method = Method.FAST if mode == "fast" else Method.ITERATIVE
        self._meters: dict[Model, TokenCounter] = {}
        self._due: dict[int, TokenBudget] = {}
        self._worker: asyncio.Task[None] | None = None
        self._stopped = False

    def meter(self, model: Model) -> TokenCounter:
        """Return what has been learnt of a model's tokens."""
        return self._meters.setdefault(model, TokenCounter(model))

    async def after_turn(self, turn: Turn) -> None:
        """Store what the turn cut, and start on a chat that is nearly full."""
        if turn.checkpoint:
            await self._chats.add_checkpoint(turn.chat.id, turn.checkpoint)
        if not (turn.room and self._model) or self._stopped:
            return
        past = History(
            turn.checkpoint or turn.chat.checkpoint, [*turn.history, tuple(turn.messages)]
        )
        if _is_behind(past) or _is_over(past, turn.room, _FULL):
            self._due[turn.chat.id] = turn.room
            if not self._worker or self._worker.done():
                self._worker = asyncio.create_task(self._work(), name="achai compression")

    async def at_once(self, chat_id: int, past: History, room: TokenBudget) -> History:
        """Compress within a live turn. Somebody waits, so nothing is checked or caught up on."""
        past = past.pruned()
        start = past.checkpoint.summarised
        until = past.checkpoint.first_turn + past.old_turns
        if self._model and past.old_turns and until - start <= MAX_TURNS:
            try:
                past = await self._summarised(chat_id, past, until, room, live=True)
            except ModelError as err:
                _LOGGER.warning("A chat that overflowed could not be summarised: %s", err)
        return past.fitted(room.meter, room.tokens * _ENOUGH)

    async def idle(self) -> None:
        """Wait until no chat is due."""
        while self._worker and not self._worker.done():
            await asyncio.wait([self._worker])

    async def stop(self) -> None:
        """End the work in the background. A chat's next turn takes it up again."""
        self._stopped = True
        if self._worker:
            self._worker.cancel()
        await self.idle()

    async def _work(self) -> None:
        while self._due:
            chat_id = next(iter(self._due))
            room = self._due.pop(chat_id)
            try:
                if await self._compress(chat_id, room):
                    self._due.setdefault(chat_id, room)
            except (ModelError, StoreError) as err:
                _LOGGER.warning("A chat could not be summarised, and is kept as it was: %s", err)
            except Exception:
                _LOGGER.exception("Compressing a chat failed")

    async def _compress(self, chat_id: int, room: TokenBudget) -> bool:
        """Add one checkpoint if it is needed, and return whether more is to be summarised."""
        if (chat := await self._chats.find(chat_id)) is None:
            return False
        past = found = History(chat.checkpoint, chat.turns)
        until = past.checkpoint.first_turn
        # What was dropped comes first. The window may as well shrink now, as its prefix changes.
        if _is_over(past, room, _ENOUGH if _is_behind(past) else _FULL):
            past = past.pruned()
            if _is_over(past, room, _ENOUGH):
                until += past.old_turns
        end = min(until, past.checkpoint.summarised + MAX_TURNS)
        if end > past.checkpoint.summarised:
            past = await self._summarised(chat_id, past, end, room, live=False)
        if past.checkpoint == found.checkpoint:
            return False
        stored = await self._chats.add_checkpoint(chat_id, past.measured(found, room.meter))
        return stored and end < until

    async def _summarised(
        self, chat_id: int, past: History, until: int, room: TokenBudget, *, live: bool
    ) -> History:
        assert self._model
        summary, start = past.checkpoint.summary, past.checkpoint.summarised
        first = past.checkpoint.first_turn
        dropped = await self._chats.turns(chat_id, start, min(first, until))
        turns = [*dropped, *past.turns[: max(until - first, 0)]]
        if not any(map(_reached_a_model, turns)):
            return past.summarised(summary, until, Method.DROP, outside=False)
        meter = self.meter(self._model)
        window = min(room.request if meter is room.meter else meter.room(), meter.ceiling)
        tokens = min(room.tokens * _FOR_THE_SUMMARY, window / 5, _LONGEST_SUMMARY)
        summariser = Summariser(
            model=self._model,
            meter=meter,
            complete=completion_of if live else self._background.complete,
            method=Method.FAST if live else self._method,
            window=window,
            tokens=max(tokens, _SHORTEST_SUMMARY),
        )
        summary, method = await summariser.extend(summary, turns)
        return past.summarised(summary, until, method, outside=has_outside_text(turns))


def _is_behind(past: History) -> bool:
    return past.checkpoint.summarised < past.checkpoint.first_turn


def _is_over(past: History, room: TokenBudget, share: float) -> bool:
    return len(past.turns) > MAX_TURNS * share or past.tokens(room.meter) > room.tokens * share


def _reached_a_model(turn: Sequence[Message]) -> bool:
    """Only a turn that a model takes is given notes, and they always hold the time."""
    return any(isinstance(message, UserMessage) and message.notes for message in turn)
