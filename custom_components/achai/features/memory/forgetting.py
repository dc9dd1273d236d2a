"""Erasing a memory, and what came from it, by its provenance.

| A turn that …                                   | is …                                       |
|-------------------------------------------------|--------------------------------------------|
| told, corrected or named the memory             | erased, with its archive and summary       |
| had it in context, and stated it                | erased too                                 |
| had it in context, and asked for it or gave it  | left without its reply                     |
| had it in context otherwise                     | kept, but its reply is withheld            |
| only resembles it                               | kept, but withheld                         |

What is withheld is not recalled, and is offered to its owner for erasing.
"""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from ...agent.encoding import Json, encode
from ...agent.phrasebook import phrasebook_for
from ...agent.storage import MAX_TURNS
from ...language import translate
from ...language.loading import home_language
from ...store.blanking import FORGOTTEN, blank_receipts, blank_responses
from . import lookalikes
from .likeness import Likeness
from .owners import scope_of_caller
from .provenance import How, messages_of, turn_of, unquote
from .store import HOUSEHOLD, Kind, MemoryItem, earlier_versions, remove, select

type _Turn = Sequence[sqlite3.Row]

_ROWS_A_STEP = 500
_CLUE = "EXISTS (SELECT 1 FROM json_each(:clues) c WHERE instr(lower({}), c.value))"
_SUSPECTS = {
    # Each gives a row's id, its text, and whether it is a suspect whatever that text says.
    "messages": f"SELECT id, text, role != 'assistant' AND {_CLUE.format('data')} FROM messages"  # noqa: S608
    f""" WHERE {_CLUE.format("iif(role = 'assistant', text, text || data)")}""",
    "passages": f"SELECT id, text, source = '' FROM passages WHERE {_CLUE.format('text')}",  # noqa: S608
}


