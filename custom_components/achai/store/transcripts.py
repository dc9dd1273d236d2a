"""Reads chats as people see them: the list of chats, and a chat's turns a page at a time."""

import json
import re
import sqlite3
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import chain, groupby, islice

from ..agent.encoding import encode, plain
from ..agent.messages import AssistantMessage, Call, Message, ToolMessage, UserMessage
from ..agent.receipts import Receipt, ReceiptStatus
from ..agent.request import ChatKey
from ..language import tables
from ..language.loading import entries
from ..language.text import shortened
from .database import Database
from .receipts import read_receipt
from .scanning import searchable

_LONGEST_TURN_SECONDS = 6 * 3600


@cache
def _verdicts() -> dict[str, str]:
    """Return each outcome by its words in any language. Only the database's thread calls it."""
    files = tables("replies")
    return {
        words: outcome
        for outcome in ("approved", "denied", "expired")
        for words in entries(files, "say", f"verdict_{outcome}")
    }


@dataclass(frozen=True, slots=True)
class StoredTurn:
    """A turn, known by the id of its first message."""

    id: int
    number: int
    request_id: str
    time: float
    messages: tuple[Message, ...]
    versions: tuple[int, ...]
    """The turns that could stand in its place, itself included, oldest first."""
    receipts: tuple[Receipt, ...]
    verdict: str | None
    """If an admin's verdict or an expiry began it: the outcome, as in `Receipt.verdict`."""


class Transcripts:
    """Reads chats for people, where `ChatStore` reads them for a model."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def newest(self, chat_id: int, before: int | None, most: int) -> list[StoredTurn]:
        """Return the turns before the one with this id, the newest first."""

        def job(sql: sqlite3.Connection) -> list[StoredTurn]:
            rows = sql.execute(
                "SELECT * FROM messages WHERE chat_id = ? AND id < ifnull(?, 1 << 62)"
                " AND turn >= 0 ORDER BY id DESC",
                (chat_id, before),
            )
            grouped = groupby(rows, lambda row: row["turn"])
            turns = [list(turn)[::-1] for _, turn in islice(grouped, most)]
            rows.close()
            receipts = _receipts(sql, [r for turn in turns for r in turn if r["role"] == "tool"])
            return [_turn(sql, turn, receipts) for turn in turns]

        return await self._database.run(job)

    async def pending(self, chat_id: int) -> StoredTurn | None:
        """Return the turn off the branch with which an overwrite waits for an approval."""

        def job(sql: sqlite3.Connection) -> StoredTurn | None:
            rows = sql.execute(
                "SELECT m.* FROM overwrites o JOIN messages m USING (chat_id)"
                " WHERE o.chat_id = ? AND m.id >= asking AND turn = -asking ORDER BY m.id",
                (chat_id,),
            ).fetchall()
            if not rows:
                return None
            turn = _turn(sql, rows, _receipts(sql, [r for r in rows if r["role"] == "tool"]))
            return turn if any(r.status is ReceiptStatus.WAITING for r in turn.receipts) else None

        return await self._database.run(job)


def _turn(
    sql: sqlite3.Connection, rows: Sequence[sqlite3.Row], receipts: Sequence[Receipt]
) -> StoredTurn:
    first = rows[0]
    query = "SELECT id FROM messages WHERE chat_id = ? AND parent IS ? AND turn < 0"
    others = [row[0] for row in sql.execute(query, (first["chat_id"], first["parent"]))]
    called = any(row["role"] == "tool" for row in rows)  # Turns may share a request id.
    return StoredTurn(
        first["id"],
        first["turn"],
        first["request_id"],
        first["time"],
        tuple(map(message_of, rows)),
        tuple(sorted({first["id"], *others})),
        tuple(r for r in receipts if called and r.request_id == first["request_id"]),
        _verdict(sql, first),
    )


def _verdict(sql: sqlite3.Connection, first: sqlite3.Row) -> str | None:
    """Tell a verdict from the same words typed, by its sharing the request id of the question."""
    if (outcome := _verdicts().get(first["text"])) is None:
        return None
    asked = sql.execute(
        "SELECT * FROM messages WHERE chat_id = ? AND id < ? AND request_id = ? AND role = 'tool'",
        (first["chat_id"], first["id"], first["request_id"]),
    ).fetchall()
    if not asked:
        return None
    recorded = (receipt.verdict or "" for receipt in _receipts(sql, asked))
    return next((verdict for verdict in recorded if verdict.startswith(outcome)), outcome)


def _receipts(sql: sqlite3.Connection, results: Sequence[sqlite3.Row]) -> list[Receipt]:
    if not results:
        return []
    times = [row["time"] for row in results]
    rows = sql.execute(
        "SELECT * FROM receipts WHERE rowid >= ? AND rowid < ? AND chat_id = ?"
        " AND request_id IN (SELECT value FROM json_each(?)) ORDER BY rowid",
        (
            _first_since(sql, min(times) - _LONGEST_TURN_SECONDS),
            _first_since(sql, max(times) + _LONGEST_TURN_SECONDS),
            results[0]["chat_id"],
            encode({row["request_id"] for row in results}),
        ),
    )
    return [*map(read_receipt, rows)]


def _first_since(sql: sqlite3.Connection, time: float) -> int:
    """Receipts have no index by chat or time, but they are written in the order of time."""
    (end,) = sql.execute("SELECT ifnull(max(rowid), 0) + 1 FROM receipts").fetchone()
    query = "SELECT time FROM receipts WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    return bisect_left(
        range(end), time, lo=1, key=lambda at: sql.execute(query, (at,)).fetchone()[0]
    )


_LONGEST_TITLE = 60
_MOST_WORDS = 8
_MESSAGES_A_JOB = 2000
_SENTENCE = re.compile(r".+?(?:[。！？]|[.!?](?=\s)|$)", re.MULTILINE)
_COLUMNS = """
    c.id, agent, channel, conversation_id, caller, ifnull(m.time, updated) AS time, head, title,
    (SELECT substr(text, 1, 200) || char(10) || ifnull(data ->> '$.attachments[0]', '')
        FROM messages WHERE chat_id = c.id AND turn = 0 ORDER BY id LIMIT 1) AS opening
