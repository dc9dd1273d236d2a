"""The list of chats, and the search in it.

The search finds any part of a word. Its index has every ending of every word, so a part is a
prefix of some term. The index only narrows the chats down, and their text decides.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from ..agent.encoding import encode, plain
from ..agent.request import ChatKey
from ..agent.storage import StoreError
from ..language.text import shortened
from .database import Database
from .scanning import TOP, run_in_steps, searchable

_LONGEST_TITLE = 60
_MOST_WORDS = 8
_SENTENCE = re.compile(r".+?(?:[。！？]|[.!?](?=\s)|$)", re.MULTILINE)
_COLUMNS = """
    c.id, agent, channel, conversation_id, caller, ifnull(m.time, updated) AS time, head, title,
    (SELECT substr(text, 1, 200) || char(10) || ifnull(data ->> '$.attachments[0]', '')
        FROM messages WHERE chat_id = c.id AND turn = 0 ORDER BY id LIMIT 1) AS opening
"""
_ONE = f"SELECT {_COLUMNS} FROM chats c LEFT JOIN messages m ON m.id = head WHERE c.id = ?"  # noqa: S608
_WANTED = "head < :before AND caller = ifnull(:caller, caller) AND agent = ifnull(:agent, agent)"
# Walks the messages back to each chat's newest, as an index by time would slow every turn down.
_NEWEST = f"""
    SELECT c.id, head FROM (SELECT id, chat_id FROM messages WHERE id < :before
        ORDER BY id DESC LIMIT :walked) m
    CROSS JOIN chats c ON c.id = m.chat_id AND head = m.id WHERE {_WANTED}
"""  # noqa: S608
_MESSAGES_WALKED = 2000

_CHAT_SHIFT, _PIECE_SHIFT = 21, 7  # As in the schema.
_UNQUEUED = "messages WHERE id > (SELECT queued FROM chat_words_state)"
# The last piece waits until it is whole, as erasing from the index costs far more than adding.
_NEXT_PIECE = f"""
    SELECT id, chat_id FROM {_UNQUEUED} AND id < min(
        (SELECT max(id) FROM messages) & ~127, ((SELECT min(id) FROM {_UNQUEUED}) | 127) + 1)
