"""Erasing a memory, and what came from it, by its provenance."""

import json
import sqlite3
from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from typing import Protocol

from ...agent.encoding import Json, encode
from ...agent.phrasebook import phrasebook_for
from ...language import translate
from ...store.wordless import FORGOTTEN, blank_receipts, blank_responses
from . import lookalikes
from .provenance import NOTE, How, messages_of, turn_of, unquote
from .store import HOUSEHOLD, PERSONAL, Entry, Kind, earlier_versions, remove, select

type _Turn = Sequence[sqlite3.Row]


class Likeness(Protocol):
    """How a text compares with a memory and its earlier versions."""

    @property
    def clues(self) -> Collection[str]:
        """Return pieces of which a text that resembles it has at least one."""

    def is_stated_in(self, text: str) -> bool:
        """Return whether the text states the very fact, word for word."""

    def resembles(self, text: str) -> bool:
        """Guess whether the text says the same."""

    def is_an_older_value(self, other: Entry) -> bool:
        """Guess whether a fact gives an earlier value of the same thing."""

    def shares_a_word(self, text: str) -> bool:
        """Return whether the text has any of its words."""

    def is_drawn_on(self, said: str, reply: str) -> bool:
        """Return whether a model that had it in view took words from it."""

    def is_about_another(self, said: str, reply: str, others: str) -> bool:
        """Return whether a turn is about a near neighbour, and took nothing from it."""