class Erasure:
    """One forgetting. It is kept for a while, to be applied to the turns that ran meanwhile."""

    def __init__(self) -> None:
        self._like = Likeness(())
        self._named: set[str] = set()
        """The ids of the memory and its earlier versions."""
        self._erased: set[str] = set()
        """Those, and the archived messages and summaries that went with them."""
        self._unfollowed: list[str] = []
        self._in_context_since: dict[int, int] = {}
        """By chat, the number of the first turn that held any of them."""
        self._named_since: dict[int, int] = {}
        """By chat, the number of the first turn that held the memory itself."""
        self._blanked: set[int] = set()
        self._suspects: dict[str, tuple[list[int], int]] = {}
        """By table, what `look_ahead` found, and the last id that it saw."""
        self._looked_for: list[MemoryItem] = []
        self.withheld_in: set[str] = set()
        """The scopes in which something was withheld."""

    def look_ahead(self, sql: sqlite3.Connection, entry: MemoryItem) -> Iterator[None]:
        """Find in short steps what may resemble a fact, so that `forget` need not read all rows."""
        self._looked_for = [entry, *filter(None, earlier_versions(sql, entry.id).values())]
        like = Likeness(self._looked_for)
        clues = encode(like.clues)
        for table, query in _SUSPECTS.items() if entry.kind is Kind.FACT else ():
            (last,) = sql.execute(f"SELECT ifnull(max(id), 0) FROM {table}").fetchone()  # noqa: S608
            ids: list[int] = []
            for low in range(0, last, _ROWS_A_STEP):
                values = {"clues": clues, "low": low, "high": low + _ROWS_A_STEP}
                rows = sql.execute(f"{query} AND id > :low AND id <= :high", values)
                ids += (id_ for id_, text, anyway in rows if anyway or like.resembles(text))
                yield
            self._suspects[table] = ids, last

    def _among_suspects(self, table: str) -> str:
        ids, last = self._suspects.get(table, ([], 0))
        newer = f"SELECT id FROM {table} WHERE id > {last}"  # noqa: S608
        return f"IN (SELECT value FROM json_each('{ids}') UNION {newer})"  # noqa: S608

    def forget(self, sql: sqlite3.Connection, entry: MemoryItem) -> None:
        """Erase a memory with its earlier versions, and withhold what may have come from them."""
        versions = {entry.id: entry, **earlier_versions(sql, entry.id)}
        known = [version for version in versions.values() if version]
        self._like, self._named = Likeness(known), set(versions)
        if known != self._looked_for:
            self._suspects.clear()
        for id_, version in versions.items():
            self._remove(sql, id_, entry.scope, version.digest if version else "")
        for version in known:
            self._erase_origin(sql, version)
        self._follow(sql)
        if entry.kind is Kind.FACT:
            self._withhold_lookalikes(sql, entry.scope)

    def forget_turn(self, sql: sqlite3.Connection, turn_id: int) -> None:
        """Erase a withheld turn, as its owner asked."""
        if turn := messages_of(sql, turn_id):
            self._like = Likeness([MemoryItem(Kind.MESSAGE, "", "", 0, turn[0]["text"])])
            self._blank(sql, turn, whole=True)
            del self._in_context_since[turn[0]["chat_id"]]  # Its later turns were offered with it.
            self._follow(sql)

    def finish(self, sql: sqlite3.Connection, chat_id: int) -> None:
        """Erase from a chat's turn that was running."""
        self._unfollowed = list(self._erased)
        self._follow(sql, [chat_id])

    def _follow(self, sql: sqlite3.Connection, only: Collection[int] | None = None) -> None:
        """Erase from each turn that an erased memory reached, and so on from its archive."""
        while True:
            while self._unfollowed:
                query = "SELECT rowid, * FROM memory_uses WHERE memory_id = ?"
                for use in sql.execute(query, (self._unfollowed.pop(),)).fetchall():
                    self._erase_use(sql, use)
            chats = [id_ for id_ in self._in_context_since if only is None or id_ in only]
            for chat_id in chats:
                self._erase_replies(sql, chat_id)
            if not self._unfollowed:
                break
        for chat_id in chats:
            self._withhold_replies(sql, chat_id, self._in_context_since[chat_id])

    def _remove(self, sql: sqlite3.Connection, id_: str, scope: str, digest: str = "") -> None:
        remove(sql, id_, scope, digest)
        sql.execute("DELETE FROM fact_versions WHERE id = ?", (id_,))
        self._erased.add(id_)
        self._unfollowed.append(id_)

    def _erase_origin(self, sql: sqlite3.Connection, entry: MemoryItem) -> None:
        origin = entry.origin
        if entry.kind is Kind.FACT:
            # A call that was refused or cut short has left its words too, as has its question.
            for chat_id, caller, request_id, is_named, replaces in sql.execute(
                "SELECT chat_id, caller, request_id, instr(arguments, ?2),"
                " tool = 'memory__correct' AND NOT instr(arguments, ?1) FROM receipts"
                " WHERE tool GLOB 'memory__*' AND (instr(arguments, ?1) OR instr(arguments, ?2))",
                (f'"text":{encode(entry.text)}', f'"id":{encode(entry.id)}'),
            ).fetchall():
                if is_named or entry.scope == scope_of_caller(caller):
                    # The user's words in a correction state another fact, which may still stand.
                    self._erase_request(sql, chat_id, request_id, whole=not replaces)
        if entry.kind is Kind.SUMMARY:
            return
        if origin.chat_id is None:  # An imported chat. With no turn known, every summary goes.
            where = "chat = nullif(?1, '') AND chat_id ISNULL AND kind != 'fact'"
            where += " AND ifnull(?2 BETWEEN first_turn AND last_turn, kind = 'summary')"
            for made in select(sql, where, origin.chat, origin.first_turn).values():
                self._remove(sql, made.id, made.scope)
        elif entry.kind is Kind.MESSAGE:
            query = "SELECT * FROM messages WHERE chat_id = ? AND turn = ? ORDER BY id"
            if turn := sql.execute(query, (origin.chat_id, origin.first_turn)).fetchall():
                self._blank(sql, turn, whole=True)

    def _erase_request(
        self, sql: sqlite3.Connection, chat_id: int, request_id: str, *, whole: bool
    ) -> None:
        if turn := messages_of(sql, turn_of(sql, chat_id, request_id)):
            self._blank(sql, turn, whole=whole)
        else:
            _blank_request(sql, chat_id, request_id, ended_only=True)

    def _erase_use(self, sql: sqlite3.Connection, use: sqlite3.Row) -> None:
        if use["turn_id"] is not None:  # Else its turn still runs, or stores no messages.
            sql.execute("DELETE FROM memory_uses WHERE rowid = ?", (use["rowid"],))
        if not (turn := messages_of(sql, use["turn_id"])):
            # A call that runs is left to end, and `finish` then blanks it.
            _blank_request(sql, use["chat_id"], use["request_id"], ended_only=True)
        elif use["how"] == How.TOLD:
            self._blank(sql, turn, whole=True)
        elif use["how"] == How.READ:
            self._erase_summaries(sql, use["chat_id"])
        else:
            self._note_in_context(turn, is_named=use["memory_id"] in self._named)
            unquote(
                sql, turn, ids=self._erased, checksums=[use["mark"]], matches=self._like.resembles
            )

    def _note_in_context(self, turn: _Turn, *, is_named: bool) -> None:
        chat_id, number = turn[0]["chat_id"], turn[0]["turn"]
        for since in (self._in_context_since, self._named_since)[: 1 + is_named]:
            since[chat_id] = min(number, since.get(chat_id, number))

    def _erase_replies(self, sql: sqlite3.Connection, chat_id: int) -> None:
        """Erase the replies that plainly used the memory, which stays in a model's context."""
        like = self._like
        for turn in _model_turns(sql, chat_id, self._in_context_since[chat_id]):
            first, reply = turn[0], _reply_of(turn)
            if first["id"] in self._blanked:
                continue
            # A summary may hold other topics too, so having seen one proves less.
            saw_it = first["turn"] >= self._named_since.get(chat_id, first["turn"] + 1)
            if saw_it and like.is_stated_by(first["text"]):
                self._blank(sql, turn, whole=True)
            elif like.is_repeated_in(first["text"], reply) or (saw_it and self._answers(sql, turn)):
                self._blank(sql, turn, whole=False)
        self._erase_summaries(sql, chat_id)

    def _answers(self, sql: sqlite3.Connection, turn: _Turn) -> bool:
        """Return whether the turn asked for the memory, and no other fact in context fits."""
        like, first, reply = self._like, turn[0], _reply_of(turn)
        questions = [(first["text"], reply)]
        if not like.shares_a_word(first["text"]):  # After "look it up", the query is the question.
            searches = (c for c in _calls_of(turn) if c["tool"] == "memory__search")
            questions += ((str(call["arguments"].get("query", "")), "") for call in searches)
        if not (fitting := [question for question in questions if like.is_asked_for(*question)]):
            return False
        where = "kind = 'fact' AND m.id IN (SELECT memory_id FROM memory_uses"
        where += " WHERE chat_id = ? AND turn_id <= ? AND how != 'read')"
        others = Likeness([*select(sql, where, first["chat_id"], first["id"]).values()])
        return not any(others.is_asked_for(*question) for question in fitting)

    def _erase_summaries(self, sql: sqlite3.Connection, chat_id: int) -> None:
        """Erase a chat's summaries and its title, where they repeat the memory."""
        for summary in select(sql, "chat_id = ? AND kind = 'summary'", chat_id).values():
            if self._like.is_repeated_in("", summary.text):
                self._remove(sql, summary.id, summary.scope)
        (title,) = sql.execute("SELECT max(title) FROM chats WHERE id = ?", (chat_id,)).fetchone()
        if title and self._like.is_repeated_in("", title):
            sql.execute("UPDATE chats SET title = NULL WHERE id = ?", (chat_id,))

    def _withhold_replies(self, sql: sqlite3.Connection, chat_id: int, since: int) -> None:
        """Withhold what a model wrote with the memory in its context, whatever words it chose."""
        (caller,) = sql.execute("SELECT max(caller) FROM chats WHERE id = ?", (chat_id,)).fetchone()
        for turn in _model_turns(sql, chat_id, since):
            reply = _reply_of(turn)
            if (
                reply
                and turn[0]["id"] not in self._blanked
                and turn[0]["turn"] <= since + MAX_TURNS  # No model is sent more of a chat.
                and not self._like.is_about_another(turn[0]["text"], reply)
            ):
                whole = _is_question(turn)
                lookalikes.withhold_turn(sql, scope_of_caller(caller), turn, whole=whole)
                self.withheld_in.add(scope_of_caller(caller))

    def _blank(self, sql: sqlite3.Connection, turn: _Turn, *, whole: bool) -> None:
        """Empty a turn but keep its shape. If not `whole`, the user's own words stay."""
        first, like = turn[0], self._like
        chat_id, spoken = first["chat_id"], self._reply_to_forgetting(turn)
        self._note_in_context(turn, is_named=whole)
        self._blanked.add(first["id"])
        if spoken and not like.shares_a_word(first["text"]):  # Such as "yes", or "forget that".
            whole = False
        for message in turn:
            text, data = message["text"] and FORGOTTEN, json.loads(message["data"])
            if message["role"] == "user":
                if not whole:
                    continue
                data["notes"] = "" if text else data["notes"]
                data["attachments"] = []
            elif message["role"] == "assistant":
                calls = [call | {"arguments": {}, "opaque": {}} for call in data["calls"]]
                data |= {"calls": calls, "thinking": "", "opaque": {}, "sources": []}
                text = spoken if spoken and message is turn[-1] else text
            else:
                data["data"] = {"note": FORGOTTEN}
            query = "UPDATE messages SET text = ?, data = ? WHERE id = ?"
            sql.execute(query, (text, encode(data), message["id"]))
        _blank_request(sql, chat_id, first["request_id"], spoken)
        sql.execute("DELETE FROM checkpoints WHERE chat_id = ?", (chat_id,))
        (title,) = sql.execute("SELECT title FROM chats WHERE id = ?", (chat_id,)).fetchone()
        if title and like.shares_a_word(title, besides="" if whole else first["text"]):
            sql.execute("UPDATE chats SET title = NULL WHERE id = ?", (chat_id,))
        lookalikes.release_turn(sql, turn if whole else turn[1:])
        # What the user stated stays in the archive.
        kept = "" if whole or _is_question(turn) else first["text"]
        where = "chat_id = ? AND kind != 'fact' AND ? BETWEEN first_turn AND last_turn"
        for made in select(sql, where, chat_id, first["turn"]).values():
            if not (made.kind is Kind.MESSAGE and made.text in kept):
                self._remove(sql, made.id, made.scope)

    def _reply_to_forgetting(self, turn: _Turn) -> str:
        """Return what can stay of the reply, if the turn is one that asked to forget."""
        results = (json.loads(m["data"]) for m in turn if m["role"] == "tool")
        if not any(r["tool"] == "memory__forget" and not r["error"] for r in results):
            return ""
        reply: str = turn[-1]["text"]
        if reply and not self._like.shares_a_word(reply):
            return reply
        return translate("memory", "forgot", phrasebook_for(reply, home_language()).language)

    def _messages_with_clues(self, sql: sqlite3.Connection, scope: str) -> list[sqlite3.Row]:
        return sql.execute(
            "SELECT m.*, caller FROM messages m CROSS JOIN chats ON chats.id = chat_id"  # noqa: S608
            f" WHERE m.id {self._among_suspects('messages')}"
            " AND caller = ifnull(?, caller) AND EXISTS (SELECT 1 FROM json_each(?) c"
            "  WHERE instr(lower(iif(role = 'assistant', m.text, m.text || data)), c.value))",
            (
                None if scope == HOUSEHOLD else scope.removeprefix("memory:"),
                encode(self._like.clues),
            ),
        ).fetchall()

    def _withhold_lookalikes(self, sql: sqlite3.Connection, scope: str) -> None:
        """Withhold what resembles the fact. A household's may be in anybody's chats."""
        like, first_turns = self._like, dict[int, int]()
        for row in self._messages_with_clues(sql, scope):
            unquote(sql, [row], matches=like.resembles)
            if like.resembles(row["text"]):
                owner = scope_of_caller(row["caller"])
                lookalikes.withhold_turn(sql, owner, messages_of(sql, row["id"]), whole=True)
                self.withheld_in.add(owner)
                first_turns[row["chat_id"]] = min(
                    row["turn"], first_turns.get(row["chat_id"], row["turn"])
                )
        for chat_id, number in first_turns.items():
            self._withhold_replies(sql, chat_id, number)
        where = f"passage_id {self._among_suspects('passages')}"
        where += " AND (scope = ?1 OR (?1 = ?2 AND kind != 'fact')) AND EXISTS"
        where += " (SELECT 1 FROM json_each(?3) c WHERE instr(lower(p.text), c.value))"
        withheld = lookalikes.withheld(sql)
        for other in select(sql, where, scope, HOUSEHOLD, encode(like.clues)).values():
            is_alike = like.resembles(other.text) or like.is_an_older_value(other)
            if is_alike and other.id not in withheld:
                lookalikes.withhold_memory(sql, other)
                self.withheld_in.add(other.scope)