"""  # noqa: S608
_MOST_PIECES_ERASED = 20
_SAMPLE, _COMMON = 150, 50
"""A word is common if so many of the latest chats have it. Reading those is then quicker."""
_UNSPACED = "぀-ヿ㐀-鿿가-힣"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\0-/:-`{{-\x7f\s\ud800-\udfff{_UNSPACED}]+)")
_LONGEST_TERM = 8

type _Pieces = Mapping[int, Sequence[int]]
"""By chat, the pieces that may hold a word."""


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
        scope = {"caller": caller, "agent": agent, "before": TOP if before is None else before}
        words = searchable(query).split()[:_MOST_WORDS]
        indexed = [word for word in words if _match(word)]
        if indexed and not await self.index():
            indexed = []
        found: list[ListedChat] = []

        def steps(sql: sqlite3.Connection) -> Iterator[None]:
            found.clear()
            titles = _titles(sql) if words else {}
            for chat_id, pieces in _candidates(sql, scope, indexed, titles):
                title = titles.get(chat_id, "")
                if all(w in title or _holds(sql, chat_id, w, pieces.get(w)) for w in words):
                    found.extend(map(_listed, sql.execute(_ONE, (chat_id,))))
                if len(found) >= most:
                    return
                yield

        await run_in_steps(self._database, steps)
        return found

    async def index(self) -> bool:
        """Bring the index up to date, and return whether the disk allowed that."""
        try:
            await run_in_steps(self._database, index_chats)
        except StoreError:
            return False
        return True

    async def rename(self, chat_id: int, title: str) -> None:
        """Give a chat a title. With an empty one, it goes by its first sentence again."""
        values = (" ".join(plain(title).split()) or None, chat_id)
        query = "UPDATE chats SET title = ? WHERE id = ?"
        await self._database.run(lambda sql: sql.execute(query, values).close())


def index_chats(sql: sqlite3.Connection) -> Iterator[None]:
    """Index the new messages, and the pieces that triggers took out as they were changed."""
    while True:
        if row := sql.execute("SELECT piece FROM chat_words_queue LIMIT 1").fetchone():
            chat_id, piece = divmod(row[0], 1 << _CHAT_SHIFT)
            sql.execute("DELETE FROM chat_words_queue WHERE piece = ?", row)
            if terms := " ".join(_terms(" ".join(_texts(sql, chat_id, piece)))):
                sql.execute("REPLACE INTO chat_words (rowid, terms) VALUES (?, ?)", (*row, terms))
        elif new := sql.execute(_NEXT_PIECE).fetchall():
            pieces = {((chat_id << _CHAT_SHIFT) + (id_ >> _PIECE_SHIFT),) for id_, chat_id in new}
            sql.executemany("INSERT INTO chat_words_queue VALUES (?)", pieces)
            sql.execute("UPDATE chat_words_state SET queued = ?", (max(id_ for id_, _ in new),))
        else:
            return
        yield


def drop_index_if_long(sql: sqlite3.Connection, chat_id: int) -> None:
    """Start the index again before a long chat is deleted. That is quicker than erasing from it."""
    query = "SELECT count(*) FROM chat_words WHERE rowid >= ?1 << ?2 AND rowid < (?1 + 1) << ?2"
    if sql.execute(query, (chat_id, _CHAT_SHIFT)).fetchone()[0] > _MOST_PIECES_ERASED:
        sql.execute("DELETE FROM chat_words_content")
        sql.execute("INSERT INTO chat_words (chat_words) VALUES ('rebuild')")
        sql.execute("UPDATE chat_words_state SET queued = 0")


def _terms(text: str) -> set[str]:
    """Return the endings of each word, and Chinese as single characters and pairs."""
    terms: set[str] = set()
    for unspaced, word in set(_RUN.findall(text)):
        terms.update(unspaced, (unspaced[n : n + 2] for n in range(len(unspaced) - 1)))
        terms.update(word[n : n + _LONGEST_TERM] for n in range(len(word) - word[-1:].isascii()))
    return terms


def _match(word: str) -> str:
    """Return an FTS5 query for the pieces that may hold a word. A lone letter has none."""
    terms: list[str] = []
    for unspaced, part in _RUN.findall(word)[:_MOST_WORDS]:
        if unspaced:
            terms += (f'"{unspaced[n : n + 2]}"' for n in range(max(len(unspaced) - 1, 1)))
        elif len(part) >= _LONGEST_TERM:
            terms += (f'"{part[:_LONGEST_TERM]}"', f'"{part[-_LONGEST_TERM:]}"')
        elif len(part) > 1 or not part.isascii():
            terms.append(f'"{part}"*')
    return " ".join(terms)


def _candidates(
    sql: sqlite3.Connection,
    scope: Mapping[str, object],
    words: Sequence[str],
    titles: Mapping[int, str],
) -> Iterator[tuple[int, Mapping[str, _Pieces]]]:
    """Yield the chats that may hold the words, the newest first, and where to look for each."""
    values = {**scope, "walked": _MESSAGES_WALKED}
    rare = [word for word in words if not _is_common(sql, word)]
    if not rare:
        for chat_id, head in sql.execute(_NEWEST, values).fetchall():
            yield chat_id, {}
            values["before"] = head
    query = f"SELECT id FROM chats WHERE {_WANTED}"  # noqa: S608
    if pieces := {word: _pieces_with(sql, word) for word in rare or words}:
        holding = ({*pieces[w], *(id_ for id_ in titles if w in titles[id_])} for w in pieces)
        values["ids"] = encode(set.intersection(*holding))
        query += " AND id IN (SELECT value FROM json_each(:ids))"
    for (chat_id,) in sql.execute(f"{query} ORDER BY head DESC", values).fetchall():
        yield chat_id, pieces


def _is_common(sql: sqlite3.Connection, word: str) -> bool:
    query = "SELECT count(*) FROM chat_words(?)"
    query += " WHERE rowid >= (SELECT (max(id) - ?) << ? FROM chats)"
    whole = _match(word).replace("*", "")  # FTS5 reads all of a prefix's rows, however few we want.
    return bool(sql.execute(query, (whole, _SAMPLE, _CHAT_SHIFT)).fetchone()[0] >= _COMMON)


def _pieces_with(sql: sqlite3.Connection, word: str) -> _Pieces:
    pieces = defaultdict(list)
    for (rowid,) in sql.execute("SELECT rowid FROM chat_words(?)", (_match(word),)):
        pieces[rowid >> _CHAT_SHIFT].append(rowid % (1 << _CHAT_SHIFT))
    for id_, chat_id, text in sql.execute(f"SELECT id, chat_id, text FROM {_UNQUEUED}"):  # noqa: S608
        if word in searchable(text):
            pieces[chat_id].append(id_ >> _PIECE_SHIFT)
    return pieces


def _titles(sql: sqlite3.Connection) -> dict[int, str]:
    rows = sql.execute("SELECT id, title FROM chats WHERE title NOTNULL")
    return {id_: searchable(title) for id_, title in rows}


def _holds(sql: sqlite3.Connection, chat_id: int, word: str, pieces: _Pieces | None) -> bool:
    """Search every version of every turn, or only these pieces."""
    among = [None] if pieces is None else pieces.get(chat_id, ())
    return any(word in text for piece in among for text in _texts(sql, chat_id, piece))


def _texts(sql: sqlite3.Connection, chat_id: int, piece: int | None) -> Iterator[str]:
    span = (0, TOP) if piece is None else (piece << _PIECE_SHIFT, piece + 1 << _PIECE_SHIFT)
    query = "SELECT text FROM messages WHERE chat_id = ? AND id >= ? AND id < ? AND text != ''"
    with closing(sql.execute(query, (chat_id, *span))) as rows:
        yield from (searchable(text) for (text,) in rows)


def _listed(row: sqlite3.Row) -> ListedChat:
    title = row["title"] or _first_sentence(row["opening"] or "")
    return ListedChat(row["id"], ChatKey(*row[1:5]), title, row["time"], row["head"])


def _first_sentence(text: str) -> str:
    """Worked out on reading, so that words which are forgotten leave no copy in a title."""
    sentence = found[0].strip() if (found := _SENTENCE.match(text.strip())) else ""
    return shortened(sentence, _LONGEST_TITLE)