class Erasure:
    """One forgetting. It is kept for a while, to be applied to the turns that ran meanwhile."""

    def __init__(self, likeness_of: Callable[[Sequence[Entry]], Likeness]) -> None:
        self._likeness_of, self._like = likeness_of, likeness_of(())
        self._direct: dict[str, bool] = {}
        """The erased memories, each with whether it held the words. A summary may not have."""
        self._unfollowed: list[str] = []
        self._in_view_since: dict[int, int] = {}
        """By chat, the first turn that held the memory."""
        self._seen: set[int] = set()
        self.resembling: set[str] = set()
        """The scopes on which something only resembles it."""

    def forget(self, sql: sqlite3.Connection, entry: Entry) -> None:
        """Erase a memory with its earlier versions, and set aside what only resembles them."""
        earlier = earlier_versions(sql, entry.id)
        versions = [entry, *earlier.values()]
        self._like = self._likeness_of([version for version in versions if version])
        for id_, version in zip([entry.id, *earlier], versions, strict=True):
            self._remove(sql, id_, entry.scope, version.digest if version else "", direct=True)
        for version in filter(None, versions):
            self._erase_origin(sql, version)
        if entry.kind is not Kind.FACT:
            self._follow(sql)
            return
        self._erase_tellings(sql, entry.scope)
        self._follow(sql)
        self._set_aside(sql, entry.scope)

    def forget_turn(self, sql: sqlite3.Connection, turn_id: int) -> None:
        """Erase a turn of a chat."""
        if turn := messages_of(sql, turn_id):
            self._blank(sql, turn, whole=True)
            self._follow(sql)

    def finish(self, sql: sqlite3.Connection, chat_id: int) -> None:
        """Erase from a chat's turn that was running."""
        self._unfollowed = list(self._direct)
        self._follow(sql, [chat_id])

    def _follow(self, sql: sqlite3.Connection, chats: Collection[int] | None = None) -> None:
        """Erase from each turn that an erased memory reached, and so on from that turn's own."""
        while True:
            while self._unfollowed:
                query = "SELECT rowid, * FROM memory_uses WHERE memory_id = ?"
                for use in sql.execute(query, (self._unfollowed.pop(),)).fetchall():
                    self._erase_use(sql, use)
            for chat_id in self._in_view_since.keys() & (chats or self._in_view_since):
                self._erase_echoes(sql, chat_id)
            if not self._unfollowed:
                return

    def _remove(
        self, sql: sqlite3.Connection, id_: str, scope: str, digest: str = "", *, direct: bool
    ) -> None:
        remove(sql, id_, scope, digest)
        sql.execute("DELETE FROM fact_versions WHERE id = ?", (id_,))
        self._direct[id_] = direct
        self._unfollowed.append(id_)

    def _erase_origin(self, sql: sqlite3.Connection, entry: Entry) -> None:
        origin = entry.origin
        if entry.kind is Kind.FACT:
            # A call that was refused or cut short has left its words too, as has its question.
            for chat_id, caller, request_id, is_named in sql.execute(
                "SELECT chat_id, caller, request_id, instr(arguments, ?2) FROM receipts"
                " WHERE tool GLOB 'memory__*' AND (instr(arguments, ?1) OR instr(arguments, ?2))",
                (f'"text":{encode(entry.text)}', f'"id":{encode(entry.id)}'),
            ).fetchall():
                if is_named or entry.scope == scope_of_caller(caller):
                    self._erase_request(sql, chat_id, request_id)
        if entry.kind is Kind.SUMMARY:
            return
        if origin.chat_id is None:  # An imported chat. With no turn known, every summary goes.
            where = "chat = nullif(?1, '') AND chat_id ISNULL AND kind != 'fact'"
            where += " AND ifnull(?2 BETWEEN first_turn AND last_turn, kind = 'summary')"
            for made in select(sql, where, origin.chat, origin.first_turn).values():
                self._remove(sql, made.id, made.scope, direct=made.kind is Kind.MESSAGE)
        elif entry.kind is Kind.MESSAGE:
            query = "SELECT * FROM messages WHERE chat_id = ? AND turn = ? ORDER BY id"
            if turn := sql.execute(query, (origin.chat_id, origin.first_turn)).fetchall():
                self._blank(sql, turn, whole=True)

    def _erase_request(self, sql: sqlite3.Connection, chat_id: int, request_id: str) -> None:
        if turn := messages_of(sql, turn_of(sql, chat_id, request_id)):
            self._blank(sql, turn, whole=True)
        else:
            _blank_request(sql, chat_id, request_id, ended_only=True)

    def _erase_tellings(self, sql: sqlite3.Connection, scope: str) -> None:
        """Erase the turns in which its owner stated the fact word for word, saved or not."""
        for row in self._clued(sql, scope):
            is_own = row["role"] == "user" and scope_of_caller(row["caller"]) == scope
            if is_own and self._like.is_stated_in(row["text"]):
                self._blank(sql, messages_of(sql, row["id"]), whole=True)
        titled = sql.execute("SELECT id, caller, title FROM chats WHERE title NOTNULL").fetchall()
        for chat_id, caller, title in titled:
            if scope_of_caller(caller) == scope and self._like.is_stated_in(title):
                sql.execute("UPDATE chats SET title = NULL WHERE id = ?", (chat_id,))

    def _erase_use(self, sql: sqlite3.Connection, use: sqlite3.Row) -> None:
        chat_id, like = use["chat_id"], self._like
        if use["turn_id"] is not None:  # Else its turn still runs, or stores no messages.
            sql.execute("DELETE FROM memory_uses WHERE rowid = ?", (use["rowid"],))
        if not (turn := messages_of(sql, use["turn_id"])):
            # A call that runs is left to end, and `finish` then blanks it.
            _blank_request(sql, chat_id, use["request_id"], ended_only=True)
            return
        self._note_in_view(turn)
        if use["how"] == How.TOLD:
            self._blank(sql, turn, whole=True)
        elif use["how"] == How.SHOWN:
            unquote(sql, turn, ids=self._direct, marks=[use["mark"]], matches=like.resembles)
            turn = messages_of(sql, use["turn_id"])
            said, reply = turn[0]["text"], _reply_of(turn)
            if not self._direct[use["memory_id"]]:
                came_from_it = like.is_drawn_on(said, reply)
            else:
                came_from_it = not like.is_about_another(said, reply, _others_in(turn))
            if came_from_it:
                self._blank(sql, turn, whole=False)

    def _note_in_view(self, turn: _Turn) -> None:
        chat_id, turn_id = turn[0]["chat_id"], turn[0]["id"]
        self._in_view_since[chat_id] = min(turn_id, self._in_view_since.get(chat_id, turn_id))

    def _erase_echoes(self, sql: sqlite3.Connection, chat_id: int) -> None:
        """Erase what a chat made of the memory later on, as it stays in a model's view."""
        like = self._like
        query = "SELECT * FROM messages WHERE chat_id = ? AND id >= ? ORDER BY id"
        rows = sql.execute(query, (chat_id, self._in_view_since[chat_id])).fetchall()
        for turn in [list(turn) for _, turn in groupby(rows, lambda row: row["turn"])]:
            if turn[0]["id"] in self._seen:
                continue
            self._seen.add(turn[0]["id"])
            said, reply = turn[0]["text"], _reply_of(turn)
            by_model = bool(json.loads(turn[0]["data"]).get("notes"))
            if (
                by_model
                and like.is_drawn_on(said, reply)
                and not like.is_about_another(said, reply, _others_in(turn))
            ):
                self._blank(sql, turn, whole=False)
        for summary in select(sql, "chat_id = ? AND kind = 'summary'", chat_id).values():
            if like.resembles(summary.text):
                self._remove(sql, summary.id, summary.scope, direct=True)
        (title,) = sql.execute("SELECT max(title) FROM chats WHERE id = ?", (chat_id,)).fetchone()
        if title and like.resembles(title):
            sql.execute("UPDATE chats SET title = NULL WHERE id = ?", (chat_id,))

    def _blank(self, sql: sqlite3.Connection, turn: _Turn, *, whole: bool) -> None:
        """Empty a turn but keep its shape. If not `whole`, the user's own words stay."""
        first, like = turn[0], self._like
        chat_id, spoken = first["chat_id"], self._reply_to_forgetting(turn)
        self._note_in_view(turn)
        self._seen.add(first["id"])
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
                data |= {"calls": calls, "thinking": "", "opaque": {}}
                text = spoken if spoken and message is turn[-1] else text
            else:
                data["data"] = {"note": FORGOTTEN}
            query = "UPDATE messages SET text = ?, data = ? WHERE id = ?"
            sql.execute(query, (text, encode(data), message["id"]))
        _blank_request(sql, chat_id, first["request_id"], spoken)
        sql.execute("DELETE FROM checkpoints WHERE chat_id = ?", (chat_id,))
        (title,) = sql.execute("SELECT title FROM chats WHERE id = ?", (chat_id,)).fetchone()
        if title and (like.shares_a_word(title) if whole else like.is_drawn_on("", title)):
            sql.execute("UPDATE chats SET title = NULL WHERE id = ?", (chat_id,))
        if whole:
            sql.execute("DELETE FROM lookalikes WHERE turn_id = ?", (first["id"],))
        # What the user stated stays in the archive. A question is no use without its answer.
        kept = "" if whole or first["text"].rstrip().endswith(("?", "？")) else first["text"]
        where = "chat_id = ? AND kind != 'fact' AND ? BETWEEN first_turn AND last_turn"
        for made in select(sql, where, chat_id, first["turn"]).values():
            is_message = made.kind is Kind.MESSAGE
            if not (is_message and made.text in kept):
                direct = (whole and is_message) or like.resembles(made.text)
                self._remove(sql, made.id, made.scope, direct=direct)

    def _reply_to_forgetting(self, turn: _Turn) -> str:
        """Return what can stay of the reply, if the turn is one that asked to forget."""
        results = (json.loads(m["data"]) for m in turn if m["role"] == "tool")
        if not any(r["tool"] == "memory__forget" and not r["error"] for r in results):
            return ""
        reply: str = turn[-1]["text"]
        if reply and not self._like.shares_a_word(reply):
            return reply
        return translate("memory", "forgot", phrasebook_for(reply, "en").language)

    def _clued(self, sql: sqlite3.Connection, scope: str) -> list[sqlite3.Row]:
        return sql.execute(
            "SELECT m.*, caller FROM chats CROSS JOIN messages m ON chats.id = chat_id"
            " WHERE caller = ifnull(?, caller) AND EXISTS (SELECT 1 FROM json_each(?) c"
            "  WHERE instr(lower(iif(role = 'assistant', m.text, m.text || data)), c.value))",
            (
                None if scope == HOUSEHOLD else scope.removeprefix("memory:"),
                encode(self._like.clues),
            ),
        ).fetchall()

    def _set_aside(self, sql: sqlite3.Connection, scope: str) -> None:
        """Keep what resembles the fact out of recall. A household's may be in anybody's chats."""
        like = self._like
        for row in self._clued(sql, scope):
            unquote(sql, [row], matches=like.resembles)
            if like.resembles(row["text"]):
                owner = scope_of_caller(row["caller"])
                lookalikes.add(sql, owner, turn_id=messages_of(sql, row["id"])[0]["id"])
                self.resembling.add(owner)
        where = "(scope = ?1 OR (?1 = ?2 AND kind != 'fact')) AND EXISTS"
        where += " (SELECT 1 FROM json_each(?3) c WHERE instr(lower(p.text), c.value))"
        withheld = lookalikes.withheld(sql)
        for other in select(sql, where, scope, HOUSEHOLD, encode(like.clues)).values():
            is_alike = like.resembles(other.text) or like.is_an_older_value(other)
            if is_alike and other.id not in withheld:
                lookalikes.add(sql, other.scope, memory_id=other.id)
                self.resembling.add(other.scope)


def scope_of_caller(caller: str) -> str:
    """Return where the memories of a caller's chats go."""
    return PERSONAL + caller.removeprefix("user:") if caller.startswith("user:") else HOUSEHOLD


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


def _reply_of(turn: _Turn) -> str:
    """Return all that a model wrote in a turn: its text, its thinking and its calls' arguments."""
    parts: list[str] = []
    for message in (m for m in turn if m["role"] == "assistant"):
        data = json.loads(message["data"])
        values = [str(value) for call in data["calls"] for value in call["arguments"].values()]
        parts += (message["text"], data["thinking"], *values)
    return "\n".join(part for part in parts if part and part != FORGOTTEN)


def _others_in(turn: _Turn) -> str:
    """Return the memories that a turn still quotes."""
    found: list[str] = []
    for message in turn:
        data: Json = json.loads(message["data"])
        notes = map(NOTE.fullmatch, data.get("notes", "").split("\n"))
        found += (note["text"] for note in notes if note)
        if data.get("tool") == "memory__search":
            found += (result["text"] for result in data["data"].get("results", ()))
    return "\n".join(found)