def _blank_request(
    sql: sqlite3.Connection,
    chat_id: int,
    request_id: str,
    speech: str = "",
    *,
    ended_only: bool = False,
) -> None:
    # A call to forget holds only an id, and the others of its question must still be able to run.
    where = "chat_id = ? AND request_id = ? AND NOT (status = 'started' AND ?)"
    where += " AND NOT (status = 'waiting' AND tool = 'memory__forget'"
    where += "  AND arguments ->> 'id' IN (SELECT id FROM memories))"
    blank_receipts(sql, where, chat_id, request_id, ended_only)
    where = "id = ? AND (caller, agent) = (SELECT caller, agent FROM chats WHERE id = ?)"
    blank_responses(sql, where, request_id, chat_id, speech=speech)


def _model_turns(sql: sqlite3.Connection, chat_id: int, since: int) -> Iterator[_Turn]:
    """Yield the turns that a model answered. Only those have notes, if just the time."""
    query = "SELECT * FROM messages WHERE chat_id = ? AND turn >= ? ORDER BY id"
    for _, rows in groupby(sql.execute(query, (chat_id, since)).fetchall(), lambda r: r["turn"]):
        if json.loads((turn := list(rows))[0]["data"]).get("notes"):
            yield turn


def _is_question(turn: _Turn) -> bool:
    """Return whether the user only asked. A question is not worth recalling without its answer."""
    return bool(turn[0]["text"].rstrip().endswith(("?", "？")))


def _calls_of(turn: _Turn) -> list[Json]:
    return [c for m in turn if m["role"] == "assistant" for c in json.loads(m["data"])["calls"]]


def _reply_of(turn: _Turn) -> str:
    """Return all that a model wrote in a turn: its text, its thinking and its calls' arguments."""
    parts = [str(value) for call in _calls_of(turn) for value in call["arguments"].values()]
    for message in (m for m in turn if m["role"] == "assistant"):
        parts += (message["text"], json.loads(message["data"])["thinking"])
    return "\n".join(part for part in parts if part and part != FORGOTTEN)