"""
_ONE = f"SELECT {_COLUMNS} FROM chats c LEFT JOIN messages m ON m.id = head WHERE c.id = ?"  # noqa: S608
# Walks the messages back to each chat's newest, as an index by time would slow every turn down.
_NEWEST = f"""
    SELECT {_COLUMNS} FROM messages m CROSS JOIN chats c ON c.id = m.chat_id AND head = m.id
    WHERE m.id < :before AND m.id >= :low
        AND caller = ifnull(:caller, caller) AND agent = ifnull(:agent, agent)
    ORDER BY m.id DESC
"""  # noqa: S608


@dataclass(frozen=True, slots=True)
class ListedChat:
    """A chat without its turns."""

    id: int
    key: ChatKey
    title: str
    updated: float
    head: int | None
    """Its newest message, by which chats are ordered."""


class ChatList:
    """A chat with no messages is not listed."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, chat_id: int) -> ListedChat | None:
        """Return one chat."""
        row = await self._database.run(lambda sql: sql.execute(_ONE, (chat_id,)).fetchone())
        return None if row is None else _listed(row)

    async def id_of(self, key: ChatKey) -> int | None:
        """Return a chat's id, unless it has been deleted."""
        query = "SELECT id FROM chats WHERE (agent, channel, conversation_id, caller) = (?,?,?,?)"
        row = await self._database.run(lambda sql: sql.execute(query, key).fetchone())
        return None if row is None else int(row[0])

    async def newest(
        self, caller: str | None, agent: str | None, query: str, before: int | None, most: int
    ) -> list[ListedChat]:
        """Return the chats that hold every word. It works in small jobs, with turns in between."""
        scope = {"caller": caller, "agent": agent}
        words = searchable(query).split()[:_MOST_WORDS]
        found: list[ListedChat] = []

        def job(sql: sqlite3.Connection) -> int | None:
            next_id = "SELECT max(id) + 1 FROM messages WHERE id < ifnull(?, 1 << 62)"
            (start,) = sql.execute(next_id, (before,)).fetchone()
            if start is None:
                return None
            window = {"before": start, "low": start - _MESSAGES_A_JOB}
            rows = sql.execute(_NEWEST, scope | window)
            matching = (row for row in rows if not words or _holds(sql, row, words))
            found.extend(map(_listed, islice(matching, most - len(found))))
            rows.close()
            return int(window["low"])

        while (before := await self._database.run(job)) is not None and len(found) < most:
            pass
        return found

    async def rename(self, chat_id: int, title: str) -> None:
        """Give a chat a title. With an empty one, it goes by its first sentence again."""
        values = (" ".join(plain(title).split()) or None, chat_id)
        query = "UPDATE chats SET title = ? WHERE id = ?"
        await self._database.run(lambda sql: sql.execute(query, values).close())


def _holds(sql: sqlite3.Connection, chat: sqlite3.Row, words: Sequence[str]) -> bool:
    """Search the title and every version of every turn. SQLite knows only ASCII's cases."""
    query = "SELECT text FROM messages WHERE chat_id = ? AND text != ''"
    with closing(sql.execute(query, (chat["id"],))) as rows:
        for text in map(searchable, chain([chat["title"] or ""], (row[0] for row in rows))):
            if not (words := [word for word in words if word not in text]):
                return True
    return False


def _listed(row: sqlite3.Row) -> ListedChat:
    title = row["title"] or _first_sentence(row["opening"] or "")
    return ListedChat(row["id"], ChatKey(*row[1:5]), title, row["time"], row["head"])


def _first_sentence(text: str) -> str:
    """Worked out on reading, so that words which are forgotten leave no copy in a title."""
    sentence = found[0].strip() if (found := _SENTENCE.match(text.strip())) else ""
    return shortened(sentence, _LONGEST_TITLE)


def message_of(row: sqlite3.Row) -> Message:
    """Read the row's role, text and data."""
    data = json.loads(row["data"])
    if row["role"] == "user":
        lists = {"tools": tuple(data["tools"]), "attachments": tuple(data.get("attachments", ()))}
        return UserMessage(row["text"], **data | lists)
    if row["role"] == "assistant":
        calls = tuple(Call(**call) for call in data["calls"])
        return AssistantMessage(row["text"], **data | {"calls": calls})
    return ToolMessage(**data | {"targets": tuple(data["targets"])})
