"""Chats as a person finds them: listed, searched and named."""

import re
import sqlite3
from dataclasses import dataclass

from ..agent.encoding import encode, plain
from ..agent.request import ChatKey
from ..language.text import shortened
from .database import Database

_LONGEST_TITLE = 60
_MOST_WORDS = 8
_MESSAGES_A_JOB = 4000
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
        AND NOT EXISTS (
            SELECT 1 FROM json_each(:words) word
            WHERE NOT instr(lower(ifnull(title, '')), lower(word.value)) AND NOT EXISTS (
                SELECT 1 FROM messages said WHERE said.chat_id = c.id AND said.turn >= 0
                    AND instr(lower(said.text), lower(word.value))))
    ORDER BY m.id DESC LIMIT :most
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
        scope = {"caller": caller, "agent": agent, "words": encode(query.split()[:_MOST_WORDS])}
        found: list[ListedChat] = []

        def job(sql: sqlite3.Connection) -> int | None:
            next_id = "SELECT max(id) + 1 FROM messages WHERE id < ifnull(?, 1 << 62)"
            (start,) = sql.execute(next_id, (before,)).fetchone()
            if start is None:
                return None
            window = {"before": start, "low": start - _MESSAGES_A_JOB, "most": most - len(found)}
            rows = sql.execute(_NEWEST, scope | window)
            found.extend(map(_listed, rows))
            return int(window["low"])

        while (before := await self._database.run(job)) is not None and len(found) < most:
            pass
        return found

    async def rename(self, chat_id: int, title: str) -> None:
        """Give a chat a title. With an empty one, it goes by its first sentence again."""
        values = (" ".join(plain(title).split()) or None, chat_id)
        query = "UPDATE chats SET title = ? WHERE id = ?"
        await self._database.run(lambda sql: sql.execute(query, values).close())


def _listed(row: sqlite3.Row) -> ListedChat:
    title = row["title"] or _first_sentence(row["opening"] or "")
    return ListedChat(row["id"], ChatKey(*row[1:5]), title, row["time"], row["head"])


def _first_sentence(text: str) -> str:
    """Worked out on reading, so that words which are forgotten leave no copy in a title."""
    sentence = found[0].strip() if (found := _SENTENCE.match(text.strip())) else ""
    return shortened(sentence, _LONGEST_TITLE)
