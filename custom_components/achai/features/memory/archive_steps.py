"""Archiving a chat: first its turns, then what a model makes of them."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...agent.model import Model
from ...agent.running import Background
from ...const import CONF_ARCHIVE_OVERLAP, DEFAULT_ARCHIVE_OVERLAP
from ...environment import Environment
from ...search.engine import SearchEngine
from . import archives, distilling, lookalikes
from . import store as memories
from .archives import Backlog, Exchange
from .owners import name_of
from .provenance import How, record_stored
from .store import HOUSEHOLD, PERSONAL, Entry, Kind, Source
from .wording import content_words, fact_of, is_first_person

_TURNS_A_STEP = 30
_PASSAGE_CHARACTERS = 1200
_MOST_BYTES = 9000
_KNOWN_FACTS = 8
_UNATTENDED = "unattended"
"""An automation's text may quote anybody, such as a mail."""


class EmptyAnswerError(Exception):
    """The model said nothing that can be used."""


class ArchiveSteps:
    """Each step commits together with the chat's cursor."""

    def __init__(
        self, env: Environment, engine: SearchEngine, background: Background, in_use: set[str]
    ) -> None:
        self._hass, self._run = env.hass, env.database.run
        self._engine, self._background, self._in_use = engine, background, in_use
        self._overlap = int(env.entry.options.get(CONF_ARCHIVE_OVERLAP, DEFAULT_ARCHIVE_OVERLAP))

    async def index(self, chat: Backlog, end: int) -> None:
        """Make the turns before `end` searchable."""
        speaker = await self._speaker(chat)

        def step(sql: sqlite3.Connection, start: int) -> bool:
            stop = min(start + _TURNS_A_STEP, end)
            turns = archives.exchanges(sql, chat.id, start, stop)
            entries = [entry for turn in turns for entry in _passages(chat, turn, speaker)]
            if archives.advance(sql, chat.id, "indexed", stop):
                for entry in entries:
                    memories.add(sql, entry)
            return bool(entries)

        for start in range(chat.indexed, end, _TURNS_A_STEP):
            if await self._run(partial(step, start=start)):
                self._in_use.add(chat.scope)
                await self._engine.changed()

    async def distil(
        self, chat: Backlog, model: Model, start: int, end: int, *, insist: bool
    ) -> int:
        """Have the model read as many turns as fit, and return the first that is left.

        With `insist`, an empty answer raises `EmptyAnswerError` and the turns stay unread.
        """
        end = min(end, start + _TURNS_A_STEP)

        def read(sql: sqlite3.Connection) -> list[Exchange]:
            first = archives.turn_sparing(sql, chat.id, start, self._overlap)
            return archives.exchanges(sql, chat.id, max(first, start - _TURNS_A_STEP), end)

        turns = await self._run(read)
        room = min(_MOST_BYTES, model.context_tokens)  # As bytes, that is a third of the window.
        worthy = [turn for turn in turns if distilling.is_worth_keeping(turn) and not turn.withheld]
        waiting = [turn for turn in worthy if turn.number >= start]
        lines = _fitting(waiting, room)
        new = waiting[: len(lines)]
        stop = end if len(new) == len(waiting) else waiting[len(new)].number
        found: list[tuple[Entry, int]] = []
        known: list[Entry] = []
        if new:
            before = [turn for turn in reversed(worthy) if turn.number < start]
            earlier = _fitting(before, room // 3)[::-1]
            outside = any(turn.outside for turn in (*before[: len(earlier)], *new))
            facts = await self._run(partial(_recallable_facts, scope=chat.scope))
            known = await self._hass.async_add_executor_job(_related, chat, facts, new)
            prompt = distilling.prompt_for(known, earlier, lines, new[-1].time)
            answer = (await self._background.complete(model, prompt)).whole_lines
            summary, stated = distilling.read_answer(answer)
            if insist and not summary and not stated:
                raise EmptyAnswerError
            found = await self._memories(chat, new, summary, stated, outside=outside)

        def commit(sql: sqlite3.Connection) -> bool:
            if read(sql) != turns or not all(memories.find(sql, fact.id) for fact in known):
                return False  # Something was forgotten while the model read it.
            if archives.advance(sql, chat.id, "distilled", stop):
                for fact in known:
                    record_stored(sql, fact.id, How.READ, new[0].id)
                for entry, turn_id in found:
                    _store(sql, entry, turn_id)
            return True

        if not await self._run(commit):
            return start
        if found:
            self._in_use.add(chat.scope)
            await self._engine.changed()
        return stop

    async def _memories(
        self,
        chat: Backlog,
        new: Sequence[Exchange],
        summary: str,
        stated: Sequence[str],
        *,
        outside: bool,
    ) -> list[tuple[Entry, int]]:
        """Return the summary and the facts, each with the id of the turn that it came from."""
        found: list[tuple[Entry, int]] = []
        is_unattended = chat.caller == _UNATTENDED
        if summary:
            origin = chat.origin(new[0].number, new[-1].number)
            entry = Entry(Kind.SUMMARY, chat.scope, "", new[-1].time, summary, origin=origin)
            entry = replace(entry, source=Source.EXTRACTED, outside=outside or is_unattended)
            found.append((entry, new[0].id))
        if is_unattended:
            return found
        speaker = await self._speaker(chat)
        claims = await self._hass.async_add_executor_job(
            list, distilling.claims_in(stated, new, outside=outside)
        )
        for claim in claims:
            if chat.scope == HOUSEHOLD and is_first_person(claim.text):
                continue  # Nobody knows who spoke to the satellite.
            origin = chat.origin(claim.source.number, claim.source.number)
            fact = fact_of(claim.text, chat.scope, speaker, claim.source.time, origin)
            found.append((replace(fact, source=Source.EXTRACTED), claim.source.id))
        return found

    async def _speaker(self, chat: Backlog) -> str:
        return name_of(await self._hass.auth.async_get_user(chat.scope.removeprefix(PERSONAL)))


def _recallable_facts(sql: sqlite3.Connection, scope: str) -> list[Entry]:
    withheld = lookalikes.withheld(sql)
    return [fact for fact in memories.facts_on(sql, [scope]) if fact.id not in withheld]


def _store(sql: sqlite3.Connection, entry: Entry, turn_id: int) -> None:
    """Add a summary or a fact. A fact that was forgotten, or corrected since, stays so."""
    if entry.kind is Kind.SUMMARY:
        memories.add(sql, entry)
    elif not memories.is_forgotten(sql, entry):
        where = "digest = ? AND scope = ? AND replaced >= ?"
        corrected = memories.versions_where(sql, where, entry.digest, entry.scope, entry.time)
        fact = corrected[0] if corrected else memories.save_fact(sql, entry)
        record_stored(sql, fact.id, How.TOLD, turn_id)


def _passages(chat: Backlog, turn: Exchange, speaker: str) -> list[Entry]:
    if not distilling.is_worth_keeping(turn):
        return []
    # A reply that tells of devices is soon untrue, and one from memory would only echo it.
    reply = "" if turn.on_devices or "memory__search" in turn.tools else turn.reply
    origin = chat.origin(turn.number, turn.number)
    return [
        Entry(
            Kind.MESSAGE,
            chat.scope,
            who,
            turn.time,
            text[at : at + _PASSAGE_CHARACTERS],
            origin=origin,
            source=Source.EXTRACTED,
            outside=turn.outside or chat.caller == _UNATTENDED,
        )
        for who, text in ((speaker, turn.said), ("Assistant", reply))
        for at in range(0, len(text), _PASSAGE_CHARACTERS)
    ]


def _fitting(turns: Sequence[Exchange], room: int) -> list[str]:
    """Return the first turns that fit in so many bytes, and at least one."""
    lines: list[str] = []
    spent = 0
    for turn in turns:
        text = distilling.lines_of(turn, room // 2)
        if (spent := spent + len(text.encode())) > room and lines:
            break
        lines.append(text)
    return lines


def _related(chat: Backlog, facts: Sequence[Entry], new: Sequence[Exchange]) -> list[Entry]:
    """Return the facts that these turns might repeat. A named person's "I" is theirs alone."""
    said = content_words(" ".join(turn.said for turn in new))
    shared = [
        (len(said & content_words(fact.text)), fact)
        for fact in facts
        if not (chat.scope == HOUSEHOLD and is_first_person(fact.text))
    ]
    shared.sort(key=lambda pair: -pair[0])
    return [fact for count, fact in shared[:_KNOWN_FACTS] if count]
